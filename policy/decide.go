package policy

import (
	"cmp"
	"slices"
	"strings"
)

// A Decision is what the proxy does with a request.
type Decision string

// Audit means that the policy objects and the request is forwarded anyway.
const (
	Allow Decision = "allow"
	Audit Decision = "audit"
	Deny  Decision = "deny"
)

// Reaches reports whether the request gets to its destination.
func (d Decision) Reaches() bool { return d == Allow || d == Audit }

// A Reason is the step that settled a Decision.
type Reason string

// The reasons, in the order of their steps.
const (
	NoEndpoint             Reason = "no_matching_endpoint"
	BlockedAddress         Reason = "blocked_address"
	InvalidAllowedIPs      Reason = "invalid_allowed_ips"
	AddressNotAllowed      Reason = "address_not_allowed"
	ControlPlanePort       Reason = "control_plane_port"
	PrivateAddress         Reason = "private_address"
	UninspectedCredentials Reason = "uninspected_credentials"
	Connected              Reason = "connection_allowed"
	SkippedTLS             Reason = "tls_skip"
	Uninspected            Reason = "uninspected"
	NotHTTP                Reason = "not_http"
	Malformed              Reason = "malformed_request"
	EncodedSlash           Reason = "encoded_slash"
	NoRoute                Reason = "no_matching_route"
	WrongProtocol          Reason = "protocol_error"
	DenyRule               Reason = "deny_rule"
	NotAllowed             Reason = "no_matching_allow"
	AllowRule              Reason = "allow_rule"
)

// An Answer is a Decision and what it rests on.
type Answer struct {
	Decision Decision
	Reason   Reason
	Endpoint *Endpoint // the one that settled it; nil for NoEndpoint
	Matcher  *Matcher  // for AllowRule and DenyRule
	Selected *Endpoint // whose protocol and enforcement applied, once one is selected

	// Unsure is an endpoint on the connection that has something Unmodelled.
	Unsure *Endpoint
}

// Decide answers a request, which should be valid.
func (p *Policy) Decide(r *Request) Answer {
	var buffer [8]*Endpoint
	host := strings.ToLower(r.Host)
	endpoints := p.hosts.find(buffer[:0], host, func(e *Endpoint) bool {
		return slices.Contains(e.Ports, r.Port) && e.Rule.Applies(r.Binary, r.Ancestors)
	})
	if len(endpoints) == 0 {
		return Answer{Decision: Deny, Reason: NoEndpoint}
	}
	q, d := Ask(r), Resolve(host, r.Port, r.IP)
	answer := q.Answer(q.Pool(endpoints), d)
	// Every call of a batch must pass.
	for i := 1; i < len(r.JSONRPC) && answer.Decision != Deny; i++ {
		q.call = &r.JSONRPC[i]
		if next := q.Answer(q.Pool(endpoints), d); next.Decision != Allow {
			answer = next
		}
	}
	if i := slices.IndexFunc(endpoints, func(e *Endpoint) bool { return e.Unmodelled != nil }); i >= 0 {
		answer.Unsure = endpoints[i]
	}
	return answer
}

// A Question is what a request sends, apart from who sends it and where. Decide
// is Ask, Pool and Answer; a search over many senders can call them itself.
type Question struct {
	method, path string
	query        map[string][]string
	operations   []Operation
	call         *Call
	malformed    bool
	slash        bool // the path has an encoded slash
	request      *Request
}

// Ask parses a request's method, path and body. Of a batch it takes the first call.
func Ask(r *Request) Question {
	q := Question{method: strings.ToUpper(r.Method), request: r}
	if r.Method == "" {
		return q
	}
	path, query, _ := strings.Cut(cmp.Or(r.Path, "/"), "?")
	var pathOK, queryOK bool
	q.path, pathOK = CanonicalPath(path)
	q.query, queryOK = parseQuery(query)
	q.malformed = !pathOK || !queryOK || !madeOf(r.Method, &methodBytes)
	q.slash = HasEncodedSlash(path)
	if r.GraphQL != nil {
		q.operations = r.GraphQL.Operations
	}
	if len(r.JSONRPC) > 0 {
		q.call = &r.JSONRPC[0]
	}
	return q
}

