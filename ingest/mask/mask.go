// Package mask takes secrets out of text before it can enter a chain. It finds
// them by position (after --password, in a query), by format (ghp_...) and by
// looking random. docs/masking.md lists the rules and what they miss.
//
// Masking twice changes nothing, and text without a secret costs no allocation.
package mask

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"receipts/event"
)

// Mark stands where a secret was. It is an ordinary word to a shell and an
// ordinary segment in a URL, so masked text keeps its structure.
const Mark = "_MASKED_"

// A mode says what kind of text is being masked.
type mode uint8

const (
	prose      mode = iota // anything, JSON included
	shell                  // a command line: its operators and expansions must survive
	identifier             // an id or a hash: looking random is its job
)

// Line masks a whole line of a log, or any other text, JSON or not.
func Line(s string) string { return apply(s, prose) }

// Slashes marks, in Event.Fields, a request's path in which a Mark stands for
// more than one segment. In any other path it stands for part or all of one.
const Slashes = "masked_slashes"

// Event masks every string in e.
func Event(e *event.Event) {
	m := Borrow()
	m.Event(e)
	m.Return()
}

// Line is the function of that name.
func (m *Masker) Line(s string) string {
	if m.plainMember(s) {
		return s
	}
	return m.apply(s, prose)
}

// Event is the function of that name.
func (m *Masker) Event(e *event.Event) {
	fields, path := e.Fields, e.Path
	e.Fields = nil // EditText would copy them every time, and leaves keys alone
	e.EditText(m.ownField)
	e.Fields = m.named(fields)
	if e.Path != path && strings.Count(e.Path, "/") != strings.Count(path, "/") {
		e.Set(Slashes, "true")
	}
}

// ownField masks the value of one of an Event's own fields.
func (m *Masker) ownField(name, value string) string {
	switch name {
	case "command":
		return m.apply(value, shell)
	case "query":
		return strings.TrimPrefix(m.apply("/?"+value, prose), "/?")
	case "digest", "time":
		return m.apply(value, identifier)
	case "file":
		return m.apply(value, prose)
	case "call":
		if len(value) < longWord { // quicker to scan than to remember
			return m.apply(value, identifier)
		}
		fallthrough
	case "session", "agent", "parents":
		return m.recall(value, identifier)
	}
	return m.recall(value, prose)
}

// recall is apply for a value that is likely to come again.
func (m *Masker) recall(s string, how mode) string {
	at, known := m.of(how).Find(s)
	if known != nil {
		return s
	}
	masked, untouched := m.fixedPoint(s, how)
	if untouched {
		m.note(at, s, how)
	}
	return masked
}

// named masks the keys and values of Fields, in a copy if any changes.
func (m *Masker) named(fields event.Fields) event.Fields {
	for i := range fields {
		if m.knownSafe(&fields[i]) {
			continue
		}
		if key, value := m.field(fields[i].Name, fields[i].Value); key != fields[i].Name || value != fields[i].Value {
			return m.maskedCopy(fields)
		}
	}
	return fields
}

// knownSafe is a quick way to tell that field would change nothing.
func (m *Masker) knownSafe(f *event.Field) bool {
	if _, says := m.names.Find(f.Name); says == nil || *says&(holdsSecret|holdsID) != 0 || f.Name == "command" || f.Name == "child" {
		return false
	}
	_, known := m.prose.Find(f.Value)
	return known != nil
}

func (m *Masker) maskedCopy(fields event.Fields) event.Fields {
	masked := make(map[string]string, len(fields))
	for key, value := range fields.All() {
		key, value = m.field(key, value)
		if other, taken := masked[key]; taken && other != value {
			value = Mark // keys that differed only in a secret
		}
		masked[key] = value
	}
	return event.FieldsOf(masked)
}

// field masks one member of Fields.
func (m *Masker) field(key, value string) (maskedKey, masked string) {
	var says traits
	if at, known := m.names.Find(key); known != nil {
		maskedKey, says = key, *known
	} else {
		var untouched bool
		says = traitsOf(key)
		if maskedKey, untouched = m.fixedPoint(key, prose); untouched {
			m.names.Keep(at, key, says)
		}
	}
	switch {
	case key == "warrant.signature" && isBase64(value, 64), key == "warrant.holder_key" && isBase64(value, 32):
		return maskedKey, value // public, and needed to check a warrant from a chain
	case says&holdsSecret != 0:
		return maskedKey, Mark
	case says&holdsID != 0, key == "child":
		return maskedKey, m.recall(value, identifier)
	case key == "command":
		return maskedKey, m.apply(value, shell)
	}
	return maskedKey, m.recall(value, prose)
}

func isBase64(s string, size int) bool {
	b, err := base64.StdEncoding.Strict().DecodeString(s)
	return err == nil && len(b) == size
}

// maxPasses bounds the search for text that masks to itself. A second pass
// changes something only when taking one secret out brings another into view.
const maxPasses = 8

// apply masks s with a borrowed Masker.
func apply(s string, how mode) string {
	m := Borrow()
	s = m.apply(s, how)
	m.Return()
	return s
}

func (m *Masker) apply(s string, how mode) string {
	s, _ = m.fixedPoint(s, how)
	return s
}

// fixedPoint masks s until that changes nothing. It also reports whether no rule hid anything.
func (m *Masker) fixedPoint(s string, how mode) (masked string, untouched bool) {
	if calm(s) {
		return s, true
	}
	for pass := range maxPasses {
		var scan scanner
		scan.s, scan.mode, scan.memos = s, how, m
		if scan.scan(); len(scan.spans) == 0 {
			return s, pass == 0
		}
		masked := replace(s, scan.spans)
		if masked == s {
			return s, false
		}
		s = masked
	}
	return Mark, false
}

// A span is a range of bytes to hide.
type span struct{ start, end int }

// merge sorts spans and joins those that touch.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, sp := range spans {
		if n := len(merged); n > 0 && sp.start <= merged[n-1].end {
			merged[n-1].end = max(merged[n-1].end, sp.end)
		} else {
			merged = append(merged, sp)
		}
	}
	return merged
}

func replace(s string, spans []span) string {
	var b strings.Builder
	b.Grow(len(s) + len(Mark))
	done := 0
	for _, sp := range merge(spans) {
		b.WriteString(s[done:sp.start])
		b.WriteString(Mark)
		done = sp.end
	}
	b.WriteString(s[done:])
	return b.String()
}
