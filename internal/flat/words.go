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

// copyPlain copies s to out, where there must be room, and reports whether it has no special byte.
func copyPlain(out *byte, s string) bool {
	from, to, n := unsafe.Pointer(unsafe.StringData(s)), unsafe.Pointer(out), len(s)
	var found uint64
	switch { // the last piece may overlap the one before
	case n >= 8:
		for i := 0; i < n-8; i += 8 {
			found |= special(copy8(to, from, i))
		}
		found |= special(copy8(to, from, n-8))
	case n >= 4:
		found = special(copy4(to, from, 0) | copy4(to, from, n-4)<<32)
	default:
		for i := range n {
			*(*byte)(unsafe.Add(to, i)) = s[i]
			found |= special(uint64(s[i])) & 0xff
		}
	}
	return found == 0
}

// copy8 and copy4 copy so many bytes at i, and return them.

func copy8(to, from unsafe.Pointer, i int) uint64 {
	w := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(from, i))[:])
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(to, i))[:], w)
	return w
}

func copy4(to, from unsafe.Pointer, i int) uint64 {
	w := binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(from, i))[:])
	binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(to, i))[:], w)
	return uint64(w)
}
