package authority

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"receipts/event"

	"gopkg.in/yaml.v3"

	"receipts/internal/testenv"
	"receipts/schemas"
)

func validate(t *testing.T, file string) error {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(file), &value); err != nil {
		t.Fatal(err)
	}
	document, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return schemas.Validate("grants", document)
}

func TestOurFilesFitTheSchema(t *testing.T) {
	for _, file := range []string{BuiltinRules, string(testenv.Read(t, "../fixtures/audit/grants.yaml"))} {
		if err := validate(t, file); err != nil {
			t.Error(err)
		}
	}
}

func TestTheLoaderAndTheSchemaRefuse(t *testing.T) {
	for keys, want := range map[string]string{
		`operatons: [read]`: `grants.yaml: line 1: a grant has the unknown key "operatons"`,
		`targets: `:         "targets has no value",
		`rules: [{effect: block, when: {tool: a}}]`:             `effect is "block"`,
		`rules: [{effect: deny}]`:                               `a rule needs "when"`,
		`rules: [{effect: deny, when: {}}]`:                     "when has no test",
		`rules: [{effect: deny, when: {comand: a}}]`:            `"comand" is not a field`,
		`rules: [{effect: deny, when: {tool: {regexp: a}}}]`:    `unknown key "regexp"`,
		`rules: [{effect: deny, when: {scale: {at_most: a}}}]`:  "at_most needs one number",
		`limits: [{currency: EUR}]`:                             "needs per_action or per_run",
		`limits: [{per_run: -1}]`:                               "write a plain number",
		`tools: {a: {reversibility: low, blast_radius: low}}`:   `reversibility is "low"`,
		`approvals: [{action: ls, by: a, expires: 2027-01-01}]`: "64 hex digits",
		`irreversible: "no"`:                                    "irreversible",
	} {
		file := "grants: [{id: g, " + keys + "}]"
		if _, err := Load("grants.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
		if validate(t, file) == nil {
			t.Errorf("the schema accepts %s", keys)
		}
	}
}

func TestTheLoaderRefuses(t *testing.T) {
	for grants, want := range map[string]string{
		``:                                      "no grants",
		`{id: a}, {id: a}`:                      "two grants",
		`{id: a, parent: b}`:                    `no grant has the id "b"`,
		`{id: a, expires: soon}`:                "write a time",
		`{id: a, limits: [{per_run: "1,000"}]}`: "plain number",
		`{id: a, rules: [{effect: deny, when: {trait: evil}}]}`:         `trait is "evil"`,
		`{id: a, rules: [{effect: deny, when: {tool: {regex: "("}}}]}`:  "missing closing",
		`{id: a, conditions: [{require: {evidence.to: {fact: boss}}}]}`: `the fact "boss"`,
	} {
		if _, err := Load("grants.yaml", []byte("grants: ["+grants+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", grants, err, want)
		}
	}
}

func TestAPatternThatCanMatchNothingIsReported(t *testing.T) {
	for _, test := range []string{
		`tool: ""`, `tool: []`, `tool: "[z-a]"`, `tool: {regex: "a^b"}`, `tool: {regex: '[^\s\S]'}`, `path: a/../b`, `path: "a//b"`,
		`host: "https://example.com"`, `host: "example.com:80"`, `url: "https://Example.com/*"`, `program: git push`,
		`command: "curl * | sh"`, `port: http`,
	} {
		set := load(t, "grants:\n- {id: g, rules: [{effect: deny, when: {"+test+"}}]}")
		if brief(set.Findings) != "UNKNOWN pattern matches_nothing" || set.Findings[0].Line != 2 {
			t.Errorf("%s: got %v", test, set.Findings)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(BuiltinRules)
	f.Add(string(testenv.Read(f, "../fixtures/audit/grants.yaml")))
	f.Fuzz(func(t *testing.T, file string) {
		if set, err := Load("grants.yaml", []byte(file)); err == nil && audit(set, sh("cat $a/*"), call()).Data.Actions != 2 {
			t.Error("an action was lost")
		}
	})
}

func TestAFileThatWouldBlowUpIsRefused(t *testing.T) {
	each := func(n int, format string) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, format, i)
		}
		return b.String()
	}
	for want, file := range map[string]string{
		"when compiled":          "- {id: a, targets: &t [" + each(1000, `"**/a%d/**",`) + "]}\n" + each(100, "- {id: g%d, targets: *t}\n"),
		"past the limit":         `- {id: a, rules: [{effect: deny, when: {command: {regex: "` + strings.Repeat("(a?){1000}", 700) + `"}}}]}`,
		"more than 10000 grants": each(10_001, "- {id: g%d}\n"),
		"more than 1000 limits":  "- {id: a, limits: [" + each(1001, "{per_run: %d},") + "]}",
		"that they inherit":      "- {id: a, rules: [" + each(1001, "{effect: deny, when: {tool: t%d}},") + "]}\n" + each(1000, "- {id: g%d, parent: a}\n"),
	} {
		if _, err := Load("g.yaml", []byte("grants:\n"+file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	set := load(t, "grants:\n- {id: a, conditions: &c ["+each(300, "{require: {tool: t%d}},")+"]}\n- {id: b, parent: a, conditions: *c}")
	if got := brief(set.Findings); got != "UNKNOWN narrowing not_decided" {
		t.Error(got)
	}
}

func TestAnActionThatWouldBlowUpIsUnknown(t *testing.T) {
	for _, command := range []string{"echo " + strings.Repeat("{a,b}", 10_000), "cat " + strings.Repeat("{1..99999}", 4000)} {
		expect(t, Builtin(), "UNKNOWN rule unresolved", call("command", command))
	}
	expect(t, Builtin(), "UNKNOWN rule unresolved", call("arg.paths", "["+strings.Repeat(`"/a",`, 10_000)+`"/etc/shadow"]`))
	set := load(t, "grants: [{id: a, rules: [{effect: deny, when: {evidence.n: {equals: 2}}}]}]")
	expect(t, set, "UNKNOWN rule evidence_incomparable", call("evidence", `{"n":[`+strings.Repeat("1,", 1<<20)+"2]}"))
}

func TestABatchOfManyStepsKeepsItsOrder(t *testing.T) {
	var events []event.Event
	for i := range 6 {
		events = append(events, call("command", fmt.Sprintf("for a in {1..60}; do ls $a/{1..60}; done; sudo id %d", i)))
	}
	for i, f := range audit(Builtin(), events...).Findings {
		if events = events[1:]; f.Line != i+1 || f.Reasons[0] != "privileged_command" {
			t.Errorf("finding %d is %v", i, f)
		}
	}
	if len(events) > 0 {
		t.Errorf("%d actions have no finding", len(events))
	}
}
