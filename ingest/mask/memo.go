package mask

import (
	"math/bits"
	"slices"
	"sync"
)

// A memo remembers short strings that were found to hold no secret. Most of a
// log is the same few hundred keys and labels, and looking one up costs a tenth
// of scanning it. It changes no result.
type memo struct {
	// Few enough bytes to stay in a core's cache, and all that a miss reads.
	tags    [1 << slotBits]struct{ held, offered uint8 }
	entries [1 << slotBits]struct {
		length uint8
		says   traits
		text   [longestMemo]byte
	}
}

const slotBits, longestMemo = 10, 126

// A place is where a string belongs in a memo: a slot, and a tag in the low byte.
type place uint32

func (p place) slot() int  { return int(p>>8) % (1 << slotBits) }
func (p place) tag() uint8 { return uint8(p) }

// find returns the place of s, and its traits if it is there.
func (m *memo) find(s string) (at place, says traits, found bool) {
	hash := uint64(len(s))
	switch n := len(s); {
	case n >= 8:
		hash += load(s) ^ bits.RotateLeft64(load(s[n-8:]), 29) ^ bits.RotateLeft64(load(s[n/2-4:n/2+4]), 47)
	case n > 0:
		hash += uint64(s[0])<<8 | uint64(s[n/2])<<16 | uint64(s[n-1])<<24 | uint64(s[n/4])<<32
	}
	if at = place(hash * 0x9e3779b97f4a7c15 >> (64 - slotBits - 8)); m.tags[at.slot()].held != at.tag() {
		return at, 0, false
	}
	entry := &m.entries[at.slot()]
	return at, entry.says, string(entry.text[:entry.length]) == s
}

// keep remembers s, which holds no secret.
func (m *memo) keep(at place, s string, says traits) {
	if entry := &m.entries[at.slot()]; len(s) <= longestMemo {
		m.tags[at.slot()].held, entry.says, entry.length = at.tag(), says, uint8(copy(entry.text[:], s))
	}
}

// offer is keep for a value. Prose is kept only when it comes again, so that times
// and paths do not push out the labels. A call's id comes just once more, with its outcome.
func (m *memo) offer(at place, s string, how mode) {
	tags := &m.tags[at.slot()]
	if how == identifier || tags.offered == at.tag() {
		m.keep(at, s, 0)
	}
	tags.offered = at.tag()
}

// memos are what a goroutine keeps from one text to the next.
type memos struct {
	names, prose, identifiers memo
	runs                      [1 << runBits]run
	buffers                   [maxNesting][]byte // for the strings being unescaped, by depth
}

var memoPool = sync.Pool{New: func() any { return new(memos) }}

// of returns the memo of the values that are masked as prose or as identifiers.
func (m *memos) of(how mode) *memo {
	if how == identifier {
		return &m.identifiers
	}
	return &m.prose
}

// buffer returns room for size bytes, good until the next call for the same depth.
func (m *memos) buffer(depth, size int) []byte {
	const largestKept = 1 << 20
	if size > largestKept {
		return make([]byte, 0, size)
	}
	m.buffers[depth] = slices.Grow(m.buffers[depth], size)
	return m.buffers[depth]
}

// load returns the first eight bytes of s; the compiler makes it one instruction.
func load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
