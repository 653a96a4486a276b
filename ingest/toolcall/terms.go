package toolcall

import (
	"strings"
	"sync/atomic"

	"receipts/internal/memo"
)

// A term is the name of a tool or an argument, with all that follows from it.
type term struct {
	name        string
	role        role
	words       meaning
	prose       bool   // see isProse
	proseIfText bool   // see isProseIfText
	odd         bool   // too long or too like a sentence to be a key of Fields
	arg, bytes  string // its keys in Fields, unless it is odd
}

// terms remembers the few names that a run uses over and over. It changes no result.
// They are in pairs, or two names with one hash would keep evicting each other.
var terms [memo.Slots][2]atomic.Pointer[term]

func termOf(name string) *term {
	pair := &terms[memo.Slot(name)]
	for i := range pair {
		if t := pair[i].Load(); t != nil && t.name == name {
			return t
		}
	}
	t := &term{name: name, role: roleOf(name), words: wordsOf(name), prose: isProse(name)}
	if t.odd = len(name) > longestName || strings.ContainsAny(name, " \n"); t.odd {
		return t
	}
	t.name, t.proseIfText, t.arg, t.bytes = strings.Clone(name), isProseIfText(name), Arg+name, Bytes+name
	pair[1].Store(pair[0].Swap(t))
	return t
}
