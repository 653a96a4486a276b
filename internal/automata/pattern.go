package automata

import (
	"slices"
	"strings"
	"sync"
)

// A Pattern is a compiled Expr. Its automaton is built when first needed, which
// for most patterns is never: their literal parts settle most matches.
type Pattern struct {
	expr Expr
	dots bool // the value is rewritten before expr sees it; see GlobsetDots

	prefix, suffix, inner string // literal text that every match has
	literal, open         bool   // the pattern is prefix alone, or prefix and then anything

	once   sync.Once
	states []state // state 0 is the start
}

// A state of a nondeterministic automaton. It has no empty moves.
type state struct {
	edges  []edge
	accept bool
}

type edge struct {
	on Set
	to int32
}

// Compile returns the Pattern of e.
func Compile(e Expr) *Pattern {
	p := &Pattern{expr: e}
	parts := e.parts
	if e.op != opSeq {
		parts = []Expr{e}
	}
	for ; len(parts) > 0 && parts[0].op == opText; parts = parts[1:] {
		p.prefix += parts[0].text
	}
	p.literal = len(parts) == 0
	p.open = len(parts) == 1 && parts[0].op == opRepeat && parts[0].parts[0].bytes() == Set{}.Not()
	for i, part := range parts {
		if i == len(parts)-1 {
			p.suffix = part.text
		} else if len(part.text) > len(p.inner) {
			p.inner = part.text
		}
	}
	return p
}

// Literal returns the Pattern that matches s alone.
func Literal(s string) *Pattern { return Compile(Text(s)) }

// Union returns a Pattern that matches what any of patterns does.
func Union(patterns ...*Pattern) *Pattern {
	u := &Pattern{expr: Alt()}
	u.once.Do(func() {
		u.states = make([]state, 1, 1+countStates(patterns))
		for _, p := range patterns {
			start := len(u.states)
			u.states = appendStates(u.states, p.automaton())
			u.states[0].edges = append(u.states[0].edges, u.states[start].edges...)
			u.states[0].accept = u.states[0].accept || u.states[start].accept
		}
	})
	return u
}

func countStates(patterns []*Pattern) (n int) {
	for _, p := range patterns {
		n += len(p.automaton())
	}
	return n
}

// A Move is one edge of a Machine.
type Move struct {
	From int
	On   Set
	To   int
}

// Machine returns the Pattern of an automaton written out by hand, which can be
// far smaller than a compiled one. It starts in state 0.
func Machine(accepting []int, moves ...Move) *Pattern {
	p := &Pattern{expr: Alt()}
	p.once.Do(func() {
		for _, m := range moves {
			for len(p.states) <= max(m.From, m.To) {
				p.states = append(p.states, state{accept: slices.Contains(accepting, len(p.states))})
			}
			p.states[m.From].edges = append(p.states[m.From].edges, edge{m.On, int32(m.To)})
		}
	})
	return p
}

// appendStates copies an automaton to the end of another, renumbering it.
func appendStates(all, states []state) []state {
	offset, n := int32(len(all)), 0
	for _, s := range states {
		n += len(s.edges)
	}
	edges := make([]edge, 0, n)
	for _, s := range states {
		for _, e := range s.edges {
			edges = append(edges, edge{e.on, e.to + offset})
		}
		all = append(all, state{slices.Clip(edges), s.accept})
		edges = edges[len(edges):]
	}
	return all
}

// Literals returns text that every match starts with, holds and ends with.
func (p *Pattern) Literals() (prefix, inner, suffix string) {
	if p.literal {
		return p.prefix, p.prefix, p.prefix
	}
	return p.prefix, p.inner, p.suffix
}

// Match reports whether p matches all of s, in time linear in the length of s.
func (p *Pattern) Match(s string) bool {
	switch {
	case p.literal:
		return s == p.prefix
	case !strings.HasPrefix(s, p.prefix) || !strings.HasSuffix(s, p.suffix) || !strings.Contains(s, p.inner):
		return false
	case p.open:
		return true
	}
	_, accepts := p.read(s)
	return accepts
}

// MayStart reports whether p might match some string that starts with s.
func (p *Pattern) MayStart(s string) bool {
	if !strings.HasPrefix(s, p.prefix) {
		return strings.HasPrefix(p.prefix, s)
	}
	alive, _ := p.read(s)
	return alive
}

