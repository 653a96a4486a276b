package source

import (
	"cmp"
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
	raw  bool // it still needs masking and a digest
	line int  // its Line, while that is left out
}

// A batch is events on their way to the sink. It shares nothing with the reader,
// so any core can work on it.
type batch struct {
	events   []pending
	fields   event.Fields // of the raw ones
	finished bool
	identity func(*event.Event)
	borrow   bool // see Options

	contents []byte // of the events
	bare     event.Event
	scratch  []byte
	digests  []byte // room for more in hex; what is put there is never overwritten
}

// add returns a new event, which is zero since empty clears them.
func (b *batch) add() *pending {
	b.events = slices.Grow(b.events, 1)[:len(b.events)+1]
	return &b.events[len(b.events)-1]
}

// addRaw has fill make an event. Its Fields end up in b's, wherever fill put them.
func (b *batch) addRaw(fill func(*event.Event), reached int) {
	p, start := b.add(), len(b.fields)
	p.Fields, p.Reached, p.raw = b.fields[start:], reached, true
	fill(&p.Event)
	b.fields = append(b.fields, p.Fields...)
	if p.Fields = nil; len(b.fields) > start {
		p.Fields = slices.Clip(b.fields[start:])
	}
}

// groupSize is how many events take each step together. Their data stays in a
// core's first cache, and so does the code of the step.
const groupSize = 16

// empty passes the events on, in order, and lets go of them: they may point into a huge line.
func (b *batch) empty(sink func(*event.Event, Delivery) error) (err error) {
	for group := range slices.Chunk(b.events, groupSize) {
		if !b.finished {
			b.contents = b.contents[:0] // those before it have gone
			b.finish(group)
		}
		for i := 0; i < len(group) && err == nil; i++ {
			err = sink(&group[i].Event, group[i].Delivery)
		}
		clear(group)
	}
	if !b.borrow {
		b.fields = b.fields[len(b.fields):]
	}
	clear(b.fields)
	b.events, b.fields, b.contents, b.bare, b.finished = b.events[:0], b.fields[:0], b.contents[:0], event.Event{}, false
	if cap(b.contents) > hugeBytes {
		b.fields, b.contents, b.scratch = nil, nil, nil
	}
	return err
}

// finishAll does ahead of empty all that needs no order.
func (b *batch) finishAll() {
	for group := range slices.Chunk(b.events, groupSize) {
		b.finish(group)
	}
	b.finished = true
}

func (b *batch) finish(group []pending) {
	masker := mask.Borrow()
	for i := range group {
		if p := &group[i]; p.raw {
			p.line, p.Source, p.Line, p.Digest = cmp.Or(p.Line, p.Reached), 0, 0, ""
			masker.Event(&p.Event)
		}
	}
	masker.Return()
	for i := range group {
		if p, start := &group[i], len(b.contents); p.raw {
			b.contents = p.AppendJSON(b.contents)
			p.Content = b.contents[start:]
		}
	}
	var digests [groupSize]digest
	for i := range group {
		if p := &group[i]; p.raw {
			digests[i] = b.digest(p)
		}
	}
	for i := range group {
		p := &group[i]
		if p.raw || p.Content == nil {
			p.validate()
		}
		if p.raw {
			p.Line, p.Digest = p.line, b.hexOf(&digests[i])
		}
	}
}

// validate keeps one odd value from costing the rest of the log, or passing unnoticed.
func (p *pending) validate() {
	if err := p.Validate(); err != nil {
		p.Event, p.Content = event.Event{Kind: event.Unparsed, Reason: err.Error(), Line: p.Line, Digest: p.Digest}, nil
	}
}

func (b *batch) digest(p *pending) digest {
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
