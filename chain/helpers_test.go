package chain_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request(n int) *event.Event {
	return &event.Event{
		Kind: event.HTTP, Time: "2026-08-03T09:15:02.417Z", Decision: event.Allow, Host: "api.example.com", Port: 443,
		Path: fmt.Sprint("/items/", n), Line: n, Digest: fmt.Sprintf("%064x", n),
	}
}

// build returns a chain with one write for each count of events, and the head after each.
func build(t testing.TB, writes ...int) (string, []chain.Head) {
	t.Helper()
	var b bytes.Buffer
	w := chain.NewWriter(&b)
	check(t, w.Open(chain.Header{RunID: "run", Commit: "4f2a9c1"}))
	var heads []chain.Head
	for _, events := range writes {
		for range events {
			check(t, w.Event(request(w.Size())))
		}
		head, err := w.Seal()
		check(t, err)
		heads = append(heads, head)
	}
	return b.String(), heads
}

func scan(t testing.TB, text string, opts chain.Options) *chain.Result {
	t.Helper()
	r, err := chain.Scan(strings.NewReader(text), opts)
	check(t, err)
	return r
}

// failures lists each FAIL as check/reasons@line.
func failures(r *chain.Result) string {
	var all []string
	for _, f := range r.Findings {
		if f.Status == finding.Fail {
			all = append(all, fmt.Sprintf("%s/%s@%d", f.Check, strings.Join(f.Reasons, "+"), f.Line))
		}
	}
	return strings.Join(all, " ")
}
