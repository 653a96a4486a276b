// Package words reads and writes text several bytes at a time, first byte lowest.
//
// Nothing here checks bounds: the caller must know that the bytes are there. Checking
// again would take a tenth of the time to read a receipt.
package words

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Words with the same bit set in each byte.
const (
	Ones  = 0x0101010101010101
	Highs = 0x8080808080808080
)

// At returns the eight bytes of s from i on.
func At(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// Ends returns the first four bytes of s and its last four, which may overlap.
func Ends(s string) uint64 {
	start := unsafe.Pointer(unsafe.StringData(s))
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(start)[:])) |
		uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(start, len(s)-4))[:]))<<32
}

// Spaces steps over up to seven spaces at i, unless fewer than eight bytes are left.
func Spaces(s string, i int) int {
	if i <= len(s)-8 {
		i += bits.TrailingZeros64(At(s, i)^Ones*' '|1<<63) >> 3
	}
	return i
}

// Put is the reverse of At.
func Put(b []byte, i int, w uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))[:], w)
}
