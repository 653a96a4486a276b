package ingest

import (
	"crypto/sha256"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
)

// A resumed session may copy earlier calls and outcomes into a new log. Each keeps
// the one receipt that it got first: see source.Format.Copied.

// An essence is what an event has in common with its copies.
type essence [16]byte

// A holder is where an event has its receipt.
type holder struct {
	log     int
	session string
}

// copies tells the events that have a receipt from another log.
type copies struct {
	// moved has the session in which each open, copied call has its receipt.
	moved map[copiedCall]string

	session string // the last one cloned
	bare    event.Event
	scratch []byte
}

type copiedCall struct {
	log           int
	session, call string
}

// essenceOf reports whether another log of the format could copy e.
func (c *copies) essenceOf(e *event.Event, format *source.Format) (essence, bool) {
	if format.Copied == nil {
		return essence{}, false
	}
	c.bare = *e
	if c.bare.Source, c.bare.Line, c.bare.Digest = 0, 0, ""; !format.Copied(&c.bare) {
		return essence{}, false
	}
	c.scratch = c.bare.AppendJSON(c.scratch[:0])
	sum := sha256.Sum256(c.scratch)
	return essence(sum[:]), true
}

// holder returns e's place in a log, without keeping its line alive.
func (c *copies) holder(e *event.Event, log int) holder {
	if c.session != e.Session {
		c.session = strings.Clone(e.Session)
	}
	return holder{log, c.session}
}

// drop notes that e, in the given log, is a copy of an event that first holds.
func (c *copies) drop(e *event.Event, log int, first holder) {
	if e.Kind != event.Tool || first.session == e.Session {
		return
	}
	call := copiedCall{log, e.Session, e.Call}
	if c.moved == nil {
		c.moved = map[copiedCall]string{}
	}
	record.Detach(&call.session, &call.call)
	c.moved[call] = first.session
}

// rejoin puts the outcome of a copied call in the session of the call's receipt,
// where it is a copy too or else ends that call. It reports whether it changed e.
func (c *copies) rejoin(e *event.Event, log int) bool {
	if len(c.moved) == 0 {
		return false
	}
	call := copiedCall{log, e.Session, e.Call}
	session, moved := c.moved[call]
	if delete(c.moved, call); !moved || e.Kind != event.Outcome {
		return false
	}
	e.Session = session
	return true
}

// written remembers the latest receipts that a log could copy.
type written struct {
	copies
	holders record.Recent[essence, holder]
	loaded  bool
}

// take reports whether another log has given e already, and whether it has changed e if not.
func (w *written) take(e *event.Event, format *source.Format, log int) (copied, changed bool) {
	changed = w.rejoin(e, log)
	key, ok := w.essenceOf(e, format)
	if !ok {
		return false, changed
	}
	if first, ok := w.holders.Get(key); ok && first.log != log {
		w.drop(e, log, first)
		return true, false
	}
	w.holders.Put(key, w.holder(e, log))
	return false, changed
}

// Together returns the sources for one pass of Events, in order, that visits a
// copied call once, as a chain of them all would.
func Together(sources []Source) []Source {
	if len(sources) < 2 {
		return sources
	}
	sources, seen := relate(sources), new(written)
	for i := range sources {
		sources[i].seen, sources[i].serial = seen, i
	}
	return sources
}

// isCopy is written.take for a chain that may have receipts from before.
func (f *feed) isCopy(e *event.Event) (copied, changed bool, err error) {
	if f.written == nil || f.format.Copied == nil {
		return false, false, nil
	}
	if !f.written.loaded {
		if err := f.loadWritten(); err != nil {
			return false, false, err
		}
	}
	copied, changed = f.written.take(e, &f.format, f.serial)
	return copied, changed, nil
}

// loadWritten reads the last receipts of a chain that is being appended to.
func (f *feed) loadWritten() error {
	w := f.written
	w.loaded = true
	end, ours := -1, map[int]bool{}
	for _, cursor := range f.w.Cursors() {
		if cursor.Format == f.format.Name {
			end, ours[cursor.ID] = max(end, cursor.End), true
		}
	}
	if end < 0 {
		return nil
	}
	for r, err := range f.log.Before(end) {
		if err != nil || end-r.Seq >= record.Remembered {
			return err
		}
		if key, ok := w.essenceOf(&r.Event, &f.format); ok && r.Type == chain.TypeEvent && ours[r.Source] {
			w.holders.Put(key, w.holder(&r.Event, -1))
		}
	}
	return nil
}
