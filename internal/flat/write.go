package flat

import (
	"encoding/json/jsontext"
	"reflect"
	"slices"
	"strconv"
)

// Append appends v as one compact object. Bad UTF-8 becomes U+FFFD.
func (c *Codec[T]) Append(b []byte, v *T) []byte {
	b = append(b, '{')
	fields := c.layout()
	for i := range fields {
		switch f := &fields[i]; f.kind {
		case reflect.String:
			if s := *in[string](v, f); s != "" || f.always {
				b = append(AppendString(f.appendKey(b), s), ',')
			}
		case reflect.Int:
			if n := *in[int](v, f); n != 0 || f.always {
				b = append(strconv.AppendInt(f.appendKey(b), int64(n), 10), ',')
			}
		case reflect.Slice:
			if list := *in[[]string](v, f); len(list) > 0 || f.always {
				b = append(appendList(f.appendKey(b), list), ',')
			}
		case reflect.Map:
			if m := *in[[]Member](v, f); len(m) > 0 || f.always {
				b = append(appendMembers(f.appendKey(b), m), ',')
			}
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
	b = slices.Grow(b, len(s)+2)
	quoted := b[len(b) : len(b)+len(s)+2]
	quoted[0], quoted[len(s)+1] = '"', '"'
	if copyPlain(quoted[1:], s) {
		return b[:len(b)+len(quoted)]
	}
	b, _ = jsontext.AppendQuote(b, s) // the error only says that bad UTF-8 was replaced
	return b
}

func appendList(b []byte, list []string) []byte {
	b = append(b, '[')
	for _, s := range list {
		b = append(AppendString(b, s), ',')
	}
	return closeWith(b, ']')
}

func appendMembers(b []byte, members []Member) []byte {
	b = append(b, '{')
	for i := range members {
		b = append(AppendString(b, members[i].Name), ':')
		b = append(AppendString(b, members[i].Value), ',')
	}
	return closeWith(b, '}')
}
