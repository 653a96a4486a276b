// Package runtimeverify turns a RuntimeVerify policy into a Grant. Its rules are
// tried on each step of an action, so they see the paths and addresses in a
// command, and an allow must cover every command of a line.
package runtimeverify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/record"
	"receipts/ingest/toolcall"
	"receipts/internal/yamlfile"
)

var (
	decisions  = []string{"ALLOW", "REVIEW", "BLOCK"}
	effects    = []authority.Effect{authority.Allow, authority.Review, authority.Deny}
	severities = []string{"INFO", "LOW", "MEDIUM", "HIGH", "CRITICAL"}
)

// A rank is a policy's decision, severity and priority.
type rank [3]int

// conflictOrders gives the parts of a rank that each strategy compares, in order.
var conflictOrders = map[string][]int{
	"most_restrictive": {0, 1, 2}, "highest_severity": {1, 0, 2}, "highest_priority": {2, 0, 1}, "first_match": {},
}

type policy struct {
	rank  rank
	rules []authority.Rule
}

type reader struct {
	*authority.FileReader
	objects bool // the policy being read reviews or blocks
}

// Recognise reports whether a file is a policy of RuntimeVerify.
func Recognise(root *yaml.Node) bool {
	return yamlfile.Get(root, "policies") != nil || yamlfile.Get(root, "default_decision") != nil
}

// Load reads a policy as one Grant for any agent.
func Load(name string, root *yaml.Node) (*authority.Set, error) {
	r := &reader{FileReader: &authority.FileReader{Path: name}}
	r.Known(root, "the policy", "version", "name", "description", "default_decision", "default_severity", "conflict_resolution", "semantic_engine", "policies")
	g := &authority.Grant{ID: cmp.Or(r.Text(root, "name"), "default"), FirstMatch: true, Codes: map[string]string{"no_rule_allows": "default"}}
	g.Otherwise = effects[r.choice(root, "default_decision", decisions, "ALLOW")]
	order, known := conflictOrders[cmp.Or(r.Text(root, "conflict_resolution"), "most_restrictive")]
	if !known {
		r.Failf(yamlfile.Get(root, "conflict_resolution"), "conflict_resolution is not most_restrictive, highest_severity, highest_priority or first_match")
	}
	var policies []policy
	ids, rules := map[string]bool{}, 0
	for _, n := range r.List(yamlfile.Get(root, "policies"), "policies") {
		id := r.Text(n, "id")
		if id == "" || ids[id] {
			r.Failf(n, "each policy needs an id of its own")
		}
		ids[id], policies = true, append(policies, r.policy(id, n))
		if rules += len(policies[len(policies)-1].rules); rules > mostRules {
			r.Failf(n, "the policies have more than %d combinations in all", mostRules)
			break
		}
	}
	slices.SortStableFunc(policies, func(a, b policy) (by int) {
		for _, part := range order {
			by = cmp.Or(by, cmp.Compare(b.rank[part], a.rank[part]))
		}
		return by
	})
	for _, p := range policies {
		g.Rules = append(g.Rules, p.rules...)
	}
	if engine := yamlfile.Get(root, "semantic_engine"); !yamlfile.IsNull(engine) {
		r.Doubt(engine, authority.CheckAdvice, "advice", "the policy names a semantic engine, which is not run").Status = finding.NotApplicable
	}
	return &authority.Set{Name: name, Grants: []*authority.Grant{g}, Findings: r.Findings}, r.Err
}

func (r *reader) choice(n *yaml.Node, key string, words []string, byDefault string) int {
	i := slices.Index(words, strings.ToUpper(cmp.Or(r.Text(n, key), byDefault)))
	if i < 0 {
		r.Failf(cmp.Or(yamlfile.Get(n, key), n), "%s must be one of %s", key, strings.Join(words, ", "))
	}
	return max(i, 0)
}

func (r *reader) policy(id string, n *yaml.Node) (p policy) {
	r.Known(n, "a policy", "id", "name", "description", "enabled", "decision", "severity", "priority", "match", "reason")
	priority, err := strconv.Atoi(cmp.Or(r.Text(n, "priority"), "0"))
	if err != nil || yamlfile.IsNull(yamlfile.Get(n, "match")) {
		r.Failf(n, "a policy needs a match, and a priority that is a whole number")
	}
	p.rank = rank{r.choice(n, "decision", decisions, ""), r.choice(n, "severity", severities, "MEDIUM"), priority}
	if enabled := yamlfile.Get(n, "enabled"); enabled != nil && !r.flag(enabled, "enabled") {
		return p
	}
	effect := effects[p.rank[0]]
	r.objects = effect != authority.Allow
	ways := r.match(yamlfile.Get(n, "match"))
	if len(ways) == 0 {
		r.Doubt(n, authority.CheckPattern, "matches_nothing", "the policy %s can match nothing", id)
	}
	for _, way := range ways {
		way.ID, way.Effect, way.Reason = id, effect, cmp.Or(r.Text(n, "reason"), r.Text(n, "name"))
		p.rules = append(p.rules, way)
	}
	return p
}

// flag reads a Boolean as PyYAML does, for which yes and off are Booleans too.
func (r *reader) flag(n *yaml.Node, what string) (is bool) {
	if n.Decode(&is) != nil {
		r.Failf(n, "%s must be true or false", what)
	}
	return is
}

// A Run recomputes the decisions in RuntimeVerify's audit log, which follow
// their actions as records of their own. It is an authority.Watcher.
type Run struct {
	// Policy says that the run is held to a policy of RuntimeVerify.
	Policy bool

	effects record.Recent[string, authority.Effect]
}

// Watch remembers an action's effect, or compares a recorded decision with it.
func (r *Run) Watch(j *authority.Judgement) {
	if !r.Policy || j.Call == "" || j.Fields.Get(toolcall.System) != "runtimeverify" {
		return
	}
	if j.Steps != nil {
		r.effects.Put(strings.Clone(j.Call), j.Effect())
		return
	}
	verdict := strings.ToUpper(j.Fields.Get(toolcall.Verdict))
	recorded := slices.Index(decisions, verdict)
	if j.Kind != event.Other || !strings.HasPrefix(j.Activity, "policy") || recorded < 0 {
		return
	}
	switch fresh, seen := r.effects.Get(j.Call); {
	case !seen:
		j.Differs(authority.Unknown, "action_missing", verdict, "the log holds a decision, but not the action that it is about")
	case fresh != authority.Unknown && fresh != effects[recorded]:
		j.Differs(authority.Deny, "verdict_mismatch", verdict, "it is recorded as "+verdict+", but the policy gives "+fresh.String())
	}
}

// Finish adds nothing.
func (*Run) Finish(*authority.Result) {}
