// Package canon writes JSON in the canonical forms that other tools hash and
// sign. The forms differ only in key order, escaping and the spelling of numbers,
// so one writer serves them all.
//
// Parse JSON text into a Value, or make one from Go data with From, and pass it
// to a Form:
//
//	v, err := canon.Parse(text)
//	digest, err := canon.Python.Digest(v)
package canon

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Form is one way to write JSON with sorted keys and no white space.
type Form struct {
	order      func(a, b string) int
	number     func(dst []byte, literal string) ([]byte, error)
	ascii      bool // escape everything past '~'
	surrogates bool // a lone surrogate is escaped, not refused
}

var (
	// JCS is RFC 8785.
	JCS = Form{order: byCodeUnit, number: appendDouble}
	// Python is json.dumps with sort_keys, compact separators and ensure_ascii off.
	Python = Form{order: strings.Compare, number: appendPythonNumber}
	// PythonASCII is Python with ensure_ascii on, as it is by default.
	PythonASCII = Form{order: strings.Compare, number: appendPythonNumber, ascii: true, surrogates: true}
	// JavaScript is JSON.stringify of objects that were rebuilt with sorted keys.
	JavaScript = Form{order: indexesFirst, number: appendDouble, surrogates: true}
)

// From turns Go data into a Value. A whole float64 becomes an integer, so pass
// a jsontext.Value where Python's "1.0" is meant.
func From(data any) (Value, error) {
	text, err := json.Marshal(data)
	if err != nil {
		return Value{}, err
	}
	return Parse(text)
}

// Digest returns the lower-case hex SHA-256 of v in this form.
func (f Form) Digest(v Value) (string, error) {
	text, err := f.Append(make([]byte, 0, 1024), v)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), nil
}

// Append writes v in this form after dst. An Absent value is written as null.
// If v is an object, the members named in omit are left out.
func (f Form) Append(dst []byte, v Value, omit ...string) ([]byte, error) {
	if v.Kind == Object {
		return f.appendObject(dst, v.Items, omit)
	}
	return f.appendValue(dst, &v)
}

func (f *Form) appendValue(dst []byte, v *Value) ([]byte, error) {
	switch v.Kind {
	case String:
		return f.appendString(dst, v.Text)
	case Number:
		return f.number(dst, v.Text)
	case Bool:
		return append(dst, v.Text...), nil
	case Array:
		return f.appendArray(dst, v.Items)
	case Object:
		return f.appendObject(dst, v.Items, nil)
	default:
		return append(dst, "null"...), nil
	}
}

func (f *Form) appendArray(dst []byte, items []Value) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = f.appendValue(dst, &items[i]); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func (f *Form) appendObject(dst []byte, members []Value, omit []string) (_ []byte, err error) {
	sorted := make([]int, 0, 32)
	for i := range members {
		if !slices.Contains(omit, members[i].Name) {
			sorted = append(sorted, i)
		}
	}
	slices.SortFunc(sorted, func(a, b int) int { return f.order(members[a].Name, members[b].Name) })
	dst = append(dst, '{')
	for n, i := range sorted {
		if n > 0 {
			dst = append(dst, ',')
		}
		if dst, err = f.appendString(dst, members[i].Name); err != nil {
			return nil, err
		}
		if dst, err = f.appendValue(append(dst, ':'), &members[i]); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// plain marks the bytes that every form writes as they are.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func (f *Form) appendString(dst []byte, s string) ([]byte, error) {
	dst = append(dst, '"')
	for {
		n := 0
		for n < len(s) && plain[s[n]] {
			n++
		}
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"'), nil
		}
		r, size := firstRune(s[n:])
		s = s[n+size:]
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case r == utf8.RuneError && size == 1:
			return nil, ErrUTF8
		case utf16.IsSurrogate(r) && !f.surrogates:
			return nil, fmt.Errorf(`%w: a string holds the lone surrogate \u%04x`, ErrUTF8, r)
		case short >= 0:
			dst = append(dst, '\\', `"\bfnrt`[short])
		case f.ascii && r > 0xffff:
			high, low := utf16.EncodeRune(r)
			dst = appendEscape(appendEscape(dst, high), low)
		case f.ascii || r < ' ' || utf16.IsSurrogate(r):
			dst = appendEscape(dst, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
}

func appendEscape(dst []byte, unit rune) []byte {
	return hex.AppendEncode(append(dst, `\u`...), []byte{byte(unit >> 8), byte(unit)})
}

// byCodeUnit compares strings as UTF-16.
func byCodeUnit(a, b string) int {
	for a != "" && b != "" {
		if a[0] < utf8.RuneSelf || b[0] < utf8.RuneSelf {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		x, m := firstRune(a)
		y, n := firstRune(b)
		if x != y {
			return cmp.Or(cmp.Compare(firstUnit(x), firstUnit(y)), cmp.Compare(x, y))
		}
		a, b = a[m:], b[n:]
	}
	return cmp.Compare(len(a), len(b))
}

func firstUnit(r rune) rune {
	if r > 0xffff {
		r, _ = utf16.EncodeRune(r)
	}
	return r
}

// indexesFirst is the order in which JavaScript lists keys that were added
// sorted: array indexes by value, then the rest as added.
func indexesFirst(a, b string) int {
	return cmp.Or(cmp.Compare(arrayIndex(a), arrayIndex(b)), byCodeUnit(a, b))
}

// arrayIndex returns a key's value as an index, or a value past every index.
func arrayIndex(key string) uint64 {
	if key == "" || key[0] > '9' || key[0] == '0' && len(key) > 1 {
		return math.MaxUint32
	}
	n, err := strconv.ParseUint(key, 10, 32)
	if err != nil {
		return math.MaxUint32
	}
	return n
}

var errRange = errors.New("a number is too large for a 64-bit float")

// appendDouble writes a number as ECMAScript does.
func appendDouble(dst []byte, literal string) ([]byte, error) {
	n, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return nil, errRange
	}
	if n == 0 { // minus zero too
		return append(dst, '0'), nil
	}
	return jsontext.AppendFloat(dst, n, 64), nil
}

// appendPythonNumber keeps every digit of an integer, and writes a float as repr does.
func appendPythonNumber(dst []byte, literal string) ([]byte, error) {
	if literal == "-0" {
		return append(dst, '0'), nil
	}
	if !strings.ContainsAny(literal, ".eE") {
		return append(dst, literal...), nil
	}
	n, err := strconv.ParseFloat(literal, 64)
	switch size := math.Abs(n); {
	case err != nil:
		return nil, errRange
	case size != 0 && size < 1e-4 || size >= 1e16:
		return strconv.AppendFloat(dst, n, 'e', -1, 64), nil
	case n == math.Trunc(n):
		return append(strconv.AppendFloat(dst, n, 'f', -1, 64), ".0"...), nil
	}
	return strconv.AppendFloat(dst, n, 'f', -1, 64), nil
}
