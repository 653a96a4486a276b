package reachdelta

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"receipts/policy"
)

type object = map[string]any

// A generator makes small policies from a few words, so that they often overlap.
type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) some(most int, one func() any) (items []any) {
	for range 1 + g.IntN(most) {
		items = append(items, one())
	}
	return items
}

// maybe sets a key one time in n.
func (g generator) maybe(n int, o object, key string, values ...any) {
	if g.IntN(n) == 0 {
		o[key] = pick(g, values...)
	}
}

func (g generator) matcher(protocol string) object {
	m := object{}
	switch protocol {
	case "graphql":
		m["operation_type"] = pick(g, "query", "mutation")
		g.maybe(4, m, "operation_name", "A*")
		if g.IntN(4) > 0 {
			m["fields"] = g.some(2, func() any { return pick(g, "a", "b", "c", "a*") })
		}
	case "mcp":
		m["method"] = pick(g, "tools/call", "tools/call", "tools/*", "ping")
		g.maybe(2, m, "tool", "a", "a*", "a.b", object{"any": []string{"a", "b"}})
	case "json-rpc":
		m["method"] = pick(g, "*", "ping", "tools/call")
	default:
		m["method"] = pick(g, "GET", "GET", "POST", "*", "HEAD", "WEBSOCKET_TEXT")
		m["path"] = pick(g, "/**", "/**", "/a/**", "/a/*", "/a/b", "/**/b", "/a*")
		if g.IntN(3) == 0 {
			query := object{pick(g, "q", "q", "r"): pick[any](g, "a", "b", "*", object{"any": []string{"a", "b"}})}
			g.maybe(4, query, "r", "a", "*")
			m["query"] = query
		}
	}
	return m
}

func (g generator) endpoint(protocols []string) object {
	e := object{"host": pick(g, "a.example.com", "a.example.com", "a.example.com", "*.example.com", "**.example.com"), "port": 443}
	protocol := pick(g, protocols...)
	if protocol != "" {
		e["protocol"], e["enforcement"] = protocol, pick(g, "enforce", "enforce", "enforce", "enforce", "audit")
	}
	if g.IntN(4) == 0 || protocol == "" {
		g.maybe(1, e, "access", "read-only", "read-write", "full", "")
	} else {
		e["rules"] = g.some(3, func() any { return object{"allow": g.matcher(protocol)} })
	}
	g.maybe(2, e, "deny_rules", []any{g.matcher(protocol)})
	g.maybe(3, e, "path", "/a/**", "/a/*", "/**", "/a/b")
	g.maybe(15, e, "tls", "skip")
	g.maybe(15, e, "allow_encoded_slash", true)
	g.maybe(10, e, "allowed_ips", []string{"10.0.0.0/8"}, []string{"10.1.0.0/16", "8.0.0.0/8"})
	g.maybe(4, e, "mcp", object{"allow_all_known_mcp_methods": true}, object{"strict_tool_names": false})
	return e
}

func (g generator) binaries() []any {
	return g.some(2, func() any { return object{"path": pick(g, "/bin/a", "/bin/b", "/bin/c", "/opt/d", "/bin/*")} })
}

func (g generator) rule(protocols []string) object {
	return object{"binaries": g.binaries(), "endpoints": g.some(2, func() any { return g.endpoint(protocols) })}
}

// edit makes one small change in place.
func (g generator) edit(rules object, protocols []string) {
	key := pick(g, sortedKeys(rules)...)
	rule := rules[key].(object)
	e := pick(g, rule["endpoints"].([]any)...).(object)
	protocol, _ := e["protocol"].(string)
	allows, _ := e["rules"].([]any)
	switch g.IntN(8) {
	case 0:
		delete(rules, key)
	case 1:
		rules[pick(g, "a", "z")] = g.rule(protocols)
	case 2:
		rule["binaries"] = g.binaries()
	case 3:
		delete(rules, key)
		rules[pick(g, "a", "z")] = rule
	case 4:
		e["rules"] = append(allows[min(len(allows), g.IntN(2)):], object{"allow": g.matcher(protocol)})
	case 5:
		e["deny_rules"] = []any{g.matcher(protocol)}
	default:
		field := pick(g, "host", "path", "enforcement", "deny_rules", "allowed_ips", "tls", "mcp", "protocol")
		e[field] = g.endpoint(protocols)[field]
	}
}