// Answer takes OpenShell's steps in order.
func (q *Question) Answer(p Pool, d Destination) Answer {
	if p.first == nil {
		return Answer{Decision: Deny, Reason: NoEndpoint}
	}
	by := cmp.Or(p.config, p.first)
	answer := func(decision Decision, reason Reason, e *Endpoint) Answer {
		return Answer{Decision: decision, Reason: reason, Endpoint: e}
	}
	if refusal := d.refusal(p.config, p.exact != nil); refusal != "" {
		return answer(Deny, refusal, by)
	}
	switch raw := q.request.Raw; {
	case p.unguarded != nil:
		return answer(Deny, UninspectedCredentials, p.unguarded)
	case q.method == "" && !raw:
		return answer(Allow, Connected, cmp.Or(p.exact, by))
	case by.SkipTLS:
		return answer(Allow, SkippedTLS, by)
	case p.inspector != nil && !p.several && p.inspector.Protocol == SQL:
		return answer(Allow, Uninspected, p.inspector)
	case raw && p.inspector != nil:
		return answer(Deny, NotHTTP, p.inspector)
	case q.malformed:
		return answer(Deny, Malformed, by)
	case p.inspector == nil && q.slash:
		return answer(Deny, EncodedSlash, by)
	case p.inspector == nil:
		return answer(Allow, Uninspected, cmp.Or(p.exact, by))
	case !p.several:
		return q.inspect(p, p.inspector)
	case p.routed == nil:
		return answer(Deny, NoRoute, p.inspector)
	}
	return q.inspect(p, p.routed)
}

// inspect reads the request in the selected endpoint's protocol, and counts the votes.
func (q *Question) inspect(p Pool, selected *Endpoint) Answer {
	answer := Answer{Decision: Deny, Endpoint: selected, Selected: selected}
	view, ok := q.parse(&selected.Settings)
	switch v := p.votes[view]; {
	case q.slash && !selected.EncodedSlash:
		answer.Reason = EncodedSlash
		return answer
	case !ok:
		answer.Reason = WrongProtocol
		return answer
	case v.deny.matcher != nil:
		answer.Reason, answer.Endpoint, answer.Matcher = DenyRule, v.deny.endpoint, v.deny.matcher
	case v.allow.matcher == nil:
		answer.Reason = NotAllowed
	default:
		return Answer{Decision: Allow, Reason: AllowRule, Endpoint: v.allow.endpoint, Matcher: v.allow.matcher, Selected: selected}
	}
	if !selected.Enforce {
		answer.Decision = Audit
	}
	return answer
}

// parse says how a protocol sees the request, or false if it cannot read it.
func (q *Question) parse(s *Settings) (view, bool) {
	fits := q.request.BodyBytes <= s.MaxBody
	switch s.Protocol {
	case WebSocket:
		if q.method == WebSocketText && s.GraphQLOnWS {
			return asGraphQL, q.hasOperations()
		}
		return asHTTP, q.method == WebSocketText || q.method == "GET" && q.request.Upgrade
	case GraphQL:
		return asGraphQL, fits && q.hasOperations() && (q.method == "POST" || q.method == "GET")
	case JSONRPC:
		return asRPC, fits && (q.call != nil || q.method == "GET")
	case MCP:
		if version := q.request.MCPVersion; version != "" && !slices.Contains(strings.Fields(s.MCPVersions), version) {
			return asRPC, false
		}
		if q.call != nil && q.call.Method == ToolsCall {
			name := q.call.Params.Name
			return asRPC, fits && name != "" && (s.LooseTools || len(name) <= maxToolName && madeOf(name, &toolBytes))
		}
		return asRPC, fits && (q.call != nil || q.method == "GET")
	}
	return asHTTP, true
}

func (q *Question) hasOperations() bool {
	return len(q.operations) > 0 &&
		!slices.ContainsFunc(q.operations, func(op Operation) bool { return op.Type == "" && op.Persisted == "" })
}
