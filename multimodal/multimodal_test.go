package multimodal

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/internal/testenv"
	"receipts/report"
	"receipts/schemas"
)

func hex(b []byte) string { return fmt.Sprintf("%x", sha256.Sum256(b)) }

func sum(t *testing.T, content map[string][]byte) *Digest {
	t.Helper()
	var channels []Channel
	for name := range content {
		channels = append(channels, Channel{name, name})
	}
	d, err := Sum(channels, func(path string) (report.Input, error) {
		return report.Input{Path: path, Digest: hex(content[path])}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestCombinedDigestIsOfSortedASCIIJSON(t *testing.T) {
	a, b := []byte("one"), []byte("two")
	d := sum(t, map[string][]byte{"😀": a, "\uff21<": b})
	// Sorted by code point, where UTF-16 would put the pair first.
	if want := hex(fmt.Appendf(nil, `{"\uff21<":"%s","\ud83d\ude00":"%s"}`, hex(b), hex(a))); d.Combined != want {
		t.Errorf("got %s, want %s", d.Combined, want)
	}
	if swapped := sum(t, map[string][]byte{"😀": b, "\uff21<": a}); swapped.Combined == d.Combined {
		t.Error("swapping two channels changes nothing")
	}
	data, _ := json.Marshal(d)
	if err := schemas.Validate("digest", data); err != nil {
		t.Error(err)
	}
}

func TestCorpus(t *testing.T) {
	var cases []struct {
		Channels map[string][]byte `json:"channels_base64"`
		Expected Digest            `json:"expected"`
	}
	if err := json.Unmarshal(testenv.Read(t, testenv.Corpus(t, "szl", "multimodal.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for _, c := range cases {
		got := sum(t, c.Channels)
		got.inputs = nil
		if diff := cmp.Diff(&c.Expected, got, cmp.AllowUnexported(Digest{})); diff != "" {
			t.Error(diff)
		}
	}
}