// mergeable adds an endpoint with two allows, and returns the edit that makes them
// one. That adds only requests with several query values or fields.
func (g generator) mergeable(rules object, graphql bool) func() {
	e := object{"host": "a.example.com", "port": 443, "protocol": "rest", "enforcement": "enforce"}
	allow := func(values ...string) object {
		return object{"allow": object{"method": "GET", "path": "/a/*", "query": object{"q": object{"any": values}}}}
	}
	if graphql {
		e["protocol"] = "graphql"
		allow = func(values ...string) object {
			return object{"allow": object{"operation_type": "query", "fields": values}}
		}
	}
	other := pick(g, "b", "c")
	e["rules"] = []any{allow("a"), allow(other)}
	rules["m"] = object{"binaries": g.binaries(), "endpoints": []any{e}}
	return func() { e["rules"] = []any{allow("a", other)} }
}

func (g generator) pair(t *testing.T, protocols []string) (policies pair[*policy.Policy], texts pair[string]) {
	rules := object{}
	for i := range 2 + g.IntN(3) {
		rules[fmt.Sprint("r", i)] = g.rule(protocols)
	}
	if g.IntN(4) == 0 { // a rule for each binary, so that most differences need ancestors
		clear(rules)
		for i, binary := range []string{"/bin/a", "/bin/b", "/bin/c", "/opt/d", "/bin/e"} {
			e := g.endpoint(protocols)
			e["host"], e["path"] = "a.example.com", pick(g, "/a/**", "/a/*", "/a/b", "/b")
			rules[fmt.Sprint("r", i)] = object{"binaries": []string{binary}, "endpoints": []any{e}}
		}
	}
	edit := func() { g.edit(rules, protocols) }
	if g.IntN(5) == 0 {
		edit = g.mergeable(rules, protocols[0] == "graphql")
	}
	for side := range policies {
		data, err := json.Marshal(object{"version": 1, "network_policies": rules}, json.Deterministic(true))
		if err != nil {
			t.Fatal(err)
		}
		texts[side], policies[side] = string(data), load(t, string(data))
		edit()
	}
	return policies, texts
}

// messages lists requests over the generator's words, with no thought for classes.
func messages(protocols []string) []policy.Request {
	all := []policy.Request{{}, {Raw: true}}
	for _, path := range []string{"/", "/a", "/ab", "/a/b", "/a/c", "/a/c/b", "/a/c/d", "/b", "/a/x%2Fy"} {
		queries := []string{"", "?q=a", "?q=a&q=b", "?q=c&r=a"}
		if path == "/a/b" {
			queries = append(queries, "?q=b", "?q=c", "?q=a.b", "?q=a&q=c", "?r=a", "?r=b", "?r=a&r=b", "?q=a&r=a", "?q=a&q=b&r=c", "?q=b&r=a&r=c")
		}
		for _, method := range []string{"GET", "HEAD", "POST", "DELETE", "WEBSOCKET_TEXT"} {
			for _, query := range queries {
				all = append(all, policy.Request{Method: method, Path: path + query, Upgrade: method == "GET" && query != "?q=a"})
			}
		}
		for _, fields := range [][]string{{"a"}, {"b"}, {"c"}, {"ax"}, {"z"}, {"a", "b"}, {"b", "c"}, {"a", "z"}, {"a", "b", "c"}} {
			for _, op := range []policy.Operation{{Type: "query"}, {Type: "mutation"}, {Type: "mutation", Name: "Add"}} {
				if op.Fields = fields; slices.Contains(protocols, "graphql") {
					all = append(all, policy.Request{Method: "POST", Path: path, GraphQL: &policy.Operations{Operations: []policy.Operation{op}}})
				}
			}
		}
		for _, call := range [][2]string{{"ping"}, {"tools/list"}, {"x.y"}, {}, {"tools/call", "a"}, {"tools/call", "a.b"}, {"tools/call", "b"}, {"tools/call", "a b"}} {
			if slices.Contains(protocols, "mcp") {
				all = append(all, policy.Request{Method: "POST", Path: path, JSONRPC: policy.Calls{{Method: call[0], Params: policy.Params{Name: call[1]}}}})
			}
		}
	}
	return all
}

