package reachdelta

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"receipts/internal/testenv"
	"receipts/policy"
)

func load(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Load("policy.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func loadCorpus(t *testing.T, parts ...string) *policy.Policy {
	t.Helper()
	return load(t, string(testenv.Read(t, testenv.Corpus(t, parts...))))
}

// confirmedEntries returns the network entries of each side, after sending each
// witness through JSON and the evaluator. It fails if the search was cut short.
func confirmedEntries(t *testing.T, policies pair[*policy.Policy], d *Delta) (entries pair[[]*Entry]) {
	t.Helper()
	for _, doubt := range d.Unknown {
		if doubt.Reason == workLimit || doubt.Reason == "unconfirmed_witness" {
			t.Fatal(doubt)
		}
	}
	for side, all := range [][]*Entry{d.Removed, d.Added} {
		for _, entry := range all {
			for _, e := range entry.leaves() {
				if e.Domain != Network {
					continue
				}
				var r policy.Request
				line, err := json.Marshal(e.Witness)
				if err != nil || policy.ParseRequest(line, &r) != nil || !(&difference{side: side}).holdsUnder(policies, &r) {
					t.Fatalf("%s: the witness %s does not hold (%v)", e.Summary, line, err)
				}
				entries[side] = append(entries[side], e)
			}
		}
	}
	return entries
}

func TestRecordedPairs(t *testing.T) {
	for _, file := range []string{"real-pairs", "generated-pairs", "subtle-pairs"} {
		for line := range bytes.Lines(testenv.Read(t, testenv.Corpus(t, "policy-decisions", file+".jsonl"))) {
			var record struct {
				Name                      string
				Before, After             jsontext.Value
				Adds, Removes, Equivalent bool
			}
			if err := json.Unmarshal(line, &record, json.MatchCaseInsensitiveNames(true)); err != nil {
				t.Fatal(err)
			}
			var policies pair[*policy.Policy]
			for side, recorded := range []jsontext.Value{record.Before, record.After} {
				if path := ""; json.Unmarshal(recorded, &path) == nil {
					policies[side] = loadCorpus(t, path)
				} else {
					policies[side] = load(t, string(recorded))
				}
			}
			d := Compare(policies[before], policies[after], Options{})
			entries := confirmedEntries(t, policies, d)
			if record.Adds && entries[after] == nil || record.Removes && entries[before] == nil ||
				record.Equivalent && len(d.Risky())+len(d.Removed)+len(d.Unknown) > 0 {
				t.Errorf("%s: %d added, %d removed, doubts %v", record.Name, len(d.Added), len(d.Removed), d.Unknown)
			}
		}
	}
}

// The labels are a model's reading of each pair, in the table of SOURCES.md.
func TestLabelledPairs(t *testing.T) {
	table := testenv.Read(t, testenv.Corpus(t, "policy-pairs", "SOURCES.md"))
	rows := regexp.MustCompile(`(?m)^\| (\d\S+) \| (widen|narrow|mixed|none)(\*?) \|`).FindAllStringSubmatch(string(table), -1)
	if len(rows) == 0 {
		t.Fatal("no labels")
	}
	for _, row := range rows {
		old, now := loadCorpus(t, "policy-pairs", row[1], "before.yaml"), loadCorpus(t, "policy-pairs", row[1], "after.yaml")
		if row[3] == "*" { // the changed rules list no binaries
			if d := Compare(old, now, Options{}); len(d.Added)+len(d.Removed) > 0 || len(d.Notes) == 0 {
				t.Errorf("%s: want notes alone", row[1])
			}
			old, now = old.WithoutBinaryIdentity(), now.WithoutBinaryIdentity()
		}
		d := Compare(old, now, Options{})
		got := [2][2]string{{"none", "narrow"}, {"widen", "mixed"}}[bit(d.Added != nil)][bit(d.Removed != nil)]
		if got != row[2] {
			t.Errorf("%s: got %s, want %s", row[1], got, row[2])
		}
	}
}

func TestNoCorpusPolicyIsUnsupported(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Corpus(t, "policies", "*-*.*"))
	for _, path := range paths {
		if regexp.MustCompile(`template|fragment|provider|legacy|managed-maximum|protocol-https|passthrough|signal`).MatchString(filepath.Base(path)) {
			continue // OpenShell would not load these
		}
		policies := pair[*policy.Policy]{load(t, "version: 1"), loadCorpus(t, "policies", filepath.Base(path))}
		d := Compare(policies[before], policies[after], Options{})
		if confirmedEntries(t, policies, d); d.Unknown != nil {
			t.Errorf("%s: %v", path, d.Unknown)
		}
		if same := Compare(policies[after], loadCorpus(t, "policies", filepath.Base(path)), Options{}); len(same.Risky())+len(same.Removed)+len(same.Unknown) > 0 {
			t.Errorf("%s differs from itself", path)
		}
	}
}

func TestLinkLocalSpellings(t *testing.T) {
	var hosts map[string]bool
	if err := json.Unmarshal(testenv.Read(t, testenv.Corpus(t, "szl", "link-local.json")), &hosts); err != nil {
		t.Fatal(err)
	}
	hosts["*"], hosts["fd00:ec2::254"] = true, true // the recorded tool misses these
	for host, want := range hosts {
		now := load(t, strings.ReplaceAll(`{"rules": [{"binary": "/usr/bin/curl", "host": "HOST", "port": 80}]}`, "HOST", host))
		found := new(Gate).Judge(Compare(load(t, `{"rules": []}`), now, Options{})).Categories
		if slices.Contains(found, LinkLocalReach) != want {
			t.Errorf("%s: got %v", host, found)
		}
	}
}
