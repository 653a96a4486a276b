package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"path/filepath"
	"strings"
	"testing"

	"receipts/internal/testenv"
)

// A recorded policy is inline, or a path in the corpus.
func loadRecorded(t *testing.T, recorded jsontext.Value) *Policy {
	t.Helper()
	name, data := "inline", []byte(recorded)
	if json.Unmarshal(recorded, &name) == nil {
		data = testenv.Read(t, testenv.Corpus(t, name))
	}
	p, err := Load(name, data)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRecordedDecisions(t *testing.T) {
	checked := 0
	for _, file := range []string{"real-policies", "real-pairs", "generated-pairs", "subtle-pairs"} {
		for line := range bytes.Lines(testenv.Read(t, testenv.Corpus(t, "policy-decisions", file+".jsonl"))) {
			var sides map[string]jsontext.Value
			var samples []map[string]jsontext.Value
			if err := json.Unmarshal(line, &sides); err != nil || json.Unmarshal(sides["samples"], &samples) != nil {
				t.Fatalf("%s: unreadable record: %v", file, err)
			}
			for side, answer := range map[string]string{"policy": "decision", "before": "before", "after": "after"} {
				if sides[side] == nil {
					continue
				}
				p := loadRecorded(t, sides[side])
				for _, sample := range samples {
					var r Request
					if err := ParseRequest(sample["request"], &r); err != nil {
						t.Fatal(err)
					}
					if checked++; `"`+string(p.Decide(&r).Decision)+`"` != string(sample[answer]) {
						t.Errorf("%s %s %s: %s: got %s, want %s", file, sides["name"], p.Path, sample["request"], p.Decide(&r).AppendJSON(nil), sample[answer])
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the corpus has no samples")
	}
}

func TestCorpusPoliciesLoadOrAreRefused(t *testing.T) {
	refused := map[string]string{"template": "unfilled placeholder", "fragment": "not an OpenShell policy", "provider-profile": "--provider"}
	draft := []string{"legacy", "managed-maximum", "protocol-https"} // OpenShell would not load these
	paths, _ := filepath.Glob(testenv.Corpus(t, "policies", "*-*.*"))
	for _, path := range paths {
		p, err := Load(path, testenv.Read(t, path))
		want := ""
		for word, cause := range refused {
			if strings.Contains(filepath.Base(path), word) {
				want = cause
			}
		}
		if want != "" || err != nil {
			if err == nil || want == "" || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ": line ") {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
			continue
		}
		unmodelled, isDraft := p.Unmodelled, false
		for _, e := range p.Endpoints() {
			unmodelled = append(unmodelled, e.Unmodelled...)
		}
		for _, word := range draft {
			isDraft = isDraft || strings.Contains(path, word)
		}
		if isDraft != (unmodelled != nil) {
			t.Errorf("%s: unmodelled: %v", path, unmodelled)
		}
	}
}
