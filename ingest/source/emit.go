package source

import (
	"crypto/sha256"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/hexsum"
)

// Emit masks e and passes it on. Its Line defaults to the line last read. Its
// digest is of its own masked fields, so it tells nothing that they do not.
// The caller must not change e's lists or Fields afterwards.
func (in *Input) Emit(e event.Event) {
	// Pause must find every event so far in the sink.
	if in.relay == nil && in.opts.Tick == nil {
		in.relay = newRelay(in.finish)
	}
	in.deliver(&e, true)
}

// Keep passes on the event that Format.Parse found in a line.
func (in *Input) Keep(line *Line) {
	if line.Torn && line.Event.Kind == event.Unparsed && in.Hold() {
		return
	}
	in.deliver(line.Event, false)
}

func (in *Input) deliver(e *event.Event, raw bool) {
	if in.failed() {
		return
	}
	p := &in.one
	if in.relay != nil {
		p = in.relay.place()
	}
	p.Event, p.raw, p.reached = *e, raw, in.stats.Reached
	var err error
	if in.relay != nil {
		err = in.relay.filled(&in.unsent)
	} else {
		err = in.finish(p)
		*p = pending{} // it may point into a huge line
	}
	if err != nil {
		in.err = err
	}
}

// finish may run beside the reader, so it shares nothing with it.
func (in *Input) finish(p *pending) error {
	e, d := &p.Event, Delivery{Reached: p.reached}
	var digest [sha256.Size]byte
	line := e.Line
	if p.raw {
		e.Source, e.Line, e.Digest = 0, 0, ""
		mask.Event(e)
		in.content = e.AppendJSON(in.content[:0])
		d.Content, digest = in.content, in.digest(e)
	}
	if err := e.Validate(); err != nil {
		// One odd value must not cost the rest of the log, nor pass unnoticed.
		*e, d.Content = event.Event{Kind: event.Unparsed, Reason: err.Error(), Line: e.Line, Digest: e.Digest}, nil
	}
	if p.raw {
		if e.Line, e.Digest = line, hexOf(&digest); line == 0 {
			e.Line = p.reached
		}
	}
	return in.opts.Sink(e, d)
}

// digest hashes the event whose JSON is in.content.
func (in *Input) digest(e *event.Event) [sha256.Size]byte {
	if in.identity == nil {
		return sha256.Sum256(in.content)
	}
	in.bare = *e
	in.identity(&in.bare)
	in.scratch = in.bare.AppendJSON(in.scratch[:0])
	return sha256.Sum256(in.scratch)
}

func hexOf(digest *[sha256.Size]byte) string {
	return string(hexsum.Append(make([]byte, 0, hexsum.Size), digest))
}

// Skip counts a line or record that holds no event.
func (in *Input) Skip() { in.stats.Skipped++ }

// Hold leaves a half-written last record for later, if the source may be read
// again when it is longer, and reports whether it did.
func (in *Input) Hold() bool {
	if in.opts.Growing {
		in.stats.Held = true
		in.Skip()
	}
	return in.opts.Growing
}

// SkipTorn gives up on a half-written last record that Hold would not take. The
// seal says so, since the record may have been an event.
func (in *Input) SkipTorn() {
	in.stats.Torn = true
	in.Skip()
}

// Held reports whether Hold has left something for later, so that more must come.
func (in *Input) Held() bool { return in.stats.Held }

// Merge counts a line or record that repeats an event already emitted.
func (in *Input) Merge() { in.stats.Merged++ }

// MergeTwin is Merge for two events from Format.Parse, of which only one will be kept.
func (in *Input) MergeTwin(dropped, kept *event.Event) {
	if in.Merge(); in.opts.Replaced != nil {
		in.settle()
		in.opts.Replaced(dropped, kept)
	}
}
