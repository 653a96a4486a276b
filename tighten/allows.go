package tighten

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/automata"
	"receipts/internal/yamlfile"
	"receipts/policy"
	"receipts/replay"
)

// An allow is one item of an endpoint's rules, or its access preset.
type allow struct {
	node     *yaml.Node
	matchers []*policy.Matcher
	requests []*replay.Request // that may have needed it
}

// A grant is the fields of one narrower allow.
type grant struct {
	text   string // for a person
	fields *yaml.Node
}

func allowsOf(e *policy.Endpoint, use *endpointUse) (allows []*allow) {
	for _, m := range e.Allows {
		if m.Node == e.Node { // implied by the protocol
			continue
		}
		if allows == nil || allows[len(allows)-1].node != m.Node {
			allows = append(allows, &allow{node: m.Node})
		}
		a := allows[len(allows)-1]
		a.matchers = append(a.matchers, m)
		for _, t := range use.allows[m] {
			a.requests = append(a.requests, t.Requests...)
		}
	}
	return allows
}

func (c *cutter) cutAllows(e *policy.Endpoint, use *endpointUse, at path) {
	allows := allowsOf(e, use)
	if !slices.ContainsFunc(allows, func(a *allow) bool { return a.requests != nil }) {
		if !use.requests {
			c.keep("what may be sent to "+describe(e)+" in "+e.Rule.Key, "no request was held to its rules")
		}
		for _, a := range allows {
			if use.requests {
				c.propose(e.Rule, a.node.Line, "method", a.String()+" on "+describe(e), "keep: the endpoint was used, and needs an allow", nil)
			}
		}
		return
	}
	for _, a := range allows {
		what, grants := a.String()+" on "+describe(e), a.narrow(e, c.limit)
		if a.matchers[0].Preset {
			c.cutPreset(e, a, grants, at)
			continue
		}
		at := at.to("rules", slices.Index(yamlfile.Get(e.Node, "rules").Content, a.node))
		if a.requests == nil {
			c.propose(e.Rule, a.node.Line, "method", what, "remove", remove(at))
		} else if grants != nil && (len(grants) > 1 || grants[0].text != a.String()) {
			c.narrowed(e, a, "wildcard", what, grants, replace(at, items(a.node, grants)...))
		}
	}
}

func (c *cutter) cutPreset(e *policy.Endpoint, a *allow, grants []grant, at path) {
	if grants == nil {
		c.keep(a.String()+" on "+describe(e)+" in "+e.Rule.Key, "the log does not show all that was sent")
		return
	}
	edits := []edit{{at: at.to("access"), rename: "rules", with: []*yaml.Node{yamlfile.List(items(nil, grants)...)}}, {at: at.to("rules")}}
	whole := c.narrowed(e, a, "access", a.String()+" on "+describe(e), grants, edits)
	for _, m := range a.matchers {
		if c.endpoints[e].allows[m] == nil && (m.Method != http.MethodHead || !slices.ContainsFunc(a.requests, func(r *replay.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead })) {
			c.propose(e.Rule, a.node.Line, "method", m.Method+m.OperationType+" on "+describe(e), "remove", nil).partOf = whole
		}
	}
}

func (c *cutter) narrowed(e *policy.Endpoint, a *allow, kind, what string, grants []grant, edits []edit) *Permission {
	var texts []string
	for _, g := range grants {
		texts = append(texts, g.text)
	}
	p := c.propose(e.Rule, a.node.Line, kind, what, narrowTo(texts), edits)
	p.Used = texts
	return p
}

func (a *allow) String() string {
	if a.matchers[0].Preset {
		return "access: " + a.node.Value
	}
	return a.matchers[0].String()
}

// items writes grants as items of rules, each like the one they replace, if any.
func items(like *yaml.Node, grants []grant) (nodes []*yaml.Node) {
	for i, g := range grants {
		if like == nil {
			nodes = append(nodes, yamlfile.Set(yamlfile.Mapping(), "allow", yamlfile.Flow(g.fields)))
			continue
		}
		item := again(like, i)
		for k := 0; k < len(g.fields.Content); k += 2 {
			yamlfile.Set(yamlfile.Get(item, "allow"), g.fields.Content[k].Value, g.fields.Content[k+1])
		}
		nodes = append(nodes, item)
	}
	return nodes
}

// narrow returns allows that cover the requests and no more than a does, or nil
// if the log does not show enough.
func (a *allow) narrow(e *policy.Endpoint, limit int) []grant {
	m := a.matchers[0]
	switch {
	case a.requests == nil || len(a.matchers) > 1 && !m.Preset:
		return nil
	case m.Kind == policy.OnOperation:
		return operationGrants(a.requests, m)
	case m.Kind == policy.OnCall && yamlfile.Get(yamlfile.Get(a.node, "allow"), "params") == nil:
		return callGrants(a.requests, m, e.Protocol)
	case m.Kind == policy.OnRequest && !e.GraphQLOnWS:
		return requestGrants(a.requests, m, e.Protocol, limit)
	}
	return nil
}

