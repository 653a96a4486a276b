package tighten

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/internal/automata"
	"receipts/internal/parallel"
	"receipts/internal/yamlfile"
	"receipts/policy"
	"receipts/replay"
	"receipts/report"
)

// A Subject is a policy to tighten.
type Subject struct {
	Data      []byte // its file
	Written   *policy.Policy
	Providers []*policy.Provider // whose rules are enforced too, and are not ours to edit
}

// Enforced returns the policy that traffic must be read for.
func (s Subject) Enforced() *policy.Policy { return s.Written.WithProviders(s.Providers...) }

// A cutter turns a usage into cuts in a policy.
type cutter struct {
	*Proposal
	*usage
	policy *policy.Policy
	limit  int // see patternLimit
}

// Policy proposes a policy that grants what the traffic needed and adds nothing.
func Policy(s Subject, t *replay.Traffic, w replay.Window) (*Proposal, error) {
	if s.Written.Kind == policy.Simplified {
		return nil, fmt.Errorf("%s: only an OpenShell policy can be tightened, not the simplified model; leave out --policy to draft one", s.Written.Path)
	}
	if err := yamlfile.CheckEditable(s.Written.Path, len(s.Data), s.Written.Root); err != nil {
		return nil, err
	}
	p, enforced := newProposal("policy", t.Evidence, w), s.Enforced()
	if t.Damage != nil || t.Requests == nil {
		return p, nil
	}
	v := prover{Subject: s, before: enforced, traffic: t.WentThrough(), anyProcess: t.Identity() != "on"}
	judge := replay.NewJudge(enforced)
	trials := judge.Try(v.traffic)
	if slices.ContainsFunc(trials, func(t *replay.Trial) bool { return t.Partial }) {
		v.attempts = maxAttempts // each would replay the same traffic, and run out of steps too
	}
	// Measuring and parsing take one core each, so other work is done beside them.
	var aside sync.WaitGroup
	aside.Go(func() { v.document = newDocument(s.Written.Root, s.Data) })
	use := measure(enforced, judge, trials)
	refused := use.refused
	(&cutter{Proposal: p, usage: use, policy: enforced, limit: patternLimit(v.traffic)}).cutRules()
	if s.Written.Kind == policy.Whole {
		p.Kept = append(p.Kept, Note{What: "file access, and the process, Landlock and middleware settings", Why: "logs do not record their use"})
	}
	aside.Wait()
	v.beside = sync.OnceFunc(func() {
		p.Denied = append(notes(refused, func(*replay.Request) string { return "it went through, but this policy denies it" }), notes(t.Requests, refusal)...)
	})
	v.settle(p)
	if v.beside(); refused != nil { // which waits, if it was started
		p.findings = append(p.findings, finding.Undecided("policy_in_force", "policy_mismatch",
			"this policy denies %s that went through, so it was not the one in force throughout; see policy replay", report.Count(total(refused), "event")).At(s.Written.Path, 0))
	}
	return p, nil
}

// cutRules lists what the traffic did not need, in the order of the file.
func (c *cutter) cutRules() {
	rules := slices.Clone(c.policy.Rules)
	slices.SortStableFunc(rules, func(a, b *policy.Rule) int { return a.Line - b.Line })
	for _, part := range parallel.Map(rules, c.cutsIn) {
		c.Unused, c.Kept = append(c.Unused, part.Unused...), append(c.Kept, part.Kept...)
	}
}

func (c *cutter) keep(what, why string) { c.Kept = append(c.Kept, Note{What: what, Why: why}) }

func (c *cutter) propose(r *policy.Rule, line int, kind, what, advice string, edits []edit) *Permission {
	p := &Permission{
		Identity: r.Key, GrantedBy: r.Path, Reference: fmt.Sprintf("%s:%d", r.Path, line), Kind: kind, Permission: what, Recommendation: advice,
		sessions: c.Sessions, actions: c.Events, edits: edits,
	}
	c.Unused = append(c.Unused, p)
	return p
}

// cutsIn returns a proposal for one rule alone.
func (c *cutter) cutsIn(r *policy.Rule) *Proposal {
	part := *c
	part.Proposal = &Proposal{Evidence: c.Evidence}
	part.cutRule(r)
	return part.Proposal
}

