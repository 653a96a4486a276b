package policy

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"testing"
)

func load(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := Load("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// withEndpoints gives /bin/a a rule for each endpoint, which is h.example.com:443
// unless it starts with a host.
func withEndpoints(endpoints ...string) string {
	text := "version: 1\nnetwork_policies:\n"
	for i, e := range endpoints {
		if !strings.HasPrefix(e, "host") {
			e = "host: h.example.com, port: 443, " + e
		}
		text += fmt.Sprintf("  r%d: {binaries: [{path: /bin/a}], endpoints: [{%s}]}\n", i, e)
	}
	return text
}

// request reads "METHOD PATH JSON", where the JSON overrides any member.
func request(t *testing.T, line string) *Request {
	t.Helper()
	r := &Request{Binary: "/bin/a", Host: "h.example.com", Port: 443}
	line, members, found := strings.Cut(line, "{")
	if words := strings.Fields(line); len(words) == 2 {
		r.Method, r.Path = words[0], words[1]
	}
	if err := json.Unmarshal([]byte("{"+members), r); found && err != nil {
		t.Fatal(err)
	}
	return r
}

const (
	rest    = "protocol: rest, enforcement: enforce, "
	graphql = "protocol: graphql, enforcement: enforce, "
	mcp     = "protocol: mcp, enforcement: enforce, "
)

func operation(kind string, fields ...string) string {
	return fmt.Sprintf(`POST /g {"graphql": {"operations": [{"operation_type": %q, "fields": ["%s"]}]}}`, kind, strings.Join(fields, `","`))
}

func tool(name string) string {
	return fmt.Sprintf(`POST /m {"jsonrpc": {"id": 1, "method": "tools/call", "params": {"name": %q}}}`, name)
}

func TestDecide(t *testing.T) {
	type lines = []string
	for name, c := range map[string]struct{ endpoints, allow, audit, deny lines }{
		"uninspected": {endpoints: lines{"access: read-only"},
			allow: lines{"", "DELETE /x", `{"raw": true}`, `{"host": "H.Example.COM"}`, `{"binary": "/x", "ancestors": ["/y", "/bin/a"]}`, `{"ip": "10.0.0.1"}`},
			deny:  lines{"GET /../x", "GET /a%2fb", `{"port": 80}`, `{"binary": "/bin/A"}`, `{"host": "h.example.com."}`, `{"ip": "::ffff:127.0.0.1"}`}},
		"presets": {endpoints: lines{rest + "access: read-write"}, allow: lines{"", "head /", "PATCH /x"}, deny: lines{"DELETE /x", `{"raw": true}`}},
		"audit by default, and in capitals": {endpoints: lines{"protocol: rest, enforcement: Enforce, access: read-only, deny_rules: [{method: GET, path: /s}]"},
			allow: lines{"GET /"}, audit: lines{"POST /", "HEAD /s"}, deny: lines{"GET /%zz"}},
		"skip ignores rules": {endpoints: lines{rest + "access: read-only, tls: skip"}, allow: lines{"PUT /../x", `{"raw": true}`}},
		"canonical paths": {endpoints: lines{rest + `access: full, deny_rules: [{method: "*", path: "/s/**"}, {method: PUT}]`},
			allow: lines{"PUT /s", "GET /s/../t"}, deny: lines{"GET //s/x", "GET /t/%2e%2e/%73;v=1/x", "GET /s/."}},
		"queries": {endpoints: lines{rest + `rules: [{allow: {method: GET, path: /, query: {q: "a*"}}}], deny_rules: [{method: GET, path: /, query: {r: {any: [x, "y z"]}}}]`},
			allow: lines{"GET /?q=a&q=ab&s=1", "GET /?q=%61&r=w"}, deny: lines{"GET /", "GET /?q=a&q=b", "GET /?q=a.b", "GET /?q=a&r=w&r=y+z"}},
		"an inspector binds its neighbour": {endpoints: lines{"", rest + "access: read-only"}, allow: lines{"GET /"}, deny: lines{"POST /"}},
		"a neighbour's preset is pooled":   {endpoints: lines{"access: full", rest + "access: read-only"}, allow: lines{"POST /"}},
		"routes": {endpoints: lines{rest + "path: /v1/**, access: full", "protocol: rest, path: /v1/logs/*, access: read-only, deny_rules: [{method: PUT, path: '**'}]"},
			allow: lines{"PUT /v1/x", "PUT /v1/logs/a/b"}, audit: lines{"PUT /v1/logs/a"}, deny: lines{"GET /v2", "GET /v1"}},
		"wildcard hosts": {endpoints: lines{`host: "*.example.com", ports: [443, 6443]`}, allow: lines{`{"port": 6443}`},
			deny: lines{`{"ip": "192.168.0.1"}`, `{"host": "a.b.example.com"}`, `{"host": "example.com"}`}},
		"addresses": {endpoints: lines{`host: "", ports: [443, 6443], allowed_ips: [10.1.0.0/16]`, `host: "172.*.*.*", port: 80`},
			allow: lines{"", `{"host": "10.1.0.9"}`, `{"host": "172.16.0.1", "port": 80}`},
			deny:  lines{`{"ip": "8.8.8.8"}`, `{"port": 6443}`, `{"host": "10.2.0.9", "ip": "10.1.0.9"}`}},
		"a blocked range disables": {endpoints: lines{"allowed_ips: [0.0.0.0/0]", "host: 2852039166, port: 80", "host: host.docker.internal, port: 80, allowed_ips: [127.0.0.1]"},
			allow: lines{`{"host": "host.docker.internal", "port": 80}`}, deny: lines{"", `{"host": "2852039166", "port": 80}`}},
		"a gateway alias": {endpoints: lines{"host: host.containers.internal, port: 443", ""},
			allow: lines{`{"host": "host.containers.internal", "ip": "169.254.1.2"}`},
			deny:  lines{`{"host": "host.containers.internal", "ip": "169.254.169.254"}`, `{"ip": "169.254.1.2"}`}},
		"websocket": {endpoints: lines{"protocol: websocket, enforcement: enforce, access: read-only"},
			allow: lines{`GET / {"upgrade": true}`}, deny: lines{"GET /", "WEBSOCKET_TEXT /"}},
		"graphql beside rest": {endpoints: lines{rest + "access: full", graphql + `path: /g, persisted_queries: allow_registered, graphql_persisted_queries: {h1: {operation_type: query, fields: [a]}},
				rules: [{allow: {operation_type: query}}, {allow: {operation_type: mutation, fields: [a]}}, {allow: {operation_type: mutation, fields: [b]}}],
				deny_rules: [{operation_type: query, fields: ["s*"]}]`},
			allow: lines{operation("query", "a", "b"), operation("mutation", "b"), `POST /g {"graphql": {"operations": [{"persisted_query": "h1"}]}}`},
			deny: lines{"POST /g", operation("mutation", "a", "b"), operation("query", "a", "secret"), `POST /g {"graphql": {"operations": [{"persisted_query": "h2"}]}}`,
				`POST /g {"graphql": {"operations": [{"operation_type": "subscription", "fields": ["a"]}, {"operation_type": "query", "fields": ["a"]}]}}`,
				`POST /g {"body_bytes": 70000, "graphql": {"operations": [{"operation_type": "query", "fields": ["a"]}]}}`}},
		"mcp": {endpoints: lines{mcp + `mcp: {allow_all_known_mcp_methods: true}, rules: [{allow: {tool: "**"}}], deny_rules: [{tool: "del*"}]`},
			allow: lines{"GET /m", tool("del.x"), `POST /m {"jsonrpc": {"method": "any.thing"}}`, `POST /m {"jsonrpc": {"result": 1}}`},
			deny: lines{"POST /m", tool("delete"), tool("a b"), `POST /m {"mcp_version": "2025-03-26", "jsonrpc": {"method": "ping"}}`,
				`POST /m {"jsonrpc": [{"method": "ping"}, {"method": "tools/call", "params": {"name": "del"}}]}`}},
		"rest admits mcp calls": {endpoints: lines{rest + "access: full", mcp + "path: /m, rules: [{allow: {method: ping}}], deny_rules: [{method: tools/call, tool: x}]"},
			allow: lines{tool("y")}, deny: lines{tool("x")}},
		"json-rpc": {endpoints: lines{`protocol: json-rpc, enforcement: enforce, rules: [{allow: {method: "*"}}], deny_rules: [{method: a.drop}]`},
			allow: lines{`POST / {"jsonrpc": {"method": "a.get", "params": [1]}}`},
			deny:  lines{"GET /", `POST / {"jsonrpc": {"method": "a.drop"}}`, `POST / {"jsonrpc": {"result": 1}}`}},
		"a bound credential needs inspection": {endpoints: lines{"credential_binding: {provider: p}"}, deny: lines{""}},
	} {
		p := load(t, withEndpoints(c.endpoints...))
		for want, requests := range map[Decision]lines{Allow: c.allow, Audit: c.audit, Deny: c.deny} {
			for _, line := range requests {
				if got := p.Decide(request(t, line)); got.Decision != want {
					t.Errorf("%s: %s: got %s (%s), want %s", name, line, got.Decision, got.Reason, want)
				}
			}
		}
	}
}

func TestOnlyThreeKeysAreRequired(t *testing.T) {
	p := load(t, withEndpoints(mcp+"rules: [{allow: {method: ping}}]"))
	for members, want := range map[string]Reason{
		`"path": "/a", "upgrade": false`: Connected,
		`"method": "POST", "graphql": {"operations": [{"operation_type": "query"}]}, "jsonrpc": {"method": "ping"}`: AllowRule,
	} {
		var r Request
		err := ParseRequest([]byte(`{"binary": "/bin/a", "host": "h.example.com", "port": 443, `+members+"}"), &r)
		if got := p.Decide(&r).Reason; err != nil || got != want {
			t.Errorf("%s: got %s, %v", members, got, err)
		}
	}
}

func TestStreamKeepsLinesAligned(t *testing.T) {
	good := `{"binary": "/bin/a", "host": "h.example.com", "port": 443}`
	var out bytes.Buffer
	_, err := load(t, withEndpoints("")).Stream("in", strings.NewReader(good+"\r\n"+strings.Replace(good, "{", `{"methd": "PUT", `, 1)+"\n\n"+good), &out)
	answers := strings.Split(out.String(), "\n")
	if err == nil || !strings.HasPrefix(err.Error(), "in: line 2: ") || len(answers) != 4 || answers[0] != answers[2] || strings.Contains(answers[1], "decision") {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

// The automaton of canonical paths must be exactly what CanonicalPath leaves alone.
func FuzzCanonicalPath(f *testing.F) {
	for _, seed := range []string{"/", "/a//b/", "/a/..", "/.../..a", "/%2F%7e%20%25%3B", "/%C3%A9", "/%7F", "/a;b/.", "/%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		canonical, ok := CanonicalPath(path)
		if ok && !CanonicalPaths().Match(canonical) || len(path) <= maxPath && CanonicalPaths().Match(path) != (ok && canonical == path) {
			t.Errorf("%q gives %q, %v", path, canonical, ok)
		}
	})
}

func TestStreamTakesPrettyRequests(t *testing.T) {
	pretty := "{\r\n  \"binary\": \"/bin/a\", \"path\": \"/\\\"}\",\n\n  \"jsonrpc\": {\n  },\n  \"host\": \"h.example.com\", \"port\": 443\n}"
	var out bytes.Buffer
	_, err := load(t, withEndpoints("")).Stream("in", strings.NewReader(pretty+"\n{\"binary\": \"cut\n"+pretty), &out)
	answers := strings.Split(out.String(), "\n")
	if err == nil || !strings.HasPrefix(err.Error(), "in: line 8: ") || len(answers) != 4 || answers[0] != answers[2] || !strings.Contains(answers[0], `"allow"`) {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

// Unfolding moves line ends, and changes nothing else.
func FuzzUnfold(f *testing.F) {
	f.Add("{\n \"a\": {\"\\\"\n}}\n{\n{}\n")
	f.Fuzz(func(t *testing.T, text string) {
		in, _ := unfolded(strings.NewReader(text))
		got, err := io.ReadAll(in)
		if squeeze := strings.NewReplacer(" ", "", "\n", "").Replace; err != nil || squeeze(string(got)) != squeeze(text) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	})
}
