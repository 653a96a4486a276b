package reachdelta

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"receipts/internal/automata"
	"receipts/policy"
)

// A universe is all the values that one part of a request can have.
type universe struct {
	pattern func() *automata.Pattern
	hints   []string // members to prefer
}

var (
	letters = automata.Range('a', 'z')
	digits  = automata.Range('0', '9')

	hostNames = universe{sync.OnceValue(func() *automata.Pattern {
		return separated(letters.Or(digits).Or(automata.Bytes("-_")), ".", false)
	}), []string{"example.net"}}

	executables = universe{sync.OnceValue(func() *automata.Pattern {
		return separated(automata.Bytes("/\x00").Not(), "/", true)
	}), nil}

	paths = universe{policy.CanonicalPaths, nil}

	graphQLNames = universe{sync.OnceValue(func() *automata.Pattern {
		first := letters.Or(automata.Range('A', 'Z')).Or(automata.Bytes("_"))
		return automata.Machine([]int{1}, automata.Move{On: first, To: 1}, automata.Move{From: 1, On: first.Or(digits), To: 1})
	}), []string{"other"}}

	texts = universe{sync.OnceValue(func() *automata.Pattern {
		return automata.Compile(automata.Repeat(automata.Runes(1, unicode.MaxRune)))
	}), []string{"other"}}
)

// separated matches words with a separator between them. A rooted string starts
// with the separator; any other may end with it.
func separated(word automata.Set, separator string, rooted bool) *automata.Pattern {
	const start, inWord, between = 0, 1, 2
	first, accepting := automata.Move{From: start, On: word, To: inWord}, []int{inWord, between}
	if rooted {
		first, accepting = automata.Move{From: start, On: automata.Bytes(separator), To: between}, []int{inWord}
	}
	return automata.Machine(accepting, first,
		automata.Move{From: inWord, On: word, To: inWord},
		automata.Move{From: inWord, On: automata.Bytes(separator), To: between},
		automata.Move{From: between, On: word, To: inWord})
}

// A globSet is a list of patterns of one dialect, without repeats.
type globSet struct {
	patterns []*automata.Pattern
	index    map[string]int
}

func (s *globSet) add(g policy.Glob) int {
	i, seen := s.index[g.Text]
	if !seen {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i = len(s.patterns)
		s.index[g.Text], s.patterns = i, append(s.patterns, g.Pattern)
	}
	return i
}

func (s *globSet) has(g policy.Glob) bool {
	_, seen := s.index[g.Text]
	return seen
}

// addAs adds a pattern of another dialect, under a name that no glob has.
func (s *globSet) addAs(name string, p *automata.Pattern) int {
	return s.add(policy.Glob{Text: "\x00" + name, Pattern: p})
}

func (s *globSet) addAll(globs []policy.Glob) {
	for _, g := range globs {
		s.add(g)
	}
}

// split returns the classes into which set divides u, or the part of u that focus matches.
func (w *work) split(u universe, set, focus *globSet) ([]automata.Class, error) {
	within, lists := []*automata.Pattern{u.pattern()}, [][]*automata.Pattern{{u.pattern()}, set.patterns}
	if focus != nil {
		lists = append(lists, focus.patterns)
	}
	key := w.splits.key(u.hints, lists)
	if classes, known := w.splits.classes[key]; known {
		return slices.Clone(classes), w.budget.Spend(len(key) + 64*len(classes))
	}
	if focus != nil {
		within = append(within, automata.Union(focus.patterns...))
	}
	classes, err := automata.Split(within, set.patterns, u.hints, &w.budget)
	if err == nil {
		w.splits.keep(key, classes)
	}
	return classes, err
}

// members returns a member of each class into which wild divides u, none of which
// is one of the exact names. Those names can be thousands, so one enters the
// automaton only if it gets in the way.
func (w *work) members(u universe, wild, focus *globSet, exact map[string]bool) ([]string, error) {
	for {
		classes, err := w.split(u, wild, focus)
		if err != nil {
			return nil, err
		}
		var members []string
		known := len(wild.patterns)
		for _, class := range classes {
			if exact[class.Member] {
				wild.addAs("="+class.Member, automata.Literal(class.Member))
			} else {
				members = append(members, class.Member)
			}
		}
		if len(wild.patterns) == known {
			return members, nil
		}
	}
}

func isWild(g policy.Glob) bool { return g.Text == "" || strings.Contains(g.Text, "*") }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// addNew appends the values that list does not have yet.
func addNew[T comparable](list []T, values ...T) []T {
	for _, v := range values {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
