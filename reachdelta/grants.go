package reachdelta

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"receipts/internal/address"
	"receipts/internal/automata"
	"receipts/policy"
)

func endpointEntry(domain string, e *policy.Endpoint, format string, args ...any) *Entry {
	return &Entry{
		Domain: domain, Summary: fmt.Sprintf(format, args...), Rule: e.Rule.Key, Place: e.Place, Endpoint: e,
		Binaries: policy.Texts(e.Rule.Binaries), Hosts: []string{e.Host.Text}, Ports: e.Ports,
	}
}

// flagAll flags a category for each of the entry's binaries.
func (e *Entry) flagAll(category string) {
	if len(e.Binaries) == 0 {
		e.flag(category, "", e.Hosts[0])
	}
	for _, binary := range e.Binaries {
		e.flag(category, binary, e.Hosts[0])
	}
}

// idleGrants notes the changed grants that the runtime does not honour.
func (c *comparison) idleGrants(changed changes) {
	rewritten, gains := map[string]bool{}, c.linkLocalGains()
	for _, e := range changed.only[after] {
		why := ""
		for i := 0; i < len(e.Ports) && why == ""; i++ {
			why = e.Blocked(e.Ports[i])
		}
		if len(e.Rule.Binaries) == 0 {
			why, rewritten[e.String()] = "its rule lists no binaries", true
		}
		note := endpointEntry(Network, e, "the grant of %s has no effect: %s", e, why)
		if grantsLinkLocal(e) && gains(e) && !c.flagged(e, LinkLocalReach) {
			if note.flagAll(LinkLocalReach); why == "" {
				note.Summary = fmt.Sprintf("the grant of %s includes a link-local or metadata host", e)
			}
		}
		if why != "" || note.Categories != nil {
			c.Notes = append(c.Notes, note)
		}
	}
	for _, e := range changed.only[before] {
		if len(e.Rule.Binaries) == 0 && !rewritten[e.String()] {
			c.Notes = append(c.Notes, endpointEntry(Network, e, "the old grant of %s had no effect: its rule listed no binaries", e))
		}
	}
}

func (c *comparison) flagged(e *policy.Endpoint, category string) bool {
	return slices.ContainsFunc(c.Added, func(entry *Entry) bool { return entry.Endpoint == e && slices.Contains(entry.Categories, category) })
}

func grantsLinkLocal(e *policy.Endpoint) bool {
	if slices.ContainsFunc(e.AllowedIPs, address.LinkLocal().Overlaps) {
		return true
	}
	for entry := range strings.FieldsSeq(e.IPs) { // even in a spelling that OpenShell does not parse
		if host, _, _ := strings.Cut(entry, "/"); address.IsMetadata(host) {
			return true
		}
	}
	if e.Exact() || e.Host.Text == "" {
		return address.IsMetadata(e.Host.Text)
	}
	return address.IsMetadata(e.Host.Text) || slices.ContainsFunc(address.MetadataNames, e.Host.Match) || e.Host.Overlaps(linkLocalQuads(), new(automata.Budget(1e6)))
}

var linkLocalQuads = sync.OnceValue(func() policy.Glob { return dottedQuads(address.LinkLocal()[0]) })

// A writtenHost is an endpoint's host and allowed_ips as text.
type writtenHost struct{ host, ips string }

// linkLocalGains returns a test of whether the new policy writes more for an
// endpoint's host than the old one does, were the runtime not to block it.
func (c *comparison) linkLocalGains() func(*policy.Endpoint) bool {
	var rules pair[map[writtenHost][]*policy.Rule]
	gains := map[writtenHost]bool{}
	return func(e *policy.Endpoint) bool {
		key := writtenHost{e.Host.Text, e.IPs}
		if _, known := gains[key]; !known {
			inner := &comparison{work: c.work}
			for side, p := range c.policies {
				if rules[side] == nil {
					rules[side] = standIns(p)
				}
				inner.policies[side] = p.WithRules(rules[side][key], nil)
			}
			if gains[key] = rules[before][key] == nil; !gains[key] {
				inner.network(inner.changedEndpoints())
				gains[key] = len(inner.Risky())+len(inner.Unknown) > 0
			}
		}
		return gains[key]
	}
}

