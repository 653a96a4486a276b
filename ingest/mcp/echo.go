package mcp

import (
	"hash/maphash"

	"receipts/event"
)

// A sighting is a request that has its event, as hashes. An id is 0 if there was none.
type sighting struct {
	id, tool, content, form uint64
	echoed                  bool // by a text with no id
}

// sightings are the latest requests. A server's own log may tell of them again.
type sightings struct {
	ring    [64]sighting
	count   int
	wrapped bool // one was in a form; until then none can be an echo
}

func (r *reader) hash(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(r.seed, text)
}

// sighting goes by the event, since an echo may order and escape its JSON otherwise.
func (r *reader) sighting(e *event.Event, id string, at place) sighting {
	s := sighting{id: r.hash(id), tool: r.hash(e.Tool), form: at.form}
	for _, text := range [...]string{e.Activity, e.Command, e.File, e.URL, e.Method, e.Dir} {
		s.content = s.content*31 + r.hash(text)
	}
	for _, f := range e.Fields {
		s.content = (s.content*31+r.hash(f.Name))*31 + r.hash(f.Value)
	}
	return s
}

func (l *sightings) add(s sighting) {
	l.ring[l.count%len(l.ring)] = s
	l.count++
}

// back returns the nth latest, from 0, or nil.
func (l *sightings) back(n int) *sighting {
	if n >= min(l.count, len(l.ring)) {
		return nil
	}
	return &l.ring[(l.count-1-n)%len(l.ring)]
}

// echoes reports whether s is a request that was read in another form. The same
// in one form is another request: clients do repeat ids.
func (l *sightings) echoes(s sighting) bool {
	l.wrapped = l.wrapped || s.form != 0
	for n := 0; l.wrapped && l.back(n) != nil; n++ {
		first := l.back(n)
		if first.tool != s.tool || first.content != s.content || first.id != s.id && (s.id != 0 || s.form == 0) {
			continue
		}
		if first.form == s.form {
			return false
		}
		if s.form == 0 { // the echo came first, and must not hide a later request too
			first.form = 0
		}
		return true
	}
	return false
}

// echoedInPart is echoes for a text that gave only these, or 0. With no id, it
// can be the one such echo of a call of its tool, and with neither, of the latest.
func (l *sightings) echoedInPart(id, tool uint64) bool {
	for n := 0; l.back(n) != nil && (n == 0 || id != 0 || tool != 0); n++ {
		switch first := l.back(n); {
		case first.tool == 0, tool != 0 && tool != first.tool:
		case id == 0 && !first.echoed:
			first.echoed = true
			return true
		case id != 0 && id == first.id:
			return true
		}
	}
	return false
}