// bruteForce visits each request that reaches under one policy only, for every set of five binaries.
func bruteForce(policies pair[*policy.Policy], requests []policy.Request, visit func(side int, r policy.Request)) {
	binaries := []string{"/bin/a", "/bin/b", "/bin/c", "/opt/d", "/bin/e"}
	for _, place := range [][2]string{{"a.example.com", "8.8.8.8"}, {"a.example.com", "10.2.0.1"}, {"b.example.com", ""}, {"a.b.example.com", "10.1.0.1"}} {
		tried := map[string]bool{}
		for set := 1; set < 1<<len(binaries); set++ {
			var lineage []string
			for i, b := range binaries {
				if set&(1<<i) != 0 {
					lineage = append(lineage, b)
				}
			}
			var rules []byte // lineages under the same rules are decided alike
			for _, e := range slices.Concat(policies[before].At(place[0], 443), policies[after].At(place[0], 443)) {
				rules = append(rules, bit(slices.ContainsFunc(lineage, e.Rule.Covers)))
			}
			for i := 0; i < len(requests) && !tried[string(rules)]; i++ {
				r := requests[i]
				r.Binary, r.Ancestors, r.Host, r.IP, r.Port = lineage[0], lineage[1:], place[0], place[1], 443
				if was, is := policies[before].Decide(&r).Decision.Reaches(), policies[after].Decide(&r).Decision.Reaches(); was != is {
					visit(int(bit(is)), r)
				}
			}
			tried[string(rules)] = true
		}
	}
}

func (e *Entry) lists(binary string) bool {
	return slices.Contains(e.Binaries, binary) || slices.Contains(e.Binaries, "/bin/*") && strings.HasPrefix(binary, "/bin/")
}

func rounds(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("RECEIPTS_ROUNDS")); err == nil {
		return n
	}
	return usual
}

var protocolMixes = [][]string{{"rest"}, {"rest", "rest", "", "websocket"}, {"graphql", "graphql", "rest"}, {"mcp", "mcp", "json-rpc", "rest"}}

func TestBruteForceFindsNothingThatDeltaMisses(t *testing.T) {
	outcomes := map[pair[bool]]int{}
	for seed := range rounds(80) {
		protocols := protocolMixes[seed%len(protocolMixes)]
		policies, texts := generator{rand.New(rand.NewPCG(uint64(seed), 3))}.pair(t, protocols)
		d := Compare(policies[before], policies[after], Options{})
		entries := confirmedEntries(t, policies, d)
		sameAdditions(t, seed, policies, texts, d)
		outcomes[pair[bool]{entries[before] != nil, entries[after] != nil}]++
		bruteForce(policies, messages(protocols), func(side int, r policy.Request) {
			// A difference of one binary alone must be listed under the endpoint that grants it.
			granted := policies[side].Decide(&r)
			alone := len(r.Ancestors) == 0 && r.Method != "" && r.IP != ""
			if !slices.ContainsFunc(entries[side], func(e *Entry) bool { return !alone || e.Endpoint == granted.Endpoint && e.lists(r.Binary) }) {
				t.Fatalf("seed %d: missed on side %d: %s\n%s\n%s", seed, side, describeRequest(&r), texts[before], texts[after])
			}
		})
	}
	if len(outcomes) != 4 {
		t.Errorf("the pairs do not cover adding, removing, both and neither: %v", outcomes)
	}
}

func TestRepairsStayInsideBothPolicies(t *testing.T) {
	for seed := range rounds(16) {
		protocols := protocolMixes[seed%len(protocolMixes)]
		policies, texts := generator{rand.New(rand.NewPCG(uint64(seed), 4))}.pair(t, protocols)
		r := Repairer{Boundary: policies[before], Prepare: func(p *policy.Policy) *policy.Policy { return p }}
		repair := r.Repair(policies[after], "fixed.yaml")
		if repair.YAML == nil {
			t.Fatalf("seed %d: %s\n%s\n%s", seed, repair.Problem, texts[before], texts[after])
		}
		for _, limit := range policies {
			bruteForce(pair[*policy.Policy]{limit, load(t, string(repair.YAML))}, messages(protocols), func(side int, r policy.Request) {
				if side == after {
					t.Fatalf("seed %d: the repair allows %s", seed, describeRequest(&r))
				}
			})
		}
	}
}