// read runs the automaton, and reports whether it ends in any state, and in one that accepts.
func (p *Pattern) read(s string) (alive, accepts bool) {
	states := p.automaton()
	var a, b [16]int32
	now, next := a[:1], b[:0]
	for i := 0; i < len(s) && len(now) > 0; i++ {
		now, next = step(states, now, s[i], next[:0]), now
	}
	return len(now) > 0, slices.ContainsFunc(now, func(q int32) bool { return states[q].accept })
}

// step appends to next, which is empty, the states that c leads to, in order.
func step(states []state, now []int32, c byte, next []int32) []int32 {
	sorted := true
	for _, q := range now {
		edges := states[q].edges
		for i := range edges {
			if e := &edges[i]; e.on.Has(c) {
				sorted = sorted && (len(next) == 0 || next[len(next)-1] < e.to)
				next = append(next, e.to)
			}
		}
	}
	if !sorted {
		slices.Sort(next)
		next = slices.Compact(next)
	}
	return next
}

// Example returns a string that reads naturally and that p very likely matches.
func (p *Pattern) Example() string { return p.exampleWith(exampleWords[0]) }

func (p *Pattern) exampleWith(word string) string {
	var b strings.Builder
	p.expr.example(&b, word)
	if p.dots {
		return dotsBack().Replace(b.String())
	}
	return b.String()
}

func (p *Pattern) automaton() []state {
	p.once.Do(func() {
		b := builder{states: []state{{}}}
		for _, q := range b.add(&p.expr, []int32{0}) {
			b.states[q].accept = true
		}
		if p.dots {
			b.states = readingDots(b.states)
		}
		p.states = appendStates(make([]state, 0, len(b.states)), b.states) // in one piece, with no room to spare
	})
	return p.states
}

// A builder makes Glushkov's automaton: a state for each byte of the expression.
type builder struct{ states []state }

// add continues the automaton from the given states, and returns where e can end.
func (b *builder) add(e *Expr, from []int32) []int32 {
	switch e.op {
	case opText:
		for i := range len(e.text) {
			from = b.addByte(Bytes(e.text[i:i+1]), from)
		}
	case opOneOf:
		from = b.addByte(*e.set, from)
	case opSeq:
		for i := range e.parts {
			from = b.add(&e.parts[i], from)
		}
	case opAlt:
		var ends []int32
		for i := range e.parts {
			ends = append(ends, b.add(&e.parts[i], from)...)
		}
		slices.Sort(ends)
		from = slices.Compact(ends)
	case opRepeat:
		// The body is built from a spare state, whose edges are then the ways in.
		entry := int32(len(b.states))
		b.states = append(b.states, state{})
		ends := slices.DeleteFunc(b.add(&e.parts[0], []int32{entry}), func(q int32) bool { return q == entry })
		from = slices.Concat(from, ends)
		for _, q := range from {
			b.states[q].edges = append(b.states[q].edges, b.states[entry].edges...)
		}
	}
	return from
}

func (b *builder) addByte(on Set, from []int32) []int32 {
	to := int32(len(b.states))
	b.states = append(b.states, state{})
	for _, q := range from {
		b.states[q].edges = append(b.states[q].edges, edge{on, to})
	}
	return []int32{to}
}

// Edges returns about how many edges p's automaton has, without building it. Parts
// that may be empty, or that branch, make that the square of their number.
func (p *Pattern) Edges() int {
	_, edges := p.expr.edges(1)
	return edges
}

// edges follows builder.add: from so many states, e ends in some and adds edges.
func (e *Expr) edges(from int) (ends, edges int) {
	switch e.op {
	case opText, opOneOf:
		if e.op == opText && e.text == "" {
			return from, 0
		}
		return 1, from + len(e.text)
	case opSeq:
		for i := range e.parts {
			next, n := e.parts[i].edges(from)
			from, edges = next, edges+n
		}
		return from, edges
	case opAlt:
		for i := range e.parts {
			next, n := e.parts[i].edges(from)
			ends, edges = ends+next, edges+n
		}
		return min(ends, MaxGlob), edges
	}
	ends, edges = e.parts[0].edges(1)
	return from + ends, edges * (from + ends)
}
