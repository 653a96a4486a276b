package replay

import (
	"fmt"
	"strings"
	"testing"

	"receipts/finding"
	"receipts/ingest"
	"receipts/policy"
)

func opens(binary string) string {
	return "NET:OPEN [INFO] ALLOWED " + binary + "(7) -> a.example.com:443 [policy:r engine:opa]\n"
}

func sends(method, path, engine string) string {
	return fmt.Sprintf("HTTP:%s [INFO] ALLOWED %[1]s http://a.example.com:443%s [policy:r engine:%s]\n", method, path, engine)
}

// rule is a rule for one binary, with an enforced endpoint on a.example.com.
func rule(binary, fields string) string {
	if !strings.Contains(fields, "protocol") {
		fields = "protocol: rest, " + fields
	}
	return fmt.Sprintf("  r%s: {binaries: [{path: /bin/%[1]s}], endpoints: [{host: a.example.com, port: 443, enforcement: enforce, %s}]}\n", binary, fields)
}

func allow(fields string) string { return "rules: [{allow: {" + fields + "}}]" }

func load(t testing.TB, rules string) *policy.Policy {
	t.Helper()
	p, err := policy.Load("policy.yaml", []byte("version: 1\nnetwork_policies:\n"+rules))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func replayed(t testing.TB, rules, log string) *Result {
	t.Helper()
	p := load(t, rules)
	traffic, err := Read([]ingest.Source{ingest.Reader("run", strings.NewReader(log))}, Options{Policies: []*policy.Policy{p}})
	if err != nil {
		t.Fatal(err)
	}
	return Run(traffic, p)
}

func TestOutcomeOfTheLastEvent(t *testing.T) {
	const token, full, readOnly = "Zx81kQp0LmN7vB3tYw9RsD2f", "access: full", "access: read-only"
	a, get, post := opens("/bin/a"), sends("GET", "/x", "l7"), sends("POST", "/x", "l7")
	traced := func(parent string) string {
		return `{"class_uid":4001,"activity_id":1,"action_id":1,"actor":{"process":{"name":"/bin/z","pid":1,"parent_process":{"name":"` + parent + `"}}},"dst_endpoint":{"domain":"a.example.com","port":443}}` + "\n"
	}
	call := func(tools string) string {
		return strings.TrimSpace(sends("POST", "/mcp", "l7-mcp")) + " [msg:JSONRPC_L7_REQUEST decision=allow rule_methods=tools/call tools=" + tools + "]\n"
	}
	mcp := rule("a", "protocol: mcp, "+allow("method: tools/call, tool: read_*"))
	byQuery := rule("a", allow("method: GET, path: /x, query: {q: a}"))
	message := "NET:OTHER [INFO] ALLOWED a.example.com:443 [policy:r engine:l7-websocket]\n"
	for _, c := range []struct{ name, rules, log, want string }{
		{"allowed", rule("a", readOnly), a + get, "still_allowed allow_rule"},
		{"would break", rule("a", readOnly), a + post, "would_be_denied no_matching_allow"},
		{"opened later in the run", rule("a", readOnly), post + a + post, "would_be_denied no_matching_allow"},
		{"binaries agree", rule("a", readOnly) + rule("b", readOnly), a + opens("/bin/b") + get, "still_allowed allow_rule"},
		{"binaries disagree", rule("a", full) + rule("b", readOnly), a + opens("/bin/b") + post, "unknown ancestors_unknown binaries_disagree"},
		{"another binary's answer is not borrowed", rule("a", full), traced("/bin/a") + traced("/bin/y"), "would_be_denied no_matching_endpoint"},
		{"none opened", rule("a", readOnly), get, "unknown binary_unknown"},
		{"none opened, and none may", rule("a", readOnly), post, "would_be_denied no_matching_endpoint"},
		{"an ancestor may allow", rule("a", readOnly) + rule("b", full), a + post, "unknown ancestors_unknown"},
		{"an ancestor may deny", rule("a", full) + rule("b", full+", deny_rules: [{method: GET, path: /x}]"), a + get, "unknown ancestors_unknown"},
		{"an ancestor changes nothing", rule("a", full) + rule("b", readOnly), a + post, "still_allowed allow_rule"},
		{"a known ancestor", rule("a", full), traced("/bin/a") + get, "still_allowed allow_rule"},
		{"a known stranger", rule("a", full), traced("/bin/y") + get, "would_be_denied no_matching_endpoint"},
		{"identity off", rule("a", full), "CONFIG:CONFIGURED [INFO] mode [require_binary_identity:false]\n" + opens("/bin/z") + get, "still_allowed allow_rule"},
		{"query matters", byQuery, a + get, "unknown query_unknown"},
		{"query matters only to audit mode", strings.Replace(byQuery, "enforce,", "audit,", 1), a + get, "still_allowed may_be_audit_violation"},
		{"query cannot help", byQuery, a + post, "would_be_denied no_matching_allow"},
		{"query lacks the key", byQuery, a + sends("GET", "/x?r=1", "l7"), "would_be_denied no_matching_allow"},
		{"query may be denied", rule("a", full+", deny_rules: [{method: GET, path: /x, query: {q: a}}]"), a + get, "unknown query_unknown"},
		{"masked under a star", rule("a", allow("method: GET, path: /k/*")), a + sends("GET", "/k/"+token, "l7"), "still_allowed allow_rule"},
		{"masked under a prefix", rule("a", allow("method: GET, path: /k/Z*")), a + sends("GET", "/k/"+token, "l7"), "unknown masked_value"},
		{"masked elsewhere", rule("a", allow("method: GET, path: /j/*")), a + sends("GET", "/k/"+token, "l7"), "would_be_denied no_matching_allow"},
		{"masked across a slash", rule("a", allow("method: GET, path: /k/*")), a + sends("GET", "/k/"+token+"/"+token, "l7"), "unknown masked_value"},
		{"masked host", rule("a", full), strings.Replace(a, "a.example", token+".example", 1), "unknown masked_value"},
		{"ids that the policy tells apart", rule("a", allow("method: GET, path: /k/1")), a + sends("GET", "/k/1", "l7") + sends("GET", "/k/2", "l7"), "would_be_denied no_matching_allow"},
		{"no port", rule("a", readOnly), a + "HTTP:GET [INFO] ALLOWED GET https://a.example.com/x [policy:r]\n", "still_allowed allow_rule"},
		{"allowed_ips", rule("a", full+", allowed_ips: [10.0.0.0/8]"), a, "unknown address_unknown"},
		{"tool", mcp, a + call("read_a"), "still_allowed allow_rule"},
		{"batch", mcp, a + call("read_a,write"), "would_be_denied no_matching_allow"},
		{"tool cut short", mcp, a + call("read_a,wri..."), "unknown body_unknown"},
		{"any operation", rule("a", "protocol: graphql, "+full), a + sends("POST", "/g", "l7-graphql"), "still_allowed allow_rule"},
		{"some operations", rule("a", "protocol: graphql, "+readOnly), a + sends("POST", "/g", "l7-graphql"), "unknown body_unknown"},
		{"message", rule("a", "protocol: websocket, "+readOnly), a + sends("GET", "/ws", "l7-websocket") + message, "would_be_denied no_matching_allow"},
		{"message after a REST upgrade", rule("a", allow("method: GET, path: /ws")), a + sends("GET", "/ws", "l7-websocket") + message, "still_allowed allow_rule"},
		{"message after an upgrade by query", byQuery, a + sends("GET", "/x", "l7-websocket") + message, "unknown query_unknown"},
		{"query must meet an allow and miss a deny", rule("a", allow("method: GET, path: /x, query: {q: '*', r: a}")+", deny_rules: [{method: GET, path: /x, query: {q: a}}]"), a + sends("GET", "/x?q=1&r=1", "l7"), "unknown query_unknown"},
		{"unmodelled", rule("a", full+", novelty: 1"), a, "unknown unmodelled_field"},
		{"denied before", rule("a", full), strings.Replace(a, "ALLOWED", "DENIED", 1), "would_pass connection_allowed"},
		{"denied by middleware", rule("a", full), a + strings.Replace(sends("GET", "/x", "middleware"), "ALLOWED", "DENIED", 1), "denied_elsewhere allow_rule"},
	} {
		got := "no group"
		for _, g := range replayed(t, c.rules, c.log).Groups {
			if g.Receipts[len(g.Receipts)-1].Seq == strings.Count(c.log, "\n") {
				got = g.Outcome + " " + strings.Join(g.Reasons, " ")
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestReloads(t *testing.T) {
	loaded := func(words, hash string) string { return "CONFIG:LOADED [INFO] " + words + " [hash:" + hash + "]\n" }
	first, a := loaded("Acknowledged initial policy revision as loaded", "abc123"), opens("/bin/a")
	for log, want := range map[string]int{
		first + a: 0,
		a + first: 0,
		first + a + loaded("Policy reloaded successfully", "abc123ff"): 0,
		first + a + loaded("Policy reloaded successfully", "def456"):   1,
		a + loaded("Policy reloaded successfully", "def456"):           1,
		first + a + "CONFIG:LOADED [INFO] Loaded 2 inference routes\n": 0,
	} {
		if got := replayed(t, rule("a", "access: full"), log).Reloaded; got != want {
			t.Errorf("%d reloads, want %d, in\n%s", got, want, log)
		}
	}
}

func TestLossIsNeverAPass(t *testing.T) {
	for _, lost := range []string{"NET:OPEN [INFO] ALLOWED /bin/a(7) -> a.example.com:443 [policy:r eng\n", "watch stream lagged; dropped 9 messages\n"} {
		for _, f := range replayed(t, rule("a", "access: full"), opens("/bin/a")+sends("GET", "/x", "l7")+lost).Report(nil).Findings {
			if f.Status != finding.Unknown {
				t.Errorf("%s is %s after %q", f.Check, f.Status, lost)
			}
		}
	}
}

func TestATornLastLineIsNeverAPass(t *testing.T) {
	const log = `{"kind":"net","decision":"allow","binary":"/bin/a","host":"a.example.com","port":443}` + "\n" + `{"kind":"net","ho`
	traffic, err := Read([]ingest.Source{ingest.Reader("run", strings.NewReader(log))}, Options{})
	if err != nil || traffic.Complete() {
		t.Errorf("%+v, %v", traffic, err)
	}
}

func TestIsID(t *testing.T) {
	for want, segments := range map[bool]string{
		true:  "7 2026-08-03 639b65a4-6605-4c06-8035-66dd8a2d8dbb 9fceb02 OPS-12 cus_9s6XKzk2a1 user_123456",
		false: "v1 v1beta1 oauth2 issues s3 sha256 deadbeef 1.2.3 x86_64 python3 _MASKED_ - OpenShell",
	} {
		for segment := range strings.FieldsSeq(segments) {
			if IsID(segment) != want {
				t.Errorf("IsID(%q) is not %v", segment, want)
			}
		}
	}
}

// A body that the log gives in any form is judged, and gets some case.
func FuzzBody(f *testing.F) {
	f.Add("type=query name=- fields=a,b persisted=-;type=mutation", "", "")
	f.Add("", "tools/call,ping", "a,_MASKED_")
	p := replayed(f, rule("a", "protocol: graphql, access: read-only")+rule("b", "protocol: mcp, "+allow("method: ping")), opens("/bin/a")).policy
	f.Fuzz(func(t *testing.T, operations, calls, tools string) {
		r := &Request{Shape: "/", paths: "/", Flow: &Flow{
			Method: "POST", Operations: operations, Calls: calls, Tools: tools,
			Host: "a.example.com", Port: 443, Senders: &Senders{List: []Sender{{Binary: "/bin/a", Port: 443}}},
		}}
		if len(NewJudge(p).Try([]*Request{r})[0].Cases) == 0 {
			t.Error("no case")
		}
	})
}
