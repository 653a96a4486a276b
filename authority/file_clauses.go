package authority

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/event"
)

func (l *loader) rule(n *yaml.Node) {
	r := Rule{ID: fmt.Sprintf("rule_%d", len(l.grant.Rules)+1)}
	asWritten := false
	l.keys(n, "a rule", keys{
		"id":     l.text(&r.ID, "id"),
		"reason": l.text(&r.Reason, "reason"),
		"effect": func(n *yaml.Node) { r.Effect = l.effect(n, "effect") },
		"when":   func(n *yaml.Node) { r.When = l.match(n, "when") },
		"unless": func(n *yaml.Node) {
			for _, item := range items(n) {
				r.Unless = append(r.Unless, l.match(item, "unless"))
			}
		},
		"as_written": func(n *yaml.Node) { asWritten = l.Bool(n, "as_written") },
	}, "effect", "when")
	if asWritten && r.Effect <= Audit {
		l.Failf(n, "as_written is for rules that review or deny")
	}
	for _, t := range append(slices.Concat(r.Unless...), r.When...) {
		t.AsWritten = asWritten
	}
	r.gate = gateOf(r.When)
	l.grant.Rules = append(l.grant.Rules, r)
}

func (l *loader) condition(n *yaml.Node) {
	var c Condition
	l.keys(n, "a condition", keys{
		"name":       l.text(&c.Name, "name"),
		"when":       func(n *yaml.Node) { c.When = l.match(n, "when") },
		"require":    func(n *yaml.Node) { c.Require = l.match(n, "require") },
		"applies_to": func(n *yaml.Node) { c.OnReads = l.choice(n, "applies_to", "mutations", "all") == 1 },
	}, "require")
	l.grant.Conditions = append(l.grant.Conditions, c)
}

func (l *loader) limit(n *yaml.Node) {
	var limit Limit
	l.keys(n, "a limit", keys{
		"when":       func(n *yaml.Node) { limit.When = l.match(n, "when") },
		"currency":   l.text(&limit.Currency, "currency"),
		"per_action": l.bound(&limit.PerAction, "per_action"),
		"per_run":    l.bound(&limit.PerRun, "per_run"),
	})
	if limit.PerAction == nil && limit.PerRun == nil {
		l.Failf(n, "a limit needs per_action or per_run")
	}
	limit.Currency = strings.ToUpper(limit.Currency)
	// The pool leaves out the bound, so that changing a limit does not reset its total.
	limit.Pool = fmt.Sprintf("%s/%s", l.grant.ID, limit.unit())
	for _, t := range limit.When {
		limit.Pool += "/" + t.String()
	}
	l.grant.Limits = append(l.grant.Limits, limit)
}

func (l *loader) tools(n *yaml.Node) {
	l.grant.Tools = map[string]Profile{}
	for name, value := range l.Fields(n, "tools") {
		var p Profile
		l.keys(value, "a tool's profile", keys{
			"reversibility": func(n *yaml.Node) { p.Irreversible = l.choice(n, "reversibility", "reversible", "irreversible") == 1 },
			"blast_radius":  func(n *yaml.Node) { p.HighBlast = l.choice(n, "blast_radius", "low", "high") == 1 },
		}, "reversibility", "blast_radius")
		l.grant.Tools[name.Value] = p
	}
}

func (l *loader) approval(n *yaml.Node) {
	var a Approval
	l.keys(n, "an approval", keys{
		"action":     l.text(&a.Action, "action"),
		"by":         l.text(&a.By, "by"),
		"not_before": l.time(&a.NotBefore, "not_before"),
		"expires":    l.time(&a.Expires, "expires"),
	}, "action", "by", "expires")
	if !event.IsDigest(a.Action) {
		l.Failf(n, "an approval's action is the 64 hex digits that audit and check print after \"approve:\"")
	}
	l.grant.Approvals = append(l.grant.Approvals, a)
}

func (l *loader) irreversible(n *yaml.Node) {
	l.grant.AsksIrreversible = l.Bool(n, "irreversible")
	l.grant.ReversibleOnly = !l.grant.AsksIrreversible
}

func (l *loader) topology(n *yaml.Node) {
	l.grant.Topology = []HandOff{}
	for _, item := range l.List(n, "topology") {
		var h HandOff
		l.keys(item, "a hand-off", keys{
			"from": func(n *yaml.Node) { h.From = l.patterns(Field{kind: fieldAgent}, n).Patterns },
			"to":   func(n *yaml.Node) { h.To = l.patterns(Field{kind: fieldAgent}, n).Patterns },
		}, "from", "to")
		l.grant.Topology = append(l.grant.Topology, h)
	}
}
