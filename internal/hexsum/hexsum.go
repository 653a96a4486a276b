// Package hexsum writes a SHA-256 sum in hex with less work than encoding/hex.
// Every receipt has two.
package hexsum

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Size is the length of a sum in hex.
const Size = 2 * sha256.Size

// Append appends sum in lower-case hex.
func Append(b []byte, sum *[sha256.Size]byte) []byte {
	const ones = 0x0101010101010101
	b = slices.Grow(b, Size)[:len(b)+Size]
	text := (*[Size]byte)(b[len(b)-Size:])
	for i := range sha256.Size / 4 {
		// Spread four bytes so that each half of one has a byte to itself.
		w := uint64(binary.BigEndian.Uint32(sum[4*i:]))
		w = (w | w<<16) & 0x0000ffff0000ffff
		w = (w | w<<8) & 0x00ff00ff00ff00ff
		w = (w | w<<4) & (ones * 0x0f)
		letters := (w + ones*6) >> 4 & ones
		binary.BigEndian.PutUint64(text[8*i:], w+ones*'0'+letters*('a'-'0'-10))
	}
	return b
}
