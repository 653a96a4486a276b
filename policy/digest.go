package policy

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

// A Digest stands for a part of an endpoint.
type Digest [sha256.Size]byte

// A Meaning is all of an endpoint but its rule.
type Meaning struct {
	Frame   Digest // of all but its allows and denies
	Clauses Digest // of those
}

// Meaning is equal for endpoints that are interchangeable.
func (e *Endpoint) Meaning() Meaning {
	b := fmt.Appendf(make([]byte, 0, 1024), "%q %v %q %#v %q", e.Host.Text, e.Ports, e.Route.Text, e.Settings, e.Persisted)
	for _, u := range e.Unmodelled {
		b = fmt.Appendf(b, " %q %q", u.What, u.Value)
	}
	frame := sha256.Sum256(b)
	b = b[:0]
	for _, m := range e.Allows {
		b = m.AppendKey(append(b, '+'))
	}
	for _, m := range e.Denies {
		b = m.AppendKey(append(b, '-'))
	}
	return Meaning{frame, sha256.Sum256(b)}
}

// AppendKey appends bytes that are equal only for matchers that match alike.
func (m *Matcher) AppendKey(b []byte) []byte {
	word := func(s string) { b = append(append(strconv.AppendInt(b, int64(len(s)), 10), ':'), s...) }
	list := func(globs []Glob) {
		for _, g := range globs {
			word(g.Text)
		}
		b = strconv.AppendBool(b, globs == nil)
	}
	b = strconv.AppendBool(strconv.AppendBool(append(b, byte(m.Kind)), m.NoTools), m.methodOnly)
	word(m.Method)
	word(m.Path.Text)
	word(m.OperationType)
	word(m.Call.Text)
	list(m.Names)
	list(m.Fields)
	list(m.Tools)
	for _, p := range m.Query {
		word(p.Key)
		list(p.Values)
	}
	return append(b, ';')
}
