package ingest_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// line is an event that is told apart by its port.
func line(port int) string {
	return fmt.Sprintf("2026-08-03T09:15:02.417Z OCSF NET:OPEN [INFO] ALLOWED /usr/bin/curl(7) -> example.com:%d [policy:web engine:opa]\n", port)
}

// dump has a line for each digit, "u" for an event without a time, "w" for an
// overflow warning and "." for ordinary logging.
func dump(spec string) string {
	var b strings.Builder
	for _, c := range spec {
		b.WriteString(map[rune]string{
			'u': "OCSF NET:OPEN [INFO] ALLOWED /usr/bin/curl(7) -> example.com:99\n",
			'w': "Warning: log buffer contains only the last 9 lines; --since results may be incomplete.\n",
			'.': "2026-08-03T09:15:00.009Z INFO openshell_sandbox: Starting sandbox\n",
		}[c])
		if c >= '1' && c <= '9' {
			b.WriteString(line(int(c - '0')))
		}
	}
	return b.String()
}

// A run is a chain in a folder of its own.
type run struct {
	t   *testing.T
	dir string
}

func newRun(t *testing.T) run { return run{t, t.TempDir()} }

func (r run) path() string { return filepath.Join(r.dir, "run.chain") }

func (r run) open() *chain.Log {
	root, err := os.OpenRoot(r.dir)
	check(r.t, err)
	r.t.Cleanup(func() { root.Close() })
	log, err := chain.OpenLog(root, "run.chain")
	check(r.t, err)
	return log
}

func sources(texts ...string) (all []ingest.Source) {
	for _, text := range texts {
		all = append(all, ingest.Reader("log", strings.NewReader(text)))
	}
	return all
}

func (r run) append(texts ...string) {
	r.t.Helper()
	log := r.open()
	defer log.Close()
	_, err := ingest.Append(log, sources(texts...), ingest.Options{})
	check(r.t, err)
}

// ports verifies the chain and lists its events as dump spells them.
func (r run) ports() (ports []string) {
	r.t.Helper()
	f, err := os.Open(r.path())
	check(r.t, err)
	defer f.Close()
	result, err := chain.Scan(f, chain.Options{Visit: func(r *chain.Receipt) error {
		switch {
		case r.Kind == event.Gap:
			ports = append(ports, "w")
		case r.Type == chain.TypeEvent && r.Time == "":
			ports = append(ports, "u")
		case r.Type == chain.TypeEvent:
			ports = append(ports, fmt.Sprint(r.Port))
		}
		return nil
	}})
	if check(r.t, err); finding.Overall(result.Findings) == finding.Fail {
		r.t.Fatal(result.Findings)
	}
	return ports
}

func (r run) rederive(texts ...string) finding.Finding { return r.rederiveFrom(sources(texts...)) }

func (r run) rederiveFrom(logs []ingest.Source) finding.Finding {
	f, err := os.Open(r.path())
	check(r.t, err)
	defer f.Close()
	result, err := chain.Scan(f, chain.Options{})
	check(r.t, err)
	found, _, err := ingest.Rederive(f, result.Head, logs, "")
	check(r.t, err)
	return found
}

