package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/yamlfile"
)

const (
	defaultMaxBody    = 65536
	defaultMCPVersion = "2025-11-25"
)

var endpointKeys = []string{
	"host", "port", "ports", "path", "allowed_ips", "protocol", "tls", "enforcement", "access", "rules", "deny_rules",
	"allow_encoded_slash", "websocket_credential_rewrite", "request_body_credential_rewrite",
	"allow_uninspected_credentials", "credential_signing", "signing_service", "signing_region", "credential_binding",
	"persisted_queries", "graphql_persisted_queries", "graphql_max_body_bytes", "json_rpc", "mcp",
}

// fields reads the keys of one mapping by name.
type fields struct {
	*loader
	node *yaml.Node
}

// fields records as unmodelled each key of n that is not one of known.
func (l *loader) fields(n *yaml.Node, what string, known ...string) fields {
	if n != nil && n.Kind == yaml.ScalarNode {
		l.text(n, what)
	}
	for key, value := range l.Fields(n, what) {
		if !slices.Contains(known, key.Value) {
			l.unknownField(key, value)
		}
	}
	return fields{l, n}
}

func (f fields) get(key string) *yaml.Node    { return yamlfile.Get(f.node, key) }
func (f fields) has(key string) bool          { return !yamlfile.IsNull(f.get(key)) }
func (f fields) word(key string) string       { return f.text(f.get(key), key) }
func (f fields) flag(key string) bool         { return f.Bool(f.get(key), key) }
func (f fields) list(key string) []*yaml.Node { return f.List(f.get(key), key) }

func (f fields) words(key string) (words []string) {
	for _, item := range f.list(key) {
		words = append(words, f.text(item, "each of "+key))
	}
	return words
}

func (l *loader) number(n *yaml.Node, what string, low, high int) int {
	l.text(n, what)
	return l.Int(n, what, low, high)
}

func (l *loader) endpoints(n *yaml.Node) (endpoints []*Endpoint) {
	for _, item := range l.List(n, "endpoints") {
		if !l.fits(item) {
			break
		}
		e := &Endpoint{Node: item, Place: l.place(item)}
		e.Unmodelled = l.take(func() {
			f := l.fields(item, "an endpoint", endpointKeys...)
			f.destination(e)
			f.inspection(e)
			f.credentials(e)
			f.matchers(e)
			f.graphQL(e)
			f.rpc(e)
		})
		endpoints = append(endpoints, e)
	}
	return endpoints
}

func (f fields) destination(e *Endpoint) {
	ips := f.words("allowed_ips")
	e.AllowedIPs, e.BadIP = parseAllowedIPs(ips)
	slices.Sort(ips)
	e.IPs = strings.Join(slices.Compact(ips), " ")

	none := Glob{"", nothing()}
	switch host := strings.ToLower(f.word("host")); {
	case host != "":
		e.Host = f.glob(f.get("host"), host, hostDialect, none)
		if !e.Exact() && !madeOf(host, &hostGlobBytes) {
			f.unknown(f.get("host"), fmt.Sprintf("the wildcard host %.80q, which is no pattern of DNS names,", host), f.get("host"))
		}
	case len(ips) > 0:
		e.Host = anything("")
	default:
		e.Host = none
	}

	for _, port := range f.list("ports") {
		if yamlfile.IsNull(port) {
			f.Failf(port, "ports has an empty item")
		}
		e.Ports = append(e.Ports, f.number(port, "a port", 1, math.MaxUint16))
	}
	if port := f.number(f.get("port"), "port", 0, math.MaxUint16); len(e.Ports) == 0 && port != 0 {
		e.Ports = []int{port}
	}
	slices.Sort(e.Ports)
	e.Ports = slices.Compact(e.Ports)

	path := f.word("path")
	if e.Route, e.Scope = route(path), anything(""); path != "" {
		e.Scope = f.glob(f.get("path"), path, pathDialect, none)
	}
}

