package tighten

import (
	"slices"
	"strings"

	"receipts/ingest/mask"
	"receipts/policy"
	"receipts/replay"
)

// A usage is what traffic needed of a policy. Where the log leaves something
// out, whatever the traffic may have needed counts.
type usage struct {
	judge     *replay.Judge
	endpoints map[*policy.Endpoint]*endpointUse
	rules     map[*policy.Rule]*ruleUse
	refused   []*replay.Request // it went through, and the policy denies it
}

type ruleUse struct {
	binaries map[string]bool // and their ancestors
	unseen   string          // why the log does not show which binaries were needed
}

type endpointUse struct {
	hosts    map[string]bool
	ports    map[int]bool
	requests bool // some were held to its rules
	allows   map[*policy.Matcher][]*replay.Trial
}

// measure takes the trials of a judge of p.
func measure(p *policy.Policy, judge *replay.Judge, trials []*replay.Trial) *usage {
	u := &usage{judge: judge, endpoints: map[*policy.Endpoint]*endpointUse{}, rules: map[*policy.Rule]*ruleUse{}}
	// Requests go first, so that a connection is credited to an endpoint that they need anyway.
	for _, connections := range []bool{false, true} {
		for _, t := range trials {
			if (t.Requests[0].Method == "") == connections {
				u.add(p, t)
			}
		}
	}
	return u
}

func (u *usage) add(p *policy.Policy, t *replay.Trial) {
	reached := t.Partial
	for i := range t.Cases {
		c := &t.Cases[i]
		a := c.Answers[0]
		if !a.Decision.Reaches() || c.Supposed && (c.Alone == policy.Allow || c.Alone == a.Decision) {
			continue
		}
		reached = true
		if c.Method == "" {
			u.credit(t, c, u.carrier(p, t, c))
			continue
		}
		for _, a := range u.parts(c, t.Requests[0].AnyProcess) {
			use := u.credit(t, c, a.Endpoint)
			if a.Selected != nil {
				use.requests, u.credit(t, c, a.Selected).requests = true, true
			}
			if trials := use.allows[a.Matcher]; a.Reason == policy.AllowRule && (trials == nil || trials[len(trials)-1] != t) {
				use.allows[a.Matcher] = append(trials, t)
			}
		}
	}
	if !reached {
		u.refused = append(u.refused, t.Requests...)
	}
}

// carrier picks the endpoint that a connection is credited to.
func (u *usage) carrier(p *policy.Policy, t *replay.Trial, c *replay.Case) *policy.Endpoint {
	for _, e := range p.At(c.Host, c.Port) {
		covers := t.Requests[0].AnyProcess || e.Rule.Applies(c.Binary, c.Ancestors)
		if use := u.endpoints[e]; covers && use != nil && use.hosts[t.Requests[0].Host] {
			return e
		}
	}
	return c.Answers[0].Endpoint
}

// parts returns the answer to each call or operation of a batch, since each may need its own allow.
func (u *usage) parts(c *replay.Case, anyProcess bool) []policy.Answer {
	answers := []policy.Answer{c.Answers[0]}
	one := c.Request
	for i := 0; len(c.JSONRPC) > 1 && i < len(c.JSONRPC); i++ {
		one.JSONRPC = c.JSONRPC[i : i+1]
		answers = append(answers, u.judge.Ask(&one, anyProcess))
	}
	for i := 0; c.GraphQL != nil && len(c.GraphQL.Operations) > 1 && i < len(c.GraphQL.Operations); i++ {
		one.GraphQL = &policy.Operations{Operations: c.GraphQL.Operations[i : i+1]}
		answers = append(answers, u.judge.Ask(&one, anyProcess))
	}
	return answers
}

func (u *usage) credit(t *replay.Trial, c *replay.Case, e *policy.Endpoint) *endpointUse {
	use, rule := u.endpoints[e], u.rules[e.Rule]
	if use == nil {
		use = &endpointUse{hosts: map[string]bool{}, ports: map[int]bool{}, allows: map[*policy.Matcher][]*replay.Trial{}}
		u.endpoints[e] = use
	}
	if rule == nil {
		rule = &ruleUse{binaries: map[string]bool{}}
		u.rules[e.Rule] = rule
	}
	use.hosts[t.Requests[0].Host], use.ports[c.Port] = true, true
	for _, s := range c.Senders {
		switch {
		case t.Requests[0].AnyProcess:
			rule.unseen = "binary identity was off"
		case s.Binary == "" || hidden(s.Binary):
			rule.unseen = "the log does not name the binary"
		case !e.Rule.Covers(s.Binary) && !slices.ContainsFunc(s.Ancestors, func(a string) bool { return !hidden(a) && e.Rule.Covers(a) }):
			rule.unseen = s.Binary + " may have used it through an ancestor"
		}
		rule.binaries[s.Binary] = true
		for _, ancestor := range s.Ancestors {
			rule.binaries[ancestor] = true
		}
	}
	return use
}

func hidden(s string) bool { return strings.Contains(s, mask.Mark) }

// plain reports whether a name from a run can stand in a pattern for itself alone.
func plain(name string) bool {
	return name != "" && !hidden(name) && !strings.ContainsAny(name, `*?[]{}\$<`) && !strings.Contains(name, "__")
}
