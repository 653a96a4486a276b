package reachdelta

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/internal/automata"
	"receipts/policy"
	"receipts/report"
)

// Lint returns a policy's own mistakes, and the grants that the rest of it makes
// pointless, in the order of the file.
func Lint(p *policy.Policy) []policy.Problem {
	problems := p.Lint()
	l := &shadowFinder{policy: p, work: newWork(pair[*policy.Policy]{p, p}), explained: map[policy.Place]bool{}, gone: map[*yaml.Node]bool{}}
	for _, problem := range problems {
		l.explained[problem.Place] = true
	}
	// From the end, so that of two equal grants the later is named.
	for _, e := range slices.Backward(p.Endpoints()) {
		if l.work.total <= 0 {
			problems = append(problems, policy.Problem{Code: workLimit, Message: "the search for shadowed rules stopped at the work limit", Place: e.Place})
			break
		}
		if len(e.Rule.Binaries) > 0 && !e.Rule.Provider && p.Kind != policy.Simplified {
			l.endpoint(e)
		}
	}
	problems = append(problems, l.problems...)
	slices.SortStableFunc(problems, func(a, b policy.Problem) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	return slices.Compact(problems)
}

// A shadowFinder leaves out one thing at a time, and asks whether any reach changes.
type shadowFinder struct {
	policy    *policy.Policy
	work      *work
	explained map[policy.Place]bool // it has a problem already
	gone      map[*yaml.Node]bool   // found pointless, and left out from then on
	problems  []policy.Problem
}

func (l *shadowFinder) endpoint(e *policy.Endpoint) {
	near := l.policy.Neighbours(e, &l.work.total)
	if len(near) > 1 && !l.explained[e.Place] && l.pointless(near, e.Node) {
		l.problems = append(l.problems, policy.Problem{Code: "shadowed_rule", Place: e.Place,
			Message: fmt.Sprintf("%s in rule %s changes nothing: other endpoints decide all of its requests", e, e.Rule.Key)})
		return
	}
	for _, m := range slices.Backward(e.Allows) {
		// GET covers HEAD, but writing both is customary and was once needed.
		written := !m.Preset && m.Node != e.Node && !l.explained[m.Place] && m.Method != http.MethodHead
		if written && e.Enforce && e.Inspected() && !e.SkipTLS && !l.surelyNeeded(near, e, m) && l.pointless(near, m.Node) {
			l.problems = append(l.problems, policy.Problem{Code: "shadowed_rule", Place: m.Place,
				Message: fmt.Sprintf("the allow of %s on %s changes nothing: other rules allow or deny all of it", m, e)})
		}
	}
}

// surelyNeeded spares most allows a full comparison: no other clause matches its example.
func (l *shadowFinder) surelyNeeded(near []*policy.Endpoint, e *policy.Endpoint, m *policy.Matcher) bool {
	if m.Kind != policy.OnRequest {
		return false
	}
	path := m.Path.Example()
	return m.Path.Match(path) && e.Scope.Match(path) && !slices.ContainsFunc(near, func(o *policy.Endpoint) bool {
		l.work.total -= automata.Budget(len(o.Allows) + len(o.Denies))
		overlaps := func(other *policy.Matcher) bool { return other != m && other.MatchesLine(m.Method, path) }
		return o.Inspected() && !o.Enforce || slices.ContainsFunc(o.Allows, overlaps) || slices.ContainsFunc(o.Denies, overlaps)
	})
}

// pointless reports whether reach is the same without the endpoint or allow written at n.
func (l *shadowFinder) pointless(near []*policy.Endpoint, n *yaml.Node) bool {
	if l.work.total <= 0 {
		return false
	}
	with := l.only(near)
	l.gone[n] = true
	c := &comparison{work: l.work, policies: pair[*policy.Policy]{with, l.only(near)}}
	changed := c.changedEndpoints()
	c.network(changed)
	c.credentialUse(changed)
	clear(l.work.digests)
	l.gone[n] = len(c.Added)+len(c.Removed)+len(c.Notes)+len(c.Unknown) == 0
	return l.gone[n]
}

// only returns a policy of some endpoints, less what is gone.
func (l *shadowFinder) only(endpoints []*policy.Endpoint) *policy.Policy {
	var rules []*policy.Rule
	for _, e := range endpoints {
		if l.work.total -= 256 * automata.Budget(4+len(e.Allows)+len(e.Denies)); !l.gone[e.Node] {
			kept := *e
			kept.Allows = slices.DeleteFunc(slices.Clone(e.Allows), func(m *policy.Matcher) bool { return l.gone[m.Node] })
			rules = append(rules, &policy.Rule{Key: e.Rule.Key, Binaries: e.Rule.Binaries, Endpoints: []*policy.Endpoint{&kept}})
		}
	}
	return l.policy.WithRules(rules, nil)
}

// LintReport is the result of the policy lint command.
func LintReport(problems []policy.Problem, inputs []report.Input) *report.Report {
	r := &report.Report{Command: "policy lint", Inputs: inputs}
	for _, p := range problems {
		f := finding.Failed(p.Code, p.Code, "%s", p.Message).At(p.Path, p.Line)
		if p.Code == policy.UnmodelledCode || p.Code == workLimit {
			f.Status = finding.Unknown
		}
		r.Findings = append(r.Findings, f)
	}
	if len(problems) == 0 {
		r.Findings = append(r.Findings, finding.Passed("lint", "none of the known mistakes was found"))
	}
	return r
}
