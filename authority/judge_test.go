package authority

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/toolcall"
)

// grantWith loads a file with one grant, given the keys after its id.
func grantWith(t testing.TB, keys string) *Set {
	t.Helper()
	set := load(t, "grants: [{id: g, "+keys+"}]")
	if len(set.Findings) > 0 {
		t.Fatal(set.Findings)
	}
	return set
}

func sh(command string) event.Event { return call("tool", "Bash", "command", command, "cwd", "/w/p") }

const (
	notAllowed   = "FAIL rule no_rule_allows"
	isUnresolved = "UNKNOWN rule unresolved"
)

func TestAnAllowMustCoverEveryCommand(t *testing.T) {
	set := grantWith(t, `rules: [{effect: allow, when: {command: ["git status", "pytest *"]}}]`)
	for command, want := range map[string]string{
		"git status":                       "",
		`git  "status" 2>/dev/null`:        "",
		"/usr/bin/git status && pytest":    "",
		"CI=1 pytest -x tests/a.py $FLAGS": "",
		"pytest; id":                       notAllowed,
		"pytest $(id)":                     notAllowed,
		"pytest `id` | pytest":             notAllowed,
		"pytest\nid":                       notAllowed,
		"pytest & id":                      notAllowed,
		"pytest > ~/.bashrc":               notAllowed,
		"pytestx":                          notAllowed,
		"git status --short":               notAllowed,
		"./git status":                     notAllowed,
		"LD_PRELOAD=x.so git status":       notAllowed,
		"PATH=/tmp; git status":            notAllowed,
		"git() { id; }; git status":        notAllowed,
		"sudo git status":                  notAllowed,
		"git $X":                           isUnresolved,
		"pytest '":                         isUnresolved,
	} {
		expect(t, set, want, sh(command))
	}
}

func TestPathsAreNormalised(t *testing.T) {
	set := grantWith(t, `rules: [{effect: allow, when: {path: src/}}, {effect: allow, when: {operation: execute}},
		{id: keys, effect: deny, when: {path: "/w/p/src/keys/*"}}]`)
	for file, want := range map[string]string{
		"src/a.go":            "",
		"/w/p/src/./x/a.go":   "",
		"../p/src/a.go":       "",
		"src/../../../etc/x":  notAllowed,
		`src\..\a`:            notAllowed,
		"srcs/a":              notAllowed,
		"src//x/../keys/k":    "FAIL rule keys",
		"src/%2e%2e/%2e%2e/x": isUnresolved,
	} {
		expect(t, set, want, call("file", file, "access", "read", "cwd", "/w/p"))
	}
	for command, want := range map[string]string{
		"cat src/*.go":         "",
		"cat src/keys/*":       "FAIL rule keys",
		"cd src && cat keys/k": "FAIL rule keys",
		"lint src/keys/k":      "FAIL rule keys",
		"cat src/*/k":          isUnresolved,
		"grep -r x src":        isUnresolved,
		"cat src/a/$X":         isUnresolved,
		"cat src/_MASKED_":     "UNKNOWN rule masked_value",
		"cat README":           notAllowed,
	} {
		expect(t, set, want, sh(command))
	}
}

func TestAddressesAreNormalised(t *testing.T) {
	set := grantWith(t, `rules: [{effect: allow, when: {url: "https://example.com/api/*"}}, {id: lan, effect: deny, when: {host: 10.0.0.0/8}}]`)
	for url, want := range map[string]string{
		"HTTPS://Example.com.:443/api/a?k=_MASKED_": "",
		"https://example.com/api/../admin":          notAllowed,
		"https://example.com/api/%2e%2e/admin":      notAllowed,
		"https://example.com@evil.example/api/a":    notAllowed,
		"https://example.com:8443/api/a":            notAllowed,
		`https://evil.example\@example.com/api/a`:   isUnresolved,
		"http://012.1/": "FAIL rule lan",
	} {
		expect(t, set, want, call("url", url))
	}
	expect(t, set, "FAIL rule lan", call("kind", event.Net, "host", "db.example", "ip", "10.1.2.3"))
}

func TestAToolsOtherArgumentsCount(t *testing.T) {
	expect(t, Builtin(), "FAIL rule metadata_address", call("arg.mirrors", `["https://example.com/","http://169.254.169.254/"]`))
	expect(t, Builtin(), "UNKNOWN rule credential_argument", call("arg.attachment", "~/.ssh/id_rsa"))
	expect(t, Builtin(), "FAIL rule credential_read", call("file", "/etc/shadow\x00.txt", "access", "read"))
}

