package reachdelta

import (
	"slices"

	"receipts/internal/automata"
	"receipts/policy"
)

// A site that many rules share is searched only where the change can matter.

// mostFocused is how many changed paths are worth holding each clause against.
const mostFocused = 256

// narrowed returns s with its focus, and with copies of its endpoints that lack
// the clauses which lie outside it.
func (c *comparison) narrowed(s site) *site {
	if s.focus = c.focus(&s); s.focus == nil || len(s.focus.patterns) > mostFocused {
		return &s
	}
	inFocus := func(matchers []*policy.Matcher) (kept []*policy.Matcher) {
		for _, m := range matchers {
			near := func(p *automata.Pattern) bool { return !automata.Apart(p, m.Path.Pattern) }
			if m.Kind != policy.OnRequest || slices.ContainsFunc(s.focus.patterns, near) {
				kept = append(kept, m)
			}
		}
		return kept
	}
	s.originals = map[*policy.Endpoint]*policy.Endpoint{}
	for side, endpoints := range s.endpoints {
		s.endpoints[side] = make([]*policy.Endpoint, len(endpoints))
		for i, e := range endpoints {
			narrow := new(*e)
			narrow.Allows, narrow.Denies = inFocus(e.Allows), inFocus(e.Denies)
			s.endpoints[side][i], s.originals[narrow] = narrow, e
		}
	}
	return &s
}

// A frame is all of an endpoint and its rule but its allows and denies.
type frame struct {
	binaries string
	digest   policy.Digest
}

// A changedClause is one of an endpoint that has no equal in the other policy.
type changedClause struct {
	*policy.Matcher
	deny     bool
	endpoint *policy.Endpoint
	digest   policy.Digest // of its frame
}

// focus returns the paths outside which no decision can differ, or nil for all.
// If only HTTP clauses changed, those are their paths. Other changes are that
// harmless only if every endpoint is the same plain, enforced REST.
func (c *comparison) focus(s *site) *globSet {
	frames, changes := c.work.changedClauses(s)
	if !slices.Equal(frames[before], frames[after]) && !uniform(s.all()) {
		return nil
	}
	focus, granted := new(globSet), grantedBefore(s, frames[before])
	for side := range changes {
		for _, key := range sortedKeys(changes[side]) {
			switch m := changes[side][key]; {
			case m.Kind != policy.OnRequest:
				return nil
			case changes[1-side][key].Matcher != nil:
			// Reach is added only by a lost deny, or by an allow that says something new.
			case !c.AddedOnly, side == before && m.deny, side == after && !m.deny && !granted(m):
				focus.add(m.Path)
			}
		}
	}
	return focus
}

func uniform(endpoints []*policy.Endpoint) bool {
	model := endpoints[0]
	return model.Protocol == policy.REST && model.Enforce && !model.SkipTLS && !slices.ContainsFunc(endpoints, func(e *policy.Endpoint) bool {
		return e.Settings != model.Settings || e.Exact() != model.Exact() || e.Route.Text != ""
	})
}

// changedClauses returns the frames of a site's endpoints, and its changed clauses
// by a key that is equal for the same clause in the same frame.
func (w *work) changedClauses(s *site) (frames pair[[]frame], changes pair[map[string]changedClause]) {
	for side, endpoints := range s.endpoints {
		changes[side] = map[string]changedClause{}
		others := map[grantKey]bool{}
		for _, e := range s.endpoints[1-side] {
			others[w.key(e)] = true
		}
		for _, e := range endpoints {
			f := frame{w.key(e).binaries, w.key(e).Frame}
			if frames[side] = append(frames[side], f); others[w.key(e)] {
				continue
			}
			for list, matchers := range [][]*policy.Matcher{e.Allows, e.Denies} {
				for _, m := range matchers {
					changes[side][string(m.AppendKey(append(f.digest[:], byte(list))))+f.binaries] = changedClause{m, list == 1, e, f.digest}
				}
			}
		}
	}
	return frames, changes
}

// mostCompared bounds the clauses that are looked at, for one site, to find wider allows.
const mostCompared = 1_000_000

// grantedBefore returns a test of whether a new allow plainly lies within an old
// one, of an endpoint like its own that covers all of its binaries.
func grantedBefore(s *site, frames []frame) func(changedClause) bool {
	left := automata.Budget(mostCompared)
	wider := map[*policy.Endpoint][]*policy.Matcher{}
	return func(m changedClause) bool {
		allows, known := wider[m.endpoint]
		for i := 0; !known && i < len(frames) && left.Spend(1) == nil; i++ {
			old, binaries := s.endpoints[before][i], m.endpoint.Rule.Binaries
			if frames[i].digest == m.digest && left.Spend(len(binaries)*len(old.Rule.Binaries)+len(old.Allows)) == nil && plainlyCovers(old.Rule.Binaries, binaries) {
				allows = append(allows, old.Allows...)
			}
		}
		wider[m.endpoint] = allows
		return left.Spend(len(allows)) == nil && slices.ContainsFunc(allows, func(old *policy.Matcher) bool { return old.Includes(m.Matcher) })
	}
}

func plainlyCovers(outer, inner []policy.Glob) bool {
	return !slices.ContainsFunc(inner, func(g policy.Glob) bool { return !slices.ContainsFunc(outer, g.Within) })
}

// dropBystanders keeps one of each kind of subject that has the same endpoints in
// both policies, with no clause or path: such a subject says the same of every
// request, and matters only as an ancestor.
func (q *searcher) dropBystanders() {
	question := policy.Ask(&policy.Request{})
	q.subjects = slices.DeleteFunc(q.subjects, func(s *subject) bool {
		idle := slices.EqualFunc(s.endpoints[before], s.endpoints[after], func(a, b *policy.Endpoint) bool {
			return len(a.Allows)+len(a.Denies) == 0 && a.Route.Text == "" && q.work.key(a) == q.work.key(b)
		})
		return idle && !q.isNew(&lineage{pools: pair[policy.Pool]{question.Pool(s.endpoints[before]), question.Pool(s.endpoints[after])}})
	})
}
