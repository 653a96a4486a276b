package authority

import (
	"fmt"
	"strings"

	"receipts/internal/automata"
)

// These make Patterns and Tests of other systems' dialects.

// Exact matches one string.
func Exact(text string) *Pattern {
	return &Pattern{Text: text, Forms: []*automata.Pattern{automata.Literal(text)}}
}

// Wildcard matches the given pieces of literal text with anything between them.
func Wildcard(pieces ...string) *Pattern {
	var parts []automata.Expr
	for i, piece := range pieces {
		if i > 0 {
			parts = append(parts, automata.Anything())
		}
		if piece != "" {
			parts = append(parts, automata.Text(piece))
		}
	}
	return &Pattern{Text: strings.Join(pieces, "*"), Forms: []*automata.Pattern{automata.Compile(automata.Seq(parts...))}}
}

// Fnmatch is Python's fnmatchcase.
func Fnmatch(text string) (*Pattern, error) {
	form, err := automata.Fnmatch(text)
	if err != nil {
		return nil, fmt.Errorf("pattern %.80q: %w", text, err)
	}
	return &Pattern{Text: text, Forms: []*automata.Pattern{form}}, nil
}

// OneOf returns a test that a field is exactly one of some strings.
func OneOf(field string, texts ...string) *Test {
	t := MustTest(field)
	for _, text := range texts {
		t.Patterns = append(t.Patterns, Exact(text))
	}
	return t
}

// Present returns a test that an action has a field.
func Present(field string) *Test {
	t := MustTest(field, Wildcard("", ""))
	t.Optional = true
	return t
}

// MustTest returns a test of a field that the caller names in code.
func MustTest(field string, patterns ...*Pattern) *Test {
	f, err := ParseField(field)
	if err != nil {
		panic(err)
	}
	return &Test{Field: f, Op: Matches, Patterns: patterns}
}
