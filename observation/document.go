package observation

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"receipts/internal/canon"
	"receipts/internal/strictjson"
	"receipts/internal/text"
)

// Limits on a policy, and on a bundle apart from its records. Only revoked_grants
// and receipt_refs can be large.
const (
	maxFrame       = 32 << 20
	maxFrameValues = 250_000
	maxDepth       = 12 // a valid bundle nests four deep
)

// A piece is one value of a document, as text. A bundle is read a piece at a
// time, and never held whole.
type piece struct {
	text []byte
	line int // on which it begins
}

// readDocument has read consume the one JSON value of a file. A fault in the file
// is a *Rejection, and any other error is a failure to read it.
func readDocument(r io.Reader, read func(*strictjson.Stream) error) error {
	// Repeated keys are left for the parser of each piece, which runs on another core.
	in := strictjson.NewStream(text.NewReader(r), maxFrame, jsontext.AllowDuplicateNames(true))
	err := read(in)
	if errors.Is(err, io.EOF) {
		err = &jsontext.SyntacticError{Err: io.ErrUnexpectedEOF}
	}
	if err == nil {
		err = nothingFollows(in)
	}
	if errors.Is(err, strictjson.ErrTooLong) {
		return reject("limit_exceeded", string(in.StackPointer()), "a value is longer than the limit of %d MiB", maxFrame>>20).on(in.NextLine())
	}
	return malformed(in.Explain(err))
}

func nothingFollows(in *strictjson.Stream) error {
	_, line, err := in.Next()
	if _, syntax := errors.AsType[*jsontext.SyntacticError](err); err == nil || syntax {
		return reject("json_malformed", "", "not JSON: more follows the first value; a file holds one").on(line)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// each reads an opening bracket, calls item up to the closing one, and reads that.
func each(in *strictjson.Stream, closing jsontext.Kind, item func() error) error {
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != closing {
		err = item()
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

// parse returns the piece as a tree, which is good until the parser's next use.
func (p piece) parse(parser *canon.Parser) (canon.Value, error) {
	v, err := parser.ParseFramed(p.text)
	if err == nil {
		return v, nil
	}
	why, ok := errors.AsType[*Rejection](malformed(strictjson.Explain(p.text, err)))
	if !ok {
		return v, reject("limit_exceeded", "", "has %v", err).on(p.line)
	}
	return v, why.on(p.line + why.Line - 1)
}

// A usage is what a document has used of its limits, records apart.
type usage struct{ bytes, values int }

// read returns the next piece, and its plain value.
func (u *usage) read(in *strictjson.Stream) (piece, any, error) {
	text, line, err := in.Next()
	if err != nil {
		return piece{}, nil, err
	}
	p := piece{bytes.Clone(text), line}
	v, err := p.parse(new(canon.Parser))
	if err != nil {
		return p, nil, err
	}
	if u.bytes, u.values = u.bytes+len(text), u.values+size(v); u.bytes > maxFrame || u.values > maxFrameValues {
		return p, nil, reject("limit_exceeded", "", "goes past the limit of %d values or %d MiB", maxFrameValues, maxFrame>>20).on(line)
	}
	value, err := plain(v, 0)
	return p, value, p.locate(err)
}

func size(v canon.Value) int {
	n := 1
	for _, item := range v.Items {
		n += size(item)
	}
	return n
}

// locate gives a fault in the piece its line.
func (p piece) locate(err error) error {
	if why, ok := errors.AsType[*Rejection](err); ok && why.Line == 0 {
		line := strictjson.LineOf(p.text, why.Pointer)
		if line == 0 { // a missing key has no line of its own, so its object's is used
			line = strictjson.LineOf(p.text, string(jsontext.Pointer(why.Pointer).Parent()))
		}
		why.Line = p.line + max(line, 1) - 1
	}
	return err
}

// plain builds the values that the schema is checked against. It adds what a
// schema cannot say: a number is written as an integer, so 1.0 is refused.
func plain(v canon.Value, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, reject("limit_exceeded", "", "is nested deeper than the limit of %d", maxDepth)
	}
	switch v.Kind {
	case canon.String:
		return v.Text, nil
	case canon.Bool:
		return v.True(), nil
	case canon.Number:
		if strings.ContainsAny(v.Text, ".eE") {
			return nil, reject("number_not_integer", "", "%.40s has a fraction or an exponent; only integers are allowed", v.Text)
		}
		return integer(v), nil
	case canon.Array:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			if list[i], err = plain(item, depth+1); err != nil {
				return nil, within(fmt.Sprint(i), err)
			}
		}
		return list, nil
	case canon.Object:
		object := make(map[string]any, len(v.Items))
		for _, member := range v.Items {
			if object[member.Name], err = plain(member, depth+1); err != nil {
				return nil, within(member.Name, err)
			}
		}
		return object, nil
	default:
		return nil, nil
	}
}

// integer is 0 for anything but a number. A huge one is clamped, and the schema then refuses it.
func integer(v canon.Value) int64 {
	if v.Kind != canon.Number {
		return 0
	}
	n, _ := strconv.ParseInt(v.Text, 10, 64)
	return n
}
