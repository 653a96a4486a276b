package flat

import (
	"encoding/json/jsontext"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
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

// appendText appends a string and the byte that follows it.
func appendText(b []byte, s *string, move bool, then byte) []byte {
	n := len(*s)
	b = slices.Grow(b, n+3)
	quoted := b[len(b) : len(b)+n+3]
	quoted[0], quoted[n+1], quoted[n+2] = '"', '"', then
	if copyPlain(&quoted[1], *s) {
		if move {
			*s = unsafe.String(&quoted[1], n)
		}
		return b[:len(b)+len(quoted)]
	}
	if move {
		*s = strings.Clone(*s)
	}
	b, _ = jsontext.AppendQuote(b, *s) // the error only says that bad UTF-8 was replaced
	return append(b, then)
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
