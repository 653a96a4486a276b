// Package record finds the JSON records of a log, however they were saved: one
// a line, indented and back to back, or in one list.
package record

import (
	"errors"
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
		} else {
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
			s.parser.Rest = in.Ahead(len("{"))
			v, ends := s.parser.Lines()
			if v == nil {
				return nil
			}
			line, left := in.Pass(s.parser.Rest, ends)
			if line == nil {
				return nil
			}
			s.line, s.number, torn = in.Text(), line.Number, line.Torn
			s.parser.Rest = s.line[len(s.line)-left:]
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

type scanner struct {
	Layout
	next func() (line string, number int, ok bool)
	skip func()

	// indented, if set, reads in one go a sound record whose brace ends the line.
	// If it returns nil, it has read no line.
	indented func() jsontree.Value

	parser  jsontree.Parser
	line    string
	number  int
	first   int  // the line on which the record began
	lists   int  // those of records that are open
	again   bool // line has been read, but belongs to the next record
	damaged bool // the last record was
}

// cutShort reports whether more text on the same line could have mended an error.
func (s *scanner) cutShort(err error) bool {
	return errors.Is(err, jsontree.ErrCut) || errors.Is(err, jsontree.ErrSyntax) && len(s.parser.Rest) < len("-Infinity")
}

func (s *scanner) advance() bool {
	if s.again {
		s.again = false
		return true
	}
	line, number, ok := s.next()
	if ok {
		s.line, s.number = line, number
	}
	return ok
}

// more continues a record. A brace at the margin starts another: the writer of
// this one was stopped, and it must not swallow what came after.
func (s *scanner) more() (string, bool) {
	if !s.advance() {
		return "", false
	}
	s.again = s.Take == nil && strings.HasPrefix(s.line, "{")
	return s.line, !s.again
}

func (s *scanner) scan(yield func(jsontree.Value, error) bool) {
	s.parser.More, s.parser.Take = s.more, s.Take
	for s.advance() {
		s.parser.Rest = s.line
		if s.trim(); s.parser.Rest == "" {
			s.skip()
		}
		if !s.records(yield) {
			return
		}
		if s.parser.Forget(); !s.again {
			s.line, s.parser.Rest = "", ""
		}
	}
}

// records yields the records that begin in what is left of a line.
func (s *scanner) records(yield func(jsontree.Value, error) bool) bool {
	for {
		rest := s.between(s.parser.Rest)
		if rest == "" {
			return true
		}
		s.first, s.parser.Rest = s.number, rest
		var v jsontree.Value
		err := jsontree.ErrSyntax
		if rest[0] == '{' {
			v, err = s.record()
		} else if s.damaged {
			s.skip() // the remains of a record already reported
			return true
		}
		if s.damaged = err != nil; !yield(v, err) {
			return false
		}
		if s.damaged {
			s.again = s.again || s.number > s.first && s.parser.Rest != "" && strings.HasPrefix(s.line, "{")
			return true
		}
		opens := strings.Contains(s.parser.Rest, "{")
		if s.trim(); opens && s.parser.Rest == "" {
			s.skip()
		}
	}
}

func (s *scanner) record() (jsontree.Value, error) {
	if s.parser.Rest == "{" && s.indented != nil {
		if v := s.indented(); v != nil {
			return v, nil
		}
		s.parser.Rest = "{"
	}
	return s.parser.Next()
}

// between steps over what may come between two records.
func (s *scanner) between(text string) string {
	for i := range len(text) {
		switch text[i] {
		case '[':
			s.lists++
		case ']':
			s.lists = max(0, s.lists-1)
		case ' ', '\t', '\r', ',':
		default:
			return text[i:]
		}
	}
	return ""
}

func (s *scanner) trim() {
	if s.Trim != nil && s.parser.Rest != "" {
		s.parser.Rest = s.Trim(s.parser.Rest)
	}
}
