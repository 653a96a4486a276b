package foreign

import (
	"bytes"
	"encoding/json/jsontext"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/source"
	"receipts/internal/canon"
	gen "receipts/internal/foreigntest"
	"receipts/internal/tamper"
	"receipts/internal/testenv"
)

func samples() map[*Format]string {
	return map[*Format]string{
		&szl: szlText(nil), &acta: actaText(nil), &AgentReceipts: agentText(nil),
		&AuthorityReceipts: authorityText(nil), &runtimeVerify: auditText(nil), &Segurai: seguraiText(nil),
	}
}

func indented(t *testing.T, text string) (out string) {
	for line := range strings.Lines(text) {
		v := jsontext.Value(line)
		if err := v.Indent(); err != nil {
			t.Fatal(err)
		}
		out += string(v) + "\n"
	}
	return out
}

func TestEveryLayoutGivesTheSameHead(t *testing.T) {
	for f, text := range samples() {
		want := expect(t, f.Name, text, trusting(t, 1), "PASS").Head
		list := "[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]"
		for name, saved := range map[string]string{
			"CRLF and blank lines": "\r\n" + strings.ReplaceAll(text, "\n", "\r\n\r\n"), "no last line end": strings.TrimSpace(text),
			"indented": indented(t, text), "list": list, "indented list": indented(t, list),
		} {
			if got := expect(t, f.Name+", "+name, saved, trusting(t, 1), "PASS").Head; got != want || got.Size == 0 {
				t.Errorf("%s, %s: head %s, want %s", f.Name, name, got, want)
			}
		}
		expect(t, f.Name+", open list", strings.TrimSuffix(list, "]"), trusting(t, 1), "FAIL format:bad_json")
	}
}

func TestDamageNeverPasses(t *testing.T) {
	for f, text := range samples() {
		opts := trusting(t, 1)
		for damaged, want := range map[string]string{
			strings.Replace(text, `{`, `{"x":1,"x":1,`, 1):    "format:duplicate_key",
			strings.Replace(text, `{`, "{\"x\":\"\xff\",", 1): "format:bad_utf8",
			text[:len(text)-9]: "format:bad_json",
			strings.Replace(text, `{`, `{"x":[{"y":1,"\u0079":1}],`, 1): "format:duplicate_key",
			"garbage\n" + text: "format:bad_json",
			text + "7\n":       "format:bad_json",
			text + `{"x":"` + strings.Repeat("a", 9<<20) + `"}`: "format:line_too_long",
		} {
			if f != &Segurai || len(damaged) < MaxRecord {
				expect(t, f.Name, damaged, opts, "FAIL "+want)
			}
		}
		for _, empty := range []string{"", "\n \n", "[]"} {
			if r := verifyAs(t, f, empty, opts); statusOf(r, checkFormat) != finding.Fail {
				t.Errorf("%s: %q gives %v", f.Name, empty, r.Findings)
			}
		}
	}
}

func TestLinksSayWhatHappened(t *testing.T) {
	for _, f := range []*Format{&szl, &acta, &AgentReceipts, &runtimeVerify} {
		text, opts := samples()[f], trusting(t, 1)
		expect(t, f.Name, reorder(text, 0, 2, 3, 4), opts, "FAIL links:receipt_missing")
		expect(t, f.Name, reorder(text, 0, 2, 1, 3, 4), opts, "FAIL links:receipt_swapped")
		expect(t, f.Name, reorder(text, 0, 1, 1, 2, 3, 4), opts, "FAIL links:receipt_repeated")
		want := "FAIL links:head_cut"
		if opts.Strict = f == &acta; opts.Strict { // its draft lets a file start in the middle
			want = "FAIL strict:head_cut"
		}
		expect(t, f.Name, reorder(text, 1, 2, 3, 4), opts, want)
	}
	r := expect(t, "place", "\n"+indented(t, reorder(szlText(nil), 0, 2)), Options{}, "FAIL")
	if links := r.Findings[1]; links.Line != 18 || links.Message != "receipt 1 is missing" {
		t.Errorf("got %+v", links)
	}
}

