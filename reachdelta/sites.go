package reachdelta

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"receipts/internal/address"
	"receipts/internal/automata"
	"receipts/policy"
)

// A grantKey is equal for endpoints that grant the same binaries the same things.
type grantKey struct {
	binaries string
	policy.Meaning
}

func (w *work) key(e *policy.Endpoint) grantKey {
	key, known := w.digests[e]
	if !known {
		binaries := policy.Texts(e.Rule.Binaries)
		slices.Sort(binaries)
		key = grantKey{fmt.Sprintf("%q", binaries), e.Meaning()}
		w.digests[e] = key
	}
	return key
}

// changes are the endpoints that could make a difference.
type changes struct {
	only  pair[[]*policy.Endpoint] // with no equal in the other policy
	moved []*policy.Endpoint       // in both, but in another order
}

func (c *comparison) changedEndpoints() (changed changes) {
	var common pair[[]*policy.Endpoint]
	for side, p := range c.policies {
		others := map[grantKey]int{}
		for _, e := range c.policies[1-side].Endpoints() {
			others[c.work.key(e)]++
		}
		for _, e := range p.Endpoints() {
			if others[c.work.key(e)]--; others[c.work.key(e)] < 0 {
				changed.only[side] = append(changed.only[side], e)
			} else {
				common[side] = append(common[side], e)
			}
		}
	}
	for i, e := range common[after] {
		if c.work.key(e) != c.work.key(common[before][i]) {
			changed.moved = append(changed.moved, e)
		}
	}
	return changed
}

// A site is a class of hosts, and ports, that the same endpoints match.
type site struct {
	host      string // a member of the class
	named     bool   // the class is that host alone
	ports     []int
	endpoints pair[[]*policy.Endpoint]

	focus     *globSet                              // see narrowed
	originals map[*policy.Endpoint]*policy.Endpoint // of the endpoints that are copies
}

func (s *site) all() []*policy.Endpoint {
	return slices.Concat(s.endpoints[before], s.endpoints[after])
}

// under finds the site's endpoints in two policies. Rules with no binaries play no part.
func (s site) under(policies pair[*policy.Policy]) *site {
	for side, p := range policies {
		s.endpoints[side] = slices.DeleteFunc(p.At(s.host, s.ports[0]), func(e *policy.Endpoint) bool { return len(e.Rule.Binaries) == 0 })
	}
	return &s
}

// sites returns the sites at which the two policies differ.
func (c *comparison) sites(changed changes) (sites []*site) {
	ports := map[string]map[int]bool{}
	named := map[string]bool{}
	classes := map[string][]string{}
	var finder *hostFinder
	for _, e := range slices.Concat(changed.only[before], changed.only[after], changed.moved) {
		hosts, known := classes[e.Host.Text]
		if e.Exact() {
			hosts, named[e.Host.Text] = []string{e.Host.Text}, true
		} else if !known {
			if finder == nil {
				finder = c.newHostFinder()
				maps.Copy(named, finder.exact)
			}
			if err := c.work.do(func() (err error) { hosts, err = finder.classes(e.Host); return err }); err != nil {
				c.doubt(workLimit, e.Place, "the hosts of %s were not compared: %v", e, err)
			}
			classes[e.Host.Text] = hosts
		}
		if c.work.total.Spend(256*len(hosts)*len(e.Ports)) != nil || len(hosts)*len(e.Ports) > maxHostPorts {
			c.doubt(workLimit, e.Place, "the hosts and ports of an endpoint were not compared: %v", automata.ErrLimit)
			continue
		}
		for _, host := range hosts {
			if ports[host] == nil {
				ports[host] = map[int]bool{}
			}
			for _, port := range e.Ports {
				ports[host][port] = true
			}
		}
	}
	for _, host := range sortedKeys(ports) {
		sites = append(sites, c.sitesOf(site{host: host, named: named[host]}, slices.Sorted(maps.Keys(ports[host])))...)
	}
	return sites
}

const maxHostPorts = 1_000_000

// sitesOf groups the ports of one class of hosts.
func (c *comparison) sitesOf(class site, ports []int) (sites []*site) {
	for _, port := range ports {
		class.ports = []int{port}
		s := class.under(c.policies)
		if slices.EqualFunc(s.endpoints[before], s.endpoints[after], func(a, b *policy.Endpoint) bool { return c.work.key(a) == c.work.key(b) }) {
			continue
		}
		i := slices.IndexFunc(sites, func(o *site) bool {
			return slices.Equal(s.all(), o.all()) && policy.Resolve(s.host, port, "") == policy.Resolve(s.host, o.ports[0], "")
		})
		if i >= 0 {
			sites[i].ports = append(sites[i].ports, port)
		} else {
			sites = append(sites, s)
		}
	}
	return sites
}

// stepsPerWildHost is about what one more pattern costs a split of hosts.
const stepsPerWildHost = 50_000

// A hostFinder splits the hosts that a wildcard matches.
type hostFinder struct {
	*work
	exact  map[string]bool
	wild   []policy.Glob
	ranges address.Set
}

func (c *comparison) newHostFinder() *hostFinder {
	f := &hostFinder{work: c.work, exact: map[string]bool{}, ranges: slices.Concat(address.Local(), address.LinkLocal(), address.Private())}
	hosts := slices.Clone(c.Credentialed)
	for _, e := range slices.Concat(c.policies[before].Endpoints(), c.policies[after].Endpoints()) {
		if hosts = append(hosts, e.Host); !e.Exact() {
			f.ranges = append(f.ranges, e.AllowedIPs...)
		}
	}
	for _, alias := range policy.GatewayAliases {
		f.exact[alias] = true
	}
	for _, host := range hosts {
		if isWild(host) {
			f.wild = append(f.wild, host)
		} else {
			f.exact[host.Text] = true
		}
	}
	return f
}

// classes returns a host from each class that host, which is no exact name, matches.
func (f *hostFinder) classes(host policy.Glob) ([]string, error) {
	if err := f.budget.Spend(32 * (len(f.wild) + len(f.exact))); err != nil {
		return nil, err
	}
	var wild, focus globSet
	focus.add(host)
	wild.add(host)
	anyAddress := dottedQuads(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
	for _, g := range f.wild {
		if !g.Overlaps(host, &f.budget) {
			continue
		}
		if err := f.budget.Spend(stepsPerWildHost); err != nil {
			return nil, err
		}
		// A wildcard matches an address as text, and the address is then the destination.
		if wild.add(g); g.Text != "" && g.Overlaps(anyAddress, &f.budget) {
			wild.add(anyAddress)
		}
	}
	if wild.has(anyAddress) {
		for _, r := range f.ranges {
			if r.Addr().Is4() {
				wild.add(dottedQuads(r))
			}
		}
	}
	members, err := f.members(hostNames, &wild, &focus, f.exact)
	for name := range f.exact {
		if host.Match(name) {
			members = append(members, name)
		}
	}
	return members, err
}
