// Package readertest runs the reader of a format in tests.
package readertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
	"receipts/ingest/source"
)

// Read returns the events in a log, and those of them that came before its last line.
func Read(t testing.TB, f source.Format, log string) (all, settled []event.Event, stats source.Stats) {
	t.Helper()
	var reached []int
	stats, err := f.Run(strings.NewReader(log), source.Options{Sink: func(e *event.Event, d source.Delivery) error {
		all, reached = append(all, *e), append(reached, d.Reached)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	early, _ := slices.BinarySearch(reached, stats.Reached)
	return all, all[:early], stats
}

// Expect checks that f recognises a log and finds one event for each line of
// want, which lists some of its values as name=value, joined by " | ". An empty
// value must be absent.
func Expect(t *testing.T, f source.Format, log string, want ...string) {
	t.Helper()
	if !f.Recognise([]byte(log)) {
		t.Errorf("%s does not recognise the log", f.Name)
	}
	events, _, _ := Read(t, f, log)
	var got []string
	for i, e := range events {
		if i >= len(want) {
			got = append(got, string(e.AppendJSON(nil)))
			continue
		}
		values := Values(e)
		var pairs []string
		for pair := range strings.SplitSeq(want[i], " | ") {
			name, _, _ := strings.Cut(pair, "=")
			pairs = append(pairs, name+"="+values[name])
		}
		got = append(got, strings.Join(pairs, " | "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
	for _, e := range events {
		if text := e.AppendJSON(nil); strings.Contains(string(text), "PRIVATE") {
			t.Errorf("text that must stay out is in %s", text)
		}
	}
}

// Values returns the text in an event by name, with lists joined by commas.
func Values(e event.Event) map[string]string {
	values := map[string]string{}
	e.EditText(func(name, value string) string {
		values[name] = strings.TrimPrefix(values[name]+","+value, ",")
		return value
	})
	return values
}

// Fuzz checks that f survives any log, and that what it has settled on stays
// the same when the log grows.
func Fuzz(f *testing.F, format source.Format, seed string) {
	for cut := 0; cut < len(seed); cut += 1 + len(seed)/40 {
		f.Add(seed, uint(cut))
	}
	f.Fuzz(func(t *testing.T, log string, cut uint) {
		format.Recognise([]byte(log))
		whole, _, _ := Read(t, format, log)
		_, early, _ := Read(t, format, log[:cut%uint(len(log)+1)])
		if len(early) > len(whole) || len(early) > 0 && !cmp.Equal(early, whole[:len(early)]) {
			t.Errorf("the log grew, and %+v became %+v", early, whole)
		}
	})
}
