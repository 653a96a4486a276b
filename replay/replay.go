package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"receipts/policy"
)

// The outcomes of recorded traffic under a policy.
const (
	WouldBeDenied   = "would_be_denied"  // it went through, and the policy denies it
	Unknown         = "unknown"          // the answer depends on something that the log lacks
	AuditViolation  = "audit_violation"  // it went through only because its endpoint does not enforce
	WouldPass       = "would_pass"       // it was denied, and the policy lets it through
	DeniedElsewhere = "denied_elsewhere" // the rules let it through, and something else refused it
	StillDenied     = "still_denied"
	StillAllowed    = "still_allowed"
)

// MayBeAudit is the reason for traffic that passes, but perhaps only in audit mode.
const MayBeAudit = "may_be_audit_violation"

// outcomes lists them, gravest first.
var outcomes = []string{WouldBeDenied, Unknown, AuditViolation, WouldPass, DeniedElsewhere, StillDenied, StillAllowed}

// A Group is recorded traffic that has one outcome for one reason.
type Group struct {
	Outcome  string   `json:"outcome"`
	Summary  string   `json:"summary"`
	Binaries []string `json:"binaries,omitempty"` // that may have sent it
	Host     string   `json:"host"`
	Port     int      `json:"port,omitzero"`
	Method   string   `json:"method,omitempty"`
	Paths    []string `json:"paths,omitempty"` // the first few

	Recorded string          `json:"recorded"`
	Decision policy.Decision `json:"decision,omitempty"` // absent if unknown
	Reasons  []string        `json:"reasons"`
	Why      string          `json:"why"`
	Rule     string          `json:"rule,omitempty"`
	Line     int             `json:"line,omitzero"` // in the policy

	Count        int       `json:"count"`
	Receipts     []Receipt `json:"receipts"` // the first few
	BeforeReload bool      `json:"before_reload,omitzero"`

	first     *Request
	positions []position // of Receipts
	senders   []*Senders
	shapes    int // how many Requests had a path that is not the first's
}

// A Result is what a policy makes of some Traffic.
type Result struct {
	Evidence
	Counts         map[string]int `json:"counts"` // of events, by outcome
	Groups         []*Group       `json:"groups"`
	Exempt         int            `json:"exempt"`
	BinaryIdentity string         `json:"binary_identity"` // on, off or mixed
	Reloaded       int            `json:"policy_reloads"`
	Reloads        []Reload       `json:"reloads"`

	// Unseen are destinations whose requests the policy inspects, and at which the
	// runs show connections but no request.
	Unseen []string `json:"requests_not_logged,omitempty"`

	policy *policy.Policy
}

// Enforcing returns p as it would be if no endpoint were in audit mode.
func Enforcing(p *policy.Policy) *policy.Policy {
	return p.WithRules(p.Rules, func(r *policy.Rule) {
		for _, e := range r.Endpoints {
			e.Enforce = true
		}
	})
}

// Run puts traffic to a policy that was in the Options it was read with.
func Run(t *Traffic, p *policy.Policy) *Result {
	r := &Result{Evidence: t.Evidence, Counts: map[string]int{}, Exempt: t.Exempt, Reloaded: t.Reloaded, Reloads: t.Reloads, policy: p}
	if t.Damage != nil {
		return r
	}
	for _, outcome := range outcomes {
		r.Counts[outcome] = 0
	}
	groups := map[groupKey]*Group{}
	for _, trial := range NewJudge(p).Try(t.Requests) {
		c, doubts := trial.Verdict()
		r.add(groups, trial, c, doubts)
	}
	for _, g := range r.Groups {
		g.finish()
		r.Counts[g.Outcome] += g.Count
	}
	slices.SortStableFunc(r.Groups, func(a, b *Group) int {
		return cmp.Or(slices.Index(outcomes, a.Outcome)-slices.Index(outcomes, b.Outcome), cmp.Compare(a.positions[0], b.positions[0]))
	})
	r.BinaryIdentity, r.Unseen = t.Identity(), r.unseen()
	return r
}