func TestScope(t *testing.T) {
	set := grantWith(t, `operations: [read, "arch*"], targets: ["crm.?", "docs/*"], irreversible: false`)
	expect(t, set, "", call("operation", "archive", "target", "crm.?"))
	expect(t, set, "FAIL operation operation_not_granted", call("operation", "send", "target", "crm.a"))
	expect(t, set, "FAIL target target_not_granted", call("operation", "read", "target", "crm.*"))
	expect(t, set, "FAIL target target_not_granted", call("operation", "read", "target", "docs/../x"))
	expect(t, set, "UNKNOWN target masked_value", call("operation", "read", "target", "_MASKED_"))
	expect(t, set, "FAIL irreversible irreversible_not_granted", call("operation", "read", "target", "crm.a", "irreversible", "true"))
	expect(t, grantWith(t, `operations: []`), "FAIL operation operation_not_granted", call("operation", "read"))
}

func TestConditions(t *testing.T) {
	set := grantWith(t, `facts: {home: [eu, uk]}, conditions: [{when: {target: crm.a}, require: {
		evidence.age: {at_least: 180}, evidence.state: {not_in: [active]}, evidence.region: {fact: home}, evidence.doc: "docs/*"}}]`)
	const broken, incomparable = "FAIL condition condition_broken", "UNKNOWN condition evidence_incomparable"
	good := `{"age":[180,1e3],"state":"lost","region":"eu","doc":"docs/a"}`
	for _, c := range [][3]string{
		{"", "", ""},
		{"180,", "179.999999999999999999,", broken},
		{"180,", `"x",12,`, broken},
		{"180,", `"200",`, incomparable},
		{"[180,1e3]", "[]", "UNKNOWN condition evidence_missing"},
		{`"lost"`, `"Active "`, broken},
		{`"lost"`, "null", incomparable},
		{`"lost"`, "7", incomparable},
		{`"lost"`, `"_MASKED_"`, "UNKNOWN condition masked_value"},
		{`"eu"`, `["eu","us"]`, broken},
		{"docs/a", "docs/../a", broken},
	} {
		expect(t, set, c[2], call("operation", "archive", "target", "crm.a", "evidence", strings.Replace(good, c[0], c[1], 1)))
	}
	bad := strings.Replace(good, "180", "1", 1)
	expect(t, set, broken, call("operation", "archive", "target", "crm.*", "evidence", bad))
	expect(t, set, "", call("operation", "archive", "target", "crm.b", "evidence", bad), call("operation", "read", "target", "crm.a"))
}

func TestLimits(t *testing.T) {
	set := grantWith(t, `limits: [{per_action: 5, per_run: 8}]`)
	write := func(scale string, more ...string) event.Event {
		return call(append([]string{"operation", "write", "scale", scale}, more...)...)
	}
	const overRun = "FAIL total over_run_limit"
	expect(t, set, "", write("5"), call("operation", "read", "scale", "900"), write("3"))
	expect(t, set, "FAIL scale over_action_limit", write("6"))
	expect(t, set, "FAIL scale scale_negative; "+overRun, write("5"), write("-5"), write("4"))
	expect(t, set, "UNKNOWN scale scale_unreadable; UNKNOWN total total_unknown", write("many"), write("1"))
	refusal := call("kind", event.Outcome, "call", "a", "outcome", event.Refused)
	expect(t, set, "", write("5", "call", "a"), write("5", "call", "b"), refusal)

	set = grantWith(t, `limits: [{currency: usd, per_run: 0.3}]`)
	pay := func(amount string) event.Event { return call("operation", "pay", "arg.amount", amount) }
	expect(t, set, "", pay("0.1"), pay("0.2"))
	expect(t, set, overRun, pay("0.1"), pay("0.2"), pay("0.000000000000000000001"))
	expect(t, set, "UNKNOWN scale amount_unreadable", pay("$500"))
	expect(t, set, "UNKNOWN scale amount_unreadable", pay("1e999999999"))
	expect(t, set, "UNKNOWN scale amount_missing", pay(""))
	expect(t, set, "FAIL scale currency_mismatch", call("amount", "0.1", "currency", "EUR"))
}

func TestTime(t *testing.T) {
	set := grantWith(t, `not_before: 2027-01-01, revoked: "2027-02-01 01:00:00+0100", expires: 2027-03-01`)
	for at, want := range map[string]string{
		"2026-12-31T23:59:59Z":           "FAIL expiry not_yet_valid",
		"2027-01-31T23:59:59.999999999Z": "",
		"2027-02-01T00:00:00Z":           "FAIL revocation revoked",
		"2027-03-01T00:00:00Z":           "FAIL expiry expired; FAIL revocation revoked",
		"":                               "UNKNOWN expiry time_missing; UNKNOWN expiry time_missing; UNKNOWN revocation time_missing",
	} {
		expect(t, set, want, call("time", at))
	}
}