// inside returns a test of whether a path glob matches only what outer does.
func inside(outer policy.Glob) func(string) bool {
	known := map[string]bool{}
	return func(glob string) bool {
		if outer.Text == "**" || outer.Text == "/**" || glob == outer.Text {
			return true
		}
		fits, asked := known[glob]
		if !asked {
			if inner, err := automata.Globset(glob); err == nil {
				_, escapes, err := automata.Outside(inner, []*automata.Pattern{outer.Pattern}, new(automata.Budget(1e6)))
				fits = err == nil && !escapes
			}
			known[glob] = fits
		}
		return fits
	}
}

func requestGrants(requests []*replay.Request, m *policy.Matcher, protocol string, limit int) (grants []grant) {
	fits := inside(m.Path)
	patterns, whole := map[string][]string{}, map[string]bool{}
	for _, r := range requests {
		method := r.Method
		if method == policy.WebSocketText && protocol != policy.WebSocket {
			method = http.MethodGet // the upgrade that it followed
		}
		if patterns[method] == nil && !plain(method) {
			return nil
		}
		glob := globOf(r, false)
		if glob == "" || !fits(glob) {
			glob = globOf(r, true)
			whole[method] = whole[method] || glob == "" || !fits(glob)
		}
		patterns[method] = append(patterns[method], glob)
	}
	for _, method := range slices.Sorted(maps.Keys(patterns)) {
		globs := []string{m.Path.Text}
		if !whole[method] {
			globs = generalise(patterns[method], limit, fits)
		}
		for _, glob := range globs {
			narrower := *m
			narrower.Method, narrower.Path.Text = method, glob
			grants = append(grants, grant{narrower.String(), lineFields(method, glob)})
		}
	}
	return grants
}

func lineFields(method, glob string) *yaml.Node {
	return yamlfile.Set(yamlfile.Set(yamlfile.Mapping(), "method", yamlfile.Quoted(method)), "path", yamlfile.Quoted(glob))
}

// operationGrants allows the root fields that were used, for each type of
// operation. within is the allow that they must fit, if any.
func operationGrants(requests []*replay.Request, within *policy.Matcher) (grants []grant) {
	fields := map[string][]string{}
	for _, r := range requests {
		operations, _, whole := r.Body()
		if !whole || operations == nil || !all(operations, func(op policy.Operation) bool { return plain(op.Type) && op.Fields != nil && all(op.Fields, isName) }) {
			return nil
		}
		for _, op := range operations {
			if within == nil || within.Preset || within.MatchesHead(op) && all(op.Fields, within.MatchesField) {
				fields[op.Type] = append(fields[op.Type], op.Fields...)
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(fields)) {
		names := sortedSet(fields[kind])
		narrower := policy.Matcher{Kind: policy.OnOperation, OperationType: kind, Fields: asGlobs(names)}
		if within != nil {
			if narrower.Names = within.Names; slices.Equal(sortedSet(policy.Texts(within.Fields)), names) {
				narrower.Fields = within.Fields
			}
		}
		grants = append(grants, grant{narrower.String(), yamlfile.Set(yamlfile.Set(yamlfile.Mapping(), "operation_type", yamlfile.Quoted(kind)), "fields", yamlfile.Flow(yamlfile.List(quotedAll(names)...)))})
	}
	return grants
}

// isName is plain for GraphQL fields and MCP tools, whose names often have "__" in them.
func isName(s string) bool {
	return plain(s) || !hidden(s) && s == strings.ToLower(s) && plain(strings.ReplaceAll(s, "_", ""))
}

// callGrants allows the JSON-RPC methods and MCP tools that were used.
func callGrants(requests []*replay.Request, within *policy.Matcher, protocol string) (grants []grant) {
	tools := map[string][]string{}
	for _, r := range requests {
		_, calls, whole := r.Body()
		if !whole || calls == nil {
			return nil
		}
		for _, call := range calls {
			name, named := call.Params.Name, protocol == policy.MCP && call.Method == policy.ToolsCall
			switch {
			case !isName(call.Method) || named && !isName(name):
				return nil
			case within != nil && (!within.Call.Match(call.Method) || within.Tools != nil && !slices.ContainsFunc(within.Tools, func(g policy.Glob) bool { return named && g.Match(name) })):
			case named:
				tools[call.Method] = append(tools[call.Method], name)
			default:
				tools[call.Method] = nil
			}
		}
	}
	for _, method := range slices.Sorted(maps.Keys(tools)) {
		fields, names := yamlfile.Set(yamlfile.Mapping(), "method", yamlfile.Quoted(method)), sortedSet(tools[method])
		narrower := policy.Matcher{Kind: policy.OnCall, Call: policy.Glob{Text: method}, Tools: asGlobs(names)}
		if within != nil && slices.Equal(sortedSet(policy.Texts(within.Tools)), names) {
			narrower.Tools = within.Tools
		} else if names != nil {
			yamlfile.Set(fields, "tool", yamlfile.Flow(yamlfile.Set(yamlfile.Mapping(), "any", yamlfile.List(quotedAll(names)...))))
		}
		grants = append(grants, grant{narrower.String(), fields})
	}
	return grants
}

func sortedSet(names []string) []string {
	names = append([]string(nil), names...)
	slices.Sort(names)
	return slices.Compact(names)
}

// asGlobs is for describing a Matcher that is never matched.
func asGlobs(texts []string) (globs []policy.Glob) {
	for _, text := range texts {
		globs = append(globs, policy.Glob{Text: text})
	}
	return globs
}
