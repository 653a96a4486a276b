package replay

import (
	"slices"
	"strings"
	"sync"
)

// A tally adds to Requests. It keeps their paths as lists until it is finished.
type tally struct {
	open  []*Request
	paths [][]string // of each, and then spare lists
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

func newTally() *tally { return tallies.Get().(*tally) }

func (t *tally) finish() {
	for i, r := range t.open {
		if r.slot = 0; len(t.paths[i]) == 1 {
			r.paths = strings.Clone(t.paths[i][0]) // to let go of its chunk
		} else {
			r.paths = strings.Join(t.paths[i], separator)
		}
	}
	t.open = t.open[:0]
	tallies.Put(t)
}

// add counts one event.
func (t *tally) add(r *Request, at position, path string) {
	if r.Count < maxReceipts {
		r.first[r.Count] = at
	}
	if r.Count, r.last = r.Count+1, at; path != "" {
		t.addPath(r, path)
	}
}

// merge adds the same request as a later run saw it.
func (t *tally) merge(r, later *Request) {
	copy(r.first[min(r.Count, maxReceipts):], later.first[:])
	for _, path := range later.Paths() {
		t.addPath(r, path)
	}
	r.Count, r.More, r.BeforeReload = r.Count+later.Count, r.More || later.More, r.BeforeReload && later.BeforeReload
	slices.Sort(r.positions())
}

// addPath keeps a few paths, with always one that shows that a segment varies.
func (t *tally) addPath(r *Request, path string) {
	if r.slot == 0 {
		if t.open = append(t.open, r); len(t.paths) < len(t.open) {
			t.paths = append(t.paths, nil)
		}
		r.slot = int32(len(t.open))
		t.paths[r.slot-1] = append(t.paths[r.slot-1][:0], r.Paths()...)
	}
	paths, known := &t.paths[r.slot-1], r.varies
	if len(*paths) > 0 {
		r.varies |= differences((*paths)[0], path)
	}
	switch {
	case r.varies == known && r.More, slices.Contains(*paths, path):
	case r.varies == known && len(*paths) >= maxPaths:
		r.More = true
	default:
		*paths = append(*paths, path)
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
