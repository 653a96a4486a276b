package flat

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Append appends v as one compact object, with map keys sorted. Bad UTF-8
// becomes U+FFFD.
func (c *Codec[T]) Append(b []byte, v *T) []byte {
	b = append(b, '{')
	fields := c.layout()
	for i := range fields {
		switch f := &fields[i]; f.kind {
		case reflect.String:
			if s := *in[string](v, f); s != "" || f.always {
				b = append(AppendString(append(b, f.prefix...), s), ',')
			}
		case reflect.Int:
			if n := *in[int](v, f); n != 0 || f.always {
				b = append(strconv.AppendInt(append(b, f.prefix...), int64(n), 10), ',')
			}
		case reflect.Slice:
			if list := *in[[]string](v, f); len(list) > 0 || f.always {
				b = append(appendList(append(b, f.prefix...), list), ',')
			}
		case reflect.Map:
			if m := *in[map[string]string](v, f); len(m) > 0 || f.always {
				b = append(appendMap(append(b, f.prefix...), m), ',')
			}
		}
	}
	return closeWith(b, '}')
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
	if plainEnd(s, 0) == len(s) {
		return append(append(append(b, '"'), s...), '"')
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

func appendMap(b []byte, m map[string]string) []byte {
	type member struct{ key, value string }
	members := make([]member, 0, 8)
	for key, value := range m {
		members = append(members, member{key, value})
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	b = append(b, '{')
	for _, member := range members {
		b = append(AppendString(b, member.key), ':')
		b = append(AppendString(b, member.value), ',')
	}
	return closeWith(b, '}')
}
