// Package strictjson reads a whole JSON document that a person may have saved.
// A byte-order mark and UTF-16 are fine. Duplicate keys, bad UTF-8, trailing
// data and nesting past MaxDepth are errors that say where and why.
package strictjson

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"receipts/internal/text"
)

// MaxDepth is the deepest nesting that the decoder follows.
const MaxDepth = 10000

// An Error is a fault at one place in a document. The caller adds the file's name.
type Error struct {
	Line    int    // from 1; 0 when unknown
	Pointer string // RFC 6901; empty for the document as a whole
	Cause   string
	Err     error // the decoder's own error, if there was one
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.Line > 0 {
		fmt.Fprintf(&b, "line %d: ", e.Line)
	}
	if e.Pointer != "" {
		fmt.Fprintf(&b, "at %.200s: ", e.Pointer)
	}
	return b.String() + e.Cause
}

func (e *Error) Unwrap() error { return e.Err }

// Unmarshal decodes a file's bytes into v, ignoring members that v has no field
// for. A fault in the document is an *Error.
func Unmarshal(data []byte, v any, opts ...json.Options) error {
	data, err := text.Decode(data)
	if err != nil {
		return err
	}
	return Explain(data, json.Unmarshal(data, v, opts...))
}

// UnmarshalClosed is Unmarshal, but a member that v has no field for is an error.
func UnmarshalClosed(data []byte, v any) error {
	return Unmarshal(data, v, json.RejectUnknownMembers(true))
}

// Explain turns an error from decoding the UTF-8 document doc into an *Error.
// Any other error, and nil, is returned as it is.
func Explain(doc []byte, err error) error {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause := syntaxCause(e, doc[min(e.ByteOffset, int64(len(doc))):], blank(doc))
		if RunsOn(doc, e) {
			cause = LoneCR
		}
		return &Error{LineAt(doc, e.ByteOffset), string(e.JSONPointer), cause, err}
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return &Error{LineAt(doc, e.ByteOffset), string(e.JSONPointer), meaningCause(e), err}
	}
	return err
}

// LoneCR is the cause of a fault for which RunsOn holds.
const LoneCR = "lines end in CR alone; convert the line ends to LF"

// RunsOn reports whether doc is at fault for being several lines that end in CR alone.
func RunsOn(doc []byte, e *jsontext.SyntacticError) bool {
	before := doc[:min(e.ByteOffset, int64(len(doc)))]
	return bytes.HasSuffix(before, []byte{'\r'}) && jsontext.Value(before).IsValid()
}

// Cause is Explain for a caller that knows the place better.
func Cause(doc []byte, err error) string {
	if e, ok := errors.AsType[*Error](Explain(doc, err)); ok {
		return e.Cause
	}
	return err.Error()
}

func blank(b []byte) bool { return len(bytes.TrimSpace(b)) == 0 }

// syntaxCause words a fault, given the text from where it is.
func syntaxCause(e *jsontext.SyntacticError, rest []byte, empty bool) string {
	switch {
	case empty:
		return "the file is empty"
	case errors.Is(e.Err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("duplicate key %.80q", e.JSONPointer.LastToken())
	case errors.Is(e.Err, io.ErrUnexpectedEOF):
		return "the JSON ends too soon; the file may be cut short"
	case bytes.HasPrefix(rest, []byte("NaN")), bytes.HasPrefix(rest, []byte("Infinity")):
		return "NaN and Infinity are not JSON numbers"
	case strings.Contains(e.Err.Error(), "max depth"): // the decoder does not export this error
		return fmt.Sprintf("nested deeper than the limit of %d", MaxDepth)
	}
	return "not JSON: " + e.Err.Error()
}

func meaningCause(e *json.SemanticError) string {
	switch {
	case errors.Is(e.Err, json.ErrUnknownName):
		return fmt.Sprintf("unknown key %.80q", e.JSONPointer.LastToken())
	case e.Err != nil && len(e.JSONValue) > 0:
		return fmt.Sprintf("%.80s is not %s that fits here: %v", e.JSONValue, wanted(e.GoType), e.Err)
	case e.Err != nil:
		return e.Err.Error()
	}
	return fmt.Sprintf("expected %s, found %s", wanted(e.GoType), found[e.JSONKind])
}

var found = map[jsontext.Kind]string{
	'n': "null", 't': "true", 'f': "false", '"': "a string", '0': "a number", '{': "an object", '[': "a list",
}

func wanted(t reflect.Type) string {
	if t == nil {
		return "another value"
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case zero.CanInt(), zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "a list"
	}
	return "an object"
}

// LineAt returns the line of doc, from 1, that holds the byte at offset.
func LineAt(doc []byte, offset int64) int {
	return 1 + lineEnds(doc[:min(offset, int64(len(doc)))])
}

// LineOf returns the line of the UTF-8 document doc on which the value at a JSON
// pointer starts, or 0 if there is none.
func LineOf(doc []byte, pointer string) int {
	dec := jsontext.NewDecoder(bytes.NewBuffer(doc))
	for step := range jsontext.Pointer(pointer).Tokens() {
		if !enter(dec, step) {
			return 0
		}
	}
	if _, err := dec.ReadToken(); err != nil {
		return 0
	}
	return LineAt(doc, dec.InputOffset())
}

// enter moves dec into the next value, to just before its member or item called step.
func enter(dec *jsontext.Decoder, step string) bool {
	open, err := dec.ReadToken()
	inObject := open.Kind() == '{'
	if err != nil || !inObject && open.Kind() != '[' {
		return false
	}
	for i := 0; dec.PeekKind() != '}' && dec.PeekKind() != ']'; i++ {
		name := fmt.Sprint(i)
		if inObject {
			key, err := dec.ReadToken()
			if err != nil {
				return false
			}
			name = key.String()
		}
		if name == step {
			return true
		}
		if dec.SkipValue() != nil {
			return false
		}
	}
	return false
}
