package mask

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"receipts/internal/jsontree"
)

// maxNesting is how deep JSON may be quoted within JSON. Deeper text is hidden.
const maxNesting = 8

// leadingJSON masks the JSON that the text starts with, or the one line of a
// pretty-printed document that it is, and returns its end.
func (m *scanner) leadingJSON() int {
	switch i := m.skip(0, space); m.at(i) {
	case '{':
		return m.json(i, 0)
	case '"':
		if m.at(m.closing(i+1, '"')+1) == ':' {
			return m.json(i, 1)
		}
	}
	return 0
}

// A member is the JSON value that comes next.
type member struct {
	named  bool   // it has a key, unlike an item of a list
	says   traits // of that key
	secret bool
	paired bool // after "name": "password", the member "value" is a secret
}

// A context is all that the JSON so far means for what follows.
type context struct {
	next  member
	depth int32
}

// json masks the JSON at i, which may be cut short, and returns where it stops
// being JSON.
func (m *scanner) json(i int, depth int32) int {
	var learning lesson
	c := context{depth: depth}
	for s, next := m.s, &c.next; i < len(s); {
		switch s[i] {
		case '"':
			text := literal{start: i + 1, end: jsontree.SkipPlain(s, i+1)}
			if m.at(text.end) != '"' {
				text.end, text.escaped = jsontree.StringEnd(s, text.end)
			}
			if i = m.blanks(text.end + 1); m.at(i) == ':' {
				m.jsonKey(text, next)
				i = m.pastRuns(m.blanks(i+1), &c, &learning)
			} else if m.jsonValue(text, next); m.exhausted() {
				return len(s)
			} else if m.at(i) == ',' {
				i = m.blanks(i + 1)
			}
		case '{', '[':
			if next.named, next.says = false, 0; next.secret {
				end := m.balanced(i)
				m.hide(i, end)
				i, next.secret = end, false
			} else {
				c.depth, i = c.depth+1, i+1
			}
		case '}', ']':
			if c, i = (context{depth: c.depth - 1}), i+1; c.depth <= 0 {
				return i
			}
		case ',', ' ', '\t', '\r', '\n':
			i++
		default:
			end := m.literalEnd(i)
			switch {
			case end == i && next.secret:
				return m.value(i, -1)
			case end == i:
				return i
			case next.secret && class[s[i]]&lower == 0:
				m.hide(i, end)
			}
			i, next.secret = end, false
		}
	}
	return len(m.s)
}

// literalEnd returns the end of the number, true, false or null at i, or i.
func (m *scanner) literalEnd(i int) int {
	end := m.skip(i, digit)
	if c := m.at(end); c == ',' || c == '}' {
		return end
	}
	work := m.work
	end = m.until(end, space, ",]}")
	if s := m.s[i:end]; s != "true" && s != "false" && s != "null" && s != Mark && !isNumber(s) {
		return i
	}
	m.work = work // it will not be read again
	return end
}

func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil && class[s[len(s)-1]]&digit != 0
}

// A literal is the place of a JSON string, without its quotes.
type literal struct {
	start, end int
	escaped    bool // it has a backslash
}

// jsonKey masks a key, and notes what it says of its value.
func (m *scanner) jsonKey(key literal, next *member) {
	const hiding = holdsSecret | holdsQuery
	says := m.name(key)
	if key.escaped {
		says = says&^hiding | traitsOf(string(unescape(nil, m.s[key.start:key.end])))&hiding
	}
	next.named, next.says = key.start < key.end, says
	next.secret = says&hiding != 0 || says&holdsPaired != 0 && (next.paired || m.settingRecord())
}

// name masks a string that names a value, and returns what it says of that value.
func (m *scanner) name(name literal) traits {
	text := m.s[name.start:name.end]
	at, known := m.memos.names.Find(text)
	if known != nil && !name.escaped {
		return *known
	}
	says := traitsOf(text)
	if m.unescaped(name, prose) && !name.escaped {
		m.memos.names.Keep(at, text, says)
	}
	return says
}

