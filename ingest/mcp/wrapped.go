package mcp

import (
	"hash/maphash"
	"regexp"
	"strings"
	"sync"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/internal/jsontree"
)

// A find is what came of looking for messages. The greater says more.
type find uint8

const (
	nothing find = iota
	noEvent      // a message that gives none, such as an echo
	anEvent
)

// A place is where a logger put a message.
type place struct {
	form   uint64 // stands for the keys above it; 0 if there are none
	quotes int    // the strings that it is in
	time   string
}

func (r *reader) under(at place, key string) place {
	at.form = at.form*31 + maphash.String(r.seed, key)
	return at
}

// record reads a message, or a logger's object that may hold some.
func (r *reader) record(v jsontree.Value) bool {
	at := place{time: record.Time(v.First("timestamp", "time").Text())}
	if isMessage(v) {
		return r.message(v, at) == anEvent
	}
	const longestPrefix = 1 << 10 // each message in v goes through it
	r.prefix = r.prefix[:min(len(r.prefix), longestPrefix)]
	found := r.search(v, at)
	if found == nothing { // some loggers drop "jsonrpc"
		found = r.message(v, at)
	}
	return found == anEvent
}

func isMessage(v jsontree.Value) bool {
	version := v.Get("jsonrpc").Kind()
	return version == jsontree.String || version == jsontree.Number || v.Str("method") == callMethod && v.Has("params")
}

// search reads the messages in v, under any keys and in strings.
func (r *reader) search(v jsontree.Value, at place) (found find) {
	if v.Kind() == jsontree.String {
		return r.searchText(v.Text(), at)
	} else if isMessage(v) {
		return r.message(v, at)
	}
	for key, member := range v.All() {
		if !carries(v, key) {
			found = max(found, r.search(member, r.under(at, key)))
		}
	}
	return found
}

// carries reports whether a member of v is data of a message or of a tool's result,
// even if it looks like a message.
func carries(v jsontree.Value, key string) bool {
	switch key {
	case "params":
		return v.Has("method")
	case "result", "error":
		return v.Has("id")
	case "text":
		return v.Str("type") == "text"
	}
	return key == "structuredContent"
}

// opened counts the braces that a text leaves open.
func opened(text string) int { return strings.Count(text, "{") - strings.Count(text, "}") }

// passed looks again at text in which trim saw no message.
func (r *reader) passed(text string) bool {
	r.prefix = ""
	return r.searchText(text, r.under(place{}, "")) == anEvent
}

// searchText reads the JSON in a text, and reports a call in the rest of it.
func (r *reader) searchText(text string, at place) (found find) {
	const mostQuotes = 4
	if !strings.Contains(text, "jsonrpc") && !strings.Contains(text, "/call") {
		return nothing
	}
	var (
		parser jsontree.Parser
		unread strings.Builder
		depth  int // of the braces in unread; JSON within them is data of what was printed
	)
	for at.quotes++; at.quotes <= mostQuotes; {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		parser.Rest = text[start:]
		v, err := parser.Next()
		end := max(start+1, len(text)-len(parser.Rest))
		if depth = max(0, depth+opened(text[:start])); err != nil || depth > 0 {
			depth += opened(text[start:end])
			start = end
		} else {
			found = max(found, r.search(v, at))
		}
		unread.WriteString(text[:start])
		text = text[end:]
	}
	return max(found, r.unreadable(unread.String()+text))
}

// Members of a request as languages print them: with any quotes or none, and : or =.
var printed = sync.OnceValue(func() (p struct{ method, alone, body *regexp.Regexp }) {
	const is = `\\*["']?\s*(?::|=>?)\s*\\*["']?`
	const method = `\bmethod` + is + `tools\\*/call\\*["']`
	p.method, p.alone = regexp.MustCompile(method), regexp.MustCompile(`^\s*["']?`+method+`,?\s*$`)
	p.body = regexp.MustCompile(`\b(?:params|jsonrpc)` + is)
	return p
})

// unreadable gives an unparsed event for a text that plainly holds a call, even if it
// may echo one that was read. To mention the method is not enough.
func (r *reader) unreadable(text string) find {
	if !strings.Contains(text, "/call") {
		return nothing
	}
	p := printed()
	if !p.method.MatchString(text) || !p.body.MatchString(text) && !p.alone.MatchString(text) {
		return nothing
	}
	r.in.Emit(event.Event{Kind: event.Unparsed, Reason: "a tools/call request is not valid JSON"})
	return anEvent
}
