package observation

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"time"

	"receipts/internal/strictjson"
)

// Limits on one bundle.
const (
	MaxBytes   = 1 << 30
	MaxRecords = 1_000_000
)

const bundleSchema = "observation-bundle#/$defs/"

// ReadPolicy reads a policy file. One that holds null gives a nil Policy, and one
// that is no policy a *Rejection.
func ReadPolicy(r io.Reader) (p *Policy, err error) {
	var whole piece
	var value any
	err = readDocument(r, func(in *strictjson.Stream) (err error) {
		whole, value, err = new(usage).read(in)
		return err
	})
	if err == nil {
		err = decodeValid("observation-policy", value, &p, "/at", "/expires")
	}
	if err == nil && p != nil && p.Expires.Before(p.At) {
		err = reject("time_order", "/expires", `is before "at"`)
	}
	return p, whole.locate(err)
}

// A bundleReader takes a bundle apart. Its members may come in any order.
type bundleReader struct {
	line    int // of the opening brace
	frame   any // as plain values, with no records
	pieces  map[string]piece
	used    usage
	records recordReader
}

func readBundle(r io.Reader) (frame *Frame, records set, err error) {
	b := bundleReader{pieces: map[string]piece{}}
	err = readDocument(r, b.read)
	_ = b.records.work.Wait() // each batch keeps its own fault
	if err == nil {
		err = decodeValid(bundleSchema+"frame", b.frame, &frame, "/interval/start", "/interval/end")
	}
	if err == nil && frame.Interval.End.Before(frame.Interval.Start) {
		err = reject("time_order", "/interval/end", "is before the start")
	}
	if err != nil {
		return nil, nil, b.locate(err)
	}
	records, err = b.records.placeIn(frame)
	return frame, records, err
}

func (b *bundleReader) read(in *strictjson.Stream) (err error) {
	kind := in.PeekKind()
	if b.line = in.NextLine(); kind != '{' {
		_, b.frame, err = b.used.read(in)
		return err
	}
	object := map[string]any{}
	b.frame = object
	return each(in, '}', func() error {
		key, err := in.ReadToken()
		if err != nil {
			return err
		}
		name := key.String()
		switch _, repeated := object[name]; {
		case repeated:
			return within(name, reject("duplicate_key", "", "duplicate key %.80q", name).on(in.Line()))
		case name == "records" && in.PeekKind() == '[':
			object[name] = []any{}
			return b.records.read(in)
		}
		b.used.bytes += len(name)
		b.pieces[name], object[name], err = b.used.read(in)
		return within(name, err)
	})
}

// locate gives a fault in the frame its line.
func (b *bundleReader) locate(err error) error {
	why, ok := errors.AsType[*Rejection](err)
	if !ok || why.Line > 0 {
		return err
	}
	for name, p := range b.pieces {
		if at := jsontext.Pointer("").AppendToken(name); at.Contains(jsontext.Pointer(why.Pointer)) {
			why.Pointer = why.Pointer[len(at):]
			return within(name, p.locate(why))
		}
	}
	return why.on(b.line)
}

// decodeValid holds value to a schema, checks the times at the given pointers,
// and stores it in typed.
func decodeValid(schema string, value, typed any, times ...jsontext.Pointer) error {
	if err := validate(schema, value); err != nil {
		return err
	}
	for _, pointer := range times {
		member := value
		for name := range pointer.Tokens() {
			object, _ := member.(map[string]any)
			member = object[name]
		}
		if text, ok := member.(string); ok {
			if _, err := parseTime(text, string(pointer)); err != nil {
				return err
			}
		}
	}
	b, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(b, typed)
}

func parseTime(text, pointer string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil || t.Year() < 1 {
		return t, reject("time_unreal", pointer, "%s is not a real date and time", text)
	}
	return t, nil
}