// jsonValue masks a string that is no key, and notes what it says of the next.
func (m *scanner) jsonValue(value literal, next *member) {
	text, this := m.s[value.start:value.end], *next
	*next = member{paired: this.paired}
	how := prose
	if this.says&holdsID != 0 && len(text) >= longWord && !isUUID(text) {
		how = identifier
	}
	switch {
	case this.secret:
		m.hide(value.start, value.end)
		return
	case this.says&holdsName != 0:
		next.paired = m.name(value)&holdsSecret != 0 || this.paired
	case value.escaped:
		m.unescaped(value, how)
	default:
		if at, known := m.memos.of(how).Find(text); known == nil && m.unescaped(value, how) {
			m.memos.note(at, text, how)
		}
	}
	if !this.named {
		next.secret = m.item(value)
	}
}

// item deals with a string in a list, and reports whether the next is a secret.
func (m *scanner) item(value literal) bool {
	if m.at(value.start) != '-' {
		return m.at(value.start-2) == '[' && strings.EqualFold(m.s[value.start:value.end], "authorization")
	}
	m.work++ // it looks outside the string
	end, attached := m.secretFlag(value.start)
	if attached {
		m.hide(end, value.end)
	}
	return end == value.end
}

// settingRecord reports whether the text is a record of a setting's change.
func (m *scanner) settingRecord() bool {
	if m.work++; !m.settingKnown {
		// The first search is the quick one: JSON is full of quotes.
		m.settingKnown, m.isSetting = true, strings.Contains(m.s, "Setting ") && strings.Contains(m.s, `"Setting `)
	}
	return m.isSetting
}

func isUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-'
}

// unescaped masks what a string stands for, so that a secret is found however it
// is escaped. It reports whether there was none.
func (m *scanner) unescaped(str literal, how mode) bool {
	raw := m.s[str.start:str.end]
	if !str.escaped && calm(raw) {
		return true
	}
	inner := scanner{s: raw, mode: how, depth: m.depth + 1, memos: m.memos}
	if str.escaped {
		if m.depth == maxNesting {
			m.hide(str.start, str.end)
			return false
		}
		text := unescape(m.memos.buffer(m.depth, len(raw)), raw)
		inner.s = unsafe.String(unsafe.SliceData(text), len(text)) // only offsets outlive it
	}
	inner.scan()
	if len(inner.spans) == 0 {
		return true
	}
	offsets := cursor{raw: raw}
	for _, sp := range merge(inner.spans) {
		m.hide(str.start+offsets.seek(sp.start), str.start+offsets.seek(sp.end))
	}
	return false
}

// A cursor turns rising offsets in unescaped text into offsets in raw.
type cursor struct {
	raw         string
	at, decoded int
}

func (c *cursor) seek(offset int) int {
	for c.decoded < offset {
		size, n := 1, 1
		if c.raw[c.at] == '\\' {
			var r rune
			r, n = escape(c.raw[c.at:])
			size = utf8.RuneLen(r)
		}
		c.at, c.decoded = c.at+n, c.decoded+size
	}
	return c.at
}

// unescape appends the text of a JSON string, which need not be a valid one.
func unescape(b []byte, raw string) []byte {
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 {
			return append(b, raw...)
		}
		r, n := escape(raw[i:])
		b, raw = utf8.AppendRune(append(b, raw[:i]...), r), raw[i+n:]
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape reads the escape that s starts with. A backslash that starts none stands for itself.
func escape(s string) (r rune, n int) {
	if len(s) > 1 && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
	if len(s) < 6 || s[1] != 'u' || !isHex(s[2:6]) {
		return '\\', 1
	}
	code, _ := strconv.ParseUint(s[2:6], 16, 16) // four hex digits cannot fail
	if utf16.IsSurrogate(rune(code)) {
		return utf8.RuneError, 6 // no rule tells one such character from another
	}
	return rune(code), 6
}
