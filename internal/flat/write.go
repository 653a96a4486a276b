package flat

import (
	"encoding/json/jsontext"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"receipts/internal/words"
)

// Append appends v as one compact object. Bad UTF-8 becomes U+FFFD.
func (c *Codec[T]) Append(b []byte, v *T) []byte { return c.write(b, v, false) }

// Move is Append, after which the strings in v and its lists are views of what was
// appended, and keep nothing else alive. Those bytes must never change.
func (c *Codec[T]) Move(b []byte, v *T) []byte { return c.write(b, v, true) }

func (c *Codec[T]) write(b []byte, v *T, move bool) []byte {
	b = append(b, '{')
	fields := c.layout()
	for set := filled(unsafe.Pointer(v), c.sizes) | c.always; set != 0; set &= set - 1 {
		f := &fields[bits.TrailingZeros64(set)]
		switch b = f.appendKey(b); f.kind {
		case reflect.String:
			b = appendText(b, in[string](v, f), move, ',')
		case reflect.Int:
			b = append(strconv.AppendInt(b, int64(*in[int](v, f)), 10), ',')
		case reflect.Slice:
			b = append(appendList(b, *in[[]string](v, f), move), ',')
		case reflect.Map:
			b = append(appendMembers(b, *in[[]Member](v, f), move), ',')
		}
	}
	return closeWith(b, '}')
}

// appendKey appends f.prefix, as two whole words if it fits in them.
func (f *field) appendKey(b []byte) []byte {
	if n := len(b); cap(b)-n >= 16 && len(f.prefix) <= 16 {
		*(*[16]byte)(b[n : n+16]) = f.padded
		return b[:n+len(f.prefix)]
	}
	return append(b, f.prefix...)
}

// closeWith ends a list or object, in place of its last comma if it has one.
func closeWith(b []byte, end byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, end)
}

// AppendString appends s as a JSON string. Bad UTF-8 becomes U+FFFD.
func AppendString(b []byte, s string) []byte {
	b = appendText(b, &s, false, 0)
	return b[:len(b)-1]
}

// appendText appends a string and the byte that follows it. Nearly every string
// stands for itself, so it is copied while that is checked.
func appendText(b []byte, text *string, move bool, then byte) []byte {
	s, start := *text, len(b)+1
	n := len(s)
	if cap(b)-start < n+8 { // room for a whole word anywhere in s
		return appendText(slices.Grow(b, n+9), text, move, then)
	}
	var found uint64
	switch { // the last piece may overlap the one before
	case n >= 8:
		for i := 0; i < n-8; i += 8 {
			found |= special(words.At(s, i))
			words.Put(b, start+i, words.At(s, i))
		}
		found |= special(words.At(s, n-8))
		words.Put(b, start+n-8, words.At(s, n-8))
	case n >= 4:
		ends := words.Ends(s)
		found = special(ends)
		words.Put(b, start, ends)
		words.Put(b, start+n-4, ends>>32)
	default:
		for i := range n {
			found |= special(uint64(s[i])) & 0xff
			words.Put(b, start+i, uint64(s[i]))
		}
	}
	if found != 0 {
		return append(appendEscaped(b, text, move), then)
	}
	words.Put(b, start+n, '"'|uint64(then)<<8)
	b = b[:start+n+2]
	if b[start-1] = '"'; move {
		*text = unsafe.String(&b[start], n)
	}
	return b
}

func appendEscaped(b []byte, text *string, move bool) []byte {
	if move {
		*text = strings.Clone(*text)
	}
	b, _ = jsontext.AppendQuote(b, *text) // the error only says that bad UTF-8 was replaced
	return b
}

func appendList(b []byte, list []string, move bool) []byte {
	b = append(b, '[')
	for i := range list {
		b = appendText(b, &list[i], move, ',')
	}
	return closeWith(b, ']')
}

func appendMembers(b []byte, members []Member, move bool) []byte {
	b = append(b, '{')
	for i := range members {
		b = appendText(b, &members[i].Name, move, ':')
		b = appendText(b, &members[i].Value, move, ',')
	}
	return closeWith(b, '}')
}