func (c *cutter) cutRule(r *policy.Rule) {
	at := path{"network_policies", r.Key}
	if r.Provider || strings.HasPrefix(r.Key, policy.ProviderPrefix) {
		if c.rules[r] == nil {
			c.propose(r, r.Line, "rule", describeRule(r), "detach the provider that adds it", nil)
		}
		return
	}
	if c.rules[r] == nil && !slices.ContainsFunc(r.Endpoints, c.guards) {
		c.propose(r, r.Line, "rule", describeRule(r), "remove", remove(at))
		return
	}
	c.cutBinaries(r, at.to("binaries"))
	for i, e := range r.Endpoints {
		at := at.to("endpoints", i)
		switch use := c.endpoints[e]; {
		case use == nil && c.guards(e):
			c.propose(r, e.Line, "endpoint", describe(e), "keep: its denies also bind other endpoints", nil)
		case use == nil:
			c.propose(r, e.Line, "endpoint", describe(e), "remove", remove(at))
		default:
			c.cutHost(e, use, at)
			c.cutPorts(e, use, at.to("ports"))
			c.cutAllows(e, use, at)
		}
	}
}

// guards reports whether e has denies that count for some other endpoint.
func (c *cutter) guards(e *policy.Endpoint) bool {
	return slices.ContainsFunc(e.Denies, func(m *policy.Matcher) bool { return m.Node != e.Node }) && len(c.policy.Neighbours(e, new(automata.Budget(1e6)))) > 1
}

func describe(e *policy.Endpoint) string { return e.String() + e.Route.Text }

func describeRule(r *policy.Rule) string {
	var places []string
	for _, e := range r.Endpoints {
		places = append(places, describe(e))
	}
	if places == nil {
		return "no endpoints"
	}
	return replay.Some(places, len(places))
}

func (c *cutter) cutBinaries(r *policy.Rule, at path) {
	use := c.rules[r]
	if use == nil || len(r.Binaries) == 0 {
		return
	}
	if use.unseen != "" {
		c.keep("the binaries of "+r.Key, use.unseen)
		return
	}
	names := slices.Sorted(maps.Keys(use.binaries))
	for i, item := range yamlfile.Get(r.Node, "binaries").Content {
		value := item
		if item.Kind == yaml.MappingNode {
			value = yamlfile.Get(item, "path")
		}
		k := slices.IndexFunc(r.Binaries, func(g policy.Glob) bool { return value != nil && g.Text == value.Value })
		if k < 0 {
			continue
		}
		glob := r.Binaries[k]
		served := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !glob.Match(name) })
		switch {
		case len(served) == 0:
			c.propose(r, item.Line, "binary", glob.Text, "remove", remove(at.to(i)))
		case strings.Contains(glob.Text, "*") && len(served) <= few && all(served, plain):
			var items []*yaml.Node
			for _, name := range served {
				items = append(items, yamlfile.Set(yamlfile.Mapping(), "path", yamlfile.Quoted(name)))
			}
			c.propose(r, item.Line, "wildcard", glob.Text, narrowTo(served), replace(at.to(i), items...)).Used = served
		}
	}
}

func (c *cutter) cutHost(e *policy.Endpoint, use *endpointUse, at path) {
	served := slices.Sorted(maps.Keys(use.hosts))
	if e.Exact() || len(served) > few || !all(served, plain) {
		return
	}
	p := c.propose(e.Rule, e.Line, "wildcard", describe(e), narrowTo(served), nil)
	if p.Used = served; e.AllowedIPs == nil {
		p.Recommendation = "keep: it served only " + strings.Join(served, ", ") + ", but an exact host may resolve to private addresses, which adds reach; name them with allowed_ips"
		return
	}
	p.edits = []edit{{at: at, each: "host", with: quotedAll(served)}}
}

func (c *cutter) cutPorts(e *policy.Endpoint, use *endpointUse, at path) {
	ports := yamlfile.Get(e.Node, "ports")
	if ports == nil {
		return
	}
	for i, item := range ports.Content {
		if port, err := strconv.Atoi(item.Value); err == nil && !use.ports[port] {
			c.propose(e.Rule, item.Line, "port", policy.Address(e.Host.Text, []int{port}), "remove", remove(at.to(i)))
		}
	}
}

func narrowTo(names []string) string { return "narrow to " + replay.Some(names, len(names)) }

func all[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}

func total(requests []*replay.Request) (n int) {
	for _, r := range requests {
		n += r.Count
	}
	return n
}

// refusal says why a request is not use, or is empty if it is.
func refusal(r *replay.Request) string {
	switch {
	case r.Decision == string(policy.Audit):
		return "the policy objected, and audit mode let it through"
	case !r.WentThrough():
		return "it was denied"
	}
	return ""
}

// notes lists the requests that have a reason, one note for each destination and method.
func notes(requests []*replay.Request, why func(*replay.Request) string) (all []Note) {
	for _, g := range replay.Gather(requests, why) {
		all = append(all, Note{g.Summary, g.Why, g.Count, g.Receipts})
	}
	return all
}
