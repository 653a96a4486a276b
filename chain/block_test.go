package chain

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
	"receipts/internal/lines"
)

// twoLines returns an open line and an event that has a field of each type.
func twoLines(t testing.TB) (open, line string) {
	var b bytes.Buffer
	w := NewWriter(&b)
	e := &event.Event{
		Kind: event.Tool, Time: "2026-08-03T09:15:02Z", Parents: []string{"a", "é"}, PID: 7, Command: `echo "hi"`,
		Fields: event.FieldsOf(map[string]string{"a": "1", "b": "2"}), Line: 3, Digest: strings.Repeat("0f", 32),
	}
	if w.Open(Header{RunID: "run"}) != nil || w.Event(e) != nil || w.flush() != nil {
		t.Fatal("cannot write")
	}
	open, line, _ = strings.Cut(strings.TrimSpace(b.String()), "\n")
	return open, line
}

// agree fails if a scan or Parse reads line otherwise than the JSON library does.
func agree(t *testing.T, open, line string) {
	t.Helper()
	if strings.ContainsAny(line, "\r\n") || strings.TrimSpace(line) == "" {
		return
	}
	var b block
	Options{Visit: func(*Receipt) error { return nil }, Borrow: len(line)%2 == 0}.decodeBlock(lines.Block{Data: []byte(open + "\n" + line), First: 1}, &b)
	want, got := new(Receipt), b.entries[1]
	err := want.decode([]byte(line))
	parsed, parseErr := Parse([]byte(line))
	if (err != nil) != (got.err != nil) || (err != nil) != (parseErr != nil) {
		t.Fatalf("%q: a scan says %v, Parse %v, and the library %v", line, got.err, parseErr, err)
	}
	if err != nil {
		return
	}
	want.Bytes, want.Hash, want.FileLine, parsed.FileLine = []byte(line), LeafHash([]byte(line)), 2, 2
	if diff := cmp.Diff(want, &b.receipts[got.receipt]) + cmp.Diff(want, parsed); diff != "" {
		t.Fatalf("%q:\n%s", line, diff)
	}
}

func TestTheFastPathAgreesWithTheLibrary(t *testing.T) {
	open, line := twoLines(t)
	if !new(Receipt).decodeUsual(line, nil) {
		t.Fatalf("%s is not read by the fast path", line)
	}
	for at := range len(line) {
		for _, c := range []string{"", `"`, `\`, ",", "}", "0", "G", "\x01", "\xdc", " "} {
			agree(t, open, line[:at]+c+line[at+1:])
			agree(t, open, line[:at]+c+line[at:])
		}
	}
	for _, member := range []string{`"digest":""`, `"digest":"` + strings.Repeat("0f", 32) + `"`, `"line":3`, `"seq":1`, `"type":"event"`} {
		agree(t, open, strings.Replace(line, `"line":3`, `"line":3,`+member, 1))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		agree(t, open, line[:random.IntN(len(line))]+line[random.IntN(len(line)):])
	}
}

func FuzzFastPath(f *testing.F) {
	open, line := twoLines(f)
	f.Add(line)
	f.Fuzz(func(t *testing.T, line string) { agree(t, open, line) })
}
