package automata

import (
	"errors"
	"slices"
	"strings"
)

// ErrLimit means that a question was not answered within its Budget.
var ErrLimit = errors.New("the work limit was reached")

// A Budget is the number of steps left. A step is a few nanoseconds of work or
// about a byte of memory. One Budget can be shared by a series of questions, but
// not by goroutines.
type Budget int64

// Spend takes n steps, and returns ErrLimit if there were not that many.
func (b *Budget) Spend(n int) error {
	if *b -= Budget(n); *b < 0 {
		return ErrLimit
	}
	return nil
}

// Lend lets a task spend up to most of b, so that a hard one leaves some for others.
func (b *Budget) Lend(most Budget, task func(*Budget) error) error {
	share := min(*b, most)
	if share <= 0 {
		return ErrLimit
	}
	left := share
	err := task(&left)
	*b -= share - left
	return err
}

// A Class is a set of strings that the same patterns match.
type Class struct {
	Member string // one of them, chosen to be readable
	In     []int  // the indexes of those patterns, in order
}

// Split returns every class into which patterns divide the strings that all of
// within match. A class's Member is the first of hints that is in it, else a
// pattern with a word for each wildcard, else its shortest string.
func Split(within, patterns []*Pattern, hints []string, budget *Budget) ([]Class, error) {
	m, err := newProduct(within, patterns, budget)
	if err != nil {
		return nil, err
	}
	var classes []Class
	index := map[string]int{}
	err = m.search(budget, func(in []int, member func() string) bool {
		key := string(appendKey(nil, in))
		if _, seen := index[key]; !seen {
			index[key] = len(classes)
			classes = append(classes, Class{member(), slices.Clone(in)})
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	named := make([]bool, len(classes))
	try := func(hint string) {
		if in, ok := m.classify(hint); ok {
			if i := index[string(appendKey(nil, in))]; !named[i] {
				named[i], classes[i].Member = true, hint
			}
		}
	}
	for _, hint := range hints {
		try(hint)
	}
	for _, word := range exampleWords {
		for i, class := range classes {
			for j := 0; j < min(len(class.In), 8) && !named[i]; j++ {
				try(patterns[class.In[j]].exampleWith(word))
			}
		}
	}
	return classes, nil
}

// Outside returns a string that inner matches and none of outer does. If there
// is none, found is false: together they cover inner.
func Outside(inner *Pattern, outer []*Pattern, budget *Budget) (witness string, found bool, err error) {
	return find([]*Pattern{inner}, outer, budget)
}

// Common returns a string that all of patterns match, if there is one.
func Common(patterns []*Pattern, budget *Budget) (witness string, found bool, err error) {
	for _, p := range patterns {
		for _, q := range patterns {
			if Apart(p, q) {
				return "", false, nil
			}
		}
	}
	return find(patterns, nil, budget)
}

// Apart reports whether the literal ends of two patterns rule out a common string.
// It is quick, and false proves nothing.
func Apart(p, q *Pattern) bool {
	return !strings.HasPrefix(p.prefix, q.prefix) && !strings.HasPrefix(q.prefix, p.prefix) ||
		!strings.HasSuffix(p.suffix, q.suffix) && !strings.HasSuffix(q.suffix, p.suffix)
}

// Within reports whether the literal ends of two patterns show that outer matches
// all that inner does. It is quick, and false proves nothing.
func Within(inner, outer *Pattern) bool {
	return inner == outer || outer.open && strings.HasPrefix(inner.prefix, outer.prefix) || inner.literal && outer.Match(inner.prefix)
}

func find(all, none []*Pattern, budget *Budget) (witness string, found bool, err error) {
	for _, p := range all {
		s := p.Example()
		matches := func(q *Pattern) bool { return q.Match(s) }
		if !slices.ContainsFunc(none, matches) && !slices.ContainsFunc(all, func(q *Pattern) bool { return !matches(q) }) {
			return s, true, nil
		}
		if p.literal {
			return "", false, nil
		}
	}
	m, err := newProduct(all, none, budget)
	if err != nil {
		return "", false, err
	}
	err = m.search(budget, func(in []int, member func() string) bool {
		if len(in) == 0 {
			witness, found = member(), true
		}
		return !found
	})
	return witness, found, err
}
