package authority

import (
	"math/big"
	"slices"
	"strings"
	"sync"
	"unicode"

	"receipts/authority/action"
	"receipts/ingest/toolcall"
	"receipts/internal/automata"
)

// A choice is a value for a variable. The zero choice is an absent field or a flag that is not set.
type choice struct {
	action.Value
	kind action.Kind // of a target
}

// A search tries one value from each class that a goal's tests tell apart, so if
// it meets the goal with none, no action does.
type search struct {
	goal    goal
	budget  *automata.Budget
	tests   map[string][]*Test
	choices map[string][]choice
	chosen  map[string]choice

	inexact bool // some classes may have no value among the choices
}

func newSearch(g goal, budget *automata.Budget) *search {
	s := &search{goal: g, budget: budget, tests: map[string][]*Test{}, choices: map[string][]choice{}, chosen: map[string]choice{}}
	s.collect(&g)
	return s
}

func (s *search) collect(g *goal) {
	*s.budget -= automata.Budget(1 + len(s.tests[g.variable])/4)
	if g.test != nil && *s.budget >= 0 && !slices.Contains(s.tests[g.variable], g.test) {
		s.tests[g.variable] = append(s.tests[g.variable], g.test)
	}
	for i := range g.parts {
		s.collect(&g.parts[i])
	}
}

// run offers accept each set of choices that meets the goal, until it takes one.
func (s *search) run(accept func(map[string]choice) bool) (bool, error) {
	met, open := s.meets(&s.goal)
	if err := s.budget.Spend(0); err != nil || met == no {
		return false, err
	} else if met == yes {
		return accept(s.chosen), nil
	}
	choices, err := s.choicesOf(open)
	for i := 0; i < len(choices) && err == nil; i++ {
		s.chosen[open] = choices[i]
		var found bool
		if found, err = s.run(accept); found {
			return true, nil
		}
	}
	delete(s.chosen, open)
	return false, err
}

// meets says whether the choices so far meet g. If they do not settle it, it
// names a variable that is still open.
func (s *search) meets(g *goal) (met truth, open string) {
	const cost = 16
	if g.variable != "" {
		c, ok := s.chosen[g.variable]
		if *s.budget -= cost; !ok {
			return unresolved, g.variable
		} else if g.test == nil {
			return truthOf(c.Text != "" != g.negated), ""
		}
		*s.budget -= automata.Budget(len(g.test.Patterns) + len(g.test.Values))
		return truthOf(c.answers(g.test, g.how) == g.answer != g.negated), ""
	}
	for i := range g.parts {
		part, variable := s.meets(&g.parts[i])
		if part == truthOf(g.any) {
			return truthOf(g.any != g.negated), ""
		} else if open == "" {
			open = variable
		}
	}
	if open != "" {
		return unresolved, open
	}
	return truthOf(g.any == g.negated), ""
}

// answers is Test.holds for a step that has c in the test's field.
func (c choice) answers(t *Test, how stance) truth {
	switch kind := t.Field.kind; {
	case c.Text == "":
		return t.absent()
	case kind == fieldPath && c.kind != action.Path, kind == fieldURL && c.kind != action.Address:
		return no
	case t.Not:
		return t.test(&c.Value, !how).not()
	}
	return t.test(&c.Value, how)
}

func (s *search) choicesOf(variable string) (choices []choice, err error) {
	if known, ok := s.choices[variable]; ok {
		return known, nil
	}
	tests := s.tests[variable]
	switch variable {
	case "fields." + toolcall.Evidence: // a witness always reports its evidence
		choices = []choice{{Text: "{}"}}
	case timeVariable:
		choices = numbers(tests, true)
	case "scale":
		choices = numbers(tests, false)
	case "amount":
		choices = append([]choice{{}}, numbers(tests, false)...)
	case "operation", "tool":
		choices, err = s.texts(tests)
	case "target":
		choices, err = s.targets(tests)
	default:
		choices, err = s.anyValues(tests)
	}
	s.choices[variable] = choices
	return choices, err
}

