// Package automata answers exact questions about patterns: does one match, does
// one cover another, and into which classes do several split all strings.
//
// A dialect is a function from pattern text to an Expr, built from Text, OneOf,
// Seq, Alt and Repeat. Compile turns an Expr into a Pattern. Patterns work on
// bytes, match whole strings, and are safe for concurrent use.
package automata

import (
	"strings"
	"unicode/utf8"
)

// A Set is a set of bytes.
type Set [4]uint64

// Bytes returns the set of the bytes in s.
func Bytes(s string) (set Set) {
	for i := range len(s) {
		set[s[i]>>6] |= 1 << (s[i] & 63)
	}
	return set
}

// Range returns the bytes from low to high.
func Range(low, high byte) (set Set) {
	for b := int(low); b <= int(high); b++ {
		set[b>>6] |= 1 << (b & 63)
	}
	return set
}

// Or returns the union of s and t.
func (s Set) Or(t Set) Set { return Set{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]} }

// Not returns the bytes that are not in s.
func (s Set) Not() Set { return Set{^s[0], ^s[1], ^s[2], ^s[3]} }

// Without returns s less the bytes of t.
func (s Set) Without(t Set) Set { return s.Not().Or(t).Not() }

// Has reports whether b is in s.
func (s *Set) Has(b byte) bool { return s[b>>6]&(1<<(b&63)) != 0 }

type operator uint8

const (
	opText operator = iota
	opOneOf
	opSeq
	opAlt
	opRepeat
)

// An Expr is a regular expression over bytes. The zero Expr matches "" alone.
type Expr struct {
	op    operator
	text  string
	set   *Set
	parts []Expr
}

// Text matches s.
func Text(s string) Expr { return Expr{op: opText, text: s} }

// OneOf matches one byte of a set.
func OneOf(set Set) Expr { return Expr{op: opOneOf, set: &set} }

// Seq matches its parts one after another.
func Seq(parts ...Expr) Expr { return Expr{op: opSeq, parts: parts} }

// Alt matches any of its parts, and nothing if there are none.
func Alt(parts ...Expr) Expr { return Expr{op: opAlt, parts: parts} }

// Repeat matches e any number of times, including none.
func Repeat(e Expr) Expr { return Expr{op: opRepeat, parts: []Expr{e}} }

// Anything matches every string.
func Anything() Expr { return anything }

// Most globs have one of these, so they are shared.
var (
	anything  = Repeat(OneOf(Set{}.Not()))
	inSegment = Repeat(OneOf(Bytes("/").Not()))
	segments  = Alt(Seq(anything, Text("/")), Text(""))
)

// Runes matches the UTF-8 of one character from low to high.
func Runes(low, high rune) Expr {
	if low > high {
		return Alt()
	}
	// Split until the range is a product of byte ranges: one length, no surrogates.
	for _, last := range []rune{0x7f, 0x7ff, 0xd7ff, 0xdfff, 0xffff} {
		if low <= last && last < high {
			return Alt(Runes(low, last), Runes(last+1, high))
		}
	}
	if !utf8.ValidRune(low) {
		return Alt()
	}
	for tail := rune(0x3f); tail <= 0x3ffff && high > 0x7f; tail = tail<<6 | 0x3f {
		switch {
		case low&^tail == high&^tail:
		case low&tail != 0:
			return Alt(Runes(low, low|tail), Runes(low|tail+1, high))
		case high&tail != tail:
			return Alt(Runes(low, high&^tail-1), Runes(high&^tail, high))
		}
	}
	from, to := string(low), string(high)
	parts := make([]Expr, len(from))
	for i := range parts {
		parts[i] = OneOf(Range(from[i], to[i]))
	}
	return Seq(parts...)
}

// bytes returns the set of an e that is OneOf, and is empty for any other.
func (e *Expr) bytes() Set {
	if e.op != opOneOf {
		return Set{}
	}
	return *e.set
}

var exampleWords = []string{"example", "example/item"}

// example writes a natural member of e, with word for each wildcard that can match it.
func (e *Expr) example(b *strings.Builder, word string) {
	switch e.op {
	case opText:
		b.WriteString(e.text)
	case opOneOf:
		for _, c := range byPreference() {
			if e.set.Has(c) {
				b.WriteByte(c)
				return
			}
		}
	case opSeq:
		for i := range e.parts {
			e.parts[i].example(b, word)
		}
	case opAlt:
		if len(e.parts) > 0 {
			e.parts[0].example(b, word)
		}
	case opRepeat:
		for _, w := range []string{word, exampleWords[0]} {
			if Bytes(w).Without(e.parts[0].bytes()) == (Set{}) {
				b.WriteString(w)
				return
			}
		}
	}
}
