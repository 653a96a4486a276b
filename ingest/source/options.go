package source

import "receipts/event"

// Stats say what was read from a source.
type Stats struct {
	Lines   int    // not counting blank ones
	Reached int    // the number of the last line read
	Skipped int    // lines or records that hold no event
	Merged  int    // second printings of an event
	Digest  string // hex SHA-256 over the SHA-256 of each masked line
	Prior   string // Digest without the last line
	Held    bool   // a half-written last record was left for later, because of Options.Growing
	Torn    bool   // one was skipped for good
}

// A Delivery is what a sink is told besides the event.
type Delivery struct {
	// Reached is the number of the line last read. If that is the source's last,
	// a longer copy of the source may give another event.
	Reached int

	// Content, if not nil, is the JSON of the valid event without its Source, Line
	// and Digest. It saves encoding the event twice.
	Content []byte
}

// Options are the caller's side of a run.
type Options struct {
	// Folder, if set, is the files that were given beside the source.
	Folder *Folder

	// Sink takes each masked event. Its arguments are good only during the call, but
	// a copy of the event may be kept.
	Sink func(*event.Event, Delivery) error

	// Borrow says that Sink keeps no event's Fields, so that their memory can be used again.
	Borrow bool

	// Before is called before the reader is given a line, if StopsAt is set and holds
	// for the number of lines so far. It finds every event so far in Sink, which
	// without Tick may otherwise run beside the reader, on another goroutine.
	Before  func(*Progress) error
	StopsAt func(lines int) bool

	// Replaced, if set, is told of an event that gives way to its other printing,
	// before either reaches Sink.
	Replaced func(dropped, kept *event.Event)

	// Growing says that the source may be read again when it is longer, so a torn
	// last line that does not parse is left until then.
	Growing bool

	// Ended, if set, says at the end of such a source that it will grow no more after all.
	Ended func() bool

	// Tick, if set, makes the run live: lines are handled as they arrive, and a tick
	// that finds none waiting calls Pause. Pause ends the run by returning io.EOF.
	Tick  <-chan struct{}
	Pause func(Stats) error
}