func TestHeads(t *testing.T) {
	for f, text := range samples() {
		opts := trusting(t, 1)
		cut := reorder(text, 0, 1, 2)
		short := expect(t, f.Name, cut, opts, "PASS")
		if statusOf(short, checkCompleteness) != finding.Unknown {
			t.Errorf("%s: a cut file is complete: %v", f.Name, short.Findings)
		}
		opts.Expect = []chain.Head{expect(t, f.Name, text, opts, "PASS").Head}
		if r := expect(t, f.Name, text, opts, "PASS"); statusOf(r, checkCompleteness) != finding.Pass {
			t.Errorf("%s: %v", f.Name, r.Findings)
		}
		expect(t, f.Name+", a head and no key", text, Options{Expect: opts.Expect}, "PASS")
		expect(t, f.Name, cut, opts, "FAIL completeness:tail_cut")
		opts.Expect = []chain.Head{short.Head}
		expect(t, f.Name, text, opts, "UNKNOWN completeness:chain_grown")
	}
	opts := Options{Expect: []chain.Head{expect(t, "szl", szlText(nil), Options{}, "PASS").Head}}
	expect(t, "rewritten", szlText(set(1, "decision", "ALLOW")), opts, "FAIL authenticity:head_mismatch")

	// The last hash of a second chain says nothing of the first.
	restart := set(3, "previousReceiptHash", absent{})
	opts = trusting(t, 1)
	opts.Expect = []chain.Head{expect(t, "two chains", actaText(restart), opts, "PASS").Head}
	other := actaText(func(i int, r gen.Object) { restart(i, r); set(1, "decision", "allow")(i, r) })
	expect(t, "first chain replaced", other, opts, "FAIL authenticity:head_mismatch")
}

// Nothing in an Agent Receipt's proof is signed or hashed, nor is what holds spans.
var uncovered = regexp.MustCompile(`"(created|verificationMethod)":"[^"]*"|"(resourceSpans|scopeSpans)"`)

func TestAnyChangedByteIsCaughtUnderAHead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range Formats() {
		text, ok := samples()[f]
		if !ok {
			continue
		}
		opts := trusting(t, 1)
		opts.Expect = []chain.Head{verifyAs(t, f, text, opts).Head}
		covered := uncovered.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat("\n", len(s)) })
		for range 150 {
			changed, i := []byte(text), random.IntN(len(text))
			if changed[i] ^= 1 << random.IntN(7); covered[i] == '\n' {
				continue
			}
			if r := verifyAs(t, f, string(changed), opts); finding.Overall(r.Findings) == finding.Pass {
				t.Errorf("%s: passes with ...%s", f.Name, changed[max(0, i-40):i+1])
			}
		}
	}
}

func TestSignaturesNeedATrustedKey(t *testing.T) {
	for f, text := range samples() {
		if f.Protection != Signed {
			continue
		}
		r := expect(t, f.Name, text, Options{}, "UNKNOWN signature:no_key")
		if r.Signed || statusOf(r, checkAuthenticity) != finding.Unknown || statusOf(r, checkCompleteness) != finding.Unknown {
			t.Errorf("%s: %+v", f.Name, r)
		}
		if r := expect(t, f.Name, text, trusting(t, 3), "FAIL"); statusOf(r, checkAuthenticity) != finding.Fail {
			t.Errorf("%s: %+v", f.Name, r)
		}
	}
}

