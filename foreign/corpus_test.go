package foreign

import (
	"cmp"
	"encoding/hex"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"receipts/finding"
	"receipts/internal/canon"
	"receipts/internal/testenv"
)

// folder returns a reader of the files in one folder of the corpus.
func folder(t *testing.T, dir string) func(name string) string {
	dir = testenv.Corpus(t, dir)
	return func(pattern string) (text string) {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) == 0 {
			t.Fatalf("no %s in %s", pattern, dir)
		}
		for _, path := range paths {
			text += string(testenv.Read(t, path))
		}
		return text
	}
}

func parsed(t *testing.T, text string) canon.Value {
	t.Helper()
	v, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func inForm(t *testing.T, form canon.Form, v canon.Value) string {
	t.Helper()
	text, err := form.Append(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func digestIs(t *testing.T, name string, form canon.Form, v canon.Value, want string) {
	t.Helper()
	if got, err := form.Digest(v); err != nil || got != strings.TrimPrefix(want, "sha256:") {
		t.Errorf("%s: digest %s, %v; want %s", name, got, err, want)
	}
}

func TestCorpusSZL(t *testing.T) {
	read := folder(t, "szl")
	expect(t, "sample", read("sample.receipts.jsonl"), Options{}, "PASS")
	text := read("chain.jsonl")
	r := expect(t, "chain", text, Options{}, "PASS")
	if r.Head.String() != "30:"+parsed(t, reorder(text, 29)).Str("receipt_digest") || r.Warnings != 2 {
		t.Errorf("%+v", r)
	}
	for i := range 30 {
		digestIs(t, "event", canon.Python, parsed(t, reorder(read("chain.events.jsonl"), i)), parsed(t, reorder(text, i)).Str("event_digest"))
	}
}

func TestCorpusActa(t *testing.T) {
	read := folder(t, "foreign-receipts/acta")
	beside := func(name string) Options {
		return Options{Keys: keysOf(t, []byte(read(filepath.Dir(name)+"/jwks.json")))}
	}
	for name, c := range map[string]struct {
		want             string
		chains, warnings int
	}{
		"chain-link/sequence-linked.jsonl":       {"PASS", 1, 0},
		"chain-link/sequence-new-chain.jsonl":    {"PASS", 2, 1},
		"chain-link/sequence-payload-only.jsonl": {"FAIL links:chain_break", 1, 0},
		"chain-link/bare-hex-link.json":          {"PASS", 1, 1},
		"chain-link/null-link.json":              {"PASS", 1, 1},
		"chain-link/uppercase-hex.json":          {"FAIL links:malformed_chain_link", 1, 0},
		"chain-link/sha3-256-link.json":          {"UNKNOWN links:unsupported_chain_hash_algorithm", 1, 0},
		"key-window/at-valid-from.json":          {"PASS", 1, 0},
		"key-window/at-valid-until.json":         {"FAIL signature:key_outside_validity_window", 1, 0},
		"key-window/before-valid-from.json":      {"FAIL signature:key_outside_validity_window", 1, 0},
		"flat/receipt.json":                      {"PASS", 1, 0},
	} {
		if r := expect(t, name, read(name), beside(name), c.want); r.Chains != c.chains || r.Warnings != c.warnings {
			t.Errorf("%s: %+v", name, r)
		}
	}
	opts, linked := beside("chain-link/"), read("chain-link/sequence-linked.jsonl")
	expect(t, "line 2 alone", reorder(linked, 1), opts, "PASS")
	expect(t, "bare hex after line 1", reorder(linked, 0)+read("chain-link/bare-hex-link.json"), opts, "PASS")
	opts.Previous, _ = LastActaHash(strings.NewReader(reorder(linked, 0))) // the next line fails if it is empty
	expect(t, "null after a named one", read("chain-link/null-link.json"), opts, "FAIL links:chain_break")
	if got := inForm(t, canon.JCS, parsed(t, read("flat/receipt.json")).Without("signature")); got != strings.TrimSpace(read("flat/canonical.txt")) {
		t.Errorf("the signing input is %s", got)
	}
}

func TestCorpusAgentReceipts(t *testing.T) {
	read, seen := folder(t, "foreign-receipts/agent-receipts"), 0
	for _, name := range []string{"go", "v020", "v030", "v040", "v050", "malformed"} {
		file, want := parsed(t, read(name+"_vectors.json")), "PASS"
		opts, vectors := Options{Keys: keysOf(t, []byte(file.Str("keys", "publicKey")))}, file.Items
		if name == "malformed" {
			vectors, want = append(file.Get("receipts").Items, file.Get("chains").Items...), "FAIL"
		}
		for _, v := range vectors {
			for _, member := range []string{"receipt", "receipts", "signed"} {
				if !v.Get(member).Set() {
					continue
				}
				seen++
				r := expect(t, name+" "+v.Name+v.Str("name"), inForm(t, canon.JCS, v.Get(member)), opts, want)
				warnings, _ := v.Get("expectedWarningCount").Int()
				if hash := "sha256:" + r.Head.Root.String(); hash != cmp.Or(v.Str("expectedReceiptHash"), hash) || r.Warnings != warnings ||
					v.Get("expectedValidWithRequireTerminal").True() && statusOf(r, checkCompleteness) != finding.Pass {
					t.Errorf("%s %s: %+v", name, v.Name, r)
				}
			}
		}
	}
	if seen != 18 {
		t.Errorf("found %d vectors", seen)
	}
	rotation := parsed(t, read("rotation-event.json"))
	first := parsed(t, read("did-key.json")).Get("vectors").Items
	var keys []Key
	for _, v := range first {
		key := keysOf(t, []byte(v.Str("did")))[0]
		if keys = append(keys, key); hex.EncodeToString(key.PublicKey) != v.Str("public_key_hex") {
			t.Errorf("%s decodes to %x", v.Str("did"), key.PublicKey)
		}
	}
	r := expect(t, "rotation", inForm(t, canon.JCS, rotation), Options{Keys: keys}, "PASS") // its key is among them
	if !strings.Contains(read("SOURCES.md"), "hash `sha256:"+r.Head.Root.String()) {
		t.Errorf("the rotation's hash is %s", r.Head.Root)
	}
}

func TestCorpusCanonicalForms(t *testing.T) {
	read := folder(t, "foreign-receipts/agent-receipts")
	file, hashes := parsed(t, read("canonicalization_vectors.json")), map[string]string{}
	for _, v := range file.Get("canonicalization_vectors").Items {
		if got := inForm(t, canon.JCS, v.Get("input")); got != v.Str("canonical") {
			t.Errorf("%s: %s", v.Str("name"), got)
		}
	}
	for _, v := range file.Get("receipt_hash_vectors").Items {
		if v.Get("receipt").Set() {
			hashes["SAME_AS_"+v.Str("name")] = cmp.Or(hashes[v.Str("expectedHash")], v.Str("expectedHash"))
			body, _ := withoutNulls(v.Get("receipt").Without("proof"))
			digestIs(t, v.Str("name"), canon.JCS, body, hashes["SAME_AS_"+v.Str("name")])
		}
	}
	file = parsed(t, read("go_vectors.json"))
	for _, name := range []string{"simple", "receipt"} {
		if got := inForm(t, canon.JCS, file.Get("canonicalization", name+"Input")); got != file.Str("canonicalization", name+"Expected") {
			t.Errorf("%s: %s", name, got)
		}
	}
	digestIs(t, "receipt", canon.JCS, file.Get("signing", "unsigned"), file.Str("hashing", "receiptExpected"))
	response := parsed(t, read("v020_vectors.json")).Get("responseHash")
	digestIs(t, "response", canon.JCS, response.Get("redactedResponse"), response.Str("expectedHash"))

	for line := range strings.Lines(folder(t, "authority/agent-authority")("hash-vectors.jsonl")) {
		v := parsed(t, line)
		// One vector has a key twice, which the tool accepts and we must not.
		if input, err := canon.Parse([]byte(v.Str("input"))); !errors.Is(err, canon.ErrDuplicate) {
			digestIs(t, v.Str("input"), canon.JavaScript, input, v.Str("sha256"))
		}
	}
}

func TestCorpusAuthority(t *testing.T) {
	read := folder(t, "authority/agent-authority")
	for run, count := range map[string]int{"daemon-run": 12, "budget-run": 7, "lease-run": 6} {
		opts := Options{Mission: missionOf(t, []byte(read(run+"/mission.json"))), Requests: requestsOf(t, read(run+"/requests.jsonl"))}
		if r := expect(t, run, read(run+"/receipts/*"), opts, "PASS"); r.Receipts != count || statusOf(r, checkBinding) != finding.Pass {
			t.Errorf("%s: %+v", run, r)
		}
		if events := eventsOf(t, RequestLog, read(run+"/requests.jsonl")); len(events) != count || run == "lease-run" && !strings.Contains(events[2].Fields.Get(FieldLease), `"derived"`) {
			t.Errorf("%s: %+v", run, events)
		}
	}
	expect(t, "flipped", read("edited/decision-flipped.json"), Options{}, "FAIL links:receipt_edited")
	expect(t, "rehashed", read("edited/decision-flipped-rehashed.json"), Options{}, "PASS")

	for line := range strings.Lines(read("action-grant/cases.jsonl")) {
		c := parsed(t, line)
		opts := Options{
			Secrets: [][]byte{[]byte(c.Str("key_utf8"))}, Requests: requestsOf(t, line), Mission: missionOf(t, []byte(read("action-grant/mission.json"))),
		}
		if opts.Mission.agent = c.Str("agent_id"); opts.At.UnmarshalText([]byte(c.Str("at"))) != nil {
			t.Fatal(line)
		}
		check := map[string]string{"grant_expired": checkLifetime, "grant_signature_invalid": checkSignature}[c.Str("result")]
		want := "FAIL " + cmp.Or(check, checkBinding) + ":" + c.Str("result")
		if c.Str("result") == "ok" {
			want = "PASS"
		}
		expect(t, c.Str("name"), read("action-grant/grant.token"), opts, want)
	}
}

func TestCorpusConstructed(t *testing.T) {
	read := folder(t, "authority")
	for name, want := range map[string]string{"chained": "PASS", "unhashed": "UNKNOWN links:no_integrity_evidence", "head-removed": "FAIL links:head_cut"} {
		expect(t, name, read("runtimeverify/constructed/audit-"+name+".log"), Options{}, want)
	}
	for name, want := range map[string]string{"valid-chain": "PASS", "scope-edited": "FAIL signature:signature_invalid"} {
		name = "segurai/constructed/" + name
		expect(t, name, read(name+".otlp.json"), Options{Keys: keysOf(t, []byte(read(name+".pub")))}, want)
	}
}