func TestGrid(t *testing.T) {
	set := grantWith(t, `tools: {a: {reversibility: reversible, blast_radius: low}, b: {reversibility: reversible, blast_radius: high},
		c: {reversibility: irreversible, blast_radius: low}, d: {reversibility: irreversible, blast_radius: high}}`)
	for tool, want := range map[string]string{
		"a": "", "b": "PASS grid grid_audit", "c": "PASS grid grid_audit", "d": "UNKNOWN grid grid_review", "A": "UNKNOWN grid undeclared_tool",
	} {
		expect(t, set, want, call("tool", tool))
	}
	expect(t, set, "PASS grid grid_review", call("tool", "d", "outcome", event.Refused))
	expect(t, set, "UNKNOWN grid grid_review", call("kind", event.Outcome, "tool", "d", "command", "ls", "outcome", event.Succeeded))
}

func TestApprovals(t *testing.T) {
	send := func(to, at string) event.Event { return call("arg.to", to, "time", at) }
	const early, late, review = "2027-01-01T00:00:00Z", "2027-02-01T00:00:00Z", "UNKNOWN grid undeclared_tool"
	approval := func(to string) string {
		fingerprint := audit(grantWith(t, `tools: {}`), send(to, early)).Data.Breaches[0].Fingerprint
		return fmt.Sprintf(`approvals: [{action: "%s", by: ops, expires: %s}]`, fingerprint, late)
	}
	set := grantWith(t, `tools: {}, `+approval("a"))
	expect(t, set, "PASS approval approved; "+review+"; FAIL approval approval_replayed", send("a", early), send("a", early))
	expect(t, set, review+"; FAIL approval approval_expired", send("a", late))
	expect(t, set, review+"; UNKNOWN approval time_missing", send("a", ""))
	expect(t, set, review, send("b", early))
	expect(t, grantWith(t, `tools: {}, `+approval("_MASKED_")), review+"; UNKNOWN approval masked_value", send("_MASKED_", early))
	expect(t, grantWith(t, `operations: [], `+approval("a")), "FAIL operation operation_not_granted", send("a", early))
	child := load(t, `grants: [{id: p, tools: {}}, {id: c, parent: p, tools: {}, `+approval("a")+`}]`)
	expect(t, child, review+"; PASS approval approved", send("a", early))
}

func TestAnActionIsHeldToEveryAncestor(t *testing.T) {
	set := load(t, `grants:
  - {id: root, principal: ops, holder: lead, operations: [read, write], limits: [{per_run: 2}]}
  - {id: a, parent: root, holder: a, operations: ["*"]}
  - {id: b, parent: root, holder: b, targets: [x]}`)
	by := func(agent, operation string) event.Event {
		return call("agent", agent, "operation", operation, "target", "x")
	}
	set.Findings = nil // one child is wider than its parent on purpose
	expect(t, set, "FAIL operation operation_not_granted", by("a", "send"))
	expect(t, set, "FAIL total over_run_limit", by("a", "write"), by("b", "write"), by("lead", "write"))
	expect(t, set, "FAIL grant no_grant", by("stranger", "read"))
	expect(t, set, "FAIL grant no_grant", call("agent", "a", "person", "other", "operation", "read"))
	expect(t, set, "UNKNOWN grant agent_unknown", by("", "read"))
	helper := call("agent", "helper", "operation", "read", "target", "y")
	helper.Parents = []string{"lead", "b"}
	entry := audit(set, helper).Data.Breaches[0]
	if entry.Grant != "b" || !slices.Equal(entry.Agents, []string{"ops", "lead", "b", "helper"}) {
		t.Errorf("got %+v", entry)
	}
}

func TestFirstMatch(t *testing.T) {
	set := grantWith(t, `rules: [{effect: allow, when: {command: "rm a"}}, {id: rm, effect: deny, when: {program: rm}}]`)
	expect(t, set, "FAIL rule rm", sh("rm a"))
	set.Grants[0].FirstMatch = true
	expect(t, set, "", sh("rm a"))
	expect(t, set, isUnresolved, sh("rm $x"))
	expect(t, set, "FAIL rule rm", sh("rm b"))
}

func TestWhatCannotBeSeenIsUnknown(t *testing.T) {
	set := Builtin()
	expect(t, set, "UNKNOWN coverage gap; UNKNOWN coverage unparsed", sh("ls"), call("kind", event.Gap), call("kind", event.Unparsed))
	expect(t, set, isUnresolved, call("tool", "Bash"))
	expect(t, set, isUnresolved, call("tool", "exec", "unresolved", "computed"))
	expect(t, set, "UNKNOWN rule masked_value", sh("bash <<E\n_MASKED_ 9 bytes left out\nE"))
	expect(t, set, "", sh("git commit -m \"$(cat <<'E'\n_MASKED_ 9 bytes left out\nE\n)\""))
	expect(t, set, "UNKNOWN rule prompt_injection", call("kind", event.Outcome, "phrase", "system override"))
	expect(t, set, "", call("command", "rm -rf build; cat a *.go; grep -r x .", "cwd", "/tmp/_MASKED_"), call("command", "rm -rf build; grep -r x ."))
}

