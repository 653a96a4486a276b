// Package auditd reads the logs of the Linux audit daemon.
package auditd

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/source"
)

// Format is audit.log, raw or enriched.
var Format = source.Format{Name: "auditd", Recognise: recognise, Read: read, Mask: maskLine, Waits: isRecord, HoldsEvents: true}

// isRecord reports whether e is made of audit records, whose stamp no other event has.
func isRecord(e *event.Event) bool { return e.Kind != event.Unparsed }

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
	in     *source.Input
	open   map[groupKey]*group // but for the newest, which most records belong to
	newest *group
	closes bool     // this log ends its events with a record that says so
	stamp  string   // of the last record
	queue  []*group // oldest first; some have been emitted
	spare  []*group
}

type groupKey struct{ node, stamp string }

// joinsRecords reports whether another record follows a CR in the line.
func joinsRecords(line []byte) bool {
	cr := bytes.IndexByte(line, '\r')
	return cr >= 0 && bytes.Contains(line[cr:], []byte("msg=audit("))
}

func read(in *source.Input) error {
	r := &reader{in: in, open: map[groupKey]*group{}}
	in.OnQuiet(r.release)
	in.HoldsWhile(func() bool { return r.newest != nil || len(r.open) > 0 })
	for text := range in.Lines() {
		switch l, ok := parseLine(string(text.Bytes)); {
		case joinsRecords(text.Bytes):
			in.Emit(event.Event{Kind: event.Unparsed, Reason: "several records are on one line, since the file's lines end in CR alone"})
		case text.Torn && in.Hold():
			if g := r.find(l); ok && g != nil {
				g.torn = true
			}
			r.release()
			return nil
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
	if r.waiting() && in.Hold() {
		r.release()
	} else {
		r.expire(in.Number())
	}
	return nil
}

// unfinished reports whether the log shows that more of an open event is to come.
// Many never get a closing record, and to wait for one would leave them out for good.
func (r *reader) unfinished(g *group) bool {
	switch {
	case g.done:
		return false
	case g.torn:
		return true
	case !g.called: // a record such as AVC comes just before its SYSCALL, if it has one
		return r.closes && near(g.key.stamp, r.stamp) && !strings.HasPrefix(g.kind, "DAEMON_")
	}
	return r.closes || g.lacksRecords()
}

// near reports whether two stamps are as close as the audit tools expect one event's records to come.
func near(a, b string) bool {
	seconds := func(stamp string) float64 {
		clock, _, _ := strings.Cut(stamp, ":")
		n, _ := strconv.ParseFloat(clock, 64) // parseLine has seen its digits
		return n
	}
	return math.Abs(seconds(a)-seconds(b)) <= 2
}

// waiting reports whether an event is unfinished.
func (r *reader) waiting() bool { return slices.ContainsFunc(r.queue, r.unfinished) }

// release emits the open events that are not unfinished.
func (r *reader) release() {
	for _, g := range r.queue {
		if !g.done && !r.unfinished(g) {
			r.emit(g)
		}
	}
}

// find returns the open event that a record belongs to, or nil.
func (r *reader) find(l line) *group {
	key := groupKey{l.node, l.stamp}
	if r.newest != nil && r.newest.key == key {
		return r.newest
	}
	return r.open[key]
}

func (r *reader) add(l line, number int) {
	g := r.find(l)
	if g == nil {
		if l.kind == "EOE" {
			r.in.Merge()
			return
		}
		g = r.start()
		g.key, g.first, g.kind = groupKey{l.node, l.stamp}, number, l.kind
	}
	g.last, r.stamp = number, l.stamp
	g.add(l)
	r.closes = r.closes || l.kind == "EOE" || l.kind == "PROCTITLE"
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
