package tighten

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"receipts/finding"
	"receipts/ingest"
	"receipts/replay"
)

func opens(binary string) string {
	return "NET:OPEN [INFO] ALLOWED " + binary + "(7) -> a.example.com:443 [policy:r engine:opa]\n"
}

// sends logs requests, each written as "METHOD /path".
func sends(requests ...string) (log string) {
	for _, r := range requests {
		method, path, _ := strings.Cut(r, " ")
		log += fmt.Sprintf("HTTP:%s [INFO] ALLOWED %[1]s http://a.example.com:443%s [policy:r engine:l7]\n", method, path)
	}
	return log
}

// expect holds a proposal to texts that it must have or, after "!", lack.
func expect(t *testing.T, name string, p *Proposal, err error, texts []string) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if finding.Overall(p.Findings()) != finding.Pass {
		t.Errorf("%s: %v", name, p.Findings())
	}
	for _, text := range texts {
		if text, lack := strings.CutPrefix(text, "!"); strings.Contains(string(p.YAML), text) == lack {
			t.Errorf("%s: having %q is %v in\n%s", name, text, lack, p.YAML)
		}
	}
}

func TestPolicyCuts(t *testing.T) {
	const rest = "host: a.example.com, port: 443, protocol: rest, enforcement: enforce"
	rule := func(key, binaries, endpoints string) string {
		return fmt.Sprintf("  %s: {binaries: %s, endpoints: [{%s}]}\n", key, binaries, endpoints)
	}
	a, full := opens("/bin/a"), rule("r", "[/bin/a, /bin/b]", rest+", access: full")
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprintf("GET /users/%c/keys", 'a'+i))
	}
	graphQL := `{"class_uid":4002,"action_id":1,"message":"GRAPHQL_L7_REQUEST allow POST a.example.com:443/g graphql_ops=type=query name=- fields=viewer persisted=- reason=",` +
		`"http_request":{"http_method":"POST","url":{"hostname":"a.example.com","path":"/g","port":443}},"firewall_rule":{"name":"r","type":"l7-graphql"}}` + "\n"
	for _, c := range []struct {
		name, rules, log string
		want             []string
	}{
		{"many names", full, a + sends(many...), []string{`"/users/*/keys"`, "!/bin/b"}},
		{"a path that reads as a glob", full, a + sends("GET /**", "GET /__A__"), []string{`"/[*][*]"`, `"/_[_]A_[_]"`}},
		{"no request seen", full, a, []string{"access: full"}},
		{"through an ancestor", full, opens("/bin/z") + sends("GET /x"), []string{"/bin/a, /bin/b", `"/x"`}},
		{"identity off", full, "CONFIG:CONFIGURED [INFO] mode [require_binary_identity:false]\n" + a, []string{"/bin/a, /bin/b"}},
		{"an id that the rule names", rule("r", "[/bin/a]", rest+`, rules: [{allow: {method: "*", path: "/o/4/**"}}]`), a + sends("GET /o/4/i/1", "GET /o/4/i/2"), []string{`"/o/4/i/*"`}},
		{"a query", rule("r", "[/bin/a]", rest+`, rules: [{allow: {method: GET, path: "/**", query: {q: x}}}]`), a + sends("GET /s"), []string{`path: "/s", query: {q: x}`}},
		{"another rule's deny", full + rule("guard", "[/bin/*]", rest+`, access: full, deny_rules: [{method: "*", path: /admin}]`), a + sends("GET /x"), []string{"path: /admin"}},
		{"an unused inspector", rule("open", "[/bin/a]", "host: a.example.com, port: 443") + rule("reader", "[/bin/b]", rest+", access: read-only"), a, []string{"reader:"}},
		{"a wildcard host", rule("r", "[/bin/a]", `host: "*.example.com", port: 443`), a, []string{"*.example.com"}},
		{"a wildcard host with addresses", rule("r", "[/bin/a]", `host: "*.example.com", port: 443, allowed_ips: [10.0.0.0/8]`), a, []string{`"a.example.com"`, "!*"}},
		{"a shared list", rule("r", "&both [/bin/a, /bin/b]", rest+", access: full") + rule("s", "*both", "host: b.example.com, port: 443"),
			a + strings.Replace(opens("/bin/b"), "a.example", "b.example", 1), []string{"r: {binaries: &both [/bin/a]", "s: {binaries: [/bin/b]"}},
		{"GraphQL", rule("r", "[/bin/a]", "host: a.example.com, port: 443, protocol: graphql, enforcement: enforce, access: full"), a + graphQL, []string{`operation_type: "query", fields: ["viewer"]`}},
	} {
		data := []byte("version: 1\nnetwork_policies:\n" + c.rules)
		s := Subject{Data: data, Written: load(t, data)}
		p, err := Policy(s, read(t, []byte(c.log), "", s.Enforced()), replay.Window{})
		expect(t, c.name, p, err, c.want)
	}
}

func TestLayoutIsKept(t *testing.T) {
	const kept = `# Top

version: 1

network_policies:
  first:
    binaries: &tools
      - path: /bin/a # the agent
    endpoints:
      - {host: a.example.com, port: 443}
`
	const unused = `
  # Old
  old:
    binaries: *tools
    endpoints: [{host: old.example.com, port: 443}]
`
	const last = `
  # Last
  last:
    name: |
      two

      lines

    binaries: *tools # shared
    endpoints: [{host: b.example.com, port: 443}]
`
	log := opens("/bin/a") + strings.Replace(opens("/bin/a"), "a.example", "b.example", 1)
	for _, end := range []string{"\n", "\r\n"} {
		data := []byte(strings.ReplaceAll(kept+unused+last, "\n", end))
		s := Subject{Data: data, Written: load(t, data)}
		p, err := Policy(s, read(t, []byte(log), "", s.Enforced()), replay.Window{})
		if err != nil || string(p.YAML) != kept+last {
			t.Errorf("lines that end in %q: %v\n%s", end, err, p.YAML)
		}
	}
}

