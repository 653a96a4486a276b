package canon

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// mostValues bounds a tree's memory, which is far larger than its text.
const mostValues = 500_000

// Errors that callers tell apart.
var (
	ErrDuplicate = jsontext.ErrDuplicateName
	ErrUTF8      = errors.New("invalid UTF-8")
)

// Parse reads exactly one JSON value. It refuses duplicate keys and bad UTF-8.
func Parse(src []byte) (Value, error) { return new(Parser).Parse(src) }

// A Parser parses one value after another in the same memory.
type Parser struct {
	in     bytes.Buffer
	dec    jsontext.Decoder
	rest   string  // text not yet read
	open   []Value // items of the containers being read
	closed []Value // items of finished containers
	count  int
	repeat bool // an object has a key twice
}

// Parse is like the function Parse, but the Items of the result are good only
// until the next call. Its strings stay good.
func (p *Parser) Parse(src []byte) (Value, error) {
	if err := p.validate(src); err != nil {
		return Value{}, err
	}
	return p.ParseFramed(src)
}

// ParseFramed is Parse for a value that a jsontext.Decoder has returned, so that
// its syntax need not be read again. That decoder may have been a lenient one.
func (p *Parser) ParseFramed(src []byte) (Value, error) {
	if !utf8.Valid(src) {
		return Value{}, ErrUTF8
	}
	p.rest, p.open, p.closed, p.count, p.repeat = string(src), p.open[:0], p.closed[:0], 0, false
	v := p.value()
	switch {
	case p.count > mostValues:
		return Value{}, fmt.Errorf("more than the limit of %d JSON values", mostValues)
	case p.repeat:
		return Value{}, cmp.Or(p.validate(src), ErrDuplicate) // the decoder says where
	}
	return v, nil
}

func (p *Parser) validate(src []byte) error {
	if !utf8.Valid(src) {
		return ErrUTF8
	}
	p.in = *bytes.NewBuffer(src)
	// With the bytes known to be good, this option admits only an escaped lone
	// surrogate, which two of the forms can write.
	p.dec.Reset(&p.in, jsontext.AllowInvalidUTF8(true))
	if _, err := p.dec.ReadValue(); errors.Is(err, io.EOF) {
		return errors.New("no JSON value")
	} else if err != nil {
		return err
	}
	if end := p.dec.InputOffset(); len(bytes.TrimLeft(src[end:], " \t\r\n")) > 0 {
		return fmt.Errorf("text after the JSON value, at offset %d", end)
	}
	return nil
}

// The methods below read text that is known to be valid JSON.

// peek passes over white space and separators, and returns the next byte.
func (p *Parser) peek() byte {
	for p.rest[0] <= ' ' || p.rest[0] == ',' || p.rest[0] == ':' {
		p.rest = p.rest[1:]
	}
	return p.rest[0]
}

func (p *Parser) take(n int) (s string) {
	s, p.rest = p.rest[:n], p.rest[n:]
	return s
}

func (p *Parser) value() Value {
	p.count++
	switch p.peek() {
	case '"':
		return Value{Kind: String, Text: p.quoted()}
	case '{':
		return p.container(Object, '}')
	case '[':
		return p.container(Array, ']')
	case 'n':
		return Value{Kind: Null, Text: p.take(len("null"))}
	case 't':
		return Value{Kind: Bool, Text: p.take(len("true"))}
	case 'f':
		return Value{Kind: Bool, Text: p.take(len("false"))}
	}
	n := 1
	for n < len(p.rest) && strings.IndexByte("0123456789.eE+-", p.rest[n]) >= 0 {
		n++
	}
	return Value{Kind: Number, Text: p.take(n)}
}

func (p *Parser) container(kind Kind, end byte) Value {
	p.take(1)
	mark := len(p.open)
	for p.count <= mostValues && p.peek() != end {
		var name string
		if kind == Object {
			name = p.quoted()
		}
		item := p.value()
		item.Name = name
		p.open = append(p.open, item)
	}
	p.take(1)
	p.repeat = p.repeat || kind == Object && repeatsName(p.open[mark:])
	first := len(p.closed)
	p.closed, p.open = append(p.closed, p.open[mark:]...), p.open[:mark]
	return Value{Kind: kind, Items: p.closed[first:len(p.closed):len(p.closed)]}
}

func repeatsName(members []Value) bool {
	const few = 32 // up to here, comparing each pair is quicker than a map
	if len(members) > few {
		names := make(map[string]bool, len(members))
		for i := range members {
			names[members[i].Name] = true
		}
		return len(names) < len(members)
	}
	for i := range members {
		for j := range i {
			if members[i].Name == members[j].Name {
				return true
			}
		}
	}
	return false
}

// quoted reads a string. A lone surrogate is kept as the three bytes that UTF-8
// would give it, which no valid text contains.
func (p *Parser) quoted() string {
	p.take(1)
	if end := strings.IndexByte(p.rest, '"'); strings.IndexByte(p.rest[:end], '\\') < 0 {
		return p.take(end + 1)[:end]
	}
	out := make([]byte, 0, 128)
	for {
		out = append(out, p.take(strings.IndexAny(p.rest, `"\`))...)
		if p.take(1) == `"` {
			return string(out)
		}
		if c := p.take(1); c != "u" {
			out = append(out, "\"\\/\b\f\n\r\t"[strings.Index(`"\/bfnrt`, c)])
		} else if r := p.escapedRune(); utf16.IsSurrogate(r) {
			out = append(out, surrogateLead, 0x80|byte(r>>6&0x3f), 0x80|byte(r&0x3f))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
}

func (p *Parser) escapedRune() rune {
	r := codeUnit(p.take(4))
	if strings.HasPrefix(p.rest, `\u`) {
		if pair := utf16.DecodeRune(r, codeUnit(p.rest[2:6])); pair != utf8.RuneError {
			p.take(6)
			return pair
		}
	}
	return r
}

func codeUnit(digits string) rune {
	n, _ := strconv.ParseUint(digits, 16, 16) // validated already
	return rune(n)
}

const surrogateLead = 0xed

// firstRune is utf8.DecodeRuneInString, but also reads a lone surrogate.
func firstRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == surrogateLead && s[1] >= 0xa0 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}
