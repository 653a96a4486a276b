package record

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
	"receipts/ingest/source"
	"receipts/internal/jsontree"
)

func TestTime(t *testing.T) {
	for text, want := range map[string]string{
		"2026-08-03T09:00:00.120Z":            "2026-08-03T09:00:00.120Z",
		"2026-08-03 09:00:00+00:00":           "2026-08-03T09:00:00Z",
		"2026-08-03T00:30:00.123456789+01:00": "2026-08-02T23:30:00.123456789Z",
		"2026-08-03T09:00:00-0200":            "2026-08-03T11:00:00Z",
		"2026-08-03T09:00:00.120":             "", // no zone, so no known moment
		"yesterday at about nine o'clock":     "",
	} {
		if got := Time(text); got != want {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}

func TestANoteThatQuotesARecordIsNoLog(t *testing.T) {
	const quoted = `{"mine":1}` + "\n"
	mine := func(v jsontree.Value) bool { return v.Has("mine") }
	if (Layout{}).Recognise([]byte("# Notes\n\nThe log\nlooks\nlike this:\n"+quoted), mine) {
		t.Error("a note was recognised")
	}
	if !(Layout{}).Recognise([]byte(`of a line that tail cut"}`+"\n"+quoted), mine) {
		t.Error("a log that starts in mid-line was not recognised")
	}
}

// Options.StopsAt makes a reader take every line by itself.
func TestIndentedRecordsReadTheSameInOneGo(t *testing.T) {
	const record = "{\n  \"a\": \"text %d\",\n  \"b\": {\n\n\t\"c\": [\n      1,\n      true\n    ]\n  },\n  \"d\": null\n}"
	format := source.Format{Read: func(in *source.Input) error {
		return Layout{}.Read(in, func(v jsontree.Value) bool {
			in.Emit(event.Event{Kind: event.Other, Message: v.JSON()})
			return true
		})
	}}
	read := func(log string, opts source.Options) (got []string) {
		opts.Sink = func(e *event.Event, d source.Delivery) error {
			got = append(got, fmt.Sprint(d.Reached, string(e.AppendJSON(nil))))
			return nil
		}
		stats, err := format.Run(strings.NewReader(log), opts)
		return append(got, fmt.Sprint(stats, err))
	}
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	for round := range 1500 {
		log := pick("", "[", "[\n")
		for i := range 1 + random.IntN(4) + round%100/99*2000 { // now and then, more than a block
			log += fmt.Sprintf(record, i) + pick("\n", ",\n", ", ", "", "\n]\n")
		}
		for range random.IntN(3) {
			at := random.IntN(len(log))
			log = log[:at] + pick("", `"`, "\n", "\n{", "\r", "}", "x") + log[min(len(log), at+random.IntN(3)):]
		}
		log = pick(log, log, log[:random.IntN(len(log))], strings.ReplaceAll(log, "\n", "\r\n"))
		growing := random.IntN(2) == 0
		want := read(log, source.Options{Growing: growing, StopsAt: func(int) bool { return false }})
		if diff := cmp.Diff(want, read(log, source.Options{Growing: growing})); diff != "" {
			t.Fatalf("%.2000q:\n%s", log, diff)
		}
	}
}

func TestRecentForgetsOnlyOldEntries(t *testing.T) {
	var r Recent[int, int]
	for i := range 2*Remembered + 1 {
		r.Put(i, i)
	}
	if _, ok := r.Get(0); ok {
		t.Error("the first entry is still held")
	}
	if v, _ := r.Get(Remembered + 1); v != Remembered+1 {
		t.Error("a recent entry was forgotten")
	}
}