func (f fields) inspection(e *Endpoint) {
	written := f.word("protocol")
	e.Protocol = strings.ToLower(written)
	if written != e.Protocol || written != "" && written != TCP && !e.Inspected() {
		f.unknown(f.get("protocol"), fmt.Sprintf("protocol %q", written), f.get("protocol"))
	}
	// Any other spelling of these two, even in capitals, means the default.
	e.Enforce = f.word("enforcement") == "enforce"
	e.SkipTLS = f.word("tls") == "skip"
	e.Configured = e.Protocol != "" && e.Protocol != TCP || len(f.list("allowed_ips")) > 0 || f.word("tls") != ""
	e.EncodedSlash = f.flag("allow_encoded_slash")
}

func (f fields) credentials(e *Endpoint) {
	e.RewriteWS = f.flag("websocket_credential_rewrite")
	e.RewriteBody = f.flag("request_body_credential_rewrite")
	e.AllowUninspectedCredentials = f.flag("allow_uninspected_credentials")
	if signing := f.word("credential_signing"); signing != "" {
		e.Signing = strings.TrimSpace(signing + " " + f.word("signing_service") + " " + f.word("signing_region"))
	}
	e.Binding = f.fields(f.get("credential_binding"), "credential_binding", "provider").word("provider")
	e.Credentialed = e.Binding != "" || e.Signing != ""
	e.guarded = e.Binding != ""
}

// maxBody reads a body limit, where 0 means the default.
func (f fields) maxBody(key string, otherwise int) int {
	if n := f.number(f.get(key), key, 0, math.MaxInt32); n > 0 {
		return n
	}
	return otherwise
}

func (f fields) graphQL(e *Endpoint) {
	registry := map[string]Operation{}
	for id, n := range f.Fields(f.get("graphql_persisted_queries"), "graphql_persisted_queries") {
		op := f.fields(n, "a persisted query", "operation_type", "operation_name", "fields")
		registry[id.Value] = Operation{Type: op.word("operation_type"), Name: op.word("operation_name"), Fields: op.words("fields")}
	}
	if f.word("persisted_queries") == "allow_registered" {
		e.Persisted = registry
	}
	isOperation := func(m *Matcher) bool { return m.Kind == OnOperation }
	e.GraphQLOnWS = e.Protocol == WebSocket &&
		(len(registry) > 0 || e.Persisted != nil || slices.ContainsFunc(slices.Concat(e.Allows, e.Denies), isOperation))
	if limit := f.maxBody("graphql_max_body_bytes", defaultMaxBody); e.Protocol == GraphQL {
		e.MaxBody = limit
	}
	if e.Protocol == GraphQL || e.Protocol == WebSocket {
		e.unlisted = &Matcher{Kind: OnUnlisted, Node: e.Node, Place: e.Place}
	}
}

func (f fields) mcpOptions() fields { return fields{f.loader, f.get("mcp")} }

func (f fields) rpc(e *Endpoint) {
	limit := f.fields(f.get("json_rpc"), "json_rpc", "max_body_bytes").maxBody("max_body_bytes", defaultMaxBody)
	mcp := f.fields(f.get("mcp"), "mcp", "max_body_bytes", "strict_tool_names", "allow_all_known_mcp_methods", "versions")
	implied := func(kind MatcherKind) *Matcher { return &Matcher{Kind: kind, Node: e.Node, Place: e.Place} }
	switch e.Protocol {
	case JSONRPC:
		e.MaxBody = limit
		e.Denies = append(e.Denies, implied(OnResponse))
	case MCP:
		e.MaxBody = mcp.maxBody("max_body_bytes", limit)
		e.LooseTools = mcp.has("strict_tool_names") && !mcp.flag("strict_tool_names")
		versions := mcp.words("versions")
		if slices.Sort(versions); len(versions) == 0 {
			versions = []string{defaultMCPVersion}
		}
		e.MCPVersions = strings.Join(slices.Compact(versions), " ")
		if mcp.flag("allow_all_known_mcp_methods") {
			all := implied(OnCall)
			all.Call = anything("*")
			all.NoTools = slices.ContainsFunc(e.Allows, func(m *Matcher) bool { return m.Tools != nil })
			e.Allows = append(e.Allows, all)
		}
		e.Allows = append(e.Allows, implied(OnStream), implied(OnResponse))
	}
}
