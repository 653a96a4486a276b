package authority

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
)

func family(t *testing.T, parent, child string) *Set {
	t.Helper()
	return load(t, "grants:\n- {id: p, holder: lead, "+parent+"}\n- {id: c, parent: p, holder: worker, "+child+"}")
}

var witnessClassifier action.Classifier

func effectOf(g *Grant, e event.Event) Effect {
	j := &Judgement{Event: e}
	witnessClassifier.Describe(&j.Action)
	g.Judge(j)
	return j.Effect()
}

func witnessOf(t *testing.T, f finding.Finding) (e event.Event) {
	t.Helper()
	if err := json.Unmarshal([]byte(strings.TrimPrefix(f.Details[2], "witness: ")), &e); err != nil {
		t.Fatal(f, err)
	}
	return e
}

func TestNarrowing(t *testing.T) {
	allow := func(when string) string { return "rules: [{effect: allow, when: {" + when + "}}]" }
	require := func(test string) string { return "conditions: [{require: {evidence.age: {" + test + "}}}]" }
	for _, c := range []struct{ parent, child, want string }{
		{`targets: ["crm.*"]`, `targets: ["crm.?"]`, ""},
		{`targets: ["crm.?"]`, `targets: ["crm.*"]`, "FAIL narrowing wider_targets"},
		{`targets: ["t[a-m]", "t[n-z]"]`, `targets: ["t[a-z]"]`, ""}, // no one pattern covers it
		{`targets: ["t[a-m]", "t[o-z]"]`, `targets: ["t[a-z]"]`, "FAIL narrowing wider_targets"},
		{`targets: ["*?"]`, `targets: ["?*"]`, ""},
		{`operations: [read], irreversible: false, expires: 2027-01-01`, `description: inherits all`, ""},
		{`operations: []`, `operations: [read]`, "FAIL narrowing wider_operations"},
		{`operations: [read]`, `operations: []`, ""},
		{`irreversible: false`, `irreversible: true`, "FAIL narrowing irreversible_added"},
		{`expires: 2027-01-01`, `expires: 2027-01-01T00:00:00.5Z`, "FAIL narrowing later_expiry"},
		{`not_before: 2027-01-02`, `not_before: 2027-01-01`, "FAIL narrowing earlier_start"},
		{`limits: [{per_action: 5}]`, `limits: [{per_action: 6}]`, "FAIL narrowing wider_limit"},
		{`limits: [{per_run: 50}]`, `limits: [{per_action: 1, per_run: 51}]`, "FAIL narrowing wider_limit"},
		{`limits: [{per_run: 50}]`, `limits: [{per_action: 1, per_run: 50}]`, ""},
		{`limits: [{currency: EUR, per_action: 19.99}]`, `limits: [{currency: EUR, per_action: 19.991}]`, "FAIL narrowing wider_limit"},
		{`limits: [{when: {operation: refund}, per_action: 2}]`, `limits: [{per_action: 9}]`, ""},
		{require("at_least: 30"), require("more_than: 29.5"), "FAIL narrowing condition_dropped"},
		{require("at_least: 30"), require("more_than: 30"), ""},
		{require("at_least: 30"), require("at_most: 90"), ""},
		{allow(`command: "git *"`), allow(`command: "git log *"`), ""},
		{allow(`command: "git log *"`), allow(`command: "git *"`), "FAIL narrowing wider_rules"},
		{allow(`path: "src/**"`), allow(`path: "*.go"`), "FAIL narrowing wider_rules"},
		{allow(`host: "*.example.com"`), allow(`host: "*example.com"`), "FAIL narrowing wider_rules"},
		{allow(`tool: {regex: "^a+$"}`), allow(`tool: {regex: "^a$"}`), "UNKNOWN narrowing not_decided"},
		{`extends: builtin, targets: ["a*"]`, `targets: ["*"]`, "FAIL narrowing wider_targets"},
		{`tools: {mail: {reversibility: irreversible, blast_radius: high}}`, `tools: {mail: {reversibility: reversible, blast_radius: low}}`, "FAIL narrowing milder_profile"},
		{`principal: ops`, `principal: sales`, "FAIL narrowing other_principal"},
		{`max_depth: 1`, `max_depth: 1`, "FAIL narrowing deeper_delegation"},
		{`max_depth: 0`, `operations: [read]`, "FAIL delegation delegation_depth_exceeded"},
		{`topology: [{from: lead, to: "w*"}]`, `operations: [read]`, ""},
		{`topology: []`, `operations: [read]`, "FAIL delegation outside_topology"},
	} {
		if got := brief(family(t, c.parent, c.child).Findings); got != c.want {
			t.Errorf("%s under %s: got %q, want %q", c.child, c.parent, got, c.want)
		}
	}
}