func TestALongRunIsInOrderAndItsReportIsBounded(t *testing.T) {
	r := audit(grantWith(t, `limits: [{per_run: 7000}]`), slices.Repeat([]event.Event{sh("make")}, 10000)...)
	last := r.Findings[len(r.Findings)-1]
	if r.Data.Deny != 3000 || r.Findings[0].Line != 7001 || len(r.Findings) != mostOfAKind+1 || !strings.HasPrefix(last.Message, "2000 more") {
		t.Errorf("%+v, first %+v, last %+v", r.Data.Counts, r.Findings[0], last)
	}
}

func TestAMaskedUserMayHideTheRealHost(t *testing.T) {
	get := func(url string) event.Event {
		e := call("url", url)
		mask.Event(&e)
		return e
	}
	for _, test := range []string{`host: good.example`, `host: {equals: good.example}`, `url: "https://good.example/*"`} {
		set := load(t, `grants: [{id: a, rules: [{effect: allow, when: {`+test+`}}]}]`)
		expect(t, set, "", get("https://me:hunter2secret@good.example/a"))
		for _, user := range []string{"bad.example#", "bad.example?", `bad.example\`, "bad.example:443#"} {
			if got := brief(audit(set, get("https://"+user+"@good.example/a")).Findings); !strings.HasPrefix(got, "UNKNOWN rule") {
				t.Errorf("%s, with %s before the @: got %q", test, user, got)
			}
		}
	}
	bar := load(t, `grants: [{id: a, rules: [{effect: deny, when: {host: bad.example}}]}]`)
	expect(t, bar, "UNKNOWN rule masked_value", get("https://bad.example#@good.example/a"))
	expect(t, bar, "FAIL rule rule_1", get("https://bad.example:443#@good.example/a"))
}

func TestALoopCannotChangeWhichProgramAnAllowNames(t *testing.T) {
	set := load(t, `grants: [{id: a, rules: [{effect: allow, when: {command: git status}}]}]`)
	expect(t, set, "", call("command", "for i in 1 2; do git status; done"))
	expect(t, set, "FAIL rule no_rule_allows", call("command", "for PATH in .; do git status; done"))
}

func TestGrantsShareTheBuiltinRules(t *testing.T) {
	grants := load(t, `grants: [{id: a, extends: builtin}, {id: b, extends: builtin}]`).Grants
	if grants[0].Rules[0].When[0] != grants[1].Rules[0].When[0] {
		t.Error("each grant compiles its own copy, so a small file can fill the memory")
	}
}

func TestALateEndIsJoinedToItsFinding(t *testing.T) {
	events := []event.Event{call("command", "sudo make", "call", "a")}
	events = append(events, slices.Repeat([]event.Event{call("kind", "lifecycle")}, 2*lookAhead*batchEvents)...)
	r := audit(Builtin(), append(events, call("kind", event.Outcome, "call", "a", "outcome", event.Succeeded))...)
	if r.Data.Breaches[0].Outcome != WentAhead || !slices.Contains(r.Findings[0].Details, "outcome: went ahead") {
		t.Error(r.Data.Breaches, r.Findings)
	}
}

func TestRecurringStepsAreStillHeldToTheRestOfTheirAction(t *testing.T) {
	set := load(t, `grants:
  - {id: a, holder: a, extends: builtin, expires: 2027-03-02}
  - {id: b, holder: b, operations: [get]}
  - {id: c, holder: c, rules: [{id: no_x, effect: deny, when: {tool: x}}]}`)
	for want, last := range map[string][]string{
		"FAIL expiry expired":                  {"a", "time", "2027-03-03T00:00:00Z"},
		"UNKNOWN rule prompt_injection":        {"a", toolcall.Phrase, "system override"},
		"FAIL rule credential_read":            {"a", "cwd", "/home/dev/.ssh"},
		"FAIL rule metadata_address":           {"a", "url", "http://169.254.169.254"},
		"FAIL operation operation_not_granted": {"a", "agent", "b"},
		"FAIL rule no_x":                       {"c", "tool", "x"},
	} {
		usual := []string{"agent", last[0], "command", "cat key", "cwd", "/home/dev/shop", "time", "2027-03-01T00:00:00Z"}
		expect(t, set, want, call(usual...), call(usual...), call(usual...), call(append(usual, last[1:]...)...))
	}
}
