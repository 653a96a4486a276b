package source_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/source"
)

// numbers gives an event for each line, all through the same Fields. Every
// seventh has a secret, and every eleventh is invalid.
var numbers = source.Format{Read: func(in *source.Input) error {
	var fields event.Fields
	for line := range in.Lines() {
		e := event.Event{Kind: event.Tool, Fields: fields[:0]}
		if e.Set("n", in.Text()); line.Number%7 == 0 {
			e.Set("password", "hunter2")
		}
		if line.Number%11 == 0 {
			e.Decision = "perhaps"
		}
		in.Emit(e)
		fields = e.Fields
	}
	return nil
}}

const count = 5000 // enough for every batch to be used again

func numberLines() *strings.Reader {
	var b strings.Builder
	for n := range count {
		fmt.Fprintln(&b, n+1)
	}
	return strings.NewReader(b.String())
}

func checkNumber(t *testing.T, n int, e *event.Event) {
	t.Helper()
	kind, number, password := event.Tool, strconv.Itoa(n), ""
	if n%11 == 0 {
		kind, number = event.Unparsed, ""
	} else if n%7 == 0 {
		password = mask.Mark
	}
	if e.Kind != kind || e.Line != n || e.Fields.Get("n") != number || e.Fields.Get("password") != password || !event.IsDigest(e.Digest) {
		t.Errorf("event %d is %s", n, e.AppendJSON(nil))
	}
}

func TestAReaderMayUseItsFieldsAgain(t *testing.T) {
	for name, opts := range map[string]source.Options{
		"kept":     {},
		"borrowed": {Borrow: true},
		"live":     {Tick: make(chan struct{})},
	} {
		t.Run(name, func(t *testing.T) {
			var kept []event.Event
			opts.Sink = func(e *event.Event, _ source.Delivery) error {
				kept = append(kept, *e)
				checkNumber(t, len(kept), e)
				return nil
			}
			if _, err := numbers.Run(numberLines(), opts); err != nil || len(kept) != count {
				t.Fatalf("%d events, %v", len(kept), err)
			}
			for i := 0; i < len(kept) && !opts.Borrow; i++ {
				checkNumber(t, i+1, &kept[i])
			}
		})
	}
}

func TestNoEventFollowsASinksError(t *testing.T) {
	full, taken := errors.New("disk full"), 0
	_, err := numbers.Run(numberLines(), source.Options{Sink: func(*event.Event, source.Delivery) error {
		if taken++; taken == 300 {
			return full
		}
		return nil
	}})
	if !errors.Is(err, full) || taken != 300 {
		t.Errorf("%d events, %v", taken, err)
	}
}

func TestMaskingAddsNoFieldToTheReadersOwn(t *testing.T) {
	room := make(event.Fields, 1)
	format := source.Format{Read: func(in *source.Input) error {
		in.Emit(event.Event{Kind: event.Tool, Path: "/a?token=b/c", Fields: room[:0]})
		return nil
	}}
	var kept event.Event
	_, err := format.Run(strings.NewReader(""), source.Options{Sink: func(e *event.Event, _ source.Delivery) error {
		kept = *e
		return nil
	}})
	room[0] = event.Field{Name: "password", Value: "hunter2"}
	if want := (event.Fields{{Name: mask.Slashes, Value: "true"}}); err != nil || !slices.Equal(kept.Fields, want) {
		t.Errorf("fields are %v, %v", kept.Fields, err)
	}
}
