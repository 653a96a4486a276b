// Package record finds the JSON records of a log, however they were saved: one
// a line, indented and back to back, or in one list.
package record

import (
	"strings"

	"receipts/event"
	"receipts/ingest/source"
	"receipts/internal/jsontree"
)

// A Layout says where a format's records are. Most need only the zero Layout.
type Layout struct {
	// Trim, if set, drops what comes before the next record in a line, or all of
	// the line if there is none.
	Trim func(line string) string

	// Passed, if set, is given what Trim dropped of a whole line, and reports
	// whether it made an event of that after all.
	Passed func(text string) bool

	// Take, if set, takes nested objects as they close: see jsontree.Parser.
	Take func(key string, v jsontree.Value) bool
}

// Read calls visit with each record, which is good only during the call. A
// record for which visit returns false is counted as skipped. A damaged one
// becomes an unparsed event, since it may have held a tool call; half a last
// line is only noted, as the rest of it may be on its way.
func (l Layout) Read(in *source.Input, visit func(jsontree.Value) bool) error {
	torn, ended, useful := false, false, false
	s := scanner{Layout: l}
	tear := func() {
		if !in.Hold() {
			in.SkipTorn()
		}
	}
	s.skip = func() {
		if torn && !s.damaged && strings.Contains(s.line, "{") { // Trim saw too little of it
			tear()
		} else if torn || l.Passed == nil || !l.Passed(s.dropped) {
			in.Skip()
		}
	}
	s.next = func() (string, int, bool) {
		line := in.Next()
		if ended = line == nil; ended {
			return "", 0, false
		}
		torn = line.Torn
		return in.Text(), line.Number, true
	}
	if l.Take == nil {
		s.indented = func() jsontree.Value {
			v, last := s.readIndented(in)
			torn = torn || v != nil && last.Torn
			return v
		}
	}
	s.scan(func(v jsontree.Value, err error) bool {
		switch {
		case err == nil && visit(v):
			useful = true
		case err == nil:
			in.Skip()
		case (torn || ended) && s.cutShort(err) && in.Hold():
		case torn && useful && s.first == s.number && s.cutShort(err):
			in.SkipTorn()
		default:
			in.Emit(event.Event{Kind: event.Unparsed, Reason: err.Error(), Line: s.first})
		}
		return true
	})
	if s.lists > 0 && !s.damaged && l.Trim == nil { // it was cut between two items
		tear()
	}
	return nil
}

// Recognise reports whether one of the first records in head passes a test. The
// test also sees the start of a record that head cuts short.
func (l Layout) Recognise(head []byte, test func(jsontree.Value) bool) bool {
	const (
		mostRecords = 200
		mostProse   = 3 // lines; a note that quotes a record is no log
	)
	rest, number, records, prose, found := string(head), 0, 0, 0, false
	s := scanner{Layout: l, skip: func() { prose++ }}
	s.next = func() (line string, _ int, ok bool) {
		ok = rest != "" && (prose < mostProse || l.Trim != nil && number < 10*mostRecords)
		line, rest, _ = strings.Cut(strings.TrimLeft(rest, "\r\n"), "\n")
		number++
		return line, number, ok
	}
	s.scan(func(v jsontree.Value, _ error) bool {
		records++
		found = test(v)
		return !found && records < mostRecords
	})
	return found
}
