package jsontree

import (
	"encoding/json/jsontext"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"receipts/internal/words"
)

// SkipPlain goes on from i, eight bytes at a time, to the first quote or backslash.
// It may stop short within the last eight bytes of s. It is small enough to be
// inlined, so a loop tries it first, and calls StringEnd unless it finds a quote.
func SkipPlain(s string, i int) int {
	const ones, highs = words.Ones, words.Highs
	for ; i <= len(s)-8; i += 8 {
		w := words.At(s, i)
		// A byte that has become zero borrows, which sets its high bit.
		if w = (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & highs; w != 0 {
			return i + bits.TrailingZeros64(w)>>3
		}
	}
	return i
}

// StringEnd returns the place of the quote that closes a string, or len(s), and
// whether the string has a backslash. There must be none in it before i.
func StringEnd(s string, i int) (end int, escaped bool) {
	for end = SkipPlain(s, i); end < len(s) && s[end] != '\\'; end++ {
		if s[end] == '"' {
			return end, false
		}
	}
	for escaped = end < len(s); ; end++ {
		n := strings.IndexByte(s[end:], '"')
		if n < 0 {
			return len(s), escaped
		}
		end += n
		slashes := end
		for slashes > i && s[slashes-1] == '\\' {
			slashes--
		}
		if (end-slashes)%2 == 0 {
			return end, true
		}
	}
}

// decodedLen measures a string without making a copy of what may be megabytes.
func decodedLen(s string) int {
	length := len(s)
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 || i+1 == len(s) {
			return length
		}
		written, decoded := 2, 1
		if s[i+1] == 'u' && i+6 <= len(s) {
			code, _ := strconv.ParseUint(s[i+2:i+6], 16, 16) // a bad one counts as a byte
			if written, decoded = 6, utf8.RuneLen(rune(code)); decoded < 0 {
				decoded = 2 // half of a surrogate pair
			}
		}
		length, s = length-written+decoded, s[i+written:]
	}
}

// unquote decodes a string. One with an escape that JSON lacks stays as written,
// so that none of it is lost.
func unquote(text string) string {
	inner := text[1 : len(text)-1]
	if strings.IndexByte(inner, '\\') < 0 {
		return inner
	}
	b, err := jsontext.AppendUnquote(make([]byte, 0, len(text)), text)
	if err != nil && !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return inner
	}
	return unsafe.String(unsafe.SliceData(b), len(b)) // nothing else has b
}
