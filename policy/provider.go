package policy

import (
	"slices"
	"strings"

	"receipts/internal/automata"
)

// ProviderPrefix starts the key of each rule that a provider adds.
const ProviderPrefix = "_provider_"

// A Provider is a provider profile: a rule that OpenShell adds to the policy,
// and usually credentials for that rule's endpoints.
type Provider struct {
	Rule           *Rule
	HasCredentials bool
}

// CredentialedHosts returns the hosts at which the provider's credentials are used.
func (p *Provider) CredentialedHosts() (hosts []Glob) {
	for i := 0; i < len(p.Rule.Endpoints) && p.HasCredentials; i++ {
		hosts = append(hosts, p.Rule.Endpoints[i].Host)
	}
	return hosts
}

// LoadProvider reads a provider profile.
func LoadProvider(path string, data []byte) (*Provider, error) {
	root, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	l := newLoader(path, data)
	f := fields{l, root} // its other keys describe the credentials, not their reach
	if !f.has("id") || !f.has("endpoints") && !f.has("credentials") {
		l.Failf(root, "not a provider profile: it needs an id, and endpoints or credentials")
	}
	rule := &Rule{Key: ProviderPrefix + strings.ToLower(strings.ReplaceAll(f.word("id"), "-", "_")), Provider: true, Node: root, Place: l.place(root)}
	rule.Binaries, rule.Endpoints = l.binaries(f.get("binaries")), l.endpoints(f.get("endpoints"))
	own := abridged(l.unmodelled)
	for _, e := range rule.Endpoints {
		e.Unmodelled = append(e.Unmodelled, own...)
	}
	return &Provider{rule, len(f.list("credentials")) > 0}, l.Err
}

// WithProviders returns the policy that OpenShell enforces when the providers are
// attached. A provider's rule that p already has, as an exported policy does, is
// kept beside the profile's.
func (p *Policy) WithProviders(providers ...*Provider) *Policy {
	if len(providers) == 0 {
		return p
	}
	rules := slices.Clone(p.Rules)
	var bound []*Endpoint
	for _, provider := range providers {
		if !slices.ContainsFunc(p.Rules, provider.Rule.sameAs) {
			rules = append(rules, provider.Rule)
		}
		if provider.HasCredentials {
			bound = append(bound, provider.Rule.Endpoints...)
		}
	}
	return p.WithRules(rules, func(r *Rule) {
		for _, e := range r.Endpoints {
			e.guarded = e.guarded || slices.ContainsFunc(bound, func(o *Endpoint) bool {
				return e.sharesPort(o) && e.Host.Overlaps(o.Host, new(automata.Budget(stepsPerOverlap)))
			})
		}
	})
}

func (r *Rule) sameAs(o *Rule) bool {
	return r.Key == o.Key && slices.EqualFunc(r.Endpoints, o.Endpoints, func(a, b *Endpoint) bool { return a.Meaning() == b.Meaning() }) &&
		slices.Equal(Texts(r.Binaries), Texts(o.Binaries))
}

// LoadCredentials reads the file that OpenShell's prover takes, and returns the
// hosts at which it says that credentials are used.
func LoadCredentials(path string, data []byte) ([]Glob, error) {
	root, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	l := newLoader(path, data)
	if !(fields{l, root}).has("credentials") {
		l.Failf(root, "not a credentials file: it needs a credentials list, which may be []")
	}
	var hosts []Glob
	for _, item := range (fields{l, root}).list("credentials") {
		if !(fields{l, item}).has("target_hosts") {
			l.Failf(item, "a credential needs target_hosts; a provider profile goes with --provider")
		}
		for _, host := range (fields{l, item}).hosts("target_hosts") {
			switch {
			case host.Text == "*":
				host = anything("**")
			case strings.ContainsAny(host.Text, "/ ") || strings.Count(host.Text, ":") == 1 || host.Text == "" || l.unmodelled != nil:
				l.Failf(item, "%q is not a host or host pattern; leave out any scheme, port and path", host.Text)
			}
			hosts = append(hosts, host)
		}
	}
	return hosts, l.Err
}
