package strictjson

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
)

// ErrTooLong is a Stream's error for a token or value past its limit.
var ErrTooLong = errors.New("a value is too long")

// A Stream decodes UTF-8 JSON that need not fit in memory, and knows its lines.
type Stream struct {
	*jsontext.Decoder
	in meter
}

// NewStream returns a Stream that holds little more than limit bytes for one token or value.
func NewStream(r io.Reader, limit int64, opts ...jsontext.Options) *Stream {
	s := &Stream{in: meter{r: r, limit: limit}}
	s.Decoder = jsontext.NewDecoder(&s.in, opts...)
	s.in.dec = s.Decoder
	return s
}

// A meter counts what a decoder reads.
type meter struct {
	r            io.Reader
	dec          *jsontext.Decoder
	limit, bytes int64
	lineEnds     int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.bytes-m.dec.InputOffset() > m.limit {
		return 0, ErrTooLong
	}
	n, err := m.r.Read(p[:min(len(p), 16<<10)]) // Line counts what is read ahead, so keep it short
	m.bytes += int64(n)
	m.lineEnds += lineEnds(p[:n])
	return n, err
}

func lineEnds(b []byte) int { return bytes.Count(b, []byte("\n")) }

// Line returns the line, from 1, on which the last token or value ended.
func (s *Stream) Line() int { return 1 + s.in.lineEnds - lineEnds(s.UnreadBuffer()) }

// Next reads a value, which is good until the following call, and returns the line
// on which it begins. With an error, that is where it should have begun.
func (s *Stream) Next() (value []byte, line int, err error) {
	if value, err = s.ReadValue(); err == nil {
		return value, s.Line() - lineEnds(value), nil
	}
	return nil, s.NextLine(), err
}

// NextLine returns the line on which what has been peeked at, or could not be read, begins.
func (s *Stream) NextLine() int {
	return 1 + s.in.lineEnds - lineEnds(bytes.TrimLeft(s.UnreadBuffer(), " \t\r\n,"))
}

// Explain is the function of that name, for the error that stopped s.
func (s *Stream) Explain(err error) error {
	e, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	unread := s.UnreadBuffer()
	before := unread[:min(max(e.ByteOffset-s.InputOffset(), 0), int64(len(unread)))]
	empty := s.InputOffset() == 0 && blank(unread)
	return &Error{s.Line() + lineEnds(before), string(s.pointer(e)), syntaxCause(e, unread[len(before):], empty), err}
}

// pointer is e's, read again from the value at fault. The decoder garbles the
// names in a value if it had to refill its buffer there.
func (s *Stream) pointer(e *jsontext.SyntacticError) jsontext.Pointer {
	value := bytes.TrimLeft(s.UnreadBuffer(), " \t\r\n,:")
	start := s.InputOffset() + int64(len(s.UnreadBuffer())-len(value))
	_, err := jsontext.NewDecoder(bytes.NewBuffer(value), s.Options()).ReadValue()
	again, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || start+again.ByteOffset != e.ByteOffset {
		return e.JSONPointer
	}
	outer := e.JSONPointer
	for range again.JSONPointer.Tokens() {
		outer = outer.Parent()
	}
	return outer + again.JSONPointer
}
