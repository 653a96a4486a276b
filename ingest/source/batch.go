package source

import (
	"crypto/sha256"
	"slices"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/hexsum"
)

// A pending event has yet to reach the sink.
type pending struct {
	event.Event
	Delivery
	raw      bool // it still needs masking and a digest
	finished bool
}

// A batch is events on their way to the sink. It shares nothing with the reader,
// so any core can work on it.
type batch struct {
	events   []pending
	identity func(*event.Event)

	contents []byte // of the events
	bare     event.Event
	scratch  []byte
	digests  []byte // room for more in hex; what is put there is never overwritten
}

func (b *batch) add(e *event.Event, raw bool, d Delivery) {
	b.events = slices.Grow(b.events, 1)[:len(b.events)+1]
	p := &b.events[len(b.events)-1]
	p.Event, p.Delivery, p.raw, p.finished = *e, d, raw, d.Content != nil
}

// empty passes the events on, in order, and lets go of them: they may point into a huge line.
func (b *batch) empty(sink func(*event.Event, Delivery) error) (err error) {
	for i := 0; i < len(b.events) && err == nil; i++ {
		p := &b.events[i]
		if !p.finished {
			b.contents = b.contents[:0] // those before it have gone
			b.finish(p)
		}
		err = sink(&p.Event, p.Delivery)
	}
	clear(b.events)
	b.events, b.contents, b.bare = b.events[:0], b.contents[:0], event.Event{}
	if cap(b.contents) > hugeBytes {
		b.contents, b.scratch = nil, nil
	}
	return err
}

// finishAll does ahead of empty all that needs no order.
func (b *batch) finishAll() {
	for i := range b.events {
		b.finish(&b.events[i])
	}
}

func (b *batch) finish(p *pending) {
	e := &p.Event
	var digest [sha256.Size]byte
	line := e.Line
	if p.raw {
		e.Source, e.Line, e.Digest = 0, 0, ""
		mask.Event(e)
		start := len(b.contents)
		b.contents = e.AppendJSON(b.contents)
		p.Content = b.contents[start:]
		digest = b.digest(p)
	}
	if err := e.Validate(); err != nil {
		// One odd value must not cost the rest of the log, nor pass unnoticed.
		*e, p.Content = event.Event{Kind: event.Unparsed, Reason: err.Error(), Line: e.Line, Digest: e.Digest}, nil
	}
	if p.raw {
		if e.Line, e.Digest = line, b.hexOf(&digest); line == 0 {
			e.Line = p.Reached
		}
	}
	p.finished = true
}

func (b *batch) digest(p *pending) [sha256.Size]byte {
	if b.identity == nil {
		return sha256.Sum256(p.Content)
	}
	b.bare = p.Event
	b.identity(&b.bare)
	b.scratch = b.bare.AppendJSON(b.scratch[:0])
	return sha256.Sum256(b.scratch)
}

func (b *batch) hexOf(sum *digest) string {
	if cap(b.digests) == 0 {
		b.digests = make([]byte, 0, 16*hexsum.Size)
	}
	hex := hexsum.Append(b.digests, sum)
	b.digests = hex[len(hex):]
	return view(hex)
}
