package flat

import (
	"math/bits"

	"receipts/internal/words"
)

// special is zero if each byte of w stands for itself in a JSON string: ASCII other
// than controls, the quote and the backslash. Else its lowest bit is in the first that does not.
func special(w uint64) uint64 {
	const ones, highs = words.Ones, words.Highs
	// Flipping one bit puts the quote next to the controls, and the backslash at
	// zero. They then borrow, which sets the high bit; a high byte keeps it in either term.
	return (((w ^ ones*2) - ones*'!') | ((w ^ ones*'\\') - ones)) & highs
}

// plainEnd returns the place of the first special byte from i on, or len(s).
func plainEnd(s string, i int) int {
	for ; i <= len(s)-8; i += 8 {
		if found := special(words.At(s, i)); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && uint8(special(uint64(s[i]))) == 0 {
		i++
	}
	return i
}
