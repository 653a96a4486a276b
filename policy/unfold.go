package policy

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"

	"golang.org/x/text/transform"
)

// unfolded puts each pretty-printed request on the line at which it starts. Input
// whose first line is a whole value is JSON Lines, and is left alone.
func unfolded(in io.Reader) (io.Reader, error) {
	rest := bufio.NewReader(in)
	first, err := rest.ReadSlice('\n')
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	in = io.MultiReader(bytes.NewReader(first), rest)
	if jsontext.Value(first).IsValid() {
		return in, nil
	}
	return transform.NewReader(in, new(unfolder)), nil
}

// An unfolder holds back line ends until the braces before them are closed.
type unfolder struct {
	transform.NopResetter
	depth, held     int
	quoted, escaped bool
	last            byte
}

func (u *unfolder) Transform(dst, src []byte, _ bool) (written, read int, _ error) {
	for ; written < len(dst); written++ {
		// A brace in the first column starts a request, so one that is cut short spoils no other.
		if read < len(src) && src[read] == '{' && u.last == '\n' {
			u.depth = 0
		}
		switch {
		case u.held > 0 && u.depth == 0 && u.last == '\n':
			dst[written] = '\n'
			u.held--
		case read == len(src):
			return written, read, nil
		default:
			dst[written] = u.take(src[read])
			read++
		}
	}
	return written, read, transform.ErrShortDst
}

// take returns the byte to write for c.
func (u *unfolder) take(c byte) byte {
	switch u.last = c; {
	case c == '\n':
		u.quoted, u.escaped, u.held = false, false, u.held+1
		return ' '
	case u.escaped:
		u.escaped = false
	case c == '"':
		u.quoted = !u.quoted
	case u.quoted:
		u.escaped = c == '\\'
	case c == '{':
		u.depth++
	case c == '}':
		u.depth = max(0, u.depth-1)
	}
	return c
}
