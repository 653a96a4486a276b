// Package hexsum writes and checks SHA-256 sums in lower-case hex, eight digits
// at a time. Every receipt has two.
package hexsum

import (
	"crypto/sha256"
	"slices"

	"receipts/internal/words"
)

// Size is the length of a sum in hex.
const Size = 2 * sha256.Size

// pairs has the two digits of each byte.
var pairs = func() (table [256]uint16) {
	const digit = "0123456789abcdef"
	for b := range table {
		table[b] = uint16(digit[b>>4]) | uint16(digit[b&15])<<8
	}
	return table
}()

// digits returns four bytes as eight digits.
func digits(four *[4]byte) uint64 {
	return uint64(pairs[four[0]]) | uint64(pairs[four[1]])<<16 | uint64(pairs[four[2]])<<32 | uint64(pairs[four[3]])<<48
}

// Append appends sum in hex.
func Append(b []byte, sum *[sha256.Size]byte) []byte {
	b = slices.Grow(b, Size)
	for i := range sha256.Size / 4 {
		words.Put(b, len(b)+8*i, digits((*[4]byte)(sum[4*i:])))
	}
	return b[:len(b)+Size]
}

// Equal reports whether s is sum in hex.
func Equal(s string, sum *[sha256.Size]byte) bool {
	if len(s) != Size {
		return false
	}
	var differ uint64
	for i := range sha256.Size / 4 {
		differ |= words.At(s, 8*i) ^ digits((*[4]byte)(sum[4*i:]))
	}
	return differ == 0
}

// Valid reports whether s is some sum in hex.
func Valid(s string) bool {
	const ones, highs = words.Ones, words.Highs
	if len(s) != Size {
		return false
	}
	good := uint64(highs)
	for i := range Size / 8 {
		// For an ASCII byte, adding 0x80-c sets its high bit if it is at least c.
		w := words.At(s, 8*i)
		digit := (w + ones*(0x80-'0')) &^ (w + ones*(0x80-'9'-1))
		letter := (w + ones*(0x80-'a')) &^ (w + ones*(0x80-'f'-1))
		good &= (digit | letter) &^ w
	}
	return good == highs
}
