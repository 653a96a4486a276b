package ingest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/files"
	"receipts/internal/testenv"
)

// file puts text in the run's folder under a name.
func (r run) file(name, text string) []ingest.Source {
	path := filepath.Join(r.dir, name)
	check(r.t, os.WriteFile(path, []byte(text), 0o644))
	found, err := ingest.Find(new(files.Scope), path)
	check(r.t, err)
	return found
}

// appendPart appends logs that may have no whole event yet.
func (r run) appendPart(logs []ingest.Source, opts ingest.Options) {
	r.t.Helper()
	log := r.open()
	defer log.Close()
	if _, err := ingest.Append(log, logs, opts); !errors.Is(err, ingest.ErrNoEvents) {
		check(r.t, err)
	}
}

// contents returns the chain's events, and whether it says that more are held back.
func (r run) contents() (events []string, held bool) {
	f, err := os.Open(r.path())
	if errors.Is(err, os.ErrNotExist) {
		return nil, false
	}
	check(r.t, err)
	defer f.Close()
	result, err := chain.Scan(f, chain.Options{Visit: func(r *chain.Receipt) error {
		if r.Type == chain.TypeEvent {
			events = append(events, string(r.AppendJSON(nil)))
		}
		return nil
	}})
	check(r.t, err)
	return events, result.Counts.Held > 0
}

// plain makes the chain anew, as ingest does without --append.
func (r run) plain(text string) []string {
	var b strings.Builder
	if _, err := ingest.Write(&b, sources(text), ingest.Options{}); !errors.Is(err, ingest.ErrNoEvents) {
		check(r.t, err)
	}
	check(r.t, os.WriteFile(r.path(), []byte(b.String()), 0o644))
	events, _ := r.contents()
	return events
}

// cuts returns the places before and after each line end, and a seeded one within each line.
func cuts(log string) (all []int) {
	random, at := rand.New(rand.NewPCG(3, 4)), 0
	for line := range strings.Lines(log) {
		all = append(all, at+1+random.IntN(len(line)), at+len(line)-1, at+len(line))
		at += len(line)
	}
	return all
}

// checkCuts appends a part of a log, then all of it, then all of it as finished.
func checkCuts(t *testing.T, log string, cuts []int) {
	r := newRun(t)
	all := slices.Sorted(slices.Values(r.plain(log)))
	whole := r.file("audit.log", log)
	for _, cut := range cuts {
		inPart := r.plain(log[:cut])
		r.plain("")
		r.appendPart(sources(log[:cut]), ingest.Options{})
		first, held := r.contents()
		if len(first) > 0 && len(first) < len(inPart) && !held {
			t.Errorf("cut at %d: %d of %d events, and none is said to be held", cut, len(first), len(inPart))
		}
		r.appendPart(whole, ingest.Options{})
		r.appendPart(whole, ingest.Options{Finished: true})
		got, held := r.contents()
		count := len(got)
		if wholeLines := log[:strings.LastIndexByte(log[:cut], '\n')+1]; !strings.Contains(wholeLines, "type=EOE") && !strings.Contains(wholeLines, "type=PROCTITLE") {
			got = slices.DeleteFunc(got, func(e string) bool { // it only seemed whole
				return slices.Contains(first, e) && !slices.Contains(all, e) && !strings.Contains(e, `"syscall":"execve"`)
			})
		}
		if slices.Sort(got); held || !slices.Equal(got, all) {
			t.Fatalf("cut at %d: held is %v; %s", cut, held, cmp.Diff(all, got))
		}
		if f := r.rederiveFrom(whole); (f.Status == finding.Pass) != (count == len(all)) {
			t.Fatalf("cut at %d: %+v", cut, f)
		}
	}
}

// auditLog has a record for each word of spec: a letter for its type, then its serial.
func auditLog(spec string) string {
	var b strings.Builder
	for word := range strings.FieldsSeq(spec) {
		record := map[byte][2]string{
			'S': {"SYSCALL", `arch=c000003e syscall=59 success=yes exit=0 items=1 pid=9 auid=1000 ses=4 exe="/bin/ls"`},
			'X': {"EXECVE", `argc=2 a0="ls" a1="-l"`},
			'D': {"CWD", `cwd="/home/dev"`},
			'P': {"PATH", `item=0 name="/bin/ls" nametype=NORMAL`},
			'T': {"PROCTITLE", `proctitle="ls"`},
			'E': {"EOE", ""},
			'A': {"AVC", `avc:  denied  { read } for pid=9`},
			'C': {"SECCOMP", `pid=9 exe="/bin/ls" sig=0 arch=c000003e syscall=42 code=0x50000`},
			'U': {"USER_END", `pid=9 uid=0 msg='op=PAM:session_close res=success'`},
		}[word[0]]
		fmt.Fprintf(&b, "type=%s msg=audit(1785747600.250:%s): %s\n", record[0], word[1:], record[1])
	}
	return b.String()
}

