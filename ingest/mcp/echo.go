package mcp

import (
	"hash/maphash"
	"slices"

	"receipts/event"
	"receipts/internal/jsontree"
)

// A sighting is a request that has its event: hashes of its id, of what it holds and of its place.
type sighting struct{ key, content, form uint64 }

// isEcho reports whether a request was last read in another form and has had no reply,
// as when a server's own log tells of it. The same in one form is another request:
// clients do repeat ids.
func (r *reader) isEcho(e *event.Event, key string, args jsontree.Value, at place) bool {
	const remembered = 64
	// An echo may put its members in another order.
	s := sighting{maphash.String(r.seed, key), maphash.Comparable(r.seed, [...]string{e.Activity, e.Tool, e.Command, e.File}), at.form}
	for _, f := range e.Fields {
		s.content += maphash.Comparable(r.seed, f)
	}
	for text := range args.Strings() {
		s.content += maphash.String(r.seed, text)
	}
	for i, first := range slices.Backward(r.unanswered) {
		if first.key != s.key || first.content != s.content {
			continue
		}
		if first.form == s.form {
			break
		}
		if s.form == 0 { // the echo came first, and must not hide a later request too
			r.unanswered[i].form = 0
		}
		return true
	}
	r.unanswered = append(r.unanswered[max(0, len(r.unanswered)+1-remembered):], s)
	return false
}

// answered ends the time in which a request can have an echo.
func (r *reader) answered(key string) {
	hash := maphash.String(r.seed, key)
	r.unanswered = slices.DeleteFunc(r.unanswered, func(s sighting) bool { return s.key == hash })
}