func TestASessionIsTotalledAcrossFiles(t *testing.T) {
	file := func(name, session string) ingest.Source {
		return ingest.Reader(name, strings.NewReader(`{"kind":"tool","session":"`+session+`","tool":"t","fields":{"operation":"write","target":"x","scale":"30"}}`))
	}
	grants := []byte("version: 1\ngrants: [{id: g, limits: [{per_run: 5000}]}]")
	for session, want := range map[string]string{"one": "per_run: 100}", "two": "per_run: 50}"} {
		p, err := Grants("grants.yaml", grants, []ingest.Source{file("a", "one"), file("b", session)}, "", replay.Window{})
		expect(t, session, p, err, []string{want})
	}
}

func TestDrafts(t *testing.T) {
	a := opens("/bin/a")
	denied := func(log string) string { return strings.ReplaceAll(log, "ALLOWED", "DENIED") }
	for _, c := range []struct {
		name, log string
		asked     bool
		want      []string
	}{
		{"a denied id", a + sends("GET /u/1") + denied(sends("GET /u/2")), false, []string{`"/u/1"`, "!*"}},
		{"asked", a + sends("GET /u/1") + denied(sends("PUT /u/2")), true, []string{`"PUT", path: "/u/*"`}},
		{"only denied requests", a + denied(sends("GET /x")), false, []string{`deny_rules`, "enforce"}},
		{"refused by middleware", a + sends("GET /x", "DELETE /y") + denied(strings.Replace(sends("DELETE /y"), "l7", "middleware", 1)), false, []string{`"/x"`, "!DELETE"}},
		{"denied, then allowed", denied(a) + a + sends("GET /u/1"), false, []string{`"/u/*"`}},
		{"a binary that reads as YAML", opens("/bin/a: #b"), false, []string{`"/bin/a: #b"`}},
	} {
		p, err := Draft(read(t, []byte(c.log), ""), replay.Window{}, c.asked)
		expect(t, c.name, p, err, c.want)
	}
	p, err := Draft(read(t, []byte(opens("/**")), ""), replay.Window{}, false)
	if err != nil || finding.Overall(p.Findings()) != finding.Unknown || strings.Contains(string(p.YAML), "/**") {
		t.Errorf("a binary that reads as a glob: %v %v\n%s", err, p.Findings(), p.YAML)
	}
}

func TestGrantCuts(t *testing.T) {
	call := func(operation, target, more string) string {
		return fmt.Sprintf(`{"kind":"tool","agent":"a","tool":"t","fields":{"operation":%q,"target":%q%s}}`+"\n", operation, target, more)
	}
	for _, c := range []struct {
		name, grant, log string
		want             []string
	}{
		{"no bounds", "", call("read", "x", ""), []string{`operations: ["read"]`, `targets: ["x"]`}},
		{"a violation is not use", "operations: [read, write], targets: [x]", call("read", "x", "") + call("write", "y", ""), []string{"operations: [read]"}},
		{"a masked target", `targets: ["k.*"]`, call("read", "k.Zx81kQp0LmN7vB3tYw9RsD2f", ""), []string{`"k.*"`}},
		{"a target that reads as a glob", `targets: ["k.*"]`, call("read", "k.a*", ""), []string{`"k.*"`}},
		{"an unreadable size", "limits: [{per_action: 90}]", call("write", "x", `,"scale":"many"`), []string{"per_action: 90"}},
		{"reads have no size", "limits: [{per_action: 90}]", call("read", "x", `,"scale":"80"`), []string{"per_action: 1}"}},
		{"irreversible", "", call("write", "x", `,"irreversible":"true"`), []string{"!irreversible"}},
		{"the last allow", "rules: [{id: w, effect: allow, when: {operation: write}}, {effect: audit, when: {operation: read}}]", call("read", "x", ""), []string{"otherwise: deny", "!id: w"}},
	} {
		p, err := Grants("grants.yaml", []byte("version: 1\ngrants: [{id: g, "+c.grant+"}]"), []ingest.Source{ingest.Reader("run", strings.NewReader(c.log))}, "", replay.Window{})
		expect(t, c.name, p, err, c.want)
	}
}

func TestHeadroom(t *testing.T) {
	for _, c := range [][3]int64{{0, 100, 1}, {0, 0, 0}, {1, 100, 2}, {4, 100, 5}, {5, 100, 10}, {41, 1000, 50}, {42, 1000, 100}, {42, 60, 60}} {
		if got := headroom(big.NewRat(c[0], 1), big.NewRat(c[1], 1)); got.Cmp(big.NewRat(c[2], 1)) != 0 {
			t.Errorf("%d seen of %d granted gives %v, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestConfidence(t *testing.T) {
	for sessions, want := range map[int]string{0: "none", 1: "low", 4: "low", 5: "medium", 19: "medium", 20: "high"} {
		if got := new(Proposal).rate(sessions); got != want {
			t.Errorf("%d sessions give %s, want %s", sessions, got, want)
		}
	}
	if got := (&Proposal{Gaps: 1}).rate(50); got != "low" {
		t.Errorf("a gap gives %s", got)
	}
}
