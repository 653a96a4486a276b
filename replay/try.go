package replay

import (
	"net/http"
	"slices"
	"strings"

	"receipts/internal/automata"
	"receipts/internal/parallel"
	"receipts/policy"
)

// What an answer can depend on that the log does not say.
const (
	BinariesDisagree = "binaries_disagree"
	BinaryUnknown    = "binary_unknown"
	AncestorsUnknown = "ancestors_unknown"
	QueryUnknown     = "query_unknown"
	BodyUnknown      = "body_unknown"
	AddressUnknown   = "address_unknown"
	PortUnknown      = "port_unknown"
	RequestUnknown   = "request_unknown" // its method, path or upgrade
	MaskedValue      = "masked_value"
	Unmodelled       = "unmodelled_field"
	WorkLimit        = "work_limit"
)

// maxCases bounds the ways in which one Request is filled in.
const maxCases = 20_000

// The search for those ways is bounded for each Trial, and for all of them: each
// adds its due to a reserve that they share.
const (
	stepsAtMost  = 20e6
	stepsDue     = 1e6
	stepsReserve = 100e6
)

// A Trial is some Requests that the policies treat alike, and each way in which
// what the log left out could be filled in.
type Trial struct {
	Requests []*Request
	Cases    []Case
	Partial  bool // there were too many ways to try them all

	doubts []string // what changes whether the first policy lets them through
}

// A Case is one complete request, and each policy's answer to it.
type Case struct {
	policy.Request
	Answers [2]policy.Answer
	Senders []Sender // those of the Requests' that it stands for

	// Supposed says that it has ancestors that the log neither shows nor rules
	// out. Alone is then the first policy's decision without them.
	Supposed bool
	Alone    policy.Decision
}

// A Judge tries requests on one policy, or on two side by side.
type Judge struct {
	policies [2][]*policy.Policy // with and without binary identity
	original map[*policy.Endpoint]*policy.Endpoint
	sites    map[place]*site
	budget   automata.Budget // of the Trial
	spent    automata.Budget // of the reserve
	trial    *Trial          // the one being made
}

// NewJudge takes one or two policies, which must have been in the Options that
// the traffic was read with, or have no patterns but theirs and Shapes.
func NewJudge(policies ...*policy.Policy) *Judge {
	return &Judge{policies: [2][]*policy.Policy{policies}, sites: map[place]*site{}, original: map[*policy.Endpoint]*policy.Endpoint{}}
}

func (j *Judge) enforced(anyProcess bool) []*policy.Policy {
	if !anyProcess {
		return j.policies[0]
	}
	if j.policies[1] == nil {
		for _, p := range j.policies[0] {
			loose, own := p.WithoutBinaryIdentity(), p.Endpoints()
			for i, e := range loose.Endpoints() {
				j.original[e] = own[i]
			}
			j.policies[1] = append(j.policies[1], loose)
		}
	}
	return j.policies[1]
}

// Try sorts requests into Trials, in the order of their first Requests.
func (j *Judge) Try(requests []*Request) (trials []*Trial) {
	type alike struct {
		site    *site
		senders *Senders
		message Message
	}
	known, stretches := map[alike]map[string]*Trial{}, j.stretches(requests)
	// The Trials share a budget, so they are made in order.
	for i, keys := range parallel.Map(stretches, stretch.keys) {
		s := stretches[i]
		like := alike{s.site, s.requests[0].Senders, s.requests[0].Message}
		byPaths := known[like]
		if byPaths == nil {
			byPaths = map[string]*Trial{}
			known[like] = byPaths
		}
		for k, r := range s.requests {
			t := byPaths[keys[k]]
			if t == nil {
				t = j.try(r)
				byPaths[keys[k]], trials = t, append(trials, t)
			}
			t.Requests = append(t.Requests, r)
		}
	}
	return trials
}

// Ask answers a complete request as the first policy does.
func (j *Judge) Ask(r *policy.Request, anyProcess bool) policy.Answer {
	return j.decide(j.enforced(anyProcess)[0], r)
}

func (j *Judge) decide(p *policy.Policy, r *policy.Request) policy.Answer {
	a := p.Decide(r)
	if r.Method == policy.WebSocketText && a.Selected != nil && a.Selected.Protocol != policy.WebSocket {
		// Only a WebSocket endpoint looks at messages; to the rest there is just the upgrade.
		upgrade := *r
		upgrade.Method, upgrade.Upgrade, upgrade.GraphQL = http.MethodGet, true, nil
		a = p.Decide(&upgrade)
	}
	if own := j.original[a.Endpoint]; own != nil {
		a.Endpoint, a.Selected = own, j.original[a.Selected]
	}
	return a
}