func TestHandOffsInARun(t *testing.T) {
	set := load(t, `grants: [{id: p, holder: a, max_depth: 2, topology: [{from: a, to: b}, {from: b, to: [a, c]}, {from: c, to: d}]}]`)
	for path, want := range map[string]string{
		"a b c": "", "a c": "FAIL delegation outside_topology", "a b a": "FAIL delegation cyclic_delegation", "a b c d": "FAIL delegation delegation_depth_exceeded",
	} {
		agents := strings.Fields(path)
		e := call("agent", agents[len(agents)-1])
		e.Parents = agents[:len(agents)-1]
		expect(t, set, want, e)
	}
	expect(t, set, "FAIL delegation outside_topology", call("agent", "a", "event_type", "agent.handoff", "target", "d"))
	revoked := family(t, "revoked: 2027-01-01", "operations: [read]")
	expect(t, revoked, "FAIL revocation revoked", call("agent", "worker", "operation", "read", "time", "2027-01-02T00:00:00Z"))
}

func TestRepeatingAParentsScopeSkipsNoOtherAncestor(t *testing.T) {
	set := load(t, `grants: [{id: a, holder: x, operations: [read], targets: [t]}, {id: b, parent: a, operations: [read, write], targets: [t, u]},
  {id: c, parent: b, operations: [read, write], targets: [t, u]}, {id: d, parent: c, operations: [write, read]}]`)
	for action, want := range map[[2]string]Effect{{"read", "t"}: Allow, {"write", "t"}: Deny, {"read", "u"}: Deny, {"read", "v"}: Deny} {
		if got := effectOf(set.Grants[3], call("operation", action[0], "target", action[1])); got != want {
			t.Errorf("%v: %s", action, got)
		}
	}
}

func TestChangesOfOneAndOfManyAddToEveryAncestorsTotal(t *testing.T) {
	change := func(agent, scale string) event.Event {
		return call("agent", agent, "operation", "update", "scale", scale)
	}
	set := family(t, "limits: [{per_run: 5}, {per_run: 9}]", "limits: [{per_run: 3}]")
	full := []event.Event{change("worker", "1"), change("lead", "2"), change("worker", "1"), call("agent", "worker", "operation", "read"), change("worker", "1")}
	expect(t, set, "", full...)
	expect(t, set, "FAIL total over_run_limit", append(full, change("lead", "1"))...)
	expect(t, family(t, "limits: [{per_action: 0}]", "description: inherits"), "FAIL scale over_action_limit", change("worker", "1"))
}

func TestCyclesOfGrantsAreReportedAndAdmitNothing(t *testing.T) {
	for _, grants := range []string{`{id: a, parent: a, holder: x}`, `{id: a, parent: b, holder: x}, {id: b, parent: c, holder: y}, {id: c, parent: a, holder: z}`} {
		set := load(t, "grants: ["+grants+"]")
		if got := brief(set.Findings); got != "FAIL delegation cyclic_delegation" {
			t.Errorf("%s: %s", grants, got)
		}
		if got := effectOf(set.Grants[0], call("agent", "x", "operation", "read")); got != Deny {
			t.Errorf("%s: an action gets %s", grants, got)
		}
	}
}

