// Package hexsum writes and checks SHA-256 sums in lower-case hex, eight digits
// at a time. Every receipt has two.
package hexsum

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Size is the length of a sum in hex.
const Size = 2 * sha256.Size

const ones, highs = 0x0101010101010101, 0x8080808080808080

// digits returns four bytes as eight digits.
func digits(four uint32) uint64 {
	// Spread them so that each half of one has a byte to itself.
	w := uint64(four)
	w = (w | w<<16) & 0x0000ffff0000ffff
	w = (w | w<<8) & 0x00ff00ff00ff00ff
	w = (w | w<<4) & (ones * 0x0f)
	letters := (w + ones*6) >> 4 & ones
	return w + ones*'0' + letters*('a'-'0'-10)
}

// pairs has the two digits of each byte.
var pairs = func() (table [256]uint16) {
	for b := range table {
		table[b] = bits.ReverseBytes16(uint16(digits(uint32(b))))
	}
	return table
}()

// Append appends sum in hex.
func Append(b []byte, sum *[sha256.Size]byte) []byte {
	b = slices.Grow(b, Size)[:len(b)+Size]
	text, table := (*[Size]byte)(b[len(b)-Size:]), &pairs
	for i := 0; i <= sha256.Size-4; i += 4 {
		to, from := (*[8]byte)(text[2*i:]), (*[4]byte)(sum[i:])
		binary.LittleEndian.PutUint16(to[0:], table[from[0]])
		binary.LittleEndian.PutUint16(to[2:], table[from[1]])
		binary.LittleEndian.PutUint16(to[4:], table[from[2]])
		binary.LittleEndian.PutUint16(to[6:], table[from[3]])
	}
	return b
}

// Equal reports whether s is sum in hex.
func Equal(s string, sum *[sha256.Size]byte) bool {
	if len(s) != Size {
		return false
	}
	var differ uint64
	text := (*[Size]byte)([]byte(s))
	for i := range sha256.Size / 4 {
		differ |= binary.BigEndian.Uint64(text[8*i:]) ^ digits(binary.BigEndian.Uint32(sum[4*i:]))
	}
	return differ == 0
}

// Valid reports whether s is some sum in hex.
func Valid(s string) bool {
	if len(s) != Size {
		return false
	}
	good := uint64(highs)
	text := (*[Size]byte)([]byte(s))
	for i := range Size / 8 {
		// For an ASCII byte, adding 0x80-c sets its high bit if it is at least c.
		w := binary.LittleEndian.Uint64(text[8*i:])
		digit := (w + ones*(0x80-'0')) &^ (w + ones*(0x80-'9'-1))
		letter := (w + ones*(0x80-'a')) &^ (w + ones*(0x80-'f'-1))
		good &= (digit | letter) &^ w
	}
	return good == highs
}
