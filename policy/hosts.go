package policy

import (
	"slices"
	"strings"

	"receipts/internal/automata"
)

// A hostIndex finds the endpoints that match a host without a look at the others.
type hostIndex struct {
	exact   map[string][]*Endpoint // by host
	wild    map[string][]*Endpoint // by the whole labels that every match ends in, as ".example.com"
	longest int                    // of the keys of wild
}

func (x *hostIndex) add(e *Endpoint) {
	if e.Exact() {
		x.exact[e.Host.Text] = append(x.exact[e.Host.Text], e)
		return
	}
	_, _, suffix := e.Host.Literals()
	labels := strings.TrimLeftFunc(suffix, func(r rune) bool { return r != '.' })
	x.wild[labels], x.longest = append(x.wild[labels], e), max(x.longest, len(labels))
}

// find appends to an empty list, in order, the endpoints that match a host and that wanted takes.
func (x *hostIndex) find(found []*Endpoint, host string, wanted func(*Endpoint) bool) []*Endpoint {
	for _, e := range x.exact[host] {
		if wanted(e) {
			found = append(found, e)
		}
	}
	for i := max(0, len(host)-x.longest); i <= len(host) && len(x.wild) > 0; i++ {
		if i < len(host) && host[i] != '.' {
			continue
		}
		for _, e := range x.wild[host[i:]] {
			if e.Host.Match(host) && wanted(e) {
				found = append(found, e)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Endpoint) int { return a.order - b.order })
	return found
}

// OnHost returns, in order, the endpoints that match a host on any port.
func (p *Policy) OnHost(host string) []*Endpoint {
	return p.hosts.find(nil, strings.ToLower(host), func(*Endpoint) bool { return true })
}

// Neighbours returns, in order, e and the endpoints of p that can share a connection with it.
// Past the budget it takes any that might.
func (p *Policy) Neighbours(e *Endpoint, budget *automata.Budget) []*Endpoint {
	if e.Exact() {
		return p.hosts.find(nil, e.Host.Text, func(o *Endpoint) bool { return o == e || o.sharesPort(e) })
	}
	return slices.DeleteFunc(p.Endpoints(), func(o *Endpoint) bool { return o != e && (!o.sharesPort(e) || !o.Host.Overlaps(e.Host, budget)) })
}

// At returns, in order, the endpoints that match a host and port, whatever their
// rules' binaries.
func (p *Policy) At(host string, port int) []*Endpoint {
	return p.hosts.find(nil, strings.ToLower(host), func(e *Endpoint) bool { return slices.Contains(e.Ports, port) })
}

func (e *Endpoint) sharesPort(o *Endpoint) bool {
	return slices.ContainsFunc(e.Ports, func(port int) bool {
		_, found := slices.BinarySearch(o.Ports, port)
		return found
	})
}
