package policy

import (
	"fmt"
	"slices"

	"receipts/internal/automata"
)

// conflicts finds endpoints that can match one connection and disagree about it.
func (p *Policy) conflicts() (problems []Problem) {
	// Endpoints that agree on everything cannot conflict, so they are compared once.
	type manner struct {
		host string
		Settings
	}
	var leaders []*Endpoint // the first of each group
	leaderOf, groups := map[manner]*Endpoint{}, map[*Endpoint][]*Endpoint{}
	for _, e := range p.Endpoints() {
		m := manner{e.Host.Text, e.Settings}
		if leaderOf[m] == nil {
			leaderOf[m], leaders = e, append(leaders, e)
		}
		groups[leaderOf[m]] = append(groups[leaderOf[m]], e)
	}
	hosts, budget := indexHosts(leaders), new(automata.Budget(stepsForConflicts))
	for _, e := range leaders {
		for _, o := range hosts.rivals(e) {
			if e.Settings == o.Settings || automata.Apart(e.Host.Pattern, o.Host.Pattern) {
				continue
			}
			if problem, found := firstConflict(groups[e], groups[o], budget); found && e.Host.Overlaps(o.Host, budget) {
				problems = append(problems, problem)
			}
		}
		if len(problems) >= maxConflicts {
			break
		}
	}
	return problems
}

// rivals returns the endpoints to compare e with, so that each pair that may share a host comes once.
func (x *hostIndex) rivals(e *Endpoint) []*Endpoint {
	if !e.Exact() {
		return slices.DeleteFunc(x.near(e), func(o *Endpoint) bool { return o.Exact() || o.order >= e.order })
	}
	wild := x.find(nil, e.Host.Text, func(o *Endpoint) bool { return !o.Exact() })
	same := x.exact[e.Host.Text]
	return append(wild, same[:slices.Index(same, e)]...)
}

// maxConflicts keeps the list from growing as the square of the policy.
const maxConflicts = 1000

// Past stepsForConflicts, patterns that might overlap are taken to.
const stepsForConflicts = 500_000_000

func firstConflict(group, others []*Endpoint, budget *automata.Budget) (Problem, bool) {
	field, always := group[0].disagreement(&others[0].Settings)
	for i := 0; i < len(group) && field != ""; i++ {
		for _, o := range others {
			if e := group[i]; e.sharesPort(o) && (always || e.Rank() == o.Rank() && e.Route.Overlaps(o.Route, budget)) {
				names := []string{e.String(), o.String()}
				slices.Sort(names)
				return Problem{"conflicting_overlap", fmt.Sprintf("%s and %s overlap and disagree on %s", names[0], names[1], field), e.Place}, true
			}
		}
	}
	return Problem{}, false
}

// disagreement names a field that must be equal: always, or on routes of equal rank.
func (s *Settings) disagreement(o *Settings) (field string, always bool) {
	var c causes
	c.add(s.SkipTLS != o.SkipTLS, "tls")
	c.add(s.IPs != o.IPs, "allowed_ips")
	c.add((s.Protocol == TCP) != (o.Protocol == TCP), "protocol")
	always = len(c) > 0
	if (s.Configured || s.Binding != "") && (o.Configured || o.Binding != "") {
		c.add(s.Protocol != o.Protocol, "protocol")
		c.add(s.Enforce != o.Enforce, "enforcement")
		c.add(s.EncodedSlash != o.EncodedSlash, "allow_encoded_slash")
		c.add(s.RewriteBody != o.RewriteBody || s.RewriteWS != o.RewriteWS || s.Signing != o.Signing || s.Binding != o.Binding, "credentials")
		c.add(s.MaxBody != o.MaxBody || s.LooseTools != o.LooseTools || s.GraphQLOnWS != o.GraphQLOnWS, "protocol options")
	}
	if len(c) == 0 {
		return "", false
	}
	return c[0], always
}
