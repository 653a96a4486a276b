package authority

import (
	"cmp"
	_ "embed"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"receipts/authority/action"
	"receipts/internal/automata"
	"receipts/internal/yamlfile"
)

// BuiltinRules is the grants file that applies when no other is given.
//
//go:embed builtin.yaml
var BuiltinRules string

// Builtin returns the built-in rules.
func Builtin() *Set {
	set, err := Load("the built-in rules", []byte(BuiltinRules))
	if err != nil {
		panic(err) // a test loads them
	}
	return set
}

// Load reads a grants file, which docs/grants.md describes. A pattern that can
// match nothing is among the Set's Findings; any other fault is an error.
func Load(name string, data []byte) (*Set, error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	return Read(name, root)
}

// Read is Load for a file that has been through Parse.
func Read(name string, root *yaml.Node) (*Set, error) {
	l := &loader{Path: name, set: &Set{Name: name}, budget: 16 * questionBudget}
	var nodes []*yaml.Node
	l.keys(root, "the file", keys{
		"version": func(n *yaml.Node) { l.Int(n, "version", 1, 1) },
		"grants":  func(n *yaml.Node) { nodes = l.List(n, "grants") },
	})
	if len(nodes) == 0 {
		l.Failf(root, "the file has no grants")
	} else if len(nodes) > maxGrants {
		return nil, yamlfile.Errorf(name, 0, "the file has more than %d grants", maxGrants)
	}
	// Parents and facts come first, since a test may name an ancestor's fact.
	for _, n := range nodes {
		l.declare(n)
	}
	for i := 0; i < len(nodes) && l.Err == nil; i++ {
		l.link(l.set.Grants[i], yamlfile.Get(nodes[i], "parent"))
	}
	for i := 0; i < len(nodes) && l.Err == nil && !l.tooDeep(l.set.Grants[i], nodes[i]); i++ {
		l.fill(l.set.Grants[i], nodes[i])
	}
	if l.Err == nil {
		l.countClauses(nodes)
	}
	if l.Err != nil {
		return nil, l.Err
	}
	for _, g := range l.set.Grants {
		for ancestor := range g.Lineage() {
			g.Principal, g.Holder = cmp.Or(g.Principal, ancestor.Principal), cmp.Or(g.Holder, ancestor.Holder)
		}
		g.prepare()
	}
	l.set.CheckDelegation()
	return l.set, nil
}

type loader struct {
	yamlfile.Reader
	set   *Set
	byID  map[string]*Grant
	grant *Grant // the one being filled

	budget  automata.Budget // for finding the patterns that match nothing
	builtin []Rule          // read once, however many grants extend them
}

// keys maps each key of a mapping to what reads its value.
type keys map[string]func(*yaml.Node)

// keys reads a mapping. A key with no value is a fault, since reading it as
// absent would lift a bound that its author meant to set.
func (l *loader) keys(n *yaml.Node, what string, known keys, required ...string) {
	for key, value := range l.Fields(n, what) {
		switch read, ok := known[key.Value]; {
		case !ok:
			l.Failf(key, "%s has the unknown key %q; use %s", what, key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case yamlfile.IsNull(value):
			l.Failf(key, "%s has no value", key.Value)
		case read != nil:
			read(value)
		}
	}
	for _, name := range required {
		if yamlfile.Get(n, name) == nil {
			l.Failf(n, "%s needs %q", what, name)
		}
	}
}

func (l *loader) text(to *string, what string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if *to = l.String(n, what); *to == "" {
			l.Failf(n, "%s is empty", what)
		}
	}
}

func (l *loader) time(to *time.Time, what string) func(*yaml.Node) {
	return func(n *yaml.Node) { *to = readTime(&l.Reader, n, what) }
}

func readTime(r *yamlfile.Reader, n *yaml.Node, what string) time.Time {
	text := r.String(n, what)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil && !at.IsZero() {
			return at
		}
	}
	r.Failf(n, "%s is %q; write a time with its zone, such as 2027-03-01T09:00:00Z, or a date", what, text)
	return time.Time{}
}

