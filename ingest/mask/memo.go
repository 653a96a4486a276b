package mask

import (
	"slices"
	"sync"

	"receipts/internal/memo"
)

// A Masker is Line and Event for one goroutine. What it keeps from one text to the
// next changes no result.
type Masker struct {
	// Strings that were found to hold no secret.
	names              memo.Table[traits]
	prose, identifiers memo.Table[struct{}]

	runs    [1 << runBits]run
	buffers [maxNesting][]byte // for the strings being unescaped, by depth
}

var maskers = sync.Pool{New: func() any { return new(Masker) }}

// Borrow returns a Masker that has probably been in use, and so is quicker than a new one.
func Borrow() *Masker { return maskers.Get().(*Masker) }

// Return ends the use of m.
func (m *Masker) Return() { maskers.Put(m) }

// of returns the memo of the values that are masked as prose or as identifiers.
func (m *Masker) of(how mode) *memo.Table[struct{}] {
	if how == identifier {
		return &m.identifiers
	}
	return &m.prose
}

// note remembers a value that holds no secret. A call's id is kept at once, since
// it comes just once more, with its outcome.
func (m *Masker) note(at memo.Place, s string, how mode) {
	if how == identifier {
		m.identifiers.Keep(at, s, struct{}{})
	} else {
		m.prose.Offer(at, s, struct{}{})
	}
}

// buffer returns room for size bytes, good until the next call for the same depth.
func (m *Masker) buffer(depth, size int) []byte {
	const largestKept = 1 << 20
	if size > largestKept {
		return make([]byte, 0, size)
	}
	m.buffers[depth] = slices.Grow(m.buffers[depth], size)
	return m.buffers[depth]
}
