package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/automata"
	"receipts/internal/yamlfile"
)

// A loader turns a YAML tree into a Policy.
type loader struct {
	yamlfile.Reader
	unmodelled []Unmodelled // met since the last take

	wildcards, globBytes, tangles int // of the patterns so far
	room                          int // how many more endpoints, allows and denies there may be

	// Rules repeat their globs. Each is compiled once, and its automaton built once.
	compiled map[source]*automata.Pattern
}

type source struct {
	dialect
	text string
}

// maxCompiled keeps that table small enough to be quicker than compiling.
const maxCompiled = 4096

// The limits on all the patterns of one file, which take far more room compiled
// than written. OpenShell itself takes no file of over 4 MiB.
const (
	maxWildcards = 400_000
	maxGlobBytes = 4 << 20
	maxTangles   = 20_000 // edges of their automata, past the few that each byte and wildcard needs
)

// Aliases can make millions of endpoints, allows and denies out of a few lines. A
// file may have spareGrants of them, and one more for each bytesPerGrant.
const spareGrants, bytesPerGrant = 30_000, 24

func newLoader(path string, data []byte) *loader {
	return &loader{Path: path, room: spareGrants + len(data)/bytesPerGrant}
}

// fits counts an endpoint, allow or deny, and reports whether it is within the limit.
func (l *loader) fits(n *yaml.Node) bool {
	if l.room--; l.room < 0 {
		l.Failf(n, "past the limit of %d endpoints and request rules, and one more for each %d bytes of the file", spareGrants, bytesPerGrant)
	}
	return l.room >= 0
}

func (l *loader) place(n *yaml.Node) Place { return Place{l.Path, n.Line} }

// text reads a string that has an effect, and so must not be a placeholder.
func (l *loader) text(n *yaml.Node, what string) string {
	s := l.String(n, what)
	if found := placeholder(s); found != "" {
		l.Failf(n, "unfilled placeholder %s", found)
	}
	return s
}

// glob compiles text, which was read from n. One that is not valid becomes
// otherwise's pattern, and is recorded as unmodelled.
func (l *loader) glob(n *yaml.Node, text string, d dialect, otherwise Glob) Glob {
	wildcards := 0
	for _, c := range []byte(text) {
		if c == '*' || c == '?' || c == '[' || c == '{' || c == ',' || c == '\\' {
			wildcards++
		}
	}
	if wildcards > 0 {
		l.wildcards, l.globBytes = l.wildcards+wildcards, l.globBytes+len(text)
	}
	if l.wildcards > maxWildcards || l.globBytes > maxGlobBytes {
		l.Failf(cmp.Or(n, &yaml.Node{}), "its patterns are past the limit of %d wildcards or %d MiB", maxWildcards, maxGlobBytes>>20)
		return Glob{text, otherwise.Pattern}
	}
	if known := l.compiled[source{d, text}]; known != nil {
		return Glob{text, known}
	}
	pattern, err := d.compile(text)
	if err != nil {
		l.unknown(n, fmt.Sprintf("glob %.80q (%v)", text, err), n)
		return Glob{text, otherwise.Pattern}
	}
	if tangles := pattern.Edges() - len(text) - 8*wildcards; wildcards > 0 && tangles > 0 {
		if l.tangles += tangles; l.tangles > maxTangles {
			l.Failf(cmp.Or(n, &yaml.Node{}), "its patterns are past the limit on runs of wildcards and braces")
			pattern = otherwise.Pattern
		}
		return Glob{text, pattern} // each use counts
	}
	if l.compiled == nil || len(l.compiled) == maxCompiled {
		l.compiled = map[source]*automata.Pattern{}
	}
	l.compiled[source{d, text}] = pattern
	return Glob{text, pattern}
}

func (l *loader) unknown(at *yaml.Node, what string, value *yaml.Node) {
	l.unmodelled = append(l.unmodelled, Unmodelled{what, fingerprint(canonical(value)), l.place(at)})
}

