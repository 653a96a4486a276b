package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A MatcherKind says what a Matcher looks at.
type MatcherKind uint8

// The last three are implied by a protocol, and never written.
const (
	OnRequest   MatcherKind = iota // an HTTP request or WebSocket text message
	OnOperation                    // a GraphQL operation
	OnCall                         // a JSON-RPC or MCP call
	OnStream                       // MCP's GET receive stream
	OnResponse                     // a JSON-RPC response frame
	OnUnlisted                     // a GraphQL operation that the endpoint does not allow
)

// Methods with a meaning of their own.
const (
	WebSocketText = "WEBSOCKET_TEXT"
	ToolsCall     = "tools/call"
)

// A Matcher is one allow or deny.
type Matcher struct {
	Kind MatcherKind

	Method string // in upper case, or "*"
	Path   Glob
	Query  []Parameter

	OperationType string // in lower case, or "*"
	Names, Fields []Glob // nil matches any

	Call    Glob   // the JSON-RPC method
	Tools   []Glob // nil matches any call
	NoTools bool   // any method but tools/call

	Preset bool       // it is part of an access preset
	Node   *yaml.Node // the list item or access value; the endpoint if it is implied
	Place

	methodOnly bool // GET does not cover HEAD
}

// A Parameter is a query key and the values that match.
type Parameter struct {
	Key    string
	Values []Glob
}

// Match reports whether one value of the parameter matches.
func (p Parameter) Match(value string) bool { return matchAny(p.Values, value) }

// MatchesField reports whether m's fields cover a GraphQL root field.
func (m *Matcher) MatchesField(field string) bool {
	return m.Fields == nil || matchAny(m.Fields, field)
}

// MatchesLine reports whether m matches a method and path, whatever the query.
func (m *Matcher) MatchesLine(method, path string) bool {
	return m.MatchesMethod(method) && m.Path.Match(path)
}

// MatchesMethod reports whether m matches an HTTP method, whatever the path.
func (m *Matcher) MatchesMethod(method string) bool {
	return m.Kind == OnRequest &&
		(m.Method == method || m.Method == "*" || m.Method == http.MethodGet && method == http.MethodHead && !m.methodOnly)
}

// Includes reports whether m, an allow, plainly matches every HTTP request that
// another does. False proves nothing.
func (m *Matcher) Includes(o *Matcher) bool {
	return m.Kind == OnRequest && o.Kind == OnRequest && m.Query == nil &&
		(m.Method == "*" || m.Method == o.Method && m.methodOnly == o.methodOnly) && o.Path.Within(m.Path)
}

// MatchesHead reports whether m matches an operation's type and name, whatever its fields.
func (m *Matcher) MatchesHead(op Operation) bool {
	return m.Kind == OnOperation && (m.OperationType == "*" || strings.EqualFold(m.OperationType, op.Type)) &&
		(m.Names == nil || matchAny(m.Names, op.Name))
}

// Where a request repeats something, an allow must match every one, and a deny any.
func quantify(values []string, deny bool, match func(string) bool) bool {
	if deny {
		return slices.ContainsFunc(values, match)
	}
	return len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return !match(v) })
}

func (m *Matcher) matchesRequest(q *Question, deny bool) bool {
	if !m.MatchesLine(q.method, q.path) {
		return false
	}
	for _, p := range m.Query {
		if !quantify(q.query[p.Key], deny, p.Match) {
			return false
		}
	}
	return true
}

func (m *Matcher) matchesOperation(op Operation, deny bool) bool {
	return m.MatchesHead(op) && (m.Fields == nil || quantify(op.Fields, deny, m.MatchesField))
}

func (m *Matcher) matchesFrame(q *Question) bool {
	switch call := q.call; {
	case call == nil:
		return m.Kind == OnStream && q.method == "GET"
	case q.method != "POST":
		return false
	case call.Method == "":
		return m.Kind == OnResponse
	case m.Kind != OnCall || !m.Call.Match(call.Method):
		return false
	case call.Method == ToolsCall:
		return !m.NoTools && (m.Tools == nil || matchAny(m.Tools, call.Params.Name))
	}
	return m.Tools == nil
}

// String describes what m matches, the way a person would say it.
func (m *Matcher) String() string {
	switch m.Kind {
	case OnRequest:
		s := cmp.Or(m.Method, "(no method)") + " " + cmp.Or(m.Path.Text, "(no path)")
		if m.Method == "*" {
			s = "any method at" + s[1:]
		}
		for i, p := range m.Query {
			s += "?&"[min(i, 1):][:1] + p.Key + "=" + strings.Join(Texts(p.Values), "|")
		}
		return s
	case OnOperation:
		s := "GraphQL " + strings.Replace(m.OperationType, "*", "operations", 1)
		if m.Names != nil {
			s += " " + m.Names[0].Text
		}
		if m.Fields != nil {
			s += " {" + strings.Join(Texts(m.Fields), ", ") + "}"
		}
		return s
	case OnCall:
		switch {
		case m.NoTools:
			return "any call but " + ToolsCall
		case m.Tools != nil:
			return m.Call.Text + " " + strings.Join(Texts(m.Tools), "|")
		case m.Call.Text == "*":
			return "any call"
		}
		return "the call " + cmp.Or(m.Call.Text, "(no method)")
	case OnStream:
		return "the MCP receive stream"
	case OnResponse:
		return "response frames"
	default:
		return "GraphQL operations that it does not allow"
	}
}
