// Package memo remembers what was worked out for short strings. Most of a log is
// the same few hundred keys, labels and lines, and a look-up here costs a fraction
// of one in a map. A Table may forget anything at any time, and never allocates.
package memo

import (
	"math/bits"

	"receipts/internal/words"
)

const slotBits, longest = 10, 120

// Slots is how many strings a Table can hold.
const Slots = 1 << slotBits

// A Table holds a V for each of some strings. Its zero value is ready, for one goroutine.
type Table[V any] struct {
	// Few enough bytes to stay in a core's cache, and all that a miss reads.
	tags    [Slots]struct{ held, offered uint8 }
	entries [Slots]struct {
		sample sample
		value  V
		text   [longest]byte // if the sample is not all of it
	}
}

// A sample is the length of a string, and its first, middle and last bytes.
type sample struct {
	length              int
	first, middle, last uint64
}

// sampled is the length up to which a sample has every byte.
const sampled = 3 * 8

func sampleOf(s string) sample {
	switch n := len(s); {
	case n >= 8:
		return sample{n, words.At(s, 0), words.At(s, n>>1-4), words.At(s, n-8)}
	case n >= 4:
		return sample{length: n, first: words.Ends(s)}
	case n > 0:
		return sample{length: n, first: uint64(s[0]) | uint64(s[n>>1])<<8 | uint64(s[n-1])<<16}
	}
	return sample{}
}

// A Place is where a string belongs in a Table: a slot, and a tag in the low byte.
type Place uint32

func (p Place) slot() int  { return int(p>>8) % Slots }
func (p Place) tag() uint8 { return uint8(p) }

func (s sample) place() Place {
	hash := uint64(s.length) + (s.first ^ bits.RotateLeft64(s.last, 29) ^ bits.RotateLeft64(s.middle, 47))
	return Place(hash * 0x9e3779b97f4a7c15 >> (64 - slotBits - 8))
}

// Slot returns a number below Slots for s, for a memo of another kind.
func Slot(s string) int { return sampleOf(s).place().slot() }

// Find returns the place of s, and its value or nil. That is good until the next Keep or Offer.
func (t *Table[V]) Find(s string) (Place, *V) {
	sample := sampleOf(s)
	at := sample.place()
	entry := &t.entries[at.slot()]
	if t.tags[at.slot()].held != at.tag() || entry.sample != sample || len(s) > sampled && string(entry.text[:len(s)]) != s {
		return at, nil
	}
	return at, &entry.value
}

// Keep remembers the value of s, given its place.
func (t *Table[V]) Keep(at Place, s string, value V) {
	if entry := &t.entries[at.slot()]; len(s) <= longest {
		t.tags[at.slot()].held, entry.sample, entry.value = at.tag(), sampleOf(s), value
		if len(s) > sampled {
			copy(entry.text[:], s)
		}
	}
}

// Offer is Keep, but only when s comes again, so that times and paths do not push out the labels.
func (t *Table[V]) Offer(at Place, s string, value V) {
	tags := &t.tags[at.slot()]
	if tags.offered == at.tag() {
		t.Keep(at, s, value)
	}
	tags.offered = at.tag()
}
