package toolcall

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// A term is the name of a tool or an argument, with all that follows from it.
type term struct {
	name        string
	role        role
	words       meaning
	prose       bool // see isProse
	proseIfText bool
	odd         bool   // too long or too like a sentence to be a key of Fields
	arg, bytes  string // its keys in Fields
}

// terms remembers the few names that a run uses over and over. It changes no result.
var (
	terms    [1024]atomic.Pointer[term]
	termSeed = maphash.MakeSeed()
)

func termOf(name string) *term {
	slot := &terms[maphash.String(termSeed, name)%uint64(len(terms))]
	if t := slot.Load(); t != nil && t.name == name {
		return t
	}
	t := &term{
		role: roleOf(name), words: wordsOf(name), prose: isProse(name), proseIfText: isProseIfText(name),
		odd: len(name) > longestName || strings.ContainsAny(name, " \n"), arg: Arg + name, bytes: Bytes + name,
	}
	if t.name = t.arg[len(Arg):]; !t.odd { // a copy, which keeps no line alive
		slot.Store(t)
	}
	return t
}