func (r *Result) unseen() (places []string) {
	requested := map[string]bool{}
	for _, g := range r.Groups {
		requested[g.Host] = requested[g.Host] || g.Method != ""
	}
	for _, g := range r.having(StillAllowed) {
		if !requested[g.Host] && slices.ContainsFunc(r.policy.At(g.Host, g.Port), func(e *policy.Endpoint) bool { return e.Inspected() }) {
			places = append(places, policy.Address(g.Host, []int{g.Port}))
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// Identity says whether rules were held to their binaries: on, off or mixed.
func (t *Traffic) Identity() string {
	off := slices.ContainsFunc(t.Requests, func(r *Request) bool { return r.AnyProcess })
	switch {
	case !off:
		return "on"
	case slices.ContainsFunc(t.Requests, func(r *Request) bool { return !r.AnyProcess }):
		return "mixed"
	}
	return "off"
}

type groupKey struct {
	host, method, body     string
	port                   int
	recorded, guard, cause string
	endpoint               *policy.Endpoint
	matcher                *policy.Matcher
}

func (r *Result) add(groups map[groupKey]*Group, trial *Trial, c *Case, doubts []string) {
	first := trial.Requests[0]
	key := groupKey{host: first.Host, method: first.Method, body: first.Operations + first.Calls + first.Tools, port: first.Port, cause: strings.Join(doubts, " ")}
	if c != nil {
		a := c.Answers[0]
		key.cause, key.endpoint, key.matcher = string(a.Decision)+string(a.Reason), a.Endpoint, a.Matcher
	}
	// It reaches either way, which is all that the exit code rests on.
	mayAudit := c != nil && c.Answers[0].Decision == policy.Allow &&
		slices.ContainsFunc(trial.Cases, func(c Case) bool { return c.Answers[0].Decision == policy.Audit })
	if mayAudit {
		key.cause += MayBeAudit
	}
	var g *Group
	for _, request := range trial.Requests {
		if g == nil || request.Decision != key.recorded || request.Guard != key.guard {
			key.recorded, key.guard = request.Decision, request.Guard
			if g = groups[key]; g == nil {
				g = newGroup(request)
				if g.judge(c, doubts); mayAudit {
					g.Decision, g.Reasons, g.Why = "", []string{MayBeAudit}, g.Why+", or else audit mode: the log does not say enough"
				}
				groups[key], r.Groups = g, append(r.Groups, g)
			}
		}
		g.add(request)
	}
}

// Gather groups requests by destination, method and the reason that why gives.
// It leaves out those for which that is empty.
func Gather(requests []*Request, why func(*Request) string) (all []*Group) {
	groups := map[groupKey]*Group{}
	var g *Group
	var flow *Flow
	for _, r := range requests {
		cause := why(r)
		if cause == "" {
			continue
		}
		if r.Flow != flow || cause != g.Why {
			key := groupKey{host: r.Host, method: r.Method, body: r.Operations + r.Calls + r.Tools, port: r.Port, cause: cause}
			if flow, g = r.Flow, groups[key]; g == nil {
				g = newGroup(r)
				g.Why, groups[key], all = cause, g, append(all, g)
			}
		}
		g.add(r)
	}
	for _, g := range all {
		g.finish()
	}
	return all
}

// newGroup starts a Group of requests like r, with none in it yet.
func newGroup(r *Request) *Group {
	return &Group{Host: r.Host, Port: r.Port, Method: r.Method, Recorded: r.Decision, BeforeReload: true, first: r}
}

func (g *Group) add(r *Request) {
	g.Count += r.Count
	g.positions, g.BeforeReload = earliest(g.positions, r.first), g.BeforeReload && r.BeforeReload
	if !slices.Contains(g.senders, r.Senders) {
		g.senders = append(g.senders, r.Senders)
	}
	if path := r.path(); path != "" && !slices.Contains(g.Paths, path) {
		if g.shapes++; len(g.Paths) < maxReceipts {
			g.Paths = append(g.Paths, path)
		}
	}
}

func (g *Group) finish() {
	for _, s := range g.senders {
		g.Binaries = append(g.Binaries, s.Binaries...)
	}
	slices.Sort(g.Binaries)
	g.Binaries = slices.Compact(g.Binaries)
	g.Summary, g.Receipts = g.first.String(), g.first.runs.receipts(g.positions)
	if len(g.Paths) > 1 {
		g.Summary += ", " + Some(g.Paths[1:], g.shapes-1)
	}
	if g.Binaries != nil {
		g.Summary += " by " + Some(g.Binaries, len(g.Binaries))
	}
}

// Some lists the first few of n names.
func Some(names []string, n int) string {
	const few = 4
	s := strings.Join(names[:min(len(names), few)], ", ")
	if n > few {
		s += fmt.Sprintf(" and %d more", n-few)
	}
	return s
}

func (g *Group) judge(c *Case, doubts []string) {
	if c == nil {
		g.Outcome, g.Reasons, g.Why = Unknown, doubts, explain(doubts)
		return
	}
	a := c.Answers[0]
	g.Decision, g.Reasons, g.Why = a.Decision, []string{string(a.Reason)}, strings.ReplaceAll(string(a.Reason), "_", " ")
	if a.Endpoint != nil {
		g.Rule, g.Line = a.Endpoint.Rule.Key, a.Endpoint.Line
		if a.Matcher != nil {
			g.Line, g.Why = a.Matcher.Line, g.Why+" "+a.Matcher.String()
		}
		g.Why += fmt.Sprintf(" in %s, line %d", g.Rule, g.Line)
	}
	switch went := g.first.WentThrough(); {
	case went && a.Decision == policy.Deny:
		g.Outcome = WouldBeDenied
	case went && a.Decision == policy.Audit:
		g.Outcome = AuditViolation
	case went:
		g.Outcome = StillAllowed
	case a.Decision == policy.Deny:
		g.Outcome = StillDenied
	case g.first.Guard != "":
		g.Outcome, g.Why = DeniedElsewhere, "refused by "+g.first.Guard
	case a.Decision == policy.Audit:
		g.Outcome, g.Why = WouldPass, "audit mode forwards it despite "+g.Why
	default:
		g.Outcome = WouldPass
	}
}
