// Package auditd reads the logs of the Linux audit daemon.
package auditd

import (
	"bytes"
	"strings"

	"receipts/event"
	"receipts/ingest/source"
)

// Format is audit.log, raw or enriched.
var Format = source.Format{Name: "auditd", Recognise: recognise, Read: read, Mask: maskLine}

// Live returns Format for one log that is being followed. rotated says, at the log's
// end, that it can grow no more. waiting says, in a pause, that an event is held back.
func Live(rotated func() bool) (format source.Format, waiting func() bool) {
	r := &reader{rotated: rotated}
	format = Format
	format.Read = r.read
	return format, r.waiting
}

func recognise(head []byte) bool {
	const mostLines = 20 // ausearch puts a few of its own first
	number := 0
	for text := range strings.Lines(string(head[:min(len(head), 64<<10)])) {
		if _, ok := parseLine(text); ok {
			return true
		}
		if number++; number == mostLines {
			break
		}
	}
	return false
}

// patience is how many lines may pass before an event with no closing record
// counts as complete.
const patience = 1000

// The records of one event share a stamp, and interleave with those of others.
type reader struct {
	in      *source.Input
	rotated func() bool         // or nil
	open    map[groupKey]*group // but for the newest, which most records belong to
	newest  *group
	queue   []*group // oldest first; some have been emitted
	spare   []*group
}

type groupKey struct{ node, stamp string }

// joinsRecords reports whether another record follows a CR in the line.
func joinsRecords(line []byte) bool {
	cr := bytes.IndexByte(line, '\r')
	return cr >= 0 && bytes.Contains(line[cr:], []byte("msg=audit("))
}

func read(in *source.Input) error { return new(reader).read(in) }

func (r *reader) read(in *source.Input) error {
	r.in, r.open = in, map[groupKey]*group{}
	for text := range in.Lines() {
		switch l, ok := parseLine(string(text.Bytes)); {
		case joinsRecords(text.Bytes):
			in.Emit(event.Event{Kind: event.Unparsed, Reason: "several records are on one line, since the file's lines end in CR alone"})
		case text.Torn && r.hold():
			return nil // it may belong to any open event, even one whose patience ends here
		case ok:
			r.add(l, text.Number)
		case !text.Torn && strings.Contains(string(text.Bytes), "msg=audit("):
			in.Emit(event.Event{Kind: event.Unparsed, Reason: "not an audit record"})
		case text.Torn:
			in.SkipTorn()
		default:
			in.Skip()
		}
		r.expire(text.Number - patience)
	}
	// Neither the end of a growing log nor a silence shows that an open event is whole.
	if r.waiting() && !r.hold() {
		r.expire(in.Number())
	}
	return nil
}

// waiting reports whether an event is open.
func (r *reader) waiting() bool { return r.newest != nil || len(r.open) > 0 }

// hold leaves what is unfinished for the next append, if there can be one.
func (r *reader) hold() bool { return (r.rotated == nil || !r.rotated()) && r.in.Hold() }

func (r *reader) add(l line, number int) {
	key := groupKey{l.node, l.stamp}
	g := r.newest
	if g == nil || g.key != key {
		g = r.open[key]
	}
	if g == nil {
		if l.kind == "EOE" {
			r.in.Merge()
			return
		}
		g = r.start()
		g.key, g.first, g.kind = key, number, l.kind
	}
	g.last = number
	g.add(l)
	// The kernel writes PROCTITLE last, and a program's own record stands alone.
	if l.kind == "EOE" || l.kind == "PROCTITLE" && g.syscall != "" && g.args.whole() || g.first == g.last && strings.Contains(l.body, "msg='") {
		r.emit(g)
	}
}

// start returns an empty group, as the newest.
func (r *reader) start() *group {
	if r.newest != nil {
		r.open[r.newest.key] = r.newest
	}
	if n := len(r.spare) - 1; n >= 0 {
		r.newest, r.spare = r.spare[n], r.spare[:n]
		r.newest.done = false
	} else {
		r.newest = new(group)
	}
	r.queue = append(r.queue, r.newest)
	return r.newest
}

// expire emits the oldest events that have had no record since a line.
func (r *reader) expire(since int) {
	for len(r.queue) > 0 && (r.queue[0].done || r.queue[0].last <= since) {
		if !r.queue[0].done {
			r.emit(r.queue[0])
		}
		if r.spare = append(r.spare, r.queue[0]); len(r.queue) == 1 {
			r.queue = r.queue[:0] // keeps its room
		} else {
			r.queue = r.queue[1:]
		}
	}
}

func (r *reader) emit(g *group) {
	if g == r.newest {
		r.newest = nil
	} else {
		delete(r.open, g.key)
	}
	g.finish()
	r.in.Emit(g.e)
	*g = group{done: true}
}
