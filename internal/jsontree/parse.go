// Package jsontree reads JSON whose shape nobody promises, as logs hold it. It
// means what the programs that wrote it meant: the last of two equal keys wins,
// NaN and Infinity are numbers, and a number keeps every digit. It copies
// nothing, and decodes a string only when asked for it.
package jsontree

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"receipts/internal/words"
)

// Limits on one value.
const (
	MaxDepth  = 500
	MaxValues = 2 << 20
	maxBytes  = 128 << 20 // in the lines that More gives, since Take last took something
)

// Errors that Next returns.
var (
	ErrCut    = errors.New("the JSON stops before its end")
	ErrSyntax = errors.New("not valid JSON")
	errDepth  = fmt.Errorf("the JSON is nested deeper than the limit of %d", MaxDepth)
	errBytes  = fmt.Errorf("the JSON is longer than the limit of %d MiB", maxBytes>>20)
	errValues = fmt.Errorf("the JSON holds more than the limit of %d values", MaxValues)
)

// A Parser reads values from lines of text. No JSON token spans lines, so it
// can ask for one line at a time.
type Parser struct {
	// Rest is the text not yet read.
	Rest string

	// More, if set, gives the next line of a value that goes on.
	More func() (line string, ok bool)

	// Take, if set, is offered each nested object as it closes, under its key or
	// that of its list. What it takes is left out of the tree, so that a long
	// document need not fit in memory.
	Take func(key string, v Value) bool

	nodes []node
	open  []container
	bytes int    // see maxBytes
	key   string // of the value that comes next
	ends  int    // line ends passed between tokens, or negative after a brace at the margin
}

// An expectation is the set of tokens that may come next.
type expectation uint8

const (
	aValue expectation = 1 << iota
	aKey
	aColon
	aComma
	aCloser
	nothing expectation = 0 // the value is whole
)

// Parse returns the one value in s, or a missing value if s is anything else.
func Parse(s string) Value { return new(Parser).Parse(s) }

// Parse is the function of that name, but reuses p's memory.
func (p *Parser) Parse(s string) Value {
	p.Rest = s
	v, err := p.Next()
	if err != nil || strings.TrimLeft(p.Rest, " \t\r\n") != "" {
		return nil
	}
	return v
}

// Next reads a value, which is good until the following call. With an error
// it returns as much as it read.
func (p *Parser) Next() (Value, error) {
	p.Forget()
	want, err := p.line(aValue)
	for err == nil && want != nothing {
		more := false
		if p.More != nil {
			p.Rest, more = p.More()
		}
		switch p.bytes += len(p.Rest); {
		case !more:
			p.Rest, err = "", ErrCut
		case p.bytes > maxBytes:
			err = errBytes
		default:
			want, err = p.line(want)
		}
	}
	for len(p.open) > 0 {
		p.close()
	}
	return p.nodes, err
}

// Lines is Next for a Rest of many lines, and much faster for short ones. It also
// returns how many line ends it passed between tokens. If the text that it read has
// more, some were in a string. It returns no value after an error or a brace at the
// margin. Take must not be set.
func (p *Parser) Lines() (v Value, ends int) {
	p.Forget()
	p.ends = 0
	if want, err := p.line(aValue); err != nil || want != nothing || p.ends < 0 {
		p.open = p.open[:0]
		return nil, 0
	}
	return p.nodes, p.ends
}

// Forget ends the last value's life, so that it keeps no long line alive.
func (p *Parser) Forget() {
	clear(p.nodes)
	p.nodes, p.key, p.bytes = p.nodes[:0], "", 0
}

// line reads Rest to its end, or to the end of the value or an error.
func (p *Parser) line(want expectation) (_ expectation, err error) {
	s, i := p.Rest, 0
	for uint(i) < uint(len(s)) && want != nothing && err == nil {
		switch c := s[i]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			i = p.pastSpace(s, i)
		case c == '"' && want&aKey != 0:
			i, want, err = p.members(s, i)
		case c == ',' && want&aComma != 0:
			i, want = i+1, p.afterComma()
		case c == ':' && want&aColon != 0:
			i, want = i+1, aValue
		case want&aCloser != 0 && c == p.closer():
			p.take(p.close())
			i, want = i+1, p.afterValue()
		case want&aValue == 0:
			err = ErrSyntax
		case len(p.nodes) >= MaxValues:
			err = errValues
		case c != '{' && c != '[':
			i, err = p.scalar(s, i)
			want = p.afterValue()
		case len(p.open) >= MaxDepth:
			err = errDepth
		default:
			p.begin(Kind(c))
			i, want = i+1, p.afterComma()|aCloser
		}
	}
	p.Rest = s[i:]
	return want, err
}

// members reads the key at i. Most of a log is members whose values are plain
// strings, so it goes on for as long as they come.
func (p *Parser) members(s string, i int) (int, expectation, error) {
	object := &p.open[len(p.open)-1]
	for {
		var key string
		end := SkipPlain(s, i+1)
		if at(s, end) == '"' {
			key = s[i+1 : end]
		} else if end, _ = StringEnd(s, end); end < len(s) {
			key = unquote(s[i : end+1])
		} else {
			return i, aKey, ErrCut
		}
		object.keys.add(key)
		if i = end + 1; at(s, i) != ':' {
			p.key = key
			return i, aColon, nil
		}
		if i++; at(s, i) == ' ' { // as many writers put after a colon
			i++
		}
		if at(s, i) == '"' {
			end = SkipPlain(s, i+1)
		}
		if end < i || at(s, end) != '"' || len(p.nodes) >= MaxValues {
			p.key = key
			return i, aValue, nil
		}
		p.add(key, s[i:end+1], String)
		if i = end + 1; at(s, i) != ',' {
			return i, aComma | aCloser, nil
		}
		if i++; at(s, i) == '"' {
			continue
		}
		if i = p.pastSpace(s, i); at(s, i) != '"' {
			return i, aKey, nil
		}
	}
}

// at returns the byte at i, or 0 past the end.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// pastSpace steps over white space.
func (p *Parser) pastSpace(s string, i int) int {
	for uint(i) < uint(len(s)) {
		switch c := s[i]; {
		case c > ' ':
			return i
		case c == '\n':
			if p.ends++; at(s, i+1) == '{' {
				p.ends = math.MinInt
			}
		case c != ' ' && c != '\t' && c != '\r':
			return i
		}
		i = words.Spaces(s, i+1)
	}
	return i
}

// scalar reads the string, number, true, false or null at i, and returns its end.
func (p *Parser) scalar(s string, i int) (int, error) {
	if s[i] != '"' {
		return p.bare(s, i)
	}
	end, escaped := StringEnd(s, i+1)
	if end == len(s) {
		return i, ErrCut
	}
	p.add(p.nextKey(), s[i:end+1], String).escaped = escaped
	return end + 1, nil
}

func (p *Parser) bare(s string, i int) (int, error) {
	end, numeric := i, true
	for ; end < len(s); end++ {
		c := s[end]
		if c >= '0' && c <= '9' || c == '-' || c == '.' || c == '+' || c|0x20 == 'e' {
			continue
		}
		if c|0x20 < 'a' || c|0x20 > 'z' {
			break
		}
		numeric = false
	}
	text, kind := s[i:end], Number
	switch {
	case numeric && end > i && s[end-1] >= '0' && s[end-1] <= '9' && s[i] <= '9':
	case text == "true" || text == "false":
		kind = Bool
	case text == "null":
		kind = Null
	case text != "NaN" && text != "Infinity" && text != "-Infinity":
		return i, ErrSyntax
	}
	p.add(p.nextKey(), text, kind)
	return end, nil
}