func (j *Judge) try(r *Request) *Trial {
	share := min(stepsAtMost, stepsDue+stepsReserve-j.spent)
	j.trial, j.budget = &Trial{}, share
	hosts := []string{r.Host}
	if masked(r.Host) {
		var globs []policy.Glob
		for _, p := range j.policies[0] {
			for _, e := range p.Endpoints() {
				globs = append(globs, e.Host)
			}
		}
		hosts = j.unmask(r.Host, labelBytes, globs)
	}
	j.vary(MaskedValue, len(hosts), func(i int) {
		ports := j.ports(hosts[i], r)
		j.vary(PortUnknown, len(ports), func(k int) { j.tryAt(j.site(place{hosts[i], ports[k], r.AnyProcess}), r) })
	})
	j.spent += share - max(j.budget, 0) - stepsDue
	if j.trial.Cases == nil {
		j.trial.Partial = true
	}
	return j.trial
}

// vary tries n values of something unknown, and records reason as a doubt if
// they do not all give the same results.
func (j *Judge) vary(reason string, n int, try func(i int)) {
	t := j.trial
	var first [2]bool
	for i := range n {
		if len(t.Cases) >= maxCases {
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
func (j *Judge) ports(host string, r *Request) (ports []int) {
	if r.Port != 0 {
		return []int{r.Port}
	}
	for _, s := range r.Senders.List {
		ports = append(ports, s.Port)
	}
	if slices.Contains(ports, 0) { // which no endpoint has, so it stands for all others
		for _, p := range j.policies[0] {
			for _, e := range p.OnHost(host) {
				ports = append(ports, e.Ports...)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (j *Judge) tryAt(s *site, r *Request) {
	groups := s.group(r.Senders)
	j.fill(s, r, func(q policy.Request) {
		j.vary(BinariesDisagree, len(groups), func(i int) { j.trySender(s, q, groups[i]) })
	})
}

func (j *Judge) trySender(s *site, q policy.Request, senders []Sender) {
	sender := senders[0]
	binaries, reason := []string{sender.Binary}, MaskedValue
	switch {
	case s.anyProcess:
		binaries[0], sender.Traced = "/", true
	case sender.Binary == "":
		binaries, reason = j.binaries(s), BinaryUnknown
	case masked(sender.Binary):
		binaries = j.unmask(sender.Binary, fileBytes, s.ruleGlobs())
	}
	q.Ancestors = slices.DeleteFunc(slices.Clone(sender.Ancestors), masked)
	ips := s.addresses(sender.IP)
	j.vary(AddressUnknown, len(ips), func(a int) {
		j.vary(reason, len(binaries), func(b int) {
			q.IP, q.Binary = ips[a], binaries[b]
			lineages := [][]string{q.Ancestors}
			if !sender.Traced {
				lineages = j.lineages(s, q)
			}
			j.tryLineages(s, q, lineages, senders)
		})
	})
}

func (j *Judge) tryLineages(s *site, q policy.Request, lineages [][]string, senders []Sender) {
	var alone policy.Decision
	reason := AncestorsUnknown
	if senders[0].Binary == "" {
		reason = BinaryUnknown
	}
	j.vary(reason, len(lineages), func(i int) {
		j.trial.Cases = append(j.trial.Cases, Case{Request: q, Senders: senders, Supposed: i > 0})
		c := &j.trial.Cases[len(j.trial.Cases)-1]
		c.Ancestors = lineages[i]
		for side, p := range s.policies {
			c.Answers[side] = j.decide(p, &c.Request)
		}
		if i == 0 {
			alone = c.Answers[0].Decision
		}
		c.Alone = alone
	})
}

// Verdict returns what the first policy does with the Requests, and a Case that
// shows it. If that depends on something unknown it returns doubts instead.
// Where only allow and audit are possible, it is Allow.
func (t *Trial) Verdict() (_ *Case, doubts []string) {
	var shown *Case
	doubts = slices.Clone(t.doubts)
	for i := range t.Cases {
		c := &t.Cases[i]
		if shown == nil || c.Answers[0].Decision == policy.Allow && shown.Answers[0].Decision != policy.Allow {
			shown = c
		}
		if c.Answers[0].Unsure != nil {
			doubts = append(doubts, Unmodelled)
		}
	}
	if t.Partial {
		doubts = append(doubts, WorkLimit)
	}
	if slices.Sort(doubts); doubts != nil {
		return nil, slices.Compact(doubts)
	}
	return shown, nil
}

// Explain writes doubts for a person.
func Explain(doubts []string) string {
	words := map[string]string{
		BinariesDisagree: "which of the binaries that opened the connection sent it",
		BinaryUnknown:    "a binary that the run does not name",
		AncestorsUnknown: "ancestors, which the log does not show",
		QueryUnknown:     "a query that the log does not show",
		BodyUnknown:      "a body that the log does not show",
		AddressUnknown:   "the host's address, which the log does not show",
		PortUnknown:      "a port that the log does not show",
		RequestUnknown:   "a method, path or upgrade that the log does not show",
		MaskedValue:      "a masked value",
		Unmodelled:       "a field of the policy that is not modelled",
		WorkLimit:        "more cases than the work limit",
	}
	parts := make([]string, len(doubts))
	for i, d := range doubts {
		parts[i] = words[d]
	}
	return "depends on " + strings.Join(parts, ", and on ")
}
