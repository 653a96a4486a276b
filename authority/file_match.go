package authority

import (
	"cmp"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/authority/action"
	"receipts/finding"
	"receipts/internal/automata"
	"receipts/internal/yamlfile"
)

// items returns the items of a list, or a single value as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func (l *loader) match(n *yaml.Node, what string) Match {
	var m Match
	for key, value := range l.Fields(n, what) {
		field, err := ParseField(key.Value)
		switch {
		case err != nil:
			l.Failf(key, "%v", err)
		case yamlfile.IsNull(value):
			l.Failf(key, "%s has no value", key.Value)
		case value.Kind == yaml.MappingNode:
			m = append(m, l.comparisons(field, value)...)
		default:
			m = append(m, l.patterns(field, value))
			if len(items(value)) == 0 {
				l.matchesNothing(value, "[]", "the list is empty")
			}
		}
	}
	if len(m) == 0 {
		l.Failf(n, "%s has no test; to match everything, write operation: \"*\"", what)
	}
	// The fields are numbered from the cheapest to test.
	slices.SortStableFunc(m, func(a, b *Test) int { return cmp.Compare(a.Field.kind, b.Field.kind) })
	return m
}

func (l *loader) comparisons(field Field, n *yaml.Node) (m Match) {
	add := func(op Op, not bool) func(*yaml.Node) {
		return func(n *yaml.Node) {
			t := &Test{Field: field, Op: op, Not: not, Values: l.values(n, field.String())}
			if op != In && (len(t.Values) != 1 || t.Values[0].Type != action.Number) {
				l.Failf(n, "%s needs one number", op)
			} else if len(t.Values) == 0 && !not {
				l.matchesNothing(n, "[]", "the list is empty")
			}
			m = append(m, t)
		}
	}
	known := keys{
		"not": func(n *yaml.Node) {
			m = append(m, l.patterns(field, n))
			m[len(m)-1].Not = true
		},
		"matches": func(n *yaml.Node) { m = append(m, l.patterns(field, n)) },
	}
	if field.kind != fieldTrait {
		known["regex"] = func(n *yaml.Node) { m = append(m, l.regexps(field, n)) }
		known["fact"] = func(n *yaml.Node) { m = append(m, &Test{Field: field, Op: In, Values: l.fact(n)}) }
		known["equals"], known["in"] = add(In, false), add(In, false)
		known["not_equals"], known["not_in"] = add(In, true), add(In, true)
		for _, op := range []Op{LessThan, AtMost, AtLeast, MoreThan} {
			known[string(op)] = add(op, false)
		}
	}
	l.keys(n, "the test of "+field.String(), known)
	if len(m) == 0 {
		l.Failf(n, "%s has no value", field)
	}
	return m
}

func (l *loader) values(n *yaml.Node, what string) (values []action.Value) {
	for _, item := range items(n) {
		v := action.Value{Text: l.String(item, what)}
		switch item.ShortTag() {
		case "!!int", "!!float":
			if v.Type = action.Number; action.Decimal(v.Text) == nil {
				l.Failf(item, "%s is not a plain decimal number", v.Text)
			}
		case "!!bool":
			v.Type, v.Text = action.Bool, strings.ToLower(v.Text)
		case "!!null":
			l.Failf(item, "%s has no value", what)
		}
		values = append(values, v)
	}
	return values
}

func (l *loader) fact(n *yaml.Node) []action.Value {
	for g := range l.grant.Lineage() {
		for _, f := range g.Facts {
			if f.ID == l.String(n, "fact") {
				return f.Values
			}
		}
	}
	l.Failf(n, "neither this grant nor an ancestor has the fact %q", n.Value)
	return nil
}

func (l *loader) patterns(field Field, n *yaml.Node) *Test {
	t := &Test{Field: field, Op: Matches}
	for _, item := range items(n) {
		if field.kind == fieldTrait {
			t.Traits |= 1 << l.choice(item, "trait", action.TraitNames...)
			continue
		}
		p, err := patternFor(field, l.String(item, field.String()))
		if err != nil {
			l.Failf(item, "%v", err)
			continue
		}
		if why := p.whyEmpty(field, &l.budget); why != "" {
			l.matchesNothing(item, item.Value, why)
		}
		t.Patterns = append(t.Patterns, p)
	}
	t.prepare()
	return t
}

