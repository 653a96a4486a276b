// Package source is what the reader of a log format is written against. A
// reader turns lines into Events; this package masks them, takes their digests
// and counts the lines, so that no reader can forget to.
package source

import (
	"iter"

	"receipts/event"
)

// MaxLine is the longest line, in bytes, that any source may have.
const MaxLine = 64 << 20

// A Format is one kind of log.
type Format struct {
	// Name is what --from takes and what a seal records.
	Name string

	// Recognise reports whether a source is in this format, given its first
	// megabyte or less as UTF-8. That may stop in the middle of a line.
	Recognise func(head []byte) bool

	// Parse, if set, fills in the event of a line that can be understood alone,
	// and reports whether there is one. It runs on all cores, ahead of Read. The
	// event's digest is that of the masked line, so a format whose lines hold
	// prompts or other short private text must use Input.Emit instead. It may
	// keep parts of the line in e and nowhere else, and e's lists must be its own.
	Parse func(line string, e *event.Event) bool

	// Read goes through the source in order. If nil, each event from Parse is
	// kept and the other lines are skipped.
	//
	// What Read emits before the input ends must not depend on later lines: that
	// is how an append knows a log that has grown.
	Read func(in *Input) error

	// Mask, if set, replaces mask.Line for the digest of the whole source, in a
	// format that spells secrets its own way. It must not keep its argument.
	Mask func(line string) string

	// Identity, if set, clears from a shallow copy of an emitted event what its digest
	// must leave out. An append then knows it again though a longer source tells more.
	Identity func(*event.Event)

	// Earlier, if set, yields what an event may have been while less was known of the
	// agents above it, the least first. A chain may hold one of these in its place.
	Earlier func(event.Event) iter.Seq[event.Event]

	// Waits, if set, says that Read holds events back for later lines, so that a longer
	// source gives them in another place. It reports whether e may be one that was
	// given without those lines.
	Waits func(e *event.Event) bool

	// HoldsEvents says that Read may leave whole records for the next append, and not
	// only a torn one: see Input.Hold. It is not asked to in a log that has been rotated.
	HoldsEvents bool

	// Copied, if set, reports whether a call or outcome is one that a resumed session
	// may copy into another log, and clears from a shallow copy of it what may differ
	// there. Events that are then equal share one receipt.
	Copied func(*event.Event) bool
}

// A Line is one line of a source that is not blank.
type Line struct {
	Number int
	Bytes  []byte // without its end; good until the next line is asked for
	Torn   bool   // it is the last and has no end, so it may be half written

	Parsed bool         // Format.Parse found an event
	Event  *event.Event // that event, masked and not to be changed; good as long as Bytes, and nil without Parse

	content []byte // see Delivery
}

func keepParsed(in *Input) error {
	for line := range in.Lines() {
		if line.Parsed {
			in.Keep(line)
		} else {
			in.Skip()
		}
	}
	return nil
}
