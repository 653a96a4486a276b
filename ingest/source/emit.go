package source

import "receipts/event"

// Emit masks e and passes it on. Its Line defaults to the line last read. Its
// digest is of its own masked fields, so it tells nothing that they do not.
// The caller may use e's Fields again, but must not change its lists.
func (in *Input) Emit(e event.Event) { in.Make(func(made *event.Event) { *made = e }) }

// Make is a quicker Emit, for an empty event that fill completes where it will
// stay. fill must not keep the event or its Fields, nor use in.
func (in *Input) Make(fill func(*event.Event)) {
	if in.failed() {
		return
	}
	// Pause must find every event so far in the sink.
	if in.relay == nil && in.opts.Tick == nil {
		in.relay = newRelay(batch{identity: in.one.identity, borrow: in.one.borrow}, in.opts.Sink)
	}
	in.filling().addRaw(fill, in.Number())
	in.send()
}

// Keep passes on the event that Format.Parse found in a line.
func (in *Input) Keep(line *Line) {
	switch d := (Delivery{in.Number(), line.content}); {
	case line.Torn && line.Event.Kind == event.Unparsed && in.Hold(), in.failed():
	case in.relay != nil || line.content == nil:
		p := in.filling().add()
		p.Event, p.Delivery = *line.Event, d
		in.send()
	default:
		in.note(in.opts.Sink(line.Event, d))
	}
}

// filling returns the batch that takes the next event.
func (in *Input) filling() *batch {
	if in.relay != nil {
		return in.relay.filling
	}
	return &in.one
}

// send passes that batch on, if it is due.
func (in *Input) send() {
	if in.relay != nil {
		in.note(in.relay.filled(&in.unsent))
	} else {
		in.note(in.one.empty(in.opts.Sink))
	}
}

// note keeps an error of the sink's.
func (in *Input) note(err error) {
	if err != nil {
		in.err = err
	}
}

// Skip counts a line or record that holds no event.
func (in *Input) Skip() { in.stats.Skipped++ }

// Hold leaves a half-written last record or event for later, if the source may be read
// again when it is longer, and reports whether it did.
func (in *Input) Hold() bool {
	if !in.opts.Growing || in.opts.Ended != nil && in.opts.Ended() {
		return false
	}
	in.stats.Held = true
	in.Skip()
	return true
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