// patternFor compiles a pattern, spelled as the classifier spells the field.
func patternFor(field Field, text string) (*Pattern, error) {
	switch field.kind {
	case fieldHost:
		if prefix, err := netip.ParsePrefix(text); err == nil {
			return &Pattern{Text: text, Range: prefix}, nil
		}
		text = action.CanonicalHost(text)
	case fieldPath, fieldTarget:
		for _, home := range []string{"$HOME", "${HOME}"} {
			if rest, ok := strings.CutPrefix(text, home); ok {
				text = "~" + rest
			}
		}
		if text = cmp.Or(strings.TrimPrefix(text, "./"), text); strings.HasSuffix(text, "/") && !strings.Contains(text, "://") {
			text += "**"
		}
	}
	p, err := Glob(text)
	if rest, ok := strings.CutSuffix(text, " *"); ok && err == nil && field.kind == fieldCommand {
		bare, _ := Glob(rest) // a part of what just compiled
		p.Forms = append(p.Forms, bare.Forms...)
	}
	return p, err
}

// whyEmpty says why a pattern can match no value of a field, or returns "".
func (p *Pattern) whyEmpty(field Field, budget *automata.Budget) string {
	text, kind := p.Text, field.kind
	scheme, rest, isURL := strings.Cut(text, "://")
	host, _, _ := strings.Cut(rest, "/")
	switch {
	case p.Range.IsValid():
	case text == "":
		return "it is empty"
	case kind == fieldHost && (strings.ContainsAny(text, "/@ ") || strings.Count(text, ":") == 1):
		return "a host has no scheme, port or path; use url or port"
	case kind == fieldPath && isURL:
		return "a path has no scheme; use url"
	case (kind == fieldPath || kind == fieldTarget && !isURL) && unclean(text):
		return `paths are tested with no "//", "/./", "/../" or backslash`
	case (kind == fieldURL || kind == fieldTarget) && isURL && scheme+host != strings.ToLower(scheme+host):
		return "a URL is tested with its scheme and host in lower case"
	case kind == fieldURL && (strings.Contains(text, "#") || strings.Contains(text, "?") && strings.Contains(text, "=")):
		return "a URL is tested without its query and fragment"
	case kind == fieldProgram && strings.Contains(text, " "):
		return "a program is one word; use command"
	case kind == fieldCommand && slices.ContainsFunc(strings.Fields(text), isOperator):
		return "each command of a line is tested alone, without its pipes and redirections"
	case kind == fieldCommand && text != strings.Join(strings.Fields(text), " "):
		return "a command is tested with one space between its words"
	case kind == fieldPort && strings.Trim(text, "0123456789*?[]-!") != "":
		return "a port is a number"
	case strings.Contains(text, "[") && *budget > 0:
		if _, found, err := automata.Common([]*automata.Pattern{automata.Union(p.Forms...)}, budget); err == nil && !found {
			return "a class in it holds no character"
		}
	}
	return ""
}

func unclean(path string) bool {
	for strings.HasPrefix(path, "../") {
		path = path[len("../"):]
	}
	return strings.Contains(path, `\`) || strings.Contains(path, "//") || strings.Contains(path+"/", "/./") || strings.Contains(path+"/", "/../")
}

func isOperator(word string) bool {
	return slices.Contains([]string{"|", "||", "&&", ">", ">>"}, strings.Trim(word, "*"))
}

func (l *loader) regexps(field Field, n *yaml.Node) *Test {
	t := &Test{Field: field, Op: Matches}
	for _, item := range items(n) {
		re, err := regexp.Compile(l.String(item, "regex"))
		if err != nil {
			l.Failf(item, "%v", err)
			continue
		}
		if tree, err := syntax.Parse(item.Value, syntax.Perl); err == nil && impossible(tree) {
			l.matchesNothing(item, item.Value, "it has an empty class, or text outside its anchors")
		}
		t.Patterns = append(t.Patterns, &Pattern{Text: "/" + item.Value + "/", Regexp: re})
	}
	return t
}

// impossible reports whether a regular expression plainly matches nothing.
func impossible(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpNoMatch, syntax.OpCharClass:
		return len(re.Rune) == 0
	case syntax.OpCapture, syntax.OpPlus:
		return impossible(re.Sub[0])
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !impossible(sub) })
	case syntax.OpConcat:
		hasText, ended := false, false
		for _, sub := range re.Sub {
			isText := sub.Op == syntax.OpLiteral || sub.Op == syntax.OpCharClass
			if impossible(sub) || isText && ended || hasText && sub.Op == syntax.OpBeginText {
				return true
			}
			hasText, ended = hasText || isText, ended || sub.Op == syntax.OpEndText
		}
	}
	return false
}

func (l *loader) matchesNothing(n *yaml.Node, pattern, why string) {
	if len(l.set.Findings) < mostOfAKind {
		f := finding.Undecided(CheckPattern, "matches_nothing", "the pattern %q can match nothing: %s", pattern, why)
		l.set.Findings = append(l.set.Findings, f.At(l.Path, n.Line))
	}
}
