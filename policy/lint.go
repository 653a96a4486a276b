package policy

import (
	"fmt"
	"slices"
	"strings"

	"receipts/internal/automata"
)

// Lint returns the mistakes that show in one endpoint or rule, and Rejections.
func (p *Policy) Lint() []Problem {
	l := linter(p.Rejections())
	unmodelled := slices.Clone(p.Unmodelled)
	if p.Kind == Whole && !filled(p.Root, "version") {
		l.addf(invalidSetting, Place{p.Path, p.Root.Line}, "the policy has no version; add version: 1")
	}
	if !slices.Contains([]string{"", "best_effort", "hard_requirement"}, p.Landlock.Value) {
		l.addf("surprising_value", p.Landlock.Place, "the compatibility %q is not hard_requirement, and so means best_effort", p.Landlock.Value)
	}
	budget := new(automata.Budget(stepsForLint))
	for _, r := range p.Rules {
		if strings.HasPrefix(r.Key, ProviderPrefix) && !r.Provider && !p.exported {
			l.addf(invalidSetting, r.Place, "rule %s has a key that is reserved for providers; OpenShell exports such rules, but does not take them back", r.Key)
		}
		if len(r.Binaries) == 0 {
			l.addf("no_binaries", r.Place, "rule %s lists no binaries, so it matches no process; for any process, write /**", r.Key)
		}
		if len(r.Endpoints) == 0 {
			l.addf("dead_rule", r.Place, "rule %s has no endpoints", r.Key)
		}
		for _, b := range r.Binaries {
			if p.Kind != Simplified && !strings.HasPrefix(b.Text, "/") && !strings.HasPrefix(b.Text, "**") && !strings.Contains(b.Text, ":") {
				l.addf("dead_rule", r.Place, "the binary %s is not an absolute path, so it matches no executable", b.Text)
			}
		}
		for _, e := range r.Endpoints {
			l.inspection(e)
			l.reachable(e)
			l.matchers(e, budget)
			unmodelled = append(unmodelled, e.Unmodelled...)
		}
	}
	if *budget <= 0 {
		l.addf(WorkLimit, Place{Path: p.Path}, "the search for dead rules stopped at the work limit")
	}
	for _, g := range p.Filesystem.Grants {
		writable := func(o FileGrant) bool { return o.Write && o.Covers(g) }
		if i := slices.IndexFunc(p.Filesystem.Grants, writable); i >= 0 && !g.Write {
			l.addf("shadowed_rule", g.Place, "%s is not read-only: grants add up, and %s is writable", g.Name, p.Filesystem.Grants[i].Name)
		}
	}
	for _, u := range unmodelled {
		l.addf(UnmodelledCode, u.Place, "%s is not part of the schema that is modelled; OpenShell may refuse it", u.What)
	}
	return l
}

// The work limit of the search for dead rules.
const stepsForLint, stepsPerMatcher = 1_000_000_000, 10_000_000

// The Problems that are doubts and not mistakes.
const (
	UnmodelledCode = "unmodelled"
	WorkLimit      = "work_limit"
)

type linter []Problem

func (l *linter) addf(code string, at Place, format string, args ...any) {
	*l = append(*l, Problem{code, fmt.Sprintf(format, args...), at})
}

