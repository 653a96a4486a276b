// Package native reads events that a program has written in our own schema.
package native

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is a log of objects that follow schemas/event.schema.json.
var Format = source.Format{Name: "event", Recognise: recognise, Read: read}

// recognise wants a tool call, or every record to fit the schema. Other producers
// use "kind" too, and one record of theirs may fit by chance.
func recognise(head []byte) bool {
	if end := bytes.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end] // half a record fits nothing
	}
	records, fitting, f := 0, 0, newForm()
	hasCall := record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		if records++; f.fill(v) == nil {
			fitting++
		}
		return v.Str("kind") == event.Tool
	})
	return hasCall || records > 0 && fitting == records
}

func read(in *source.Input) error {
	var calls toolcall.Calls
	f := newForm()
	e := &f.event
	return record.Layout{}.Read(in, func(v jsontree.Value) bool {
		if err := f.fill(v); err != nil {
			// A misspelt "command" must not make a call look harmless.
			in.Emit(event.Event{Kind: event.Unparsed, Reason: err.Error()})
			return true
		}
		switch e.Kind {
		case "approval", "open", "seal": // only receipts itself writes these
			e.Set("claimed_kind", e.Kind)
			e.Kind = event.Other
		case event.Tool:
			if e.Outcome == "" && e.Call != "" {
				calls.Begin(e, e.Call, 0)
			} else {
				calls.Name(e)
			}
		case event.Outcome:
			calls.End(e, e.Call)
		}
		if e.Decision == "" {
			toolcall.SetOutcome(e, e.Outcome)
		}
		command := e.Command
		e.Command = ""
		toolcall.AddCommand(e, command)
		in.Emit(*e)
		return true
	})
}

// A form is an event that is filled in afresh from each record.
type form struct {
	event  event.Event
	places []place
}

// A place is where in the event a key's value goes.
type place struct {
	key string
	to  any
}

func newForm() *form {
	f := new(form)
	for field, value := range reflect.ValueOf(&f.event).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		f.places = append(f.places, place{key, value.Addr().Interface()})
	}
	return f
}

// find returns the index of a key's place, or -1. Keys mostly come in the schema's
// order, so it starts from the last one found.
func (f *form) find(key string, from int) int {
	isKey := func(p place) bool { return p.key == key }
	if i := slices.IndexFunc(f.places[from:], isKey); i >= 0 {
		return from + i
	}
	return slices.IndexFunc(f.places[:from], isKey)
}

// fill holds a record to the schema. What says where an event is in a log or a
// chain is ours to write, and is passed over.
func (f *form) fill(v jsontree.Value) error {
	e, at := &f.event, 0
	*e = event.Event{Fields: e.Fields[:0]}
	for key, member := range v.All() {
		switch key {
		case "source", "line", "digest", "seq", "prev", "type":
		default:
			if at = f.find(key, at); at < 0 {
				return fmt.Errorf("%.40q is not in the schema", key)
			}
			if err := set(f.places[at].to, member); err != nil {
				return fmt.Errorf("%.40q %w", key, err)
			}
		}
	}
	e.Fields.Settle()
	switch e.Outcome {
	case "", event.Succeeded, event.Failed, event.Refused, event.TimedOut:
	default:
		return fmt.Errorf(`"outcome" is %.40q`, e.Outcome)
	}
	if utc := record.Time(e.Time); utc != "" {
		e.Time = utc
	}
	return e.Validate()
}

func set(to any, v jsontree.Value) (err error) {
	if v.Kind() == jsontree.Null {
		return nil
	}
	ok := false
	switch to := to.(type) {
	case *string:
		*to, ok = v.Text(), isScalar(v)
	case *int:
		*to, err = strconv.Atoi(v.Text())
		ok = err == nil
	case *[]string:
		*to, ok = v.Texts(), v.Kind() == jsontree.List && allScalars(v)
	case *event.Fields:
		*to = slices.Grow(*to, len(v)-1)
		for name, member := range v.All() {
			*to = append(*to, event.Field{Name: name, Value: member.Text()})
		}
		ok = v.Kind() == jsontree.Object && allScalars(v)
	}
	if !ok {
		return errors.New("has the wrong type")
	}
	return nil
}

func isScalar(v jsontree.Value) bool { return v.Kind() != jsontree.List && v.Kind() != jsontree.Object }

func allScalars(v jsontree.Value) bool {
	for _, member := range v.All() {
		if !isScalar(member) {
			return false
		}
	}
	return true
}
