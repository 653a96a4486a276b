package replay

import (
	"slices"
	"strings"
	"sync"

	"receipts/ingest/mask"
)

// A tally counts the Requests of some flows, each of another kind, and then packs
// them tight. It is used again and again, so its memory is at hand and its shapes
// are shared.
type tally struct {
	shapes  map[string]*shape
	index   map[entryKey]int
	entries []entry // and, past their length, spare lists
	flows   []*flow
	members [][]int // the entries of each flow
}

// A shape is what the paths of one Request have in common.
type shape struct {
	key  string // see appendKey
	text string // see Request.Shape
}

type entryKey struct {
	kind  *kind
	shape *shape
}

// An entry is a Request with its paths as a list.
type entry struct {
	Request
	paths []string
}

// maxShapes is how many a tally remembers from one use to the next.
const maxShapes = 4096

var tallies = sync.Pool{New: func() any { return &tally{shapes: map[string]*shape{}, index: map[entryKey]int{}} }}

func newTally() *tally { return tallies.Get().(*tally) }

func (t *tally) shape(key []byte) *shape {
	s := t.shapes[string(key)]
	if s == nil {
		s = &shape{key: string(key)}
		if text, _, _ := strings.Cut(s.key, separator); text != mask.Mark {
			s.text = text
		}
		t.shapes[s.key] = s
	}
	return s
}

// find returns nil if there is no such entry. An entry is good until the next is made.
func (t *tally) find(k *kind, s *shape) *entry {
	if i, known := t.index[entryKey{k, s}]; known {
		return &t.entries[i]
	}
	return nil
}

func (t *tally) newEntry(f *flow, s *shape) *entry {
	if f.slot == 0 {
		t.flows, t.members = append(t.flows, f), lengthen(t.members)
		f.slot = len(t.flows)
		t.members[f.slot-1] = t.members[f.slot-1][:0]
	}
	i := len(t.entries)
	t.index[entryKey{f.kind, s}], t.members[f.slot-1], t.entries = i, append(t.members[f.slot-1], i), lengthen(t.entries)
	e := &t.entries[i]
	*e = entry{Request{Flow: &f.Flow, Shape: s.text, key: s.key, first: e.first[:0], BeforeReload: true}, e.paths[:0]}
	return e
}

// lengthen adds an item, which is whatever was there before.
func lengthen[T any](items []T) []T { return slices.Grow(items, 1)[:len(items)+1] }

// merge adds Requests that were counted before, or in another run, to a flow.
func (t *tally) merge(f *flow, requests []Request) {
	for i := range requests {
		r := &requests[i]
		s := t.shape([]byte(r.key))
		e := t.find(f.kind, s)
		if e == nil {
			e = t.newEntry(f, s)
			e.paths, e.varies = append(e.paths, r.Paths()...), r.varies
		} else {
			for _, path := range r.Paths() {
				e.addPath(path)
			}
		}
		e.first = append(e.first, r.first[:min(len(r.first), maxReceipts-len(e.first))]...)
		slices.Sort(e.first)
		e.Count, e.last, e.More, e.BeforeReload = e.Count+r.Count, r.last, e.More || r.More, e.BeforeReload && r.BeforeReload
	}
}

// finish gives each flow its Requests.
func (t *tally) finish() {
	for i, f := range t.flows {
		f.requests, f.slot = t.pack(t.members[i]), 0
	}
	// A large map would be slow to clear for each small use that follows.
	if len(t.shapes) <= maxShapes && len(t.index) <= maxShapes {
		clear(t.index)
		t.entries, t.flows, t.members = t.entries[:0], t.flows[:0], t.members[:0]
		tallies.Put(t)
	}
}

// pack lays entries side by side, since so many small lists would be slow to read and to collect.
func (t *tally) pack(members []int) []Request {
	var size, receipts int
	for _, i := range members {
		receipts += len(t.entries[i].first)
		for _, path := range t.entries[i].paths {
			size += len(path) + len(separator)
		}
	}
	var text strings.Builder
	text.Grow(size)
	requests, first := make([]Request, len(members)), make([]position, 0, receipts)
	for k, i := range members {
		e, r, start := &t.entries[i], &requests[k], text.Len()
		for n, path := range e.paths {
			if n > 0 {
				text.WriteString(separator)
			}
			text.WriteString(path)
		}
		*r, first = e.Request, append(first[len(first):], e.first...)
		r.paths, r.first = text.String()[start:], slices.Clip(first)
	}
	return requests
}

// add counts one event.
func (e *entry) add(at position, path string) {
	if len(e.first) < maxReceipts {
		e.first = append(e.first, at)
	}
	if e.Count, e.last = e.Count+1, at; path != "" {
		e.addPath(path)
	}
}

// addPath keeps a few paths, with always one that shows that a segment varies.
func (e *entry) addPath(path string) {
	known := e.varies
	if len(e.paths) > 0 {
		e.varies |= differences(e.paths[0], path)
	}
	switch {
	case e.varies == known && e.More, slices.Contains(e.paths, path):
	case e.varies == known && len(e.paths) >= maxPaths:
		e.More = true
	default:
		e.paths = append(e.paths, path)
	}
}

// differences returns a bit for each segment in which two paths differ.
func differences(a, b string) (segments uint64) {
	for i := 0; a != b; i++ {
		var x, y string
		x, a = cutSegment(a)
		y, b = cutSegment(b)
		if x != y {
			segments |= 1 << min(i, 63)
		}
	}
	return segments
}

// cutSegment is strings.Cut at a slash, which is slower on words this short.
func cutSegment(path string) (segment, rest string) {
	for i := range len(path) {
		if path[i] == '/' {
			return path[:i], path[i+1:]
		}
	}
	return path, ""
}
