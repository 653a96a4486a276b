package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFormsOfOnePolicy(t *testing.T) {
	const rules = `{"r": {"binaries": [{"path": "/bin/a"}], "endpoints": [{"host": "h.example.com", "port": 443}]}}`
	whole := "version: 1\nnetwork_policies: " + rules + "\n"
	for text, line := range map[string]int{
		whole: 2,
		"preset: {name: x}\nnetwork_policies: " + rules:                                        2,
		"Version:  7\r\nHash:  ab\r\n---\r\n" + whole:                                          5,
		"\x1b[1mPolicy of demo\x1b[0m: [loaded\n\n---\n" + whole:                               5,
		"Version:  7\nStatus:  Loaded\n\n" + whole:                                             5,
		"# a comment\n---\n" + whole + "---\n":                                                 4,
		`{"version": 7, "policy": {"version": 1, "network_policies": ` + rules + "}}":          1,
		`{"rules": [{"binary": "/bin/a", "host": "H.example.com", "port": "443"}], "note": 1}`: 1,
	} {
		p := load(t, text)
		if got := p.Decide(request(t, "GET /")); got.Decision != Allow || got.Endpoint.Line != line || p.Unmodelled != nil {
			t.Errorf("%q: got %s", text, got.AppendJSON(nil))
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":   "line 1: the file is empty",
		"{}": "line 1: not an OpenShell policy",
		withEndpoints(rest + "rules: [{allow: &m {path: /" + strings.Repeat("a*", 250) + "}}" + strings.Repeat(", {allow: *m}", 1600) + "]"): "line 3: its patterns are past the limit",

		"kind: Role\nrules: []":                         "line 1: not an OpenShell policy",
		"'network_policies' : {}\n---\nversion: 1":      "line 2: a second YAML document",
		"filesystem_policy:\n read_only: [/home/$USER]": "line 2: unfilled placeholder $USER",
		"- a":                                             "line 1: not an OpenShell policy",
		"version: 1\nservices: {}":                        "line 1: not an OpenShell policy",
		"version: 2\nprocess: {}":                         `line 1: not an OpenShell policy that can be read: its version is "2"`,
		"Version: 3\nHash: ab":                            "without --full",
		"rules:\n- {effect: deny}":                        "line 2: not an OpenShell policy, and a rule",
		"network_policies: [a]":                           "line 1: network_policies must be a mapping",
		"process: {}\n---\nprocess: {}":                   "line 2: a second YAML document",
		"landlock: {}\nlandlock: {}":                      "line 2: duplicate key",
		"process:\n  run_as_user: {{ user }}":             "line 2: unfilled placeholder {{ user }}",
		"filesystem_policy:\n read_only: [/a/../b]":       "line 2: the path",
		withEndpoints("host: <your-host>, port: 1"):       "line 3: unfilled placeholder <your-host>",
		withEndpoints(`host: a, port: "${PORT}"`):         "line 3: unfilled placeholder ${PORT}",
		withEndpoints("path: /__REPO__/**"):               "line 3: unfilled placeholder __REPO__",
		withEndpoints("host: a, port: 70000"):             "line 3: port must be a whole number",
		withEndpoints("allow_encoded_slash: yes"):         "line 3: allow_encoded_slash must be true or false",
		withEndpoints(rest + "rules: [{allow: GET /**}]"): "line 3: a request rule must be a mapping",
	} {
		if _, err := Load("p.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestLint(t *testing.T) {
	for _, c := range []struct {
		endpoints []string
		want      string
	}{
		{[]string{rest + "access: full", graphql + "path: /g, access: read-only", "access: full"}, ""},
		{[]string{"protocol: rest, enforcement: audit, access: full"}, ""},
		{[]string{"protocol: rest, access: full"}, "audit_by_default"},
		{[]string{"access: read-only"}, "ignored_rules"},
		{[]string{rest + "access: readonly"}, "surprising_value"},
		{[]string{rest + "access: full, deny_rules: [{method: PUT, path: '*'}]"}, "ineffective_deny"},
		{[]string{rest + "path: /a/**, rules: [{allow: {method: GET, path: /b}}]"}, "dead_rule"},
		{[]string{rest + "rules: [{allow: {method: GET, path: '/a b'}}]"}, "dead_rule"},
		{[]string{"host: 127.0.0.1, port: 80"}, "dead_rule"},
		{[]string{rest + "rules: [{allow: {method: GET, path: '/[a'}}]"}, "dead_rule unmodelled"},
		{[]string{"host: '*.com', port: 80"}, "invalid_endpoint"},
		{[]string{mcp + "access: full"}, "invalid_endpoint"},
		{[]string{mcp + "rules: [{allow: {method: tools/call, params: {arguments: a}}}]"}, "invalid_endpoint unmodelled"},
		{[]string{"protocol: tcp, allow_encoded_slash: true"}, "invalid_endpoint"},
		{[]string{"protocol: tcp, allow_encoded_slash: false"}, ""},
		{[]string{rest + "access: full, credential_signing: sigv2, signing_service: s3"}, "invalid_endpoint"},
		{[]string{"tls: skip", "host: '*.example.com', port: 443"}, "conflicting_overlap"},
		{[]string{"tls: skip", "host: '*.example.com', port: 80"}, ""},
		{[]string{rest + "access: full, path: /a/*", graphql + "access: full, path: /*/b"}, "conflicting_overlap"},
		{[]string{rest + "access: full, path: /a", graphql + "access: full, path: /b"}, ""},
	} {
		var codes []string
		for _, problem := range load(t, withEndpoints(c.endpoints...)).Lint() {
			codes = append(codes, problem.Code)
		}
		if got := strings.Join(slices.Compact(codes), " "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.endpoints, got, c.want)
		}
	}
}

func TestLintOfSettings(t *testing.T) {
	const (
		version = "version: 1\n"
		guard   = "{middleware: guard, endpoints: {include: ['*.example.com']}}"
	)
	provided := strings.Replace(withEndpoints(""), "r0", "_provider_x", 1)
	for text, want := range map[string]string{
		"process: {}":                  "no version",
		provided:                       "reserved for providers",
		"Version: 3\n---\n" + provided: "",
		version + "process: {run_as_user: '4294967295'}":                                  "neither sandbox nor an id",
		version + "landlock: {compatibility: strict}":                                     "means best_effort",
		version + "filesystem_policy: {read_only: [" + strings.Repeat("/a, ", 257) + "]}": "more than 256 paths",
		version + "network_middlewares: {a: " + guard + ", b: " + guard + "}":             "have the order 0",
		withEndpoints("tls: skip") + "network_middlewares: {a: " + guard + "}":            "fails closed",
		withEndpoints("") + "network_middlewares: {a: " + guard + "}":                     "",
	} {
		problems := load(t, text).Lint()
		if want == "" && problems != nil || want != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, want)) {
			t.Errorf("%.200q: got %v, want %q", text, problems, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(withEndpoints(rest+`path: "/a/**", rules: [{allow: {method: GET, path: "/{a,b}", query: {q: {any: [a]}}}}]`, mcp+"deny_rules: [{tool: a}]"))
	f.Add("filesystem_policy: {read_only: [/a]}\nnetwork_middlewares: {m: {endpoints: {include: ['*']}}}")
	f.Add(`{"rules": [{"binary": "*", "host": "*", "port": 443}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Load("p.yaml", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p.yaml: ") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		p.Lint()
		if answer := p.Decide(request(t, "GET /a")); answer.Decision.Reaches() && answer.Endpoint == nil {
			t.Error("reach with no endpoint")
		}
	})
}

func TestSmallFilesThatTakeMuchRoomAreRefused(t *testing.T) {
	aliases := "version: 1\nnetwork_policies:\n  r: &r {endpoints: [&e {}" + strings.Repeat(", *e", 200) + "]}\n"
	for i := range 200 {
		aliases += fmt.Sprintf("  r%d: *r\n", i)
	}
	tangle := `path: "/` + strings.Repeat("{*,a*,*b}", 50) + `"`
	for text, want := range map[string]string{
		aliases:                               "endpoints and request rules",
		withEndpoints(tangle, tangle, tangle): "runs of wildcards",
	} {
		if _, err := Load("p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	load(t, withEndpoints(`path: "/`+strings.Repeat("{a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p}", 8)+`/**/*.{json,xml}"`))
}
