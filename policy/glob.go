package policy

import (
	"strings"
	"sync"

	"receipts/internal/automata"
)

// A Glob is a pattern as written and as compiled.
type Glob struct {
	Text string
	*automata.Pattern
}

var (
	everything = sync.OnceValue(func() *automata.Pattern { return automata.Compile(automata.Anything()) })
	nothing    = sync.OnceValue(func() *automata.Pattern { return automata.Compile(automata.Alt()) })
)

func anything(text string) Glob { return Glob{text, everything()} }

func matchAny(globs []Glob, s string) bool {
	for _, g := range globs {
		if g.Match(s) {
			return true
		}
	}
	return false
}

// stepsPerOverlap is the most that one question of Overlaps may take.
const stepsPerOverlap = 1_000_000

// Overlaps reports whether some string matches both globs. If that is too hard
// to tell, or the budget is spent, it says that one does.
func (g Glob) Overlaps(o Glob, budget *automata.Budget) bool {
	if automata.Apart(g.Pattern, o.Pattern) {
		return false
	}
	*budget -= 1024
	return mayShare(budget, stepsPerOverlap, g.Pattern, o.Pattern)
}

// mayShare reports whether some string matches all of patterns, or that was not
// ruled out within most steps.
func mayShare(budget *automata.Budget, most automata.Budget, patterns ...*automata.Pattern) (found bool) {
	err := budget.Lend(most, func(steps *automata.Budget) (err error) {
		_, found, err = automata.Common(patterns, steps)
		return err
	})
	return found || err != nil
}

// Within reports whether o, of the same dialect, plainly matches all that g does.
// False proves nothing.
func (g Glob) Within(o Glob) bool {
	return automata.Within(g.Pattern, o.Pattern) || g.Text == o.Text && g.Text != ""
}

// Texts returns globs as they were written.
func Texts(globs []Glob) []string {
	texts := make([]string, len(globs))
	for i, g := range globs {
		texts[i] = g.Text
	}
	return texts
}

// A dialect is a way to read a glob.
type dialect uint8

const (
	pathDialect dialect = iota
	valueDialect
	hostDialect
	binaryDialect
)

func (d dialect) compile(text string) (*automata.Pattern, error) {
	switch {
	case (d == hostDialect || d == binaryDialect) && !strings.Contains(text, "*"):
		return automata.Literal(text), nil
	case d == hostDialect || d == valueDialect:
		return automata.GlobsetDots(text)
	}
	return automata.Globset(text)
}

// route compiles an endpoint's path the way the proxy reads it to select one.
func route(path string) Glob {
	if path == "" || path == "**" || path == "/**" {
		return anything(path)
	}
	itself := automata.Literal(path)
	if prefix, ok := strings.CutSuffix(path, "/**"); ok {
		below := automata.Seq(automata.Text("/"), automata.Anything())
		return Glob{path, automata.Compile(automata.Seq(automata.Text(prefix), automata.Alt(below, automata.Text(""))))}
	}
	pattern, err := automata.RustGlob(path)
	switch {
	case err != nil:
		return Glob{path, itself}
	case !pattern.Match(path):
		pattern = automata.Union(pattern, itself)
	}
	return Glob{path, pattern}
}

// Rank is how specific the endpoint's path is. Of several routes, the highest wins.
func (e *Endpoint) Rank() int { return len([]rune(e.Route.Text)) - strings.Count(e.Route.Text, "*") }
