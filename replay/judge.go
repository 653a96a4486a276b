package replay

import (
	"net/http"
	"sync"

	"receipts/internal/automata"
	"receipts/internal/parallel"
	"receipts/policy"
)

// The search for the Cases of a Trial is bounded. Each is due some steps, and those
// that need more share a reserve, to which the others add what they did not use.
const (
	stepsAtMost  = 20e6
	stepsDue     = 1e6
	stepsReserve = 100e6
)

// A Judge tries requests on one policy, or on two side by side.
type Judge struct {
	policies []*policy.Policy
	loose    func() loosened
	reserve  automata.Budget
}

// loosened are policies without binary identity.
type loosened struct {
	policies []*policy.Policy
	original map[*policy.Endpoint]*policy.Endpoint
}

// NewJudge takes one or two policies, which must have been in the Options that
// the traffic was read with, or have no patterns but theirs and Shapes.
func NewJudge(policies ...*policy.Policy) *Judge {
	return &Judge{policies: policies, reserve: stepsReserve, loose: sync.OnceValue(func() loosened {
		l := loosened{original: map[*policy.Endpoint]*policy.Endpoint{}}
		for _, p := range policies {
			loose, own := p.WithoutBinaryIdentity(), p.Endpoints()
			for i, e := range loose.Endpoints() {
				l.original[e] = own[i]
			}
			l.policies = append(l.policies, loose)
		}
		return l
	})}
}

// applied returns the policies as the sandbox applied them.
func (j *Judge) applied(anyProcess bool) []*policy.Policy {
	if anyProcess {
		return j.loose().policies
	}
	return j.policies
}

// Ask answers a complete request as the first policy does.
func (j *Judge) Ask(r *policy.Request, anyProcess bool) policy.Answer {
	return j.decide(0, r, anyProcess)
}

func (j *Judge) decide(side int, r *policy.Request, anyProcess bool) policy.Answer {
	p := j.applied(anyProcess)[side]
	a := p.Decide(r)
	if r.Method == policy.WebSocketText && a.Selected != nil && a.Selected.Protocol != policy.WebSocket {
		// Only a WebSocket endpoint looks at messages; to the rest there is just the upgrade.
		upgrade := *r
		upgrade.Method, upgrade.Upgrade, upgrade.GraphQL = http.MethodGet, true, nil
		a = p.Decide(&upgrade)
	}
	if anyProcess {
		own := j.loose().original
		a.Endpoint, a.Selected = own[a.Endpoint], own[a.Selected]
	}
	return a
}

// A stretch is consecutive requests of one Flow.
type stretch struct {
	requests []*Request
	trials   []*Trial // that start with one of them
}

// Try sorts requests into Trials, in the order of their first Requests.
func (j *Judge) Try(requests []*Request) (trials []*Trial) {
	stretches, byPlace := stretchesOf(requests)
	for _, saved := range parallel.Map(byPlace, j.hear) {
		j.reserve += saved
	}
	// The reserve is spent in order, so that the same Trials run short each time.
	h := j.newHearing()
	for _, s := range stretches {
		for _, t := range s.trials {
			if t.Partial && j.reserve > stepsDue {
				j.reserve -= max(stepsDue, h.try(t, min(stepsAtMost, j.reserve)))
			}
		}
		trials = append(trials, s.trials...)
	}
	return trials
}

func stretchesOf(requests []*Request) (all []*stretch, byPlace [][]*stretch) {
	index := map[place]int{}
	for len(requests) > 0 {
		r, n := requests[0], 1
		for n < len(requests) && requests[n].Flow == r.Flow {
			n++
		}
		s := &stretch{requests: requests[:n]}
		i, known := index[r.place()]
		if !known {
			i, index[r.place()], byPlace = len(byPlace), len(byPlace), append(byPlace, nil)
		}
		all, byPlace[i], requests = append(all, s), append(byPlace[i], s), requests[n:]
	}
	return all, byPlace
}

func (j *Judge) newHearing() *hearing { return &hearing{Judge: j, sites: map[place]*site{}} }

// hear makes the Trials of one place, each within its due, and returns what they did not use.
func (j *Judge) hear(stretches []*stretch) (saved automata.Budget) {
	h := j.newHearing()
	site := h.site(stretches[0].requests[0].place())
	known, key := map[string]*Trial{}, make([]byte, 0, 256)
	for _, s := range stretches {
		first := s.requests[0]
		key = first.appendKey(appendInt(key[:0], first.Senders.number))
		for _, r := range s.requests {
			whole := site.appendPaths(key, r)
			if t := known[string(whole)]; t != nil {
				t.Requests = append(t.Requests, r)
				continue
			}
			t := &Trial{Requests: []*Request{r}}
			known[string(whole)], s.trials = t, append(s.trials, t)
			saved += stepsDue - h.try(t, stepsDue)
		}
	}
	return saved
}