func TestAnAuditLogCutAnywhereGivesEachEventOnce(t *testing.T) {
	for name, spec := range map[string]string{
		"EOE":               "S1 S2 X1 X2 P1 E1 U3 D2 P2 E2 S4 X4 P4 E4",
		"PROCTITLE":         "S1 S2 X2 X1 P2 T2 S3 D1 P1 T1 X3 P3 T3",
		"both":              "S1 X1 P1 T1 S2 E1 A3 X2 S3 P2 T2 E2 X3 P3 T3 E3",
		"no closing record": "S1 X1 S2 U3 D1 P1 X2 S4 D2 P2 X4 P4",
		"some never close":  "A1 S2 X2 P2 T2 U3 A4 S5 X5 P5 T5",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkCuts(t, auditLog(spec), cuts(auditLog(spec)))
		})
	}
}

func TestShuffledAuditEventsCutAnywhere(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	for range 8 {
		var events [][]string
		for serial := range 4 {
			records := []string{"A", "U", "SXPT", "SXP", "ASXPT", "SXPE"}[random.IntN(6)]
			events = append(events, strings.Fields(strings.Join(strings.Split(records+" ", ""), strconv.Itoa(serial)+" ")))
		}
		var spec []string
		for len(events) > 0 {
			i := random.IntN(min(2, len(events)))
			if spec, events[i] = append(spec, events[i][0]), events[i][1:]; len(events[i]) == 0 {
				events = slices.Delete(events, i, i+1)
			}
		}
		log := auditLog(strings.Join(spec, " "))
		t.Run(strings.Join(spec, ""), func(t *testing.T) { checkCuts(t, log, cuts(log)) })
	}
}

func TestATornAuditRecordComesJustInTime(t *testing.T) {
	log := auditLog("U1 S2") + strings.Repeat("\n", 999) + auditLog("X2")
	checkCuts(t, log, []int{len(log) - 5})
}

func TestCorpusAuditLogsCutAnywhere(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "other-logs"), "auditd-*"))
	if check(t, err); paths == nil {
		t.Fatal("no audit logs")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			log := string(testenv.Read(t, path))
			checkCuts(t, log, cuts(log))
		})
	}
}

func TestAnAppendHoldsNoAuditEventThatSeemsWhole(t *testing.T) {
	r := newRun(t)
	r.appendPart(sources(auditLog("A1 S2 X2 D2 P2 A3")), ingest.Options{})
	if got, held := r.contents(); len(got) != 3 || held {
		t.Errorf("held is %v, with %v", held, got)
	}
}

