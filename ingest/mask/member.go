package mask

import (
	"strings"

	"receipts/internal/jsontree"
	"receipts/internal/words"
)

// plainMember reports whether a line is `"key": "text",` with no escape, a key
// that is known to say nothing, and no secret in the text. Most lines of an indented
// document are, and a scanner would take twice as long to find that it changes nothing.
func (m *Masker) plainMember(line string) bool {
	const between = `": "`
	start := words.Spaces(line, 0)
	for start < len(line) && line[start] == ' ' {
		start = words.Spaces(line, start+1)
	}
	if start == len(line) || line[start] != '"' {
		return false
	}
	end := jsontree.SkipPlain(line, start+1)
	if end == start+1 || !strings.HasPrefix(line[end:], between) {
		return false
	}
	if _, says := m.names.Find(line[start+1 : end]); says == nil || *says != 0 {
		return false
	}
	start = end + len(between)
	end, escaped := jsontree.StringEnd(line, start)
	if rest := line[end:]; escaped || rest != `",` && rest != `"` {
		return false
	}
	_, untouched := m.fixedPoint(line[start:end], prose)
	return untouched
}
