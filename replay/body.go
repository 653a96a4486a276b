package replay

import (
	"net/http"
	"slices"
	"strings"

	"receipts/ingest/mask"
	"receipts/internal/automata"
	"receipts/policy"
)

// usualMaxBody is the size that a body is taken not to exceed.
const usualMaxBody = 65536

// Body returns the GraphQL operations or JSON-RPC calls of the message, and
// whether the log gives them in full.
func (m *Message) Body() (operations []policy.Operation, calls policy.Calls, whole bool) {
	whole = m.Operations+m.Calls != "" && !masked(m.Operations+m.Calls+m.Tools)
	if m.Operations != "" {
		for text := range strings.SplitSeq(m.Operations, ";") {
			op := parseOperation(text)
			operations, whole = append(operations, op), whole && op.Type+op.Persisted != ""
		}
		return operations, nil, whole
	}
	tools := strings.FieldsFunc(m.Tools, isComma)
	for method := range strings.FieldsFuncSeq(m.Calls, isComma) {
		if method != policy.ToolsCall || len(tools) == 0 {
			calls = append(calls, policy.Call{Method: method})
			whole = whole && (method != policy.ToolsCall || m.Protocol == policy.JSONRPC)
			continue
		}
		for _, tool := range tools {
			if call := (policy.Call{Method: method, Params: policy.Params{Name: tool}}); !slices.Contains(calls, call) {
				calls = append(calls, call)
			}
		}
	}
	return nil, calls, whole
}

func isComma(r rune) bool { return r == ',' }

func parseOperation(text string) (op policy.Operation) {
	for word := range strings.FieldsSeq(text) {
		switch key, value, _ := strings.Cut(word, "="); {
		case value == "-":
		case key == "type":
			op.Type = value
		case key == "name":
			op.Name = value
		case key == "fields":
			op.Fields = strings.FieldsFunc(value, isComma)
		case key == "persisted":
			op.Persisted = value
		}
	}
	return op
}

// bodies returns q with each body that it may have had.
func (h *hearing) bodies(s *site, r *Request, q policy.Request) (all []policy.Request) {
	graphQL := s.speaks(policy.GraphQL) || q.Method == policy.WebSocketText && slices.ContainsFunc(s.all, func(e *policy.Endpoint) bool { return e.GraphQLOnWS })
	rpc := s.speaks(policy.MCP, policy.JSONRPC) && q.Method == http.MethodPost
	if !graphQL && !rpc {
		return []policy.Request{q}
	}
	add := func(operations []policy.Operation, calls policy.Calls) {
		if q.GraphQL, q.JSONRPC = nil, calls; operations != nil {
			q.GraphQL = &policy.Operations{Operations: operations}
		}
		all = append(all, q)
	}
	operations, calls, whole := r.Body()
	unread := r.Protocol == "" && operations == nil && calls == nil
	if whole || unread {
		add(operations, calls)
	}
	if !whole && graphQL && (unread || r.Protocol == policy.GraphQL || operations != nil) {
		for _, op := range h.operations(s, operations) {
			add([]policy.Operation{op}, nil)
		}
	}
	if !whole && rpc && r.Protocol != policy.GraphQL && operations == nil {
		for _, batch := range h.batches(s, calls) {
			add(nil, batch)
		}
	}
	if all == nil {
		add(nil, nil)
	}
	if slices.ContainsFunc(s.all, func(e *policy.Endpoint) bool { return e.MaxBody > 0 && e.MaxBody < usualMaxBody }) {
		for _, large := range slices.Clone(all) {
			large.BodyBytes = usualMaxBody
			all = append(all, large)
		}
	}
	return all
}

// operations returns one GraphQL operation of each kind that s tells apart. Of
// operations that are partly masked, only a lone one's type is relied on.
func (h *hearing) operations(s *site, logged []policy.Operation) (all []policy.Operation) {
	var names, fields []policy.Glob
	for _, m := range s.matchers {
		names, fields = append(names, m.Names...), append(fields, m.Fields...)
	}
	types := []string{"query", "mutation", "subscription"}
	if len(logged) == 1 && slices.Contains(types, logged[0].Type) {
		types = []string{logged[0].Type}
	}
	roots := h.unmask(mask.Mark, nameBytes, fields)
	for _, name := range append(h.unmask(mask.Mark, nameBytes, names), "") {
		for _, kind := range types {
			for i := range roots {
				all = append(all, policy.Operation{Type: kind, Name: name, Fields: roots[i : i+1]})
			}
			all = append(all, policy.Operation{Type: kind, Name: name, Fields: roots})
		}
	}
	return all
}

// batches returns the calls that the log gives in part, or not at all, filled in.
func (h *hearing) batches(s *site, logged policy.Calls) []policy.Calls {
	methods, tools := []policy.Glob{{Pattern: automata.Literal(policy.ToolsCall)}}, []policy.Glob(nil)
	for _, m := range s.matchers {
		if m.Kind == policy.OnCall {
			methods, tools = append(methods, m.Call), append(tools, m.Tools...)
		}
	}
	batches := []policy.Calls{nil}
	if logged == nil {
		logged = policy.Calls{{Method: mask.Mark}}
	}
	for _, call := range logged {
		var longer []policy.Calls
		for _, method := range h.unmask(call.Method, textBytes, methods) {
			names := []string{""}
			if method == policy.ToolsCall && call.Params.Name == "" {
				names = h.unmask(mask.Mark, toolBytes, tools)
			} else if method == policy.ToolsCall {
				names = h.unmask(call.Params.Name, toolBytes, tools)
			}
			for _, name := range names {
				for _, batch := range batches {
					longer = append(longer, append(slices.Clip(batch), policy.Call{Method: method, Params: policy.Params{Name: name}}))
				}
			}
		}
		batches = h.affordable(longer)
	}
	return batches
}
