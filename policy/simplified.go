package policy

import (
	"fmt"
	"math"
	"strings"

	"gopkg.in/yaml.v3"
)

// simplified reads {"rules": [{binary, host, port, methods, credentialed}]}. Each
// becomes a rule with one enforced REST endpoint, so that they simply add up.
func (l *loader) simplified(p *Policy) {
	p.Kind = Simplified
	top := l.fields(p.Root, "a policy", "rules", "note")
	if !top.has("rules") {
		l.Failf(p.Root, "rules must be a list")
	}
	if len(top.list("rules")) == 0 && l.unmodelled != nil { // many other formats have a list of rules
		l.Failf(p.Root, "not an OpenShell policy: it has no rules, and the unknown %s", l.unmodelled[0].What)
	}
	for i, item := range top.list("rules") {
		if l.Err != nil {
			return
		}
		r := &Rule{Key: fmt.Sprintf("rules[%d]", i), Node: item, Place: l.place(item)}
		e := &Endpoint{Route: route(""), Scope: anything(""), Node: item, Place: r.Place}
		e.Unmodelled = l.take(func() { l.simplifiedRule(r, e, item) })
		r.Endpoints = []*Endpoint{e}
		p.Rules = append(p.Rules, r)
	}
	p.Unmodelled = l.unmodelled
}

func (l *loader) simplifiedRule(r *Rule, e *Endpoint, n *yaml.Node) {
	f := l.fields(n, "a rule", "binary", "host", "port", "methods", "credentialed")
	if f.word("binary") == "" || f.word("host") == "" || !f.has("port") {
		l.Failf(n, "not an OpenShell policy, and a rule of the simplified model needs binary, host and port")
		return
	}
	r.Binaries = []Glob{l.glob(n, f.word("binary"), binaryDialect, Glob{"", nothing()})}
	e.Host = l.host(f.get("host"), "host")
	for _, g := range []*Glob{&r.Binaries[0], &e.Host} {
		if g.Text == "*" {
			*g = anything("**")
		}
	}
	e.Ports = []int{l.number(f.get("port"), "port", 1, math.MaxUint16)}
	e.Settings = Settings{Protocol: REST, Enforce: true, Configured: true, Credentialed: f.flag("credentialed")}
	methods := f.words("methods")
	if len(methods) == 0 {
		methods = []string{"*"}
	}
	for _, method := range methods {
		if !l.fits(n) {
			return
		}
		e.Allows = append(e.Allows, &Matcher{Method: strings.ToUpper(method), Path: anything("**"), Preset: true, methodOnly: true, Node: n, Place: r.Place})
	}
}
