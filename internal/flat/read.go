package flat

import (
	"encoding/json/jsontext"
	"math/bits"
	"reflect"
	"slices"

	"receipts/internal/words"
)

// lookAhead is how much text must follow the members that Read is given, so that
// it can take a key, or the end of a string, in whole words.
const lookAhead = 24

// Read sets the fields of v from the members that are s[at:stop], and reports
// whether they are in the form that Append writes. If not, v may be partly set.
// Strings share memory with s. Lists come from spare, unless it is nil.
func (c *Codec[T]) Read(s string, at, stop int, v *T, spare *Spare) bool {
	if at < 0 || at >= stop || stop > len(s)-lookAhead {
		return false
	}
	fields, keys, start := c.layout(), c.keys, words.At(s, at)
	// Each field is tried once, in order, so no key can come twice.
	for i := range keys {
		key := &keys[i]
		if start&key.mask[0] != key.text[0] || words.At(s, at+8)&key.mask[1] != key.text[1] {
			continue
		}
		f := &fields[i]
		at += len(f.prefix)
		switch f.kind {
		case reflect.String:
			// Most are plain. This is plainEnd, written out because a call costs as much.
			end := at + 1
			for ; end < stop; end += 8 {
				if found := special(words.At(s, end)); found != 0 {
					end += bits.TrailingZeros64(found) >> 3
					break
				}
			}
			if s[end] == '"' && s[at] == '"' && end > at+1 {
				*in[string](v, f), at = s[at+1:end], end+1
			} else if *in[string](v, f), at = readString(s, at); *in[string](v, f) == "" {
				return false // Append leaves it out
			}
		case reflect.Int:
			*in[int](v, f), at = ReadInt(s, at)
		case reflect.Slice:
			*in[[]string](v, f), at = spare.readList(s, at)
		case reflect.Map:
			*in[[]Member](v, f), at = spare.readMembers(s, at)
		}
		if at >= stop || s[at] != ',' {
			return at == stop
		}
		at++
		start = words.At(s, at)
	}
	return false
}

// The readers below return the value at s[at:] and the place after it. No value
// ends the text, so len(s) means failure.

func has(s string, at int, c byte) bool { return at < len(s) && s[at] == c }

func readString(s string, at int) (value string, after int) {
	if !has(s, at, '"') {
		return "", len(s)
	}
	end := plainEnd(s, at+1)
	if has(s, end, '"') {
		return s[at+1 : end], end + 1
	}
	for ; end < len(s) && s[end] != '"'; end = plainEnd(s, end+1) {
		if s[end] == '\\' {
			end++
		}
	}
	if end >= len(s) {
		return "", len(s)
	}
	b, err := jsontext.AppendUnquote(make([]byte, 0, 256), s[at:end+1])
	if err != nil {
		return "", len(s)
	}
	return string(b), end + 1
}

// ReadInt returns the count at s[at:] and the place after it, which is len(s) if there is none.
func ReadInt(s string, at int) (value, after int) {
	const mostDigits = 9 // fits an int everywhere
	for after = at; after < len(s) && s[after]-'0' <= 9; after++ {
		value = value*10 + int(s[after]-'0')
	}
	if n := after - at; n == 0 || n > mostDigits || n > 1 && s[at] == '0' {
		return 0, len(s)
	}
	return value, after
}

// A Spare keeps the lists of values that were read, for later ones to use again.
type Spare struct {
	items   []string
	members []Member
}

// Reset takes back all that was given out.
func (spare *Spare) Reset() { spare.items, spare.members = spare.items[:0], spare.members[:0] }

func (spare *Spare) readList(s string, at int) (list []string, after int) {
	if spare == nil {
		spare = new(Spare)
	}
	first := len(spare.items)
	for before := byte('['); has(s, at, before); before = ',' {
		var item string
		item, at = readString(s, at+1)
		spare.items = append(spare.items, item)
	}
	if len(spare.items) == first || !has(s, at, ']') {
		return nil, len(s)
	}
	return slices.Clip(spare.items[first:]), at + 1
}

func (spare *Spare) readMembers(s string, at int) (members []Member, after int) {
	if spare == nil {
		spare = &Spare{members: make([]Member, 0, 4)}
	}
	first := len(spare.members)
	for before := byte('{'); has(s, at, before); before = ',' {
		var m Member
		if m.Name, at = readString(s, at+1); !has(s, at, ':') {
			return nil, len(s)
		}
		if last := len(spare.members) - 1; last >= first && !Before(spare.members[last].Name, m.Name) {
			return nil, len(s) // out of order, or there twice
		}
		if m.Value, at = readString(s, at+1); m.Value == "" {
			return nil, len(s)
		}
		spare.members = append(spare.members, m)
	}
	if len(spare.members) == first || !has(s, at, '}') {
		return nil, len(s)
	}
	return slices.Clip(spare.members[first:]), at + 1
}
