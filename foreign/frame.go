package foreign

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	"receipts/internal/canon"
	"receipts/internal/strictjson"
	"receipts/internal/text"
)

// MaxRecord is the size limit of one receipt, in bytes.
const MaxRecord = 8 << 20

var (
	errTooLong = fmt.Errorf("a receipt is longer than the limit of %d MiB", MaxRecord>>20)
	newline    = []byte{'\n'}
)

// lenient leaves duplicate keys and bad UTF-8 for the reader of each record to name.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A framer finds the JSON records of a file, however they were saved: one a
// line, indented and back to back, or in a list. Unlike the reader of a log it
// stops at the first damage, since nothing after that can pass.
type framer struct {
	dec  *strictjson.Stream
	line int // on which the last record, or the damage, begins
}

func newFramer(r io.Reader) *framer {
	return &framer{dec: strictjson.NewStream(r, MaxRecord, lenient...)}
}

// next returns the next record, which is good until the following call, or io.EOF.
func (f *framer) next() (raw []byte, err error) {
	for f.atBracket() {
		if _, err = f.dec.ReadToken(); err != nil {
			f.line = f.dec.NextLine()
			return nil, tooLong(err)
		}
	}
	raw, f.line, err = f.dec.Next()
	return raw, tooLong(err)
}

// tooLong names the limit, if that is what stopped a stream.
func tooLong(err error) error {
	if errors.Is(err, strictjson.ErrTooLong) {
		return errTooLong
	}
	return err
}

func (f *framer) atBracket() bool {
	kind := f.dec.PeekKind()
	return kind == '[' && f.dec.StackDepth() == 0 || kind == ']'
}

// isDamage tells a fault in the file from a failure to read it.
func isDamage(err error) bool {
	_, syntax := errors.AsType[*jsontext.SyntacticError](err)
	return syntax || errors.Is(err, errTooLong)
}

// A numbered gives each record as one line, after its line number and a space,
// so that package lines can share out a file of any layout.
type numbered struct {
	*framer
	out  bytes.Buffer
	stop *atomic.Bool // once set, no further record is begun
}

func (n *numbered) Read(p []byte) (int, error) {
	if n.out.Len() == 0 {
		if n.stop.Load() {
			return 0, io.EOF
		}
		raw, err := n.next()
		if err != nil {
			return 0, err
		}
		if bytes.Contains(raw, newline) { // JSON has line ends only as white space
			raw = bytes.ReplaceAll(raw, newline, []byte{' '})
		}
		line := strconv.AppendInt(n.out.AvailableBuffer(), int64(n.line), 10)
		n.out.Write(append(append(append(line, ' '), raw...), '\n'))
	}
	return n.out.Read(p)
}

// A shape holds the outermost members of a record, as far as they can be read.
type shape map[string]jsontext.Value

func (s shape) has(names ...string) bool {
	for _, name := range names {
		if _, ok := s[name]; !ok {
			return false
		}
	}
	return true
}

func (s shape) mentions(name, part string) bool { return bytes.Contains(s[name], []byte(part)) }

func skim(head []byte) shape {
	members, dec := shape{}, jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimLeft(head, " \t\r\n[")), lenient...)
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	for dec.PeekKind() == '"' {
		key, err := dec.ReadToken()
		if err != nil {
			break
		}
		name := key.String()
		value, err := dec.ReadValue()
		if members[name] = bytes.Clone(value); err != nil {
			break
		}
	}
	return members
}

// byShape makes a Format's Recognise. It looks at a few lines, so that damage to
// the first is reported as damage.
func byShape(test func(shape) bool) func([]byte) bool {
	return func(head []byte) bool {
		const mostLines = 4
		for range mostLines {
			if head = bytes.TrimLeft(head, " \t\r\n"); test(skim(head)) {
				return true
			}
			_, head, _ = bytes.Cut(head, newline)
		}
		return false
	}
}

// eachValue visits the records of a file that the caller gave beside the evidence.
func eachValue(r io.Reader, visit func(canon.Value) error) error {
	for records := newFramer(text.NewReader(r)); ; {
		raw, err := records.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*strictjson.Error](records.dec.Explain(err)); ok {
			return fault
		}
		var v canon.Value
		if err == nil {
			v, err = canon.Parse(raw)
		}
		if err == nil {
			err = visit(v)
		}
		if err != nil {
			return fmt.Errorf("line %d: %s", records.line, strictjson.Cause(raw, err))
		}
	}
}
