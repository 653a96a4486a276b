package authority

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"receipts/authority/action"
	"receipts/authority/shell"
	"receipts/ingest/mask"
	"receipts/internal/address"
	"receipts/internal/automata"
)

// A Pattern is a set of strings. It has Forms, Regexp or Range.
type Pattern struct {
	Text string // as its author wrote it

	Forms  []*automata.Pattern // it matches what any of them does
	Regexp *regexp.Regexp      // searched for; no containment can be decided on it
	Range  netip.Prefix
	Fold   bool // values are put in lower case first

	mu      sync.Mutex
	answers map[question]truth
}

// Glob compiles a pattern of a grants file. It is Python's fnmatch, so "*"
// crosses "/", except that a leading "**/" and a trailing "/**" may stand for nothing.
func Glob(text string) (*Pattern, error) {
	p := &Pattern{Text: text}
	globs := []string{text}
	if rest, ok := strings.CutPrefix(text, "**/"); ok {
		globs = append(globs, rest)
	}
	for _, glob := range globs {
		if rest, ok := strings.CutSuffix(glob, "/**"); ok {
			globs = append(globs, rest)
		}
	}
	for _, glob := range globs {
		if strings.Contains(glob, "/**/") {
			globs = append(globs, strings.ReplaceAll(glob, "/**/", "/"))
		}
	}
	for _, glob := range globs {
		form, err := automata.Fnmatch(glob)
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", text, err)
		}
		p.Forms = append(p.Forms, form)
	}
	return p, nil
}

// Match reports whether the pattern matches a text, taken as it stands.
func (p *Pattern) Match(s string) bool {
	if p.Fold {
		s = strings.ToLower(s)
	}
	for _, form := range p.Forms {
		if form.Match(s) {
			return true
		}
	}
	if p.Range.IsValid() {
		addr, ok := address.Parse(s)
		return ok && p.Range.Contains(addr)
	}
	return p.Regexp != nil && p.Regexp.MatchString(s)
}

// matchAny tests a value against the test's patterns. A value may stand for many
// strings: it surely matches if all of them do, and may if some do.
func (t *Test) matchAny(v *action.Value, how stance) truth {
	if t.Field.kind == fieldEvidence && strings.Contains(v.Text, "..") {
		v = &action.Value{Text: action.CleanName(v.Text), Near: []string{v.Text}}
	}
	near := v.Near
	if how == allowing {
		near = nil
	}
	if !v.Every && (t.AsWritten || !v.Tree && !v.Loose && isPlain(v.Text)) {
		return truthOf(t.matchSpellings(v, near))
	}
	result := t.matchMany(v.Text, v, how)
	for _, others := range [][]string{v.Also, near} {
		for _, text := range others {
			result = max(result, t.matchMany(text, v, how))
		}
	}
	return result
}

// isPlain reports whether text stands for itself alone.
func isPlain(text string) bool { return shell.Literal(text) && !strings.Contains(text, mask.Mark) }

// matchSpellings reports whether a pattern matches v's text, another spelling of it, or one of near.
func (t *Test) matchSpellings(v *action.Value, near []string) bool {
	var has uint64
	if t.needs != nil {
		has = pairs(v.Text) | pairsBeyond(v.Text, v.Also) | pairsBeyond(v.Text, near)
	}
	for i, p := range t.Patterns {
		if i < len(t.needs) && t.needs[i]&^has != 0 {
			continue
		}
		if p.Match(v.Text) || slices.ContainsFunc(v.Also, p.Match) || slices.ContainsFunc(near, p.Match) {
			return true
		}
	}
	return false
}
