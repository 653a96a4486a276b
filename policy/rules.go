package policy

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/automata"
)

// presetMethods gives, for each access preset, the REST methods, the WebSocket
// methods and the GraphQL operation types that it allows.
var presetMethods = map[string][3]string{
	"read-only":  {"GET HEAD OPTIONS", "GET", "query"},
	"read-write": {"GET HEAD OPTIONS POST PUT PATCH", "GET WEBSOCKET_TEXT", "query mutation"},
	"full":       {"*", "*", "*"},
}

func (f fields) matchers(e *Endpoint) {
	for _, item := range f.list("rules") {
		allow := f.fields(item, "a request rule", "allow").get("allow")
		if allow != nil {
			e.Allows = append(e.Allows, f.matcher(e, item, allow, false)...)
		}
	}
	for _, item := range f.list("deny_rules") {
		e.Denies = append(e.Denies, f.matcher(e, item, item, true)...)
	}
	preset, column := presetMethods[f.word("access")], 0
	switch {
	case len(f.list("rules")) > 0 || e.Protocol == MCP || e.Protocol == JSONRPC:
		return
	case e.Protocol == WebSocket:
		column = 1
	case e.Protocol == GraphQL:
		column = 2
	}
	for word := range strings.FieldsSeq(preset[column]) {
		m := &Matcher{Kind: OnRequest, Method: word, Path: anything("**"), Preset: true, Node: f.get("access"), Place: f.place(f.get("access"))}
		if e.Protocol == GraphQL {
			m.Kind, m.Method, m.Path, m.OperationType = OnOperation, "", Glob{}, word
		}
		e.Allows = append(e.Allows, m)
	}
}

var matcherKeys = []string{"method", "path", "query", "command", "operation_type", "operation_name", "fields", "tool", "params"}

// matcher reads one allow or deny. OpenShell tries its HTTP half and its GraphQL
// half separately, so it can give two Matchers.
func (f fields) matcher(e *Endpoint, item, n *yaml.Node, deny bool) []*Matcher {
	if !f.fits(item) {
		return nil
	}
	known := len(f.unmodelled)
	m := matcherFields{f.fields(n, "a request rule", matcherKeys...), Glob{"", nothing()}}
	if len(f.unmodelled) > known {
		whole := fingerprint(canonical(n)) // so that moving one to another rule shows
		for i := known; i < len(f.unmodelled); i++ {
			f.unmodelled[i].Value = whole
		}
	}
	if deny { // a bad glob fails the request, which for a deny is the same as a match
		m.invalid = anything("")
	}
	base := Matcher{Node: item, Place: f.place(item)}
	if e.Protocol == MCP || e.Protocol == JSONRPC {
		return []*Matcher{m.call(base, e.Protocol, f.mcpOptions().flag("allow_all_known_mcp_methods"))}
	}
	var halves []*Matcher
	if m.word("operation_type") != "" {
		halves = append(halves, m.operation(base))
	}
	if m.word("method") != "" || halves == nil {
		halves = append(halves, m.request(base))
	}
	return halves
}

type matcherFields struct {
	fields
	invalid Glob // what a glob that does not compile matches
}

func (f matcherFields) value(n *yaml.Node, what string) Glob {
	return f.glob(n, f.text(n, what), valueDialect, f.invalid)
}

// values reads a glob, or {any: [globs]}.
func (f matcherFields) values(n *yaml.Node, what string) []Glob {
	if n.Kind == yaml.ScalarNode {
		return []Glob{f.value(n, what)}
	}
	globs := []Glob{}
	for _, item := range f.fields.fields(n, what, "any").list("any") {
		globs = append(globs, f.value(item, what))
	}
	return globs
}

func (f matcherFields) request(m Matcher) *Matcher {
	m.Kind, m.Method = OnRequest, strings.ToUpper(f.word("method"))
	m.Path = f.glob(f.get("path"), f.word("path"), pathDialect, f.invalid)
	for key, n := range f.Fields(f.get("query"), "query") {
		m.Query = append(m.Query, Parameter{f.text(key, "a query key"), f.values(n, "a query value")})
	}
	slices.SortFunc(m.Query, func(a, b Parameter) int { return strings.Compare(a.Key, b.Key) })
	return &m
}

func (f matcherFields) operation(m Matcher) *Matcher {
	m.Kind, m.OperationType = OnOperation, strings.ToLower(f.word("operation_type"))
	if f.word("operation_name") != "" {
		m.Names = []Glob{f.value(f.get("operation_name"), "operation_name")}
	}
	for _, item := range f.list("fields") {
		m.Fields = append(m.Fields, f.value(item, "each of fields"))
	}
	return &m
}

func (f matcherFields) call(m Matcher, protocol string, allowAll bool) *Matcher {
	m.Kind = OnCall
	method := f.word("method")
	if protocol == JSONRPC {
		if m.Call = (Glob{method, automata.Literal(method)}); method == "*" {
			m.Call = anything(method)
		}
		return &m
	}
	if f.has("tool") {
		m.Tools = f.values(f.get("tool"), "tool")
	}
	if params := f.fields.fields(f.get("params"), "params", "name"); params.has("name") {
		if m.Tools != nil {
			f.unknown(f.node, "a rule with both tool and params.name", f.node)
		}
		m.Tools = f.values(params.get("name"), "params.name")
	}
	switch {
	case method == "" && allowAll && m.Tools != nil:
		method = ToolsCall
	case method == "" && allowAll:
		method = "*"
	}
	m.Call = f.glob(f.node, method, valueDialect, f.invalid)
	if m.Tools != nil && method != "" && !m.Call.Match(ToolsCall) {
		f.unknown(f.node, "a tool or name on a method other than "+ToolsCall, f.node)
	}
	return &m
}
