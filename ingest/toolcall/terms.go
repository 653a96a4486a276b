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
	prose       bool   // see isProse
	proseIfText bool   // see isProseIfText
	odd         bool   // too long or too like a sentence to be a key of Fields
	arg, bytes  string // its keys in Fields
}

// terms remembers the few names that a run uses over and over. It changes no result.
var (
	terms    [1024][2]atomic.Pointer[term] // in pairs, or two names with one hash would keep evicting each other
	termSeed = maphash.MakeSeed()
)

func termOf(name string) *term {
	pair := &terms[maphash.String(termSeed, name)%uint64(len(terms))]
	for i := range pair {
		if t := pair[i].Load(); t != nil && t.name == name {
			return t
		}
	}
	t := &term{
		role: roleOf(name), words: wordsOf(name), prose: isProse(name), proseIfText: isProseIfText(name),
		odd: len(name) > longestName || strings.ContainsAny(name, " \n"), arg: Arg + name, bytes: Bytes + name,
	}
	if t.name = t.arg[len(Arg):]; !t.odd { // a copy, which keeps no line alive
		pair[1].Store(pair[0].Swap(t))
	}
	return t
}