func eventsOf(t *testing.T, f source.Format, text string) (events []event.Event) {
	t.Helper()
	_, err := f.Run(strings.NewReader(text), source.Options{Sink: func(e *event.Event, _ source.Delivery) error {
		events = append(events, *e)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestEvents(t *testing.T) {
	opts := &Options{Requests: requestsOf(t, `{"request":`+string(gen.Text(canon.JCS, gen.Request(1)))+`}`)}
	for _, c := range []struct {
		format *Format
		text   string
		index  int
		want   []string
	}{
		{&szl, szlText(nil), 1, []string{`"kind":"http"`, `"decision":"deny"`}},
		{&szl, szlText(set(0, "evidence_basis", "KEYWORD_HEURISTIC")), 0, []string{`{"kind":"other","session"`, `"verdict":"ALLOW"`}},
		{&acta, flatText(nil), 2, []string{`"decision":"review"`, `"tool":"send_mail"`, `"time":"2026-03-01T09:00:02Z"`}},
		{&AgentReceipts, agentText(nil), 1, []string{`"file":"/project/notes-1.md"`, `"access":"read"`, `"outcome":"succeeded"`}},
		{&runtimeVerify, auditText(nil), 0, []string{`"call":"action-0","command":"cat café.txt"`, `"event_type":"shell.command"`}},
		{&runtimeVerify, auditText(nil), 2, []string{`"kind":"outcome"`, `"bytes.result":"13"`}},
		{&AuthorityReceipts, authorityText(nil), 0, []string{`"unresolved"`, `"operation":"repo.read"`}},
		{&AuthorityReceipts, authorityText(nil), 1, []string{`"verdict":"deny"`, `example/manual`}},
		{&authorityGrants, written(func(w io.Writer) { gen.Grant(w, 0, nil) }), 0, []string{`"kind":"grant"`, `"expires":"2026-03-01T09:00:30Z"`}},
	} {
		got := string(eventsOf(t, c.format.Source(opts), c.text)[c.index].AppendJSON(nil))
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %s in %s", c.format.Name, want, got)
			}
		}
	}
}

var update = flag.Bool("update", false, "write the fixtures again")

func TestFixturesAreAsGenerated(t *testing.T) {
	whole := func(data any) string { return indented(t, string(gen.Text(canon.JCS, data))) }
	for name, want := range map[string]string{
		"szl.jsonl": szlText(nil), "acta.jsonl": actaText(nil), "jwks.json": whole(gen.Object{"keys": []any{gen.JWK()}}),
		"agent-receipts.jsonl": agentText(nil), "signer.pub": string(gen.PEM(1)), "audit.log": auditText(nil),
		"warrants.otlp.json": indented(t, reorder(seguraiText(nil), 0)),
		"authority.jsonl":    authorityText(nil), "mission.json": whole(gen.Mission()),
		"requests.json": whole([]any{gen.Request(0), gen.Request(1), gen.Request(2)}),
		"flipped.json":  indented(t, reorder(authorityText(set(1, "decision", "allow")), 1)),
		"grant.token":   written(func(w io.Writer) { gen.Grant(w, 0, nil) }), "grant.secret": gen.Secret + "\n",
	} {
		path := filepath.Join("../fixtures/foreign", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(testenv.Read(t, path), []byte(want)) {
			t.Errorf("%s is stale; run go test ./foreign -update", path)
		}
	}
}

func FuzzVerify(f *testing.F) {
	for _, text := range samples() {
		f.Add(reorder(text, 0))
	}
	f.Add(written(func(w io.Writer) { gen.Grant(w, 0, nil) }))
	opts := trusting(f, 3)
	opts.Secrets = [][]byte{[]byte("another")}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseKeys([]byte(text)) // it must not panic
		for _, format := range Formats() {
			if format.Recognise([]byte(text)) && verifyAs(t, format, text, opts).Signed {
				t.Errorf("%s: signed by a key that signed nothing", format.Name)
			}
		}
	})
}

// The files that go with agent-authority's receipts must not make its edited receipt pass.
func FuzzCompanions(f *testing.F) {
	read := func(name string) string { return string(testenv.Read(f, "../fixtures/foreign/"+name)) }
	edited := strings.Replace(read("authority.jsonl"), `"allow"`, `"deny"`, 1)
	f.Add(read("mission.json"), read("requests.json"), `{"a": {"fingerprint": "f", "status": "approved", "expires_at": "2026-03-01T09:00:00Z",
		"mission_id": "mission:docs", "idempotency_key": "k", "started_at": "2026-03-01T09:00:00Z"}}`)
	f.Fuzz(func(t *testing.T, mission, requests, state string) {
		opts := Options{Replay: func(*event.Event) (string, string) { return event.Review, "" }}
		var err1, err2 error
		opts.Mission, err1 = ReadMission(strings.NewReader(mission))
		if opts.Requests, err2 = ReadRequests(strings.NewReader(requests)); err1 != nil || err2 != nil {
			return
		}
		for _, name := range StateFiles {
			_ = opts.AddState(name, strings.NewReader(state)) // what it took before a fault is used too
		}
		if finding.Overall(verifyAs(t, &AuthorityReceipts, edited, opts).Findings) != finding.Fail {
			t.Error("an edited receipt does not fail")
		}
	})
}

func TestEndlessMalformedRecords(t *testing.T) {
	r := verifyAs(t, &szl, strings.Repeat("{}\n", 3*tamper.MostMalformed), Options{})
	if r.Receipts != tamper.MostMalformed || finding.Overall(r.Findings) != finding.Fail {
		t.Errorf("%d records were read, and gave %v", r.Receipts, r.Findings)
	}
}