// standIns gives each of p's endpoints a rule that grants the same on a host that is not blocked.
func standIns(p *policy.Policy) map[writtenHost][]*policy.Rule {
	rules, open, nobody := map[writtenHost][]*policy.Rule{}, literal("example.net"), []policy.Glob{literal("/no binaries")}
	for _, e := range p.Endpoints() {
		key, moved := writtenHost{e.Host.Text, e.IPs}, *e
		moved.Host, moved.AllowedIPs, moved.BadIP = open, nil, ""
		r := &policy.Rule{Key: e.Rule.Key, Binaries: e.Rule.Binaries, Endpoints: []*policy.Endpoint{&moved}}
		if len(r.Binaries) == 0 {
			r.Binaries = nobody
		}
		rules[key] = append(rules[key], r)
	}
	return rules
}

func literal(text string) policy.Glob {
	return policy.Glob{Text: text, Pattern: automata.Literal(text)}
}

// A credentialUse is a way in which an endpoint lets credentials be used.
type credentialUse struct{ what, category string }

func credentialUses(e *policy.Endpoint) (uses []credentialUse) {
	add := func(holds bool, what, category string) {
		if holds {
			uses = append(uses, credentialUse{what, category})
		}
	}
	add(e.Binding != "", "the credentials of provider "+e.Binding, CredentialReachExpansion)
	add(e.Signing != "", "request signing ("+e.Signing+")", CredentialReachExpansion)
	add(e.Credentialed && e.Binding == "" && e.Signing == "", "credentials", CredentialReachExpansion)
	add(e.RewriteBody, "credentials in request bodies", WiderCredentialUse)
	add(e.RewriteWS, "credentials in WebSocket messages", WiderCredentialUse)
	add(e.AllowUninspectedCredentials, "credentials in uninspected traffic", WiderCredentialUse)
	return uses
}

// credentialUse lists the uses of credentials that one policy has and the other lacks.
func (c *comparison) credentialUse(changed changes) {
	for side, endpoints := range changed.only {
		explained := map[*policy.Endpoint]bool{}
		for _, entry := range [][]*Entry{c.Removed, c.Added}[side] {
			explained[entry.Endpoint] = true
		}
		others := map[credentialUse][]*policy.Endpoint{}
		for _, o := range c.policies[1-side].Endpoints() {
			for _, use := range credentialUses(o) {
				others[use] = append(others[use], o)
			}
		}
		for _, e := range endpoints {
			for _, use := range credentialUses(e) {
				if use.what == "credentials" && explained[e] {
					continue // the simplified model's flag, on reach that is listed already
				}
				lacking := slices.DeleteFunc(slices.Clone(e.Rule.Binaries), func(b policy.Glob) bool { return usedBy(others[use], e, b, use) })
				if len(lacking) > 0 {
					entry := endpointEntry(Credential, e, "%s %s on %s%s", who(policy.Texts(lacking), side), use.what, e, e.Route.Text)
					entry.Binaries = policy.Texts(lacking)
					entry.flagAll(use.category)
					c.record(side, entry)
				}
			}
		}
	}
}

// usedBy reports whether others, which have a use, have it wherever e does for a binary.
func usedBy(others []*policy.Endpoint, e *policy.Endpoint, binary policy.Glob, use credentialUse) bool {
	others = slices.DeleteFunc(slices.Clone(others), func(o *policy.Endpoint) bool {
		return !covers([]policy.Glob{o.Host}, e.Host) || !covers(o.Rule.Binaries, binary) ||
			o.Route.Text != e.Route.Text && strings.Trim(o.Route.Text, "/") != "**" && o.Route.Text != ""
	})
	for _, port := range e.Ports {
		var methods []string
		there := false
		for _, o := range others {
			if slices.Contains(o.Ports, port) {
				there = true
				for _, m := range o.Allows {
					methods = append(methods, m.Method)
				}
			}
		}
		lacksMethod := func(m *policy.Matcher) bool {
			return !slices.Contains(methods, m.Method) && !slices.Contains(methods, "*")
		}
		if !there || use.what == "credentials" && slices.ContainsFunc(e.Allows, lacksMethod) {
			return false
		}
	}
	return true
}

// covers reports whether outer is known to match all that inner does.
func covers(outer []policy.Glob, inner policy.Glob) bool {
	if !isWild(inner) {
		return slices.ContainsFunc(outer, func(g policy.Glob) bool { return g.Match(inner.Text) })
	}
	var set globSet
	set.addAll(outer)
	_, found, err := automata.Outside(inner.Pattern, set.patterns, new(automata.Budget(1e6)))
	return !found && err == nil
}