func (l *loader) bound(to **big.Rat, what string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if *to = action.Decimal(l.String(n, what)); *to == nil || (*to).Sign() < 0 {
			l.Failf(n, "%s is %q; write a plain number such as 50 or 19.99", what, n.Value)
		}
	}
}

// choice returns the index of a value among the words that it may be.
func (l *loader) choice(n *yaml.Node, what string, words ...string) int {
	i := slices.Index(words, l.String(n, what))
	if i < 0 {
		l.Failf(n, "%s is %q; use %s", what, n.Value, strings.Join(words, ", "))
	}
	return max(i, 0)
}

func (l *loader) effect(n *yaml.Node, what string) Effect {
	return []Effect{Allow, Audit, Review, Deny}[l.choice(n, what, "allow", "audit", "review", "deny")]
}

func (l *loader) declare(n *yaml.Node) {
	g := &Grant{ID: l.String(yamlfile.Get(n, "id"), "id"), Line: n.Line}
	if l.byID[g.ID] != nil && g.ID != "" {
		l.Failf(n, "two grants have the id %q", g.ID)
	}
	if l.byID == nil {
		l.byID = map[string]*Grant{}
	}
	l.byID[g.ID], l.set.Grants = g, append(l.set.Grants, g)
	for name, value := range l.Fields(yamlfile.Get(n, "facts"), "facts") {
		g.Facts = append(g.Facts, Fact{name.Value, l.values(value, "a fact")})
	}
}

func (l *loader) link(g *Grant, parent *yaml.Node) {
	if parent == nil {
		return
	}
	above := l.byID[l.String(parent, "parent")]
	if above == nil {
		l.Failf(parent, "no grant has the id %q", parent.Value)
	} else if !l.tooDeep(above, parent) {
		for _, f := range g.Link(above) {
			l.set.Findings = append(l.set.Findings, f.At(l.Path, parent.Line))
		}
	}
}

func (l *loader) fill(g *Grant, n *yaml.Node) {
	l.grant = g
	l.keys(n, "a grant", keys{
		"id": l.text(&g.ID, "id"), "description": nil, "parent": nil, "facts": nil,
		"principal":    l.text(&g.Principal, "principal"),
		"holder":       l.text(&g.Holder, "holder"),
		"not_before":   l.time(&g.NotBefore, "not_before"),
		"expires":      l.time(&g.Expires, "expires"),
		"revoked":      l.time(&g.Revoked, "revoked"),
		"operations":   func(n *yaml.Node) { g.Operations = l.patterns(Field{kind: fieldOperation}, n) },
		"targets":      func(n *yaml.Node) { g.Targets = l.patterns(Field{kind: fieldTarget}, n) },
		"irreversible": l.irreversible,
		"extends": func(n *yaml.Node) {
			l.choice(n, "extends", "builtin")
			if l.builtin == nil {
				l.builtin = Builtin().Grants[0].Rules
			}
			g.Rules = append(g.Rules, l.builtin...)
		},
		"rules":      l.each("rules", l.rule),
		"otherwise":  func(n *yaml.Node) { g.Otherwise = l.effect(n, "otherwise") },
		"conditions": l.each("conditions", l.condition),
		"limits":     l.each("limits", l.limit),
		"tools":      l.tools,
		"approvals":  l.each("approvals", l.approval),
		"max_depth":  func(n *yaml.Node) { g.MaxDepth = new(l.Int(n, "max_depth", 0, maxDepth)) },
		"topology":   l.topology,
	}, "id")
	// Rules that allow would mean nothing if all else were allowed too.
	if yamlfile.Get(n, "otherwise") == nil && slices.ContainsFunc(g.Rules, func(r Rule) bool { return r.Effect == Allow }) {
		g.Otherwise = Deny
	}
	if g.Holder == "*" && g.Parent == nil {
		g.Holder = ""
	}
	ids := map[string]bool{}
	for _, r := range g.Rules {
		if ids[r.ID] {
			l.Failf(n, "grant %q has two rules with the id %q", g.ID, r.ID)
		}
		ids[r.ID] = true
	}
}

func (l *loader) each(what string, read func(*yaml.Node)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, item := range l.List(n, what) {
			read(item)
		}
	}
}
