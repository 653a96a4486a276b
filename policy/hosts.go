package policy

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"receipts/internal/automata"
)

// A hostIndex finds the endpoints that match a host without a look at the others.
type hostIndex struct {
	exact   map[string][]*Endpoint // by host
	wild    map[string][]*Endpoint // by ending
	lengths []int                  // of the keys of wild, shortest first

	// below has, for each key of wild, the endpoints with a longer ending that ends in it.
	below func() map[string][]*Endpoint
}

// ending returns the host, or for a wildcard the whole labels that every match ends in, as ".example.com".
// Of two endpoints that share a host, one's ending ends in the other's.
func (e *Endpoint) ending() string {
	if e.Exact() {
		return e.Host.Text
	}
	_, _, suffix := e.Host.Literals()
	return strings.TrimLeftFunc(suffix, func(r rune) bool { return r != '.' })
}

func indexHosts(endpoints []*Endpoint) *hostIndex {
	x := &hostIndex{exact: map[string][]*Endpoint{}, wild: map[string][]*Endpoint{}}
	for _, e := range endpoints {
		if key := e.ending(); e.Exact() {
			x.exact[key] = append(x.exact[key], e)
		} else {
			x.wild[key], x.lengths = append(x.wild[key], e), append(x.lengths, len(key))
		}
	}
	slices.Sort(x.lengths)
	x.lengths = slices.Compact(x.lengths)
	x.below = sync.OnceValue(func() map[string][]*Endpoint {
		below := map[string][]*Endpoint{}
		for _, e := range endpoints {
			ending := e.ending()
			for key := range x.above(ending) {
				if e.Exact() || key != ending {
					below[key] = append(below[key], e)
				}
			}
		}
		return below
	})
	return x
}

// above yields each key of wild that name ends in, with its endpoints.
func (x *hostIndex) above(name string) iter.Seq2[string, []*Endpoint] {
	return func(yield func(string, []*Endpoint) bool) {
		for _, length := range x.lengths {
			if length > len(name) {
				return
			}
			if key := name[len(name)-length:]; key == "" || key[0] == '.' {
				if endpoints := x.wild[key]; endpoints != nil && !yield(key, endpoints) {
					return
				}
			}
		}
	}
}

// find appends to an empty list, in order, the endpoints that match a host and that wanted takes.
func (x *hostIndex) find(found []*Endpoint, host string, wanted func(*Endpoint) bool) []*Endpoint {
	for _, e := range x.exact[host] {
		if wanted(e) {
			found = append(found, e)
		}
	}
	for _, endpoints := range x.above(host) {
		for _, e := range endpoints {
			if e.Host.Match(host) && wanted(e) {
				found = append(found, e)
			}
		}
	}
	slices.SortFunc(found, inOrder)
	return found
}

func inOrder(a, b *Endpoint) int { return a.order - b.order }

// near returns, in order, the endpoints whose endings let them share a host with e, a wildcard of the index.
func (x *hostIndex) near(e *Endpoint) []*Endpoint {
	found := slices.Clone(x.below()[e.ending()])
	for _, endpoints := range x.above(e.ending()) {
		found = append(found, endpoints...)
	}
	slices.SortFunc(found, inOrder)
	return found
}

// OnHost returns, in order, the endpoints that match a host on any port.
func (p *Policy) OnHost(host string) []*Endpoint {
	return p.hosts.find(nil, strings.ToLower(host), func(*Endpoint) bool { return true })
}

// Neighbours returns, in order, e, which is one of p's, and the endpoints that can share a connection with it.
// Past the budget it takes any that might.
func (p *Policy) Neighbours(e *Endpoint, budget *automata.Budget) []*Endpoint {
	if e.Exact() {
		return p.hosts.find(nil, e.Host.Text, func(o *Endpoint) bool { return o == e || o.sharesPort(e) })
	}
	near := p.hosts.near(e)
	*budget -= 64 * automata.Budget(len(near))
	return slices.DeleteFunc(near, func(o *Endpoint) bool { return o != e && (!o.sharesPort(e) || !o.Host.Overlaps(e.Host, budget)) })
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