func TestARotatedAuditLogHoldsNothingBack(t *testing.T) {
	r := newRun(t)
	old, current := auditLog("A1 U2 S3 X3"), auditLog("U4 S5")
	r.appendPart(r.file("audit.log", old), ingest.Options{})
	logs := append(r.file("audit.log.1", old), r.file("audit.log", current)...)
	r.appendPart(logs, ingest.Options{})
	if got, held := r.contents(); len(got) != 4 || !held {
		t.Errorf("held is %v, with %v", held, got)
	}
	for _, name := range []string{"audit.log.1", "renamed.log"} {
		if f := r.rederiveFrom(append(r.file(name, old), logs[1])); f.Status != finding.Pass {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

// awaitHeld waits until the sealed part of the chain has so many events, and says whether more are held.
func (r run) awaitHeld(events int, held bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if got, gotHeld := r.contents(); len(got) == events && gotHeld == held {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatalf("held is %v, with %v", gotHeld, got)
		}
	}
}

func TestFollowWaitsForTheRestOfAnAuditEvent(t *testing.T) {
	t.Parallel()
	const first, second, third = "U1 A2 S3 S4", "X3 P3 T3", "S5 X4 P4 T4"
	r := newRun(t)
	r.write("audit.log", auditLog(first))
	stop := r.followFile("audit.log")
	r.awaitHeld(2, true)
	time.Sleep(500 * time.Millisecond) // a silence ends no unfinished event
	r.write("audit.log", auditLog(second))
	r.awaitHeld(3, true)
	stop()

	r.write("audit.log", auditLog(third))
	stop = r.followFile("audit.log")
	r.awaitHeld(4, true)
	check(t, os.Rename(filepath.Join(r.dir, "audit.log"), filepath.Join(r.dir, "audit.log.1")))
	r.awaitHeld(5, false)
	stop()

	stop = r.followFile("audit.log.1")
	time.Sleep(time.Second)
	stop()
	got, held := r.contents()
	want := newRun(t).plain(auditLog(first + " " + second + " " + third))
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || held {
		t.Errorf("held is %v; %s", held, diff)
	}
}

// checkAppends appends each log in turn, and expects the events of the last.
func (r run) checkAppends(logs ...string) {
	r.t.Helper()
	for _, log := range logs {
		r.appendPart(sources(log), ingest.Options{})
	}
	last := logs[len(logs)-1]
	got, held := r.contents()
	if want := newRun(r.t).plain(last); len(got) != len(want) || held {
		r.t.Fatalf("%d events, want %d; held is %v", len(got), len(want), held)
	}
	if f := r.rederiveFrom(sources(last)); f.Status != finding.Pass {
		r.t.Errorf("%+v", f)
	}
}

func TestASeccompRecordIsNoUnfinishedCall(t *testing.T) {
	later := strings.Replace(auditLog("U9"), "1785747600", "1785747700", 1)
	newRun(t).checkAppends(auditLog("S1 X1 P1 T1 C2") + later)
	newRun(t).checkAppends(auditLog("C1"))
}

func TestAHeldAuditLogIsKnownAgainWithManyEventsOpen(t *testing.T) {
	var many strings.Builder
	for serial := 10; serial < 600; serial++ {
		fmt.Fprintf(&many, "S%d X%[1]d P%[1]d ", serial)
	}
	first := auditLog(many.String() + "S1 S2 X2 P2")
	newRun(t).checkAppends(first, first+auditLog("X1 P1"))
}

func TestAnAppendTakesTheAuditEventsThatAKilledFollowerHadOpen(t *testing.T) {
	t.Parallel()
	r := newRun(t)
	r.write("audit.log", auditLog("U1"))
	stop := r.followFile("audit.log")
	r.awaitHeld(1, false)
	time.Sleep(1200 * time.Millisecond) // so that the next seal does not wait
	r.write("audit.log", auditLog("U2 S3 X3 P3"))
	r.awaitHeld(3, false)
	stop()
	text := string(testenv.Read(t, r.path()))
	end := 0
	for line := range strings.Lines(text) {
		if end += len(line); strings.Contains(line, `"type":"seal"`) { // a kill may come after any
			killed := newRun(t)
			check(t, os.WriteFile(killed.path(), []byte(text[:end]), 0o644))
			killed.checkAppends(auditLog("U1 U2 S3 X3 P3"))
		}
	}
}

func TestAnAppendKeepsAnAuditRecordThatComesAgain(t *testing.T) {
	newRun(t).checkAppends(auditLog("U1 U2"), auditLog("U1 U2 U2"), auditLog("U1 U2 U2 U1 U2"))
}

func TestAnUnfinishedAuditEventThatTheChainDoesNotHoldIsNoPass(t *testing.T) {
	r := newRun(t)
	r.appendPart(sources(auditLog("U1 U2 S3")), ingest.Options{})
	r.appendPart(sources(auditLog("U2 S3 X3 P3 T3 U4")), ingest.Options{})
	const whole = "U1 U2 S3 X3 P3 T3 U4"
	if f := r.rederiveFrom(sources(auditLog(whole))); f.Status != finding.Pass {
		t.Errorf("%+v", f)
	}
	if f := r.rederiveFrom(sources(auditLog(whole + " S5 X5 P5"))); f.Status == finding.Pass {
		t.Errorf("%+v", f)
	}
}

func TestAnEmptyFieldThatTheLogDoesNotGiveIsAMismatch(t *testing.T) {
	r, forged, log := newRun(t), newRun(t), auditLog("U1")
	r.plain(log)
	var b strings.Builder
	w := chain.NewWriter(&b)
	_, err := chain.Scan(strings.NewReader(string(testenv.Read(t, r.path()))), chain.Options{Visit: func(r *chain.Receipt) (err error) {
		switch {
		case r.Seal != nil:
			_, err = w.Seal(r.Seal.Sources...)
		case r.Type == chain.TypeEvent:
			r.Fields = append(r.Fields, event.Field{Name: "what the log never said"})
			err = w.Event(&r.Event)
		default:
			err = w.Open(chain.Header{RunID: "run"})
		}
		return err
	}})
	check(t, err)
	check(t, os.WriteFile(forged.path(), []byte(b.String()), 0o644))
	if f := forged.rederiveFrom(sources(log)); f.Status != finding.Fail {
		t.Errorf("%+v", f)
	}
}
