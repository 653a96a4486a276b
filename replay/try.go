package replay

import (
	"slices"

	"receipts/internal/automata"
	"receipts/policy"
)

// maxCases bounds the ways in which one Request is filled in.
const maxCases = 20_000

// About the bytes of a Case, and of a query or body that is made for one.
const stepsPerCase, stepsPerWay = 500, 200

// stepsPerMatcher is about what it takes to hold one value of a query to an allow or deny.
const stepsPerMatcher = 8

// A hearing makes the Trials of one recorded host and port.
type hearing struct {
	*Judge
	sites  map[place]*site
	trial  *Trial          // the one being made
	budget automata.Budget // what is left of its steps
	room   int             // for its Cases
}

// try fills in a Trial's Cases within some steps, and returns how many it took.
func (h *hearing) try(t *Trial, steps automata.Budget) automata.Budget {
	*t = Trial{Requests: t.Requests}
	r := t.Requests[0]
	h.trial, h.budget, h.room = t, steps, min(maxCases, int(steps/stepsPerCase))
	hosts := []string{r.Host}
	if masked(r.Host) {
		var globs []policy.Glob
		for _, p := range h.policies {
			for _, e := range p.Endpoints() {
				globs = append(globs, e.Host)
			}
		}
		hosts = h.unmask(r.Host, labelBytes, globs)
	}
	h.vary(MaskedValue, len(hosts), func(i int) {
		ports := h.ports(hosts[i], r)
		h.vary(PortUnknown, len(ports), func(k int) { h.tryAt(h.site(place{hosts[i], ports[k], r.AnyProcess}), r) })
	})
	if h.trial.Cases == nil {
		h.trial.Partial = true
	}
	return min(steps, steps-h.budget+automata.Budget(stepsPerCase*len(t.Cases)))
}

// vary tries n values of something unknown, and records reason as a doubt if
// they do not all give the same results.
func (h *hearing) vary(reason string, n int, try func(i int)) {
	t := h.trial
	var first [2]bool
	for i := range n {
		if len(t.Cases) >= h.room {
			t.Partial = true
			return
		}
		start := len(t.Cases)
		if try(i); n == 1 {
			return
		}
		var results [2]bool // it is denied; it reaches
		for k := start; k < len(t.Cases); k++ {
			reaches := t.Cases[k].Answers[0].Decision.Reaches()
			results = [2]bool{results[0] || !reaches, results[1] || reaches}
		}
		if i == 0 {
			first = results
		} else if results != first && !slices.Contains(t.doubts, reason) {
			t.doubts = append(t.doubts, reason)
		}
	}
}

// ports returns those that a request may have gone to.
func (h *hearing) ports(host string, r *Request) (ports []int) {
	if r.Port != 0 {
		return []int{r.Port}
	}
	for _, s := range r.Senders.List {
		ports = append(ports, s.Port)
	}
	if slices.Contains(ports, 0) { // which no endpoint has, so it stands for all others
		for _, p := range h.policies {
			for _, e := range p.OnHost(host) {
				ports = append(ports, e.Ports...)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (h *hearing) tryAt(s *site, r *Request) {
	groups := s.group(r.Senders)
	h.fill(s, r, func(q policy.Request) {
		h.vary(BinariesDisagree, len(groups), func(i int) { h.trySender(s, q, groups[i]) })
	})
}

func (h *hearing) trySender(s *site, q policy.Request, senders []Sender) {
	sender := senders[0]
	binaries, reason := []string{sender.Binary}, MaskedValue
	switch {
	case s.anyProcess:
		binaries[0], sender.Traced = "/", true
	case sender.Binary == "":
		binaries, reason = h.binaries(s), BinaryUnknown
	case masked(sender.Binary):
		binaries = h.unmask(sender.Binary, fileBytes, s.ruleGlobs())
	}
	q.Ancestors = slices.DeleteFunc(slices.Clone(sender.Ancestors), masked)
	ips := s.addresses(sender.IP)
	h.vary(AddressUnknown, len(ips), func(a int) {
		h.vary(reason, len(binaries), func(b int) {
			q.IP, q.Binary = ips[a], binaries[b]
			lineages := [][]string{q.Ancestors}
			if !sender.Traced {
				lineages = h.lineages(s, q)
			}
			h.tryLineages(s, q, lineages, senders)
		})
	})
}

func (h *hearing) tryLineages(s *site, q policy.Request, lineages [][]string, senders []Sender) {
	var alone policy.Decision
	reason := AncestorsUnknown
	if senders[0].Binary == "" {
		reason = BinaryUnknown
	}
	h.vary(reason, len(lineages), func(i int) {
		h.trial.Cases = append(h.trial.Cases, Case{Request: q, Senders: senders, Supposed: i > 0})
		c := &h.trial.Cases[len(h.trial.Cases)-1]
		c.Ancestors = lineages[i]
		for side := range h.policies {
			c.Answers[side] = h.decide(side, &c.Request, s.anyProcess)
		}
		if i == 0 {
			alone = c.Answers[0].Decision
		}
		c.Alone = alone
	})
}