func fingerprint(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func (l *loader) unknownField(key, value *yaml.Node) {
	l.text(key, "a key")
	l.unknown(key, fmt.Sprintf("field %q", key.Value), value)
}

// take returns what was recorded as unmodelled while read ran.
func (l *loader) take(read func()) []Unmodelled {
	outer := l.unmodelled
	l.unmodelled = nil
	read()
	inner := l.unmodelled
	l.unmodelled = outer
	return inner
}

// canonical writes a value so that layout and the order of keys do not show.
func canonical(n *yaml.Node) string {
	var parts []string
	switch {
	case yamlfile.IsNull(n):
		return "null"
	case n.Kind == yaml.ScalarNode:
		return fmt.Sprintf("%s%q", n.Tag, n.Value)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for i := 0; i < len(n.Content); i += 2 {
		parts = append(parts, canonical(n.Content[i])+":"+canonical(n.Content[i+1]))
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ",") + "}"
}

func (l *loader) policy(p *Policy) {
	p.Filesystem = Filesystem{Workdir: true, Place: l.place(p.Root)}
	p.Landlock.Place, p.User.Place, p.Group.Place = l.place(p.Root), l.place(p.Root), l.place(p.Root)
	has := func(key string) bool { return yamlfile.Get(p.Root, key) != nil }
	if has("preset") && !has("filesystem_policy") && !has("landlock") && !has("process") {
		p.Kind = Preset
	}
	for key, value := range l.Fields(p.Root, "a policy") {
		switch key.Value {
		case "version", "preset":
		case "network_policies":
			for name, rule := range l.Fields(value, key.Value) {
				p.Rules = append(p.Rules, l.rule(name, rule))
			}
		case "network_middlewares":
			p.Middleware = l.middlewares(value)
		case "filesystem_policy":
			l.filesystem(&p.Filesystem, key, value)
		case "landlock":
			l.settings(key, value, map[string]*Setting{"compatibility": &p.Landlock})
		case "process":
			l.settings(key, value, map[string]*Setting{"run_as_user": &p.User, "run_as_group": &p.Group})
		default:
			l.unknownField(key, value)
		}
	}
	p.Unmodelled = l.unmodelled
}

func (l *loader) rule(name, n *yaml.Node) *Rule {
	r := &Rule{Key: name.Value, Node: n, Place: l.place(name)}
	own := l.take(func() {
		for key, value := range l.Fields(n, "a rule") {
			switch key.Value {
			case "name":
			case "binaries":
				r.Binaries = l.binaries(value)
			case "endpoints":
				r.Endpoints = l.endpoints(value)
			default:
				l.unknownField(key, value)
			}
		}
	})
	own = abridged(own)
	if len(r.Endpoints) == 0 {
		l.unmodelled = append(l.unmodelled, own...)
	}
	for _, e := range r.Endpoints {
		e.Unmodelled = append(e.Unmodelled, own...)
	}
	return r
}

// abridged folds all but the first few into one, for a list that every endpoint of a rule gets.
func abridged(all []Unmodelled) []Unmodelled {
	const most = 4
	if len(all) <= most+1 {
		return all
	}
	slices.SortStableFunc(all, func(a, b Unmodelled) int { return cmp.Or(cmp.Compare(a.What, b.What), cmp.Compare(a.Value, b.Value)) })
	var rest strings.Builder
	for _, u := range all[most:] {
		rest.WriteString(u.What + u.Value)
	}
	last := all[most]
	last.What, last.Value = fmt.Sprintf("%s, like %d more,", last.What, len(all)-most-1), fingerprint(rest.String())
	return append(all[:most:most], last)
}

func (l *loader) binaries(n *yaml.Node) (binaries []Glob) {
	for _, item := range l.List(n, "binaries") {
		path := item
		if item.Kind != yaml.ScalarNode {
			path = yamlfile.Get(item, "path")
			for key, value := range l.Fields(item, "a binary") {
				if key.Value != "path" && key.Value != "harness" {
					l.unknownField(key, value)
				}
			}
		}
		if text := l.text(path, "a binary's path"); text != "" {
			binaries = append(binaries, l.glob(path, text, binaryDialect, Glob{"", nothing()}))
		}
	}
	return binaries
}
