package replay

import (
	"net/netip"
	"slices"

	"receipts/ingest/mask"
	"receipts/internal/address"
	"receipts/internal/automata"
	"receipts/policy"
)

type place struct {
	host       string
	port       int
	anyProcess bool
}

func (f *Flow) place() place { return place{f.Host, f.Port, f.AnyProcess} }

// A site is all that the policies say about one host and port.
type site struct {
	place
	endpoints [2][]*policy.Endpoint // of each policy
	all       []*policy.Endpoint
	twins     [2]policy.Twins
	matchers  []*policy.Matcher
	paths     []policy.Glob
	seesIDs   bool
	vague     bool // its host or port is not known, so other sites will answer
	rules     []*policy.Rule

	binaries []string        // one of each class; nil until needed
	tooFew   automata.Budget // if set, the steps in which they were not all found
	groups   map[*Senders][][]Sender
}

func (h *hearing) site(at place) *site {
	if s := h.sites[at]; s != nil {
		return s
	}
	s := &site{place: at, groups: map[*Senders][][]Sender{}}
	for side, p := range h.applied(at.anyProcess) {
		s.endpoints[side] = p.At(at.host, at.port)
		s.twins[side], s.all = policy.NewTwins(s.endpoints[side]), append(s.all, s.endpoints[side]...)
	}
	for i, e := range s.all {
		s.matchers = append(append(s.matchers, e.Allows...), e.Denies...)
		if i == 0 || e.Rule != s.all[i-1].Rule {
			s.rules = append(s.rules, e.Rule)
		}
	}
	s.paths = pathGlobs(s.all)
	s.seesIDs, s.vague = slices.ContainsFunc(s.paths, seesIDs), s.port == 0 || masked(s.host)
	h.sites[at] = s
	return s
}

// ruleGlobs returns the binaries of each rule, as one pattern.
func (s *site) ruleGlobs() (globs []policy.Glob) {
	for _, r := range s.rules {
		globs = append(globs, policy.Glob{Pattern: automata.Union(patterns(r.Binaries)...)})
	}
	return globs
}

func patterns(globs []policy.Glob) []*automata.Pattern {
	all := make([]*automata.Pattern, len(globs))
	for i, g := range globs {
		all[i] = g.Pattern
	}
	return all
}

// telling returns those of a request's paths that the site might answer differently.
func (s *site) telling(r *Request) []string {
	if s.seesIDs || r.Shape == "" {
		return r.Paths()
	}
	return []string{r.FirstPath()}
}

// appendPaths appends what the site can see of a request's paths.
func (s *site) appendPaths(key []byte, r *Request) []byte {
	last := len(key)
	for i, path := range s.telling(r) {
		start := len(key)
		if s.vague || masked(path) {
			return append(append(key, separator...), r.paths...)
		}
		key = appendMatches(key, s.paths, path)
		if i > 0 && string(key[start:]) == string(key[last:start]) {
			key = key[:start]
		} else {
			last = start
		}
	}
	return key
}

// group sorts the senders that used the site into those that it treats alike.
func (s *site) group(senders *Senders) [][]Sender {
	if groups, known := s.groups[senders]; known {
		return groups
	}
	if len(senders.List) == 1 && (senders.List[0].Port == 0 || senders.List[0].Port == s.port) {
		return [][]Sender{senders.List}
	}
	var groups [][]Sender
	index := map[string]int{}
	for _, sender := range senders.List {
		if sender.Port != 0 && sender.Port != s.port {
			continue
		}
		key := appendFlag(appendWords(nil, sender.IP), sender.Traced)
		if sender.Binary == "" || masked(sender.Binary) || slices.ContainsFunc(sender.Ancestors, masked) {
			key = sender.appendKey(key)
		}
		for _, rule := range s.rules {
			key = appendFlag(key, rule.Applies(sender.Binary, sender.Ancestors))
		}
		i, known := index[string(key)]
		if !known {
			i, index[string(key)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], sender)
	}
	s.groups[senders] = groups
	return groups
}

// addresses returns what the host may have resolved to. The empty one is an
// address that the endpoint accepts; another is tried only against allowed_ips.
func (s *site) addresses(known string) []string {
	ips := []string{known}
	for _, e := range s.all {
		if known != "" || e.AllowedIPs == nil {
			continue
		}
		if _, literal := address.Parse(s.host); literal {
			break
		}
		for _, ip := range []string{"1.2.3.4", "129.0.0.1", "2a00::1", "100.64.0.1"} {
			if !e.AllowedIPs.Contains(netip.MustParseAddr(ip)) {
				return append(ips, ip)
			}
		}
	}
	return ips
}

// binaries returns one binary for each set of rules that some binary matches.
func (h *hearing) binaries(s *site) []string {
	if s.binaries == nil || s.tooFew > 0 && h.budget > s.tooFew {
		before, steps := h.trial.Partial, h.budget
		h.trial.Partial, s.tooFew = false, 0
		if s.binaries = h.unmask(mask.Mark, automata.Bytes("\x00").Not(), s.ruleGlobs()); h.trial.Partial {
			s.tooFew = max(1, steps)
		}
		h.trial.Partial = before
	}
	h.trial.Partial = h.trial.Partial || s.tooFew > 0
	return s.binaries
}

// lineages returns the request's own ancestors, and then enough others to get
// every answer that further ancestors could.
func (h *hearing) lineages(s *site, q policy.Request) [][]string {
	found := [][]string{q.Ancestors}
	if !slices.ContainsFunc(s.rules, func(rule *policy.Rule) bool { return !rule.Covers(q.Binary) }) {
		return found
	}
	calls := q.JSONRPC
	for i := range max(1, len(calls)) {
		q.JSONRPC = calls[min(i, len(calls)):]
		found = append(found, h.lineagesOf(s, &q)...)
	}
	return found
}

// lineagesOf adds ancestors one at a time until no new Effect appears.
func (h *hearing) lineagesOf(s *site, q *policy.Request) (found [][]string) {
	type state struct {
		pools     [2]policy.Pool
		ancestors []string
	}
	question := policy.Ask(q)
	with := func(old state, binaries ...string) (state, [2]policy.Effect) {
		var effects [2]policy.Effect
		for side, endpoints := range s.endpoints {
			for i, e := range endpoints {
				if slices.ContainsFunc(binaries, e.Rule.Covers) {
					pool := question.Pool(endpoints[i : i+1])
					old.pools[side].Join(&pool)
				}
			}
			effects[side] = old.pools[side].Effect(s.twins[side])
		}
		return old, effects
	}
	start, effects := with(state{ancestors: q.Ancestors}, append([]string{q.Binary}, q.Ancestors...)...)
	states, seen := []state{start}, map[[2]policy.Effect]bool{effects: true}
	for i := 0; i < len(states) && len(states) < maxCases; i++ {
		for _, binary := range h.binaries(s) {
			next, effects := with(states[i], binary)
			next.ancestors = append(slices.Clip(next.ancestors), binary)
			if !seen[effects] {
				seen[effects], states, found = true, append(states, next), append(found, next.ancestors)
			}
		}
	}
	return found
}
