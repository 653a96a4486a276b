package mcp

import (
	"hash/maphash"

	"receipts/event"
)

// A sighting is a request that has its event: hashes of what it holds and of its place.
type sighting struct{ content, form uint64 }

// sightings are the latest requests. A server's own log may tell of them again.
type sightings struct {
	ring  [64]sighting
	count int
}

// sighting goes by the event, since an echo may order and escape its JSON otherwise.
func (r *reader) sighting(e *event.Event, key string, at place) sighting {
	content := maphash.Comparable(r.seed, [...]string{key, e.Tool, e.Activity, e.Command, e.File, e.URL, e.Method, e.Dir})
	for _, f := range e.Fields {
		content = content*31 + maphash.Comparable(r.seed, f)
	}
	return sighting{content, at.form}
}

func (l *sightings) add(s sighting) {
	l.ring[l.count%len(l.ring)] = s
	l.count++
}

// echoes reports whether s is a request that was last read in another form. The
// same in one form is another request: clients do repeat ids.
func (l *sightings) echoes(s sighting) bool {
	for n := l.count - 1; n >= max(0, l.count-len(l.ring)); n-- {
		first := &l.ring[n%len(l.ring)]
		if first.content != s.content {
			continue
		}
		echo := first.form != s.form
		if s.form == 0 { // the echo came first, and must not hide a later request too
			first.form = 0
		}
		return echo
	}
	return false
}
