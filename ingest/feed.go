package ingest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
)

// longestRest bounds chain.Source.Rest. A document whose events all come at its
// end has more, and is recognised again only by its events.
const longestRest = 256

// A feed takes the events of one source into the chain.
//
// When appending, it cannot know that the source's first events are old until it
// meets the last of them. It writes them as new and takes them back then, which
// needs no memory and no second pass.
type feed struct {
	*session
	src      Source
	format   source.Format
	serial   int    // among the session's feeds
	evidence string // see chain.Source

	id       int
	tally    Tally
	events   int
	run      digests
	last     string
	rest     []string // digests of the events that came while restLine was the line last read
	restLine int
	twins    []*twinLog
	recorded string                     // the source digest at the last checkpoint, with its count of events
	overlap  *overlap                   // nil when nothing can be, or can still be, taken back
	expected []string                   // digests that the chain has from the end of a shorter copy
	early    map[string]int             // and how often it has each from before the lines that they waited for
	given    record.Recent[string, int] // how often the source has given each, if early may be needed
}

func (s *session) newFeed(src Source, format source.Format) *feed {
	return &feed{session: s, src: src, format: format, serial: int(s.feeds.Add(1)), id: -1}
}

func (f *feed) options() source.Options {
	opts := source.Options{Folder: f.src.folder, Sink: f.take, Borrow: true, Growing: f.growing}
	if len(f.earlier.byLines) > 0 {
		opts.Before, opts.StopsAt, opts.Replaced = f.before, f.earlier.endsNear, f.replaced
	}
	return opts
}

// A writeError is a failure of the chain, not of the source being read.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

func (f *feed) blame(err error) error {
	if _, ok := errors.AsType[writeError](err); ok {
		return err
	}
	return named(f.src, err)
}

// start opens the chain if need be, and gives the source a number if it has none.
func (f *feed) start(first *event.Event) error {
	if f.w.Header() == nil {
		header := f.opts.Header
		if header.RunID == "" {
			header.RunID = "run-" + first.Digest[:16]
		}
		if err := f.w.Open(header); err != nil {
			return err
		}
	}
	if f.id < 0 {
		f.id = f.nextID
	}
	if len(f.earlier.byCount) > 0 {
		f.overlap = &overlap{log: f.log, mark: f.log.Mark(), earlier: f.earlier}
	}
	return nil
}

func (f *feed) take(e *event.Event, d source.Delivery) error {
	if d.Reached != f.restLine {
		f.rest, f.restLine = f.rest[:0], d.Reached
	}
	if err := f.write(e, d.Content); err != nil {
		return writeError{err}
	}
	return nil
}

func (f *feed) write(e *event.Event, content []byte) error {
	if f.events == 0 {
		if err := f.start(e); err != nil {
			return err
		}
	}
	f.events++
	f.run.add(e.Digest)
	f.last = e.Digest
	if len(f.rest) <= longestRest {
		f.rest = append(f.rest, e.Digest)
	}
	times := f.countGiven(e)
	merged := f.hasTwin(e)              // asked even of known events, so that each twin is claimed
	copied, changed, err := f.isCopy(e) // and this, so that each open call is known
	if err != nil {
		return err
	}
	if f.overlap != nil {
		if cursor, err := f.overlap.endsAt(e, f.events, &f.run); err != nil {
			return err
		} else if cursor != nil {
			return f.takeBack(cursor, nil)
		}
	}
	if i := slices.Index(f.expected, e.Digest); i >= 0 {
		f.expected = slices.Delete(f.expected, i, i+1)
		f.tally.Known++
		return nil
	}
	if times <= f.early[e.Digest] {
		f.tally.Known++
		return nil
	}
	if merged || copied {
		f.tally.Merged++
		return nil
	}
	e.Source = f.id
	f.tally.count(e)
	if content != nil && !changed {
		return f.w.EncodedEvent(e, content)
	}
	return f.w.Event(e)
}

// countGiven returns how often the source has now given an event: a log may have a
// record twice, and only the chain's copies are known.
func (f *feed) countGiven(e *event.Event) int {
	if !f.format.HoldsEvents || f.overlap == nil && f.early == nil {
		return 1
	}
	times, _ := f.given.Get(e.Digest)
	f.given.Put(e.Digest, times+1)
	return times + 1
}