func TestAppendAddsOnlyWhatIsNew(t *testing.T) {
	for _, c := range []struct{ why, dumps, want string }{
		{"the same again", "123 123", "123"},
		{"grown", "12 12.34 12.345", "12345"},
		{"rotated", "123 456", "123456"},
		{"overlapping", "1234 3456 5678", "12345678"},
		{"an overlap that spans two writes", "123 34 2345", "12345"},
		{"an overlap and nothing new", "1234 34", "1234"},
		{"an older dump again", "123 345 123", "12345"},
		{"two logs growing by turns", "12 67 123 678 2345 89", "126738459"},
		{"each dump starts with a warning", "w123 w234 w234", "w1234"},
		{"a warning where lines were lost", "w12 w56", "w12w56"},
		{"equal lines are separate events", "11 1111", "1111"},
		{"one equal line at the joint", "12 223", "1223"},
		{"several overlaps fit", "122 223", "12223"},
		{"not the end of the earlier log", "1234 235", "1234235"},
		{"the same start, then another way", "123 124", "123124"},
		{"not at the start of the new log", "123 9234", "1239234"},
		{"the end, but out of order", "123 324", "12324"},
		{"the ends fit and the middle does not", "1234 2945", "12342945"},
		{"without times an overlap is in doubt", "1uu uu2", "1uuuu2"},
		{"but growth is not", "uu uuu", "uuu"},
	} {
		var dumps []string
		oneByOne, together := newRun(t), newRun(t)
		for spec := range strings.FieldsSeq(c.dumps) {
			dumps = append(dumps, dump(spec))
			oneByOne.append(dump(spec))
		}
		together.append(dumps...)
		for _, r := range []run{oneByOne, together} {
			if got := strings.Join(r.ports(), ""); got != c.want {
				t.Errorf("%s: %s gave %s, want %s", c.why, c.dumps, got, c.want)
			}
			if f := r.rederive(slices.Compact(slices.Clone(dumps))...); f.Status != finding.Pass {
				t.Errorf("%s: %+v", c.why, f)
			}
		}
	}
}

func TestAppendingTheSameLogChangesNoByte(t *testing.T) {
	r := newRun(t)
	r.append(dump("1.23"))
	before := testenv.Read(t, r.path())
	if r.append(dump("1.23")); !bytes.Equal(before, testenv.Read(t, r.path())) {
		t.Error("the chain changed")
	}
}

func TestSlidingDumpsGiveTheWholeLog(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	var lines, want []string
	r := newRun(t)
	for range 12 {
		start := random.IntN(max(len(lines), 1))
		for range 1 + random.IntN(900) {
			lines, want = append(lines, line(len(lines)+1)), append(want, fmt.Sprint(len(lines)+1))
		}
		r.append(strings.Join(lines[start:], ""))
	}
	if diff := cmp.Diff(want, r.ports()); diff != "" {
		t.Error(diff)
	}
}

// A dump of a live log can stop anywhere in a line.
func TestATornLineDoublesNothingBeforeIt(t *testing.T) {
	whole := dump("1234")
	for cut := len(dump("12")); cut < len(dump("123")); cut += 3 {
		r := newRun(t)
		r.append(whole[:cut])
		r.append(whole)
		// What half a line seemed to say stays, if it read as an event.
		if got := strings.Join(r.ports(), ""); got != "1234" && got != "12034" && got != "12334" {
			t.Errorf("cut after %q: %s", whole[len(dump("12")):cut], got)
		}
	}
	r := newRun(t)
	r.append(strings.TrimSpace(dump("123")))
	if r.append(whole); strings.Join(r.ports(), "") != "1234" {
		t.Errorf("a missing final newline gave %v", r.ports())
	}
}

func TestRederive(t *testing.T) {
	r := newRun(t)
	r.append(dump("12"))
	r.append(dump("1234"))
	for spec, want := range map[string]finding.Status{
		"1234": finding.Pass, "123": finding.Fail, "12345": finding.Fail, "1243": finding.Fail, "12.34": finding.Fail, ".": finding.Fail,
	} {
		if f := r.rederive(dump(spec)); f.Status != want {
			t.Errorf("%s: %+v", spec, f)
		}
	}
}

func TestRederiveFromTheLogThatDumpsWereTakenFrom(t *testing.T) {
	r := newRun(t)
	r.append(dump("123"), dump("2345"))
	for specs, want := range map[[2]string]finding.Status{
		{"12345"}: finding.Pass, {"1234"}: finding.Fail, {"12435"}: finding.Fail, {"123", "23.45"}: finding.Fail,
	} {
		if f := r.rederive(dump(specs[0]), dump(specs[1])); f.Status != want {
			t.Errorf("%s: %+v", specs, f)
		}
	}
}
