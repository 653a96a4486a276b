package flat

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// word returns the eight bytes of s from i on, first byte lowest. The caller must
// know that they are there: checking again would take a tenth of the time to read a receipt.
func word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// special is zero if each byte of w stands for itself in a JSON string: ASCII other
// than controls, the quote and the backslash. Else its lowest bit is in the first that does not.
func special(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Flipping one bit puts the quote next to the controls, and the backslash at
	// zero. They then borrow, which sets the high bit; a high byte keeps it in either term.
	return (((w ^ ones*2) - ones*'!') | ((w ^ ones*'\\') - ones)) & highs
}

// plainEnd returns the place of the first special byte from i on, or len(s).
func plainEnd(s string, i int) int {
	for ; i <= len(s)-8; i += 8 {
		if found := special(word(s, i)); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && uint8(special(uint64(s[i]))) == 0 {
		i++
	}
	return i
}

// copyPlain copies s to out, and reports whether it has no special byte.
func copyPlain(out []byte, s string) bool {
	var found uint64
	if len(s) < 8 {
		for i := range len(s) {
			out[i] = s[i]
			found |= special(uint64(s[i]))
		}
		return uint8(found) == 0
	}
	for i, last := 0, len(s)-8; ; i += 8 {
		i = min(i, last) // the last word overlaps the one before
		w := word(s, i)
		binary.LittleEndian.PutUint64(out[i:], w)
		if found |= special(w); i == last {
			return found == 0
		}
	}
}