func (l *linter) inspection(e *Endpoint) {
	enforcement, tls, access := written(e.Node, "enforcement"), written(e.Node, "tls"), written(e.Node, "access")
	switch unenforced := e.Inspected() && !e.Enforce && e.Protocol != SQL; {
	case e.SkipTLS && e.Inspected():
		l.addf("ignored_rules", e.Place, "%s has tls: skip, so its protocol and rules are ignored and everything passes", e)
	case unenforced && enforcement == "":
		l.addf("audit_by_default", e.Place, "%s has no enforcement, so it only audits and everything passes; add enforcement: enforce", e)
	case unenforced && enforcement != "audit":
		l.addf("audit_by_default", e.Place, "%s has enforcement %q, which means audit; write enforce", e, enforcement)
	case !e.Inspected() && (filled(e.Node, "rules") || access != "" && access != "full"):
		l.addf("ignored_rules", e.Place, "%s has no inspected protocol, so its access or rules restrict nothing; add protocol: rest", e)
	}
	if !slices.Contains([]string{"", "skip", "terminate", "passthrough"}, tls) {
		l.addf("surprising_value", e.Place, "%s has tls %q, which is not skip and so means automatic", e, tls)
	}
	if _, known := presetMethods[access]; access != "" && !known {
		l.addf("surprising_value", e.Place, "%s has access %q, which is no preset and grants nothing", e, access)
	}
	if filled(e.Node, "port") && filled(e.Node, "ports") {
		l.addf("surprising_value", e.Place, "%s has both port and ports; port is ignored", e)
	}
}

// Blocked says why the runtime refuses every connection to the endpoint on a
// port, whatever else the policy says. It is empty if it does not.
func (e *Endpoint) Blocked(port int) string {
	switch Resolve(e.Host.Text, port, "").refusal(e, e.Exact()) {
	case BlockedAddress:
		return "loopback and link-local addresses are always blocked"
	case InvalidAllowedIPs:
		return "the allowed_ips entry " + e.BadIP + " is not valid or overlaps a blocked range, which disables the endpoint"
	case AddressNotAllowed:
		return "its address is not in its allowed_ips"
	case ControlPlanePort:
		return fmt.Sprintf("%d is a control-plane port, which is always blocked", port)
	}
	if e.exposesCredential() {
		return "it would carry a provider's credential uninspected"
	}
	return ""
}

func (l *linter) reachable(e *Endpoint) {
	for _, port := range e.Ports {
		if why := e.Blocked(port); why != "" {
			l.addf("dead_rule", e.Place, "%s cannot be reached: %s", Address(e.Host.Text, []int{port}), why)
			return
		}
	}
}

func (l *linter) matchers(e *Endpoint, budget *automata.Budget) {
	for _, m := range e.Allows {
		if why := m.dead(e, budget); why != "" {
			l.addf("dead_rule", m.Place, "the allow of %s on %s matches nothing: %s", m, e, why)
		}
	}
	for _, m := range e.Denies {
		why := m.dead(e, budget)
		if why == "" && !e.Enforce {
			why = "the endpoint only audits"
		}
		if why != "" && m.Node != e.Node {
			l.addf("ineffective_deny", m.Place, "the deny of %s on %s denies nothing: %s", m, e, why)
		}
	}
}

// dead says why no request can match m, if none can.
func (m *Matcher) dead(e *Endpoint, budget *automata.Budget) string {
	possible := func(patterns ...*automata.Pattern) bool { return mayShare(budget, stepsPerMatcher, patterns...) }
	switch {
	case m.Preset || e.Protocol == SQL:
	case m.Kind == OnOperation && e.Protocol != GraphQL && e.Protocol != WebSocket:
		return "the endpoint's protocol is not graphql"
	case m.Kind == OnOperation && !slices.Contains([]string{"query", "mutation", "subscription", "*"}, m.OperationType):
		return "there is no such operation type"
	case m.Kind != OnRequest:
	case m.Method == "" && e.Protocol == GraphQL:
		return "it has no operation_type"
	case m.Method == "":
		return "it has no method"
	case m.Path.Text == "":
		return "it has no path; for every path, write **"
	case !madeOf(m.Method, &methodBytes) || m.Method != "*" && strings.ContainsAny(m.Method, "*|"):
		return "a method is one word, or *"
	case !possible(m.Path.Pattern, CanonicalPaths()):
		return "no canonical path matches its pattern"
	case !possible(m.Path.Pattern, CanonicalPaths(), e.Scope.Pattern):
		return "its path is outside the endpoint's"
	}
	return ""
}