// before notices that the lines so far are an earlier source, or that the coming
// line is, or completes, the last line of one.
func (f *feed) before(at *source.Progress) error {
	if f.recorded != "" {
		return nil
	}
	if err := f.sameText(at.Lines(), at.Digest); err != nil {
		return err
	}
	for _, cursor := range f.earlier.byPrior[at.Lines()] {
		likely := at.Lines() > 0 || cursor.Held || cursor.Torn // any two documents of one line have the same lines before it
		if cursor.Prior != at.Digest() || !at.Extends(cursor.Digest, likely) {
			continue
		}
		if err := f.takeBack(cursor, cursor.Rest); err != nil {
			return writeError{err}
		}
	}
	return nil
}

// sameText takes back the events so far if their lines are an earlier source,
// and no event of that source is still to come but those in f.early.
func (f *feed) sameText(lines int, digest func() string) error {
	for _, cursor := range f.earlier.byLines[lines] {
		hasAll := cursor.Events == f.events
		if f.format.Waits != nil { // as many events need not be the same ones
			hasAll = !cursor.Held || hasAll && cursor.Run == f.run.sum()
		}
		if cursor.Format == f.format.Name && hasAll && cursor.Digest == digest() {
			if err := f.takeBack(cursor, nil); err != nil {
				return writeError{err}
			}
		}
	}
	return nil
}

// replaced keeps an event single when a shorter copy ended between its two
// printings, unless the second shows another decision.
func (f *feed) replaced(dropped, kept *event.Event) {
	if i := slices.Index(f.expected, dropped.Digest); i >= 0 && dropped.Decision == kept.Decision {
		f.expected[i] = kept.Digest
	}
}

// takeBack drops the events so far, which the chain has from cursor's source.
func (f *feed) takeBack(cursor *chain.Source, expected []string) error {
	another := f.id != cursor.ID
	f.id, f.tally, f.expected = cursor.ID, Tally{Known: f.events}, slices.Clone(expected)
	if another && f.format.Waits != nil {
		if err := f.loadEarly(); err != nil {
			return err
		}
	}
	if f.events == 0 {
		return nil
	}
	return f.log.Rewind(f.overlap.mark)
}

// loadEarly reads which of the source's last receipts could not wait for later lines.
func (f *feed) loadEarly() error {
	end, count := -1, 0
	for _, cursors := range f.earlier.byLines {
		for _, cursor := range cursors {
			if cursor.ID == f.id {
				end = max(end, cursor.End)
			}
		}
	}
	f.early = map[string]int{}
	for r, err := range f.log.Before(end) {
		if err != nil || count == record.Remembered {
			return err
		}
		if r.Type == chain.TypeEvent && r.Source == f.id {
			if count++; f.format.Waits(&r.Event) {
				f.early[strings.Clone(r.Digest)]++
			}
		}
	}
	return nil
}

// checkpoint notes for the next seal how far the source has been read. Nothing
// before it can be taken back.
func (f *feed) checkpoint(stats source.Stats) error {
	state := fmt.Sprint(stats.Digest, f.events)
	if f.events == 0 || state == f.recorded {
		return nil
	}
	first := f.recorded == ""
	if f.overlap != nil && f.tally.Receipts > 0 {
		if err := f.sameText(stats.Lines, func() string { return stats.Digest }); err != nil {
			return err
		}
	}
	f.overlap, f.recorded, f.nextID = nil, state, max(f.nextID, f.id+1)
	if first && f.tally.Receipts == 0 && f.earlier.has(stats.Digest, stats.Held) {
		return nil // the very same log again
	}
	cursor := chain.Source{
		ID: f.id, Format: f.format.Name, Lines: stats.Lines, Skipped: stats.Skipped, Merged: stats.Merged + f.tally.Merged,
		Known: f.tally.Known, Digest: stats.Digest, Held: stats.Held, Torn: stats.Torn, Evidence: f.evidence,
		Events: f.events, Run: f.run.sum(), Last: f.last, End: f.w.Size() - 1,
	}
	if n := len(f.rest); f.restLine == stats.Reached && n <= longestRest {
		cursor.Prior, cursor.Rest = stats.Prior, slices.Clone(f.rest)
	} else if stats.Held && f.format.HoldsEvents {
		cursor.Prior = stats.Prior // a longer copy gives its events in another order; f.early does for Rest
	}
	f.fresh = append(f.fresh, cursor)
	if !f.keepAll {
		f.earlier.add(cursor)
	}
	return nil
}

// digests is a running SHA-256 over event digests. Its zero value is ready.
type digests struct {
	state   hash.Hash
	scratch [2 * sha256.Size]byte
}

func (d *digests) add(digest string) {
	if d.state == nil {
		d.state = sha256.New()
	}
	d.state.Write(d.scratch[:copy(d.scratch[:], digest)])
}

func (d *digests) sum() chain.Hash {
	d.add("")
	return chain.Hash(d.state.Sum(nil))
}
