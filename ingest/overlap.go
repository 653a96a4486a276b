package ingest

import (
	"slices"

	"receipts/chain"
	"receipts/event"
)

// Past these an overlap is in doubt, and its events are kept.
const (
	longestOverlap = 500_000 // events; a log that has only grown has no such limit
	mostAttempts   = 64      // per source, since each reads the chain
)

// cursors indexes the sources that a chain remembers.
type cursors struct {
	byCount map[int][]*chain.Source // by their number of events
	byPrior map[int][]*chain.Source // by their number of lines before the last
	byLines map[int][]*chain.Source
	byLast  map[string][]*chain.Source
	logs    logsRead
}

func (c *cursors) add(s chain.Source) {
	if c.byCount == nil {
		*c = cursors{map[int][]*chain.Source{}, map[int][]*chain.Source{}, map[int][]*chain.Source{}, map[string][]*chain.Source{}, logsRead{}}
	}
	c.byCount[s.Events] = append(c.byCount[s.Events], &s)
	c.byLines[s.Lines] = append(c.byLines[s.Lines], &s)
	c.byLast[s.Last] = append(c.byLast[s.Last], &s)
	c.logs.add(&s)
	if s.Prior != "" {
		c.byPrior[s.Lines-1] = append(c.byPrior[s.Lines-1], &s)
	}
}

// endsNear reports whether a source ends after so many lines, or in the next.
func (c *cursors) endsNear(lines int) bool { return c.byLines[lines] != nil || c.byPrior[lines] != nil }

// has reports whether a log has been read before, and held back no more than now.
func (c *cursors) has(digest string, held bool) bool {
	return c.logs.whole(digest) || held && c.logs.has(digest)
}

// An overlap looks for the point at which a source's first events turn out to be
// the last events of an earlier one.
type overlap struct {
	log     *chain.Log
	mark    chain.Mark // before the source's first receipt
	earlier cursors

	// The body is the source without the overflow warnings that a dump starts with.
	body     digests
	length   int
	timed    bool
	attempts int
	matched  []int // sources whose end has been found, by the seq of that end
}

// endsAt takes a source's nth event, and the run of all n. It returns the
// earlier source that ends with those events, if there is one.
func (o *overlap) endsAt(e *event.Event, n int, run *digests) (*chain.Source, error) {
	if o.length > 0 || e.Kind != event.Gap {
		o.length++
		o.body.add(e.Digest)
		o.timed = o.timed || e.Time != ""
	}
	for _, cursor := range o.earlier.byCount[n] {
		if cursor.Last == e.Digest && cursor.Run == run.sum() {
			o.matched = append(o.matched, cursor.End)
			return cursor, nil
		}
	}
	// Without times, equal lines may as well be new events that look the same.
	if !o.timed || o.length > longestOverlap {
		return nil, nil
	}
	for _, cursor := range o.earlier.byLast[e.Digest] {
		// Where repeated lines let several overlaps fit, the shortest loses nothing.
		if slices.Contains(o.matched, cursor.End) || o.attempts == mostAttempts {
			continue
		}
		o.attempts++
		if ok, err := o.isEndOf(cursor); ok || err != nil {
			o.matched = append(o.matched, cursor.End)
			return cursor, err
		}
	}
	return nil, nil
}

// isEndOf compares the body with the last receipts of a source.
func (o *overlap) isEndOf(cursor *chain.Source) (bool, error) {
	tail := make([]chain.Hash, 0, o.length)
	for r, err := range o.log.Before(cursor.End) {
		if err != nil {
			return false, err
		}
		var digest chain.Hash
		if r.Type != chain.TypeEvent || r.Source != cursor.ID || digest.UnmarshalText([]byte(r.Digest)) != nil {
			continue
		}
		if tail = append(tail, digest); len(tail) == o.length {
			var run digests
			for _, digest := range slices.Backward(tail) {
				run.add(digest.String())
			}
			return run.sum() == o.body.sum(), nil
		}
	}
	return false, nil
}
