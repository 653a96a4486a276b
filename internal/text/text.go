// Package text turns the bytes of a saved file into UTF-8.
package text

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte-order mark and decodes the UTF-16 that one announces.
// Other bytes pass unchanged, so a strict parser still sees bad UTF-8.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 64<<10), unicode.BOMOverride(transform.Nop))
}

// Decode is NewReader for a file that is already in memory.
func Decode(b []byte) ([]byte, error) {
	b, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), b)
	return b, err
}

// DecodeLines is Decode for a file that is read by lines, which may all end in CR alone.
func DecodeLines(b []byte) ([]byte, error) {
	b, err := Decode(b)
	if bytes.IndexByte(b, '\n') < 0 {
		b = bytes.ReplaceAll(b, []byte{'\r'}, []byte{'\n'})
	}
	return b, err
}
