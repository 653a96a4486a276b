// Package policy loads an OpenShell sandbox policy and decides one request
// against it. It is the only place that knows what a policy means.
//
// The meaning is that of OpenShell 0.0.111. Readings lists where other versions
// differ. A loaded Policy never changes, and is safe for concurrent use.
package policy

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/address"
)

// A Kind says which sort of file a policy came from.
type Kind int

// Only a Whole policy speaks for files, the process and Landlock.
const (
	Whole      Kind = iota
	Preset          // a NemoClaw fragment, merged into a base policy before use
	Simplified      // the {"rules": [...]} model
)

// A Place is where something is written.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line,omitzero"`
}

// A Policy is one policy file, with the rules of any providers.
type Policy struct {
	Path  string
	Kind  Kind
	Root  *yaml.Node // the policy's own mapping, without a header or envelope
	Rules []*Rule    // by key, which is the order that OpenShell consults them in

	Filesystem  Filesystem
	Landlock    Setting // compatibility
	User, Group Setting
	Middleware  []*Middleware // in running order

	Unmodelled []Unmodelled // outside any endpoint

	exported bool // it came with the header or envelope of "openshell policy get"
	hosts    *hostIndex
}

// A Setting is one value. It is empty when the file leaves it out.
type Setting struct {
	Value string
	Place
}

// An Unmodelled is a field or value whose effect this package does not know.
type Unmodelled struct {
	What  string // such as `field "metadata"`
	Value string // a digest of its meaning, so that two can be compared
	Place
}

// A Rule grants each of its binaries each of its endpoints.
type Rule struct {
	Key       string
	Binaries  []Glob // none matches no process
	Endpoints []*Endpoint
	Provider  bool // it came from a provider profile
	Node      *yaml.Node
	Place
}

// Covers reports whether one of r's binaries matches an executable.
func (r *Rule) Covers(binary string) bool { return matchAny(r.Binaries, binary) }

// Applies reports whether r covers a process or one of its ancestors.
func (r *Rule) Applies(binary string, ancestors []string) bool {
	return r.Covers(binary) || slices.ContainsFunc(ancestors, r.Covers)
}

// The protocols that OpenShell inspects, and tcp, which it does not.
const (
	REST      = "rest"
	WebSocket = "websocket"
	GraphQL   = "graphql"
	MCP       = "mcp"
	JSONRPC   = "json-rpc"
	SQL       = "sql"
	TCP       = "tcp"
)

// An Endpoint is a destination and what may be sent to it.
type Endpoint struct {
	Rule  *Rule
	Host  Glob // in lower case; its Text is empty if any host will do
	Ports []int

	// The endpoint's path is read in two dialects. Their Text is empty if it has none.
	Route Glob // selects the endpoint whose Settings apply
	Scope Glob // says where its allows and denies count

	Settings
	AllowedIPs address.Set
	Allows     []*Matcher // with an access preset written out
	Denies     []*Matcher
	Persisted  map[string]Operation // the registered GraphQL queries, if they are honoured

	Unmodelled []Unmodelled
	Node       *yaml.Node
	Place

	order    int      // among all the policy's endpoints
	unlisted *Matcher // stands for the denial of a GraphQL operation that no allow covers
}

// Settings are the parts of an Endpoint that are not pooled with its neighbours':
// for each request, one endpoint's are used.
type Settings struct {
	Protocol     string
	Enforce      bool // otherwise audit
	SkipTLS      bool
	Configured   bool   // it has a protocol other than tcp, allowed_ips or tls
	IPs          string // allowed_ips as written, sorted
	BadIP        string // an entry of allowed_ips that disables the endpoint
	EncodedSlash bool

	MaxBody      int // bytes of a GraphQL, JSON-RPC or MCP body
	LooseTools   bool
	MCPVersions  string // sorted, with spaces between
	GraphQLOnWS  bool   // text messages are read as GraphQL
	Credentialed bool   // it binds or signs with a credential, or the simplified model says that it has one

	Binding, Signing            string
	RewriteBody, RewriteWS      bool
	AllowUninspectedCredentials bool
	guarded                     bool // a provider's credential is bound to it
}

// Inspected reports whether OpenShell reads the requests sent to the endpoint.
func (s *Settings) Inspected() bool {
	switch s.Protocol {
	case REST, WebSocket, GraphQL, MCP, JSONRPC, SQL:
		return true
	}
	return false
}

// exposesCredential reports whether OpenShell refuses the endpoint because a
// provider's credential would pass through it unread.
func (s *Settings) exposesCredential() bool {
	return s.guarded && (s.SkipTLS || !s.Inspected()) && !s.AllowUninspectedCredentials
}

// Exact reports whether the endpoint names one host.
func (e *Endpoint) Exact() bool { return e.Host.Text != "" && !strings.Contains(e.Host.Text, "*") }

// Endpoints returns all of p's endpoints in order.
func (p *Policy) Endpoints() []*Endpoint {
	var all []*Endpoint
	for _, r := range p.Rules {
		all = append(all, r.Endpoints...)
	}
	return all
}

// WithRules returns a policy like p that has copies of the given rules. If edit
// is not nil it is called on each copied rule, whose endpoints are copies too.
// It must replace, not change, the slices and matchers that those hold.
func (p *Policy) WithRules(rules []*Rule, edit func(*Rule)) *Policy {
	q := *p
	q.Rules = make([]*Rule, len(rules))
	for i, r := range rules {
		rule := *r
		rule.Endpoints = make([]*Endpoint, len(r.Endpoints))
		for j, e := range r.Endpoints {
			rule.Endpoints[j] = new(*e)
		}
		if q.Rules[i] = &rule; edit != nil {
			edit(&rule)
		}
	}
	q.index()
	return &q
}

// WithoutBinaryIdentity returns p as the runtime applies it when it does not
// identify processes: every rule, even one with no binaries, covers them all.
func (p *Policy) WithoutBinaryIdentity() *Policy {
	return p.WithRules(p.Rules, func(r *Rule) { r.Binaries = []Glob{anything("**")} })
}

func (p *Policy) index() {
	slices.SortStableFunc(p.Rules, func(a, b *Rule) int { return cmp.Compare(a.Key, b.Key) })
	order := 0
	for _, r := range p.Rules {
		for _, e := range r.Endpoints {
			e.Rule, e.order = r, order
			order++
		}
	}
	p.hosts = indexHosts(p.Endpoints())
}
