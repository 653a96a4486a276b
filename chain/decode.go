package chain

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"unicode/utf8"

	"receipts/event"
	"receipts/internal/strictjson"
)

// A FormatError says why a line is no receipt.
type FormatError struct {
	Reason string // a reason code of the format check
	Cause  string
}

func (e *FormatError) Error() string { return e.Cause }

func malformed(reason, format string, args ...any) *FormatError {
	return &FormatError{reason, fmt.Sprintf(format, args...)}
}

// Parse reads one line, given without its end. Its error is a *FormatError.
func Parse(line []byte) (*Receipt, error) {
	r := new(Receipt)
	if !r.decodeUsual(string(line), nil) || !event.IsDigest(r.Prev) {
		if err := r.decode(line); err != nil {
			return nil, err
		}
	}
	r.Bytes, r.Hash = line, LeafHash(line)
	return r, nil
}

// decode reads a line of any type, however it is spaced and ordered.
func (r *Receipt) decode(line []byte) *FormatError {
	*r = Receipt{Seq: -1}
	if err := r.unmarshal(line); err != nil {
		return err
	}
	switch {
	case r.Seq < 0:
		return malformed("bad_value", `"seq" is missing or negative`)
	case len(r.Prev) != 2*len(r.Hash):
		return malformed("bad_value", `"prev" is not 64 hex digits`)
	case (r.Seq == 0) != (r.Type == TypeOpen):
		return malformed("bad_value", `receipt %d has type %q, but the first and only the first is "open"`, r.Seq, r.Type)
	}
	return r.checkBody()
}

func (r *Receipt) unmarshal(line []byte) *FormatError {
	if !utf8.Valid(line) {
		return malformed("bad_utf8", "the line is not valid UTF-8")
	}
	if err := json.Unmarshal(line, &r.Link); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strictjson.RunsOn(line, syntax) {
			return malformed("bad_json", strictjson.LoneCR)
		}
		return explain(err)
	}
	var err error
	switch r.Type {
	case TypeEvent:
		err = json.Unmarshal(line, r, json.RejectUnknownMembers(true))
	case TypeOpen:
		r.Header, err = decodeBody[Header](line)
	case TypeApproval:
		r.Approval, err = decodeBody[Approval](line)
	case TypeSeal:
		r.Seal, err = decodeBody[Seal](line)
	default:
		return malformed("bad_value", `"type" is %.40q, not open, event, approval or seal`, r.Type)
	}
	if err != nil {
		return explain(err)
	}
	return rejectNull(line)
}

// A withBody is a line other than an event.
type withBody[T any] struct {
	Link
	Body *T `json:",embed"`
}

func decodeBody[T any](line []byte) (*T, error) {
	v := withBody[T]{Body: new(T)}
	return v.Body, json.Unmarshal(line, &v, json.RejectUnknownMembers(true), json.WithUnmarshalers(wholeSources))
}

// wholeSources stops at the first source without a digest. A line of empty ones
// would take a hundred times its size in memory.
var wholeSources = json.UnmarshalFromFunc(func(dec *jsontext.Decoder, s *Source) error {
	type plain Source // which this function does not take
	if err := json.UnmarshalDecode(dec, (*plain)(s)); err != nil || event.IsDigest(s.Digest) {
		return err
	}
	return errNoDigest
})

var errNoDigest = errors.New(`a source's "digest" is not 64 hex digits`)

// rejectNull is needed because the library takes null as a value of every type.
func rejectNull(line []byte) *FormatError {
	if !bytes.Contains(line, []byte("null")) {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewReader(line))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if token.Kind() == 'n' {
			return malformed("wrong_type", "%.80q is null", dec.StackPointer().LastToken())
		}
	}
	return nil
}

func explain(err error) *FormatError {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return malformed("duplicate_key", "the key %.80q appears twice", syntax.JSONPointer.LastToken())
		}
		return malformed("bad_json", "the line is not valid JSON at byte %d: %v", syntax.ByteOffset+1, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case errors.Is(err, errNoDigest):
		return malformed("bad_value", "%v", errNoDigest)
	case !ok || semantic.JSONPointer == "":
		return malformed("bad_json", "the line is not a JSON object")
	case errors.Is(err, json.ErrUnknownName):
		return malformed("unknown_key", "the key %.80q is not part of the format", semantic.JSONPointer.LastToken())
	}
	return malformed("wrong_type", "%.80q has a value of the wrong type", semantic.JSONPointer[1:])
}

func (r *Receipt) checkBody() *FormatError {
	switch h, a := r.Header, r.Approval; {
	case r.Type == TypeEvent:
		if err := r.Validate(); err != nil {
			return malformed("bad_value", "%.200v", err)
		}
	case h != nil && h.Format != Format:
		return malformed("unknown_version", "the format is %.40q, and this program reads %s", h.Format, Format)
	case h != nil && h.RunID == "":
		return malformed("bad_value", `"run_id" is missing`)
	case h != nil && h.Policy != "" && !event.IsDigest(h.Policy):
		return malformed("bad_value", `"policy" is not 64 hex digits`)
	case a != nil && a.Verdict != "approve" && a.Verdict != "reject":
		return malformed("bad_value", `"verdict" is %.40q`, a.Verdict)
	}
	return nil
}

// Recognise reports whether the start of a file, as UTF-8, looks like a chain,
// even one whose first lines are damaged or gone.
func Recognise(head []byte) bool {
	seen := 0
	for line := range bytes.Lines(head) {
		var link Link
		if json.Unmarshal(line, &link) == nil && len(link.Prev) == 2*len(Hash{}) && link.Type != "" {
			return true
		}
		if bytes.HasPrefix(line, []byte(`{"seq":`)) && bytes.Contains(line[:min(len(line), 32)], []byte(`,"prev":"`)) {
			return true
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if seen++; seen == 3 {
				break
			}
		}
	}
	return false
}