func TestALineOfGrantsIsBoundedInAnyOrder(t *testing.T) {
	lines := []string{"- {id: g0}"}
	for i := range maxDepth + 1 {
		lines = append(lines, fmt.Sprintf("- {id: g%d, parent: g%d}", i+1, i))
	}
	for range 2 {
		if _, err := Load("grants", []byte("grants:\n"+strings.Join(lines, "\n"))); err == nil || !strings.Contains(err.Error(), "more than 100 ancestors") {
			t.Errorf("from %s: %v", lines[0], err)
		}
		slices.Reverse(lines)
	}
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func randomClauses(r *rand.Rand) string {
	glob := func() string { return `"` + pick(r, "a", "b", "*", "?", "[ab]") + pick(r, "", "", "a", "*", "?") + `"` }
	when := func() string { return "{" + pick(r, "target", "operation") + ": " + glob() + "}" }
	clauses := []string{"description: random"}
	for _, clause := range []string{
		"operations: [read, " + glob() + "]", "targets: [" + glob() + ", " + glob() + "]", "irreversible: " + pick(r, "true", "false"),
		"expires: 2027-01-0" + pick(r, "2", "4"), "limits: [{per_action: " + pick(r, "1", "2", "3") + "}]",
		"conditions: [{when: " + when() + ", require: {evidence.n: {" + pick(r, "at_least", "less_than", "not_equals") + ": " + pick(r, "1", "2") + "}}}]",
		"rules: [{effect: " + pick(r, "allow", "deny", "review") + ", when: " + when() + "}, {effect: deny, when: " + when() + ", unless: " + when() + "}]",
	} {
		if r.IntN(3) == 0 {
			clauses = append(clauses, clause)
		}
	}
	return strings.Join(clauses, ", ")
}

func randomAction(r *rand.Rand) event.Event {
	names := []string{"a", "b", "c", "aa", "ab", "ba", "ca", "abc"}
	return call("operation", pick(r, append(names, "read")...), "target", pick(r, names...), "scale", pick(r, "1", "2", "3", "4"),
		"irreversible", pick(r, "true", "false"), "time", "2027-01-0"+pick(r, "1", "3", "5")+"T00:00:00Z", "evidence", fmt.Sprintf(`{"n": %d}`, r.IntN(4)))
}

// Whatever a child says, it gives no action a milder answer than its parent. And
// a child read without its parent does so only if it is reported, with a true witness.
func TestNoActionPassesUnderAChildAndFailsUnderItsParent(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 2027))
	narrower, wider := 0, 0
	for range 150 {
		above, below := randomClauses(r), randomClauses(r)
		set := family(t, above, below)
		parent, child := set.Grants[0], set.Grants[1]
		whole := *child
		whole.Whole = true
		findings, alone := whole.Widenings(), whole.scopeOnly()
		for range 150 {
			e := randomAction(r)
			if effectOf(child, e) < effectOf(parent, e) || len(findings) == 0 && effectOf(alone, e) < effectOf(parent, e) {
				t.Fatalf("%s\nunder %s\nadmits %s", below, above, e.AppendJSON(nil))
			}
		}
		for _, f := range slices.Concat(findings, set.Findings) {
			if f.Status != finding.Fail || effectOf(parent, witnessOf(t, f)) <= Audit {
				t.Fatalf("%s\nunder %s\nis reported wrongly: %v", below, above, f)
			}
		}
		for _, f := range findings {
			if effectOf(alone, witnessOf(t, f)) > Review {
				t.Fatalf("%s does not admit its witness: %v", below, f)
			}
		}
		if len(findings) == 0 {
			narrower++
		} else {
			wider++
		}
	}
	if narrower < 10 || wider < 10 {
		t.Errorf("only %d children were narrower and %d wider", narrower, wider)
	}
}