func (s *search) targets(tests []*Test) ([]choice, error) {
	names, err := s.texts(tests)
	choices := slices.Clone(names)
	for _, as := range []struct {
		field fieldKind
		kind  action.Kind
	}{{fieldPath, action.Path}, {fieldURL, action.Address}} {
		if slices.ContainsFunc(tests, func(t *Test) bool { return t.Field.kind == as.field }) {
			for _, c := range names {
				choices = append(choices, choice{c.Value, as.kind})
			}
		}
	}
	return choices, err
}

// anyValues returns the choices for a flag, or for a field that may be absent or of any type.
func (s *search) anyValues(tests []*Test) ([]choice, error) {
	if tests == nil {
		return []choice{{}, {Text: "true"}}, nil
	}
	var choices []choice
	has := func(kind action.Type) bool {
		return slices.ContainsFunc(tests, func(t *Test) bool {
			return slices.ContainsFunc(t.Values, func(v action.Value) bool { return v.Type == kind })
		})
	}
	if has(action.Number) {
		choices = numbers(tests, true)
		// A pattern splits numbers by their digits, and a bound by their size.
		s.inexact = s.inexact || slices.ContainsFunc(tests, func(t *Test) bool {
			return slices.ContainsFunc(t.Patterns, func(p *Pattern) bool { return p.Text != "*" })
		})
	}
	if has(action.Bool) {
		for _, text := range []string{"true", "false"} {
			choices = append(choices, choice{Text: text, Type: action.Bool})
		}
	}
	texts, err := s.texts(tests)
	if tests[0].Field.kind == fieldEvidence && !tests[0].Optional {
		return slices.Concat(choices, texts, []choice{{}}), err // a value makes the better witness
	}
	return slices.Concat([]choice{{}}, choices, texts), err
}

var anyText = sync.OnceValue(func() *automata.Pattern {
	character := automata.Runes(0, unicode.MaxRune)
	return automata.Compile(automata.Seq(character, automata.Repeat(character)))
})

// texts returns one string of each class into which tests split all strings.
func (s *search) texts(tests []*Test) ([]choice, error) {
	var patterns []*automata.Pattern
	var hints, near []string
	if err := s.budget.Spend(len(tests) * len(tests)); err != nil { // each class is held to each test
		return nil, err
	}
	for _, t := range tests {
		var forms []*automata.Pattern
		for _, p := range t.Patterns {
			forms = append(forms, p.Forms...)
		}
		for _, v := range t.Values {
			if v.Type == action.Text {
				forms = append(forms, automata.Literal(v.Text))
				// Text is also ordered, and what is barred is barred in any case.
				near = append(near, v.Text, v.Text+" ", v.Text+"x", strings.ToUpper(v.Text), "!")
			}
		}
		for _, form := range forms {
			hints = append(hints, form.Example())
		}
		patterns = append(patterns, automata.Union(forms...))
	}
	classes, err := automata.Split([]*automata.Pattern{anyText()}, patterns, append(hints, "example"), s.budget)
	choices := make([]choice, 0, len(classes)+len(near))
	for _, class := range classes {
		choices = append(choices, choice{Text: class.Member})
	}
	for _, text := range near {
		choices = append(choices, choice{Text: text})
	}
	return choices, err
}

// numbers returns each number that tests name, and one on either side of it.
func numbers(tests []*Test, signed bool) (choices []choice) {
	var bounds []*big.Rat
	for _, t := range tests {
		for _, v := range t.Values {
			if n := action.Decimal(v.Text); n != nil && v.Type == action.Number {
				bounds = append(bounds, n)
			}
		}
	}
	slices.SortFunc(bounds, (*big.Rat).Cmp)
	bounds = slices.CompactFunc(bounds, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })
	var all, between []*big.Rat
	if !signed {
		all = []*big.Rat{one}
	}
	for i, n := range bounds {
		all = append(all, n, new(big.Rat).Add(n, one), new(big.Rat).Sub(n, one))
		if i > 0 {
			sum := new(big.Rat).Add(n, bounds[i-1])
			between = append(between, sum.Mul(sum, big.NewRat(1, 2)))
		}
	}
	for _, n := range append(all, between...) {
		if signed || n.Sign() >= 0 {
			choices = append(choices, choice{Text: action.FormatDecimal(n), Type: action.Number})
		}
	}
	return choices
}
