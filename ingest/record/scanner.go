package record

import (
	"errors"
	"strings"

	"receipts/ingest/source"
	"receipts/internal/jsontree"
)

// A scanner finds the records in the lines that next gives.
type scanner struct {
	Layout
	next func() (line string, number int, ok bool)
	skip func()

	// indented, if set, reads in one go a sound record whose brace ends the line.
	// If it returns nil, it has read no line.
	indented func() jsontree.Value

	parser  jsontree.Parser
	line    string
	dropped string // what Trim last dropped, if it left nothing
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
			s.line, s.dropped, s.parser.Rest = "", "", ""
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

// readIndented is what s.indented does. It also returns the record's last line.
func (s *scanner) readIndented(in *source.Input) (jsontree.Value, *source.Line) {
	s.parser.Rest = in.Ahead(len("{"))
	v, ends := s.parser.Lines()
	if v == nil {
		return nil, nil
	}
	last, left := in.Pass(s.parser.Rest, ends)
	if last == nil {
		return nil, nil
	}
	s.line, s.number = in.Text(), last.Number
	s.parser.Rest = s.line[len(s.line)-left:]
	return v, last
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
	s.dropped = ""
	if text := s.parser.Rest; s.Trim != nil && text != "" {
		if s.parser.Rest = s.Trim(text); s.parser.Rest == "" {
			s.dropped = text
		}
	}
}
