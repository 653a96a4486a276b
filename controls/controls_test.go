package controls

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"receipts/finding"
	"receipts/internal/canon"
	"receipts/internal/files"
	"receipts/internal/testenv"
	"receipts/internal/yamlfile"
	"receipts/report"
	"receipts/schemas"
)

var tree = fstest.MapFS{
	"audit.txt": {Data: []byte("audited in March\n")},
	"go.mod":    {Data: []byte("module example.test/shop\n")},
	"cart/cart_test.go": {Data: []byte(`package cart
// func TestCommented(t *testing.T) {}
var s = "func TestQuoted("
func TestAdd(t *testing.T) { t.Run("two items", nil) }
func TestRemove(t *testing.T) {}
func (c *Cart[T]) Total() {}
`)},
	"cart/helpers_test.go": {Data: []byte("package cart\n")},
	"tests/test_pay.py": {Data: []byte(`"""
def test_in_docstring(): pass
"""
# def test_commented(): pass
class TestCard:
    def test_charge(self):
        def test_nested(): pass
    async def test_refund(self): pass
class TestCash:
    def test_change(self): pass
def test_fee(n): pass
def test_charge(): pass
`)},
	"src/test/java/shop/TaxTest.java": {Data: []byte("class TaxTest {\n  // void removed() {}\n  void rounds() {}\n}\n")},
}

func evidenceDir(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func check(t *testing.T, ledger, dir, results string) *report.Report {
	t.Helper()
	l, err := Parse("ledger", []byte(ledger))
	if err != nil {
		t.Fatal(err)
	}
	var read *Results
	if results != "" {
		read = new(Results)
		if err := read.Read("results", strings.NewReader(results)); err != nil {
			t.Fatal(err)
		}
	}
	r, err := l.Check(new(files.Scope), dir, read)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func brief(f finding.Finding) string {
	return strings.TrimSpace(string(f.Status) + " " + strings.Join(f.Reasons, ","))
}

const described = `"id":"c","requirement":"r","control":"c","owner":"o","evidence":"e"`

func TestFields(t *testing.T) {
	dir := evidenceDir(t)
	pin := fmt.Sprintf("%x", sha256.Sum256(tree["audit.txt"].Data))
	const audit = described + `,"status":"MEASURED","evidence_ref":"audit.txt`
	for _, c := range []struct {
		fields, want string
		fitsSchema   bool
	}{
		{described + `,"status":"UNKNOWN"`, "PASS", true},
		{described + `,"status":"UNAVAILABLE","evidence_ref":null`, "PASS", true},
		{described + `,"status":"REPORTED"`, "PASS", true},
		{described + `,"status":"REPORTED","evidence_ref":"gone.txt"`, "UNKNOWN evidence_not_found", true},
		{described + `,"status":"measured"`, "FAIL label_invalid", false},
		{described + `,"status":["UNKNOWN"]`, "FAIL label_invalid", false},
		{described + `,"status":null`, "FAIL field_missing", false},
		{`"id":"c","requirement":" ","status":"UNKNOWN"`, "FAIL field_missing", false},
		{described + `,"status":"MEASURED"`, "FAIL evidence_ref_missing", false},
		{described + `,"status":"MEASURED","evidence_ref":[]`, "FAIL evidence_ref_missing", false},
		{described + `,"status":"MEASURED","evidence_ref":{"a":"audit.txt"}`, "FAIL evidence_ref_invalid", false},
		{audit + `"`, "PASS", true},
		{audit + `::"`, "FAIL evidence_ref_invalid", true},
		{audit + `","evidence_sha256":"` + strings.ToUpper(pin) + `"`, "PASS", true},
		{audit + `","sha256":"` + strings.Repeat("0", 64) + `"`, "FAIL evidence_changed", true},
		{audit + `","evidence_sha256":""`, "FAIL pin_invalid", false},
		{audit + `","evidence_digest":"` + pin + `"`, "UNKNOWN pin_not_understood", true},
		{audit + `#sha256=` + pin + `::March"`, "PASS", true},
		{audit + `@sha256:` + strings.Repeat("0", 64) + `"`, "FAIL evidence_changed", true},
		{audit + `#sha256=12"`, "FAIL evidence_ref_invalid", true},
	} {
		ledger := `{"controls":[{` + c.fields + `}]}`
		if got := check(t, ledger, dir, "").Findings[0]; brief(got) != c.want {
			t.Errorf("%s: %s (%s), want %s", c.fields, brief(got), got.Message, c.want)
		}
		if err := schemas.Validate("controls", []byte(ledger)); (err == nil) != c.fitsSchema {
			t.Errorf("%s: the schema says %v", c.fields, err)
		}
	}
}

func goResults(events ...string) string {
	var b strings.Builder
	for _, e := range events {
		f := strings.Fields(e)
		fmt.Fprintf(&b, `{"Action":%q,"Package":"example.test/shop/%s","Test":%q}`+"\r\n", f[0], f[1], f[2])
	}
	return "go: downloading something\n" + b.String()
}

func junit(cases string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?><testsuites><testsuite name="all">` + cases + `</testsuite></testsuites>`
}

func TestReferences(t *testing.T) {
	dir := evidenceDir(t)
	if err := os.Symlink(t.TempDir(), dir+"/link"); err != nil {
		t.Skip(err)
	}
	const cart, pay, tax = "cart/cart_test.go", "tests/test_pay.py", "src/test/java/shop/TaxTest.java"
	const charge, refund = `<testcase classname="tests.test_pay.TestCard" name="test_charge"/>`, `<testcase classname="tests.test_pay.TestCard" name="test_refund"`
	const noName, noResult = "UNKNOWN name_not_found", "UNKNOWN test_not_in_results"
	for _, c := range []struct{ ref, results, want string }{
		{"../audit.txt", "", "FAIL evidence_path_refused"},
		{`..\audit.txt`, "", "FAIL evidence_path_refused"},
		{t.TempDir() + "/audit.txt", "", "FAIL evidence_path_refused"},
		{"link/audit.txt", "", "FAIL evidence_path_refused"},
		{"cart", "", "UNKNOWN evidence_unreadable"},
		{"audit.txt::Marc", "", noName},
		{"audit.txt", goResults("fail cart TestAdd"), "PASS"},

		{cart + "::TestAdd", "", "PASS"},
		{cart + "::Cart.Total", "", "PASS"},
		{cart + "::TestAdd/two_items", "", "PASS"},
		{cart + "::TestAdd/three_items", "", "UNKNOWN test_results_needed"},
		{cart + "::TestAd", "", noName},
		{cart + "::TestCommented", "", noName},
		{cart + "::TestQuoted", "", noName},
		{cart + "::TestGone", goResults("pass cart TestGone"), noName},
		{cart + "::TestAdd", goResults("run cart TestAdd", "pass cart TestAdd", "fail other TestAdd"), "PASS"},
		{cart + "::TestAdd", goResults("pass other TestAdd", "pass old/cart TestAdd", "pass cart TestAddMore", "pass cart TestRemove/TestAdd"), noResult},
		{cart + "::TestAdd", goResults("fail cart TestAdd", "pass cart TestAdd"), "FAIL test_failed"},
		{cart + "::TestAdd", goResults("skip cart TestAdd"), "UNKNOWN test_skipped"},
		{cart + "::TestAdd", goResults("skip cart TestAdd/a", "pass cart TestAdd"), "UNKNOWN test_skipped"},
		{cart + "::TestAdd", goResults("run cart TestAdd", "pass cart TestAdd/a"), "UNKNOWN test_unfinished"},
		{cart + "::TestAdd/made_up", goResults("pass cart TestAdd/made_up", "fail cart TestAdd"), "PASS"},
		{cart + "::TestAdd/made_up", goResults("pass cart TestAdd"), noResult},
		{cart, goResults("pass cart TestAdd"), noResult},
		{cart, goResults("pass cart TestAdd", "pass cart TestRemove"), "PASS"},
		{"cart/helpers_test.go", goResults("pass cart TestAdd"), noResult},
		{cart + "::TestAdd", junit(`<testcase classname="example.test/shop/cart" name="TestAdd"/>`), "PASS"},

		{pay + "::TestCard::test_refund", "", "PASS"},
		{pay + "::TestCash::test_refund", "", noName},
		{pay + "::test_in_docstring", "", noName},
		{pay + "::test_commented", "", noName},
		{pay + "::test_nested", "", noName},
		{pay + "::TestCard", junit(charge + refund + "/>"), "PASS"},
		{pay + "::TestCard", junit(charge), noResult},
		{pay + "::TestCard", junit(charge + refund + "><error/></testcase>"), "FAIL test_failed"},
		{pay + "::TestCard", junit(charge + refund + "><skipped/></testcase>"), "UNKNOWN test_skipped"},
		{pay + "::TestCard", junit(charge + refund + ` status="notrun"/>`), "UNKNOWN test_skipped"},
		{pay + "::test_fee", junit(`<testcase classname="test_pay" name="test_fee[1]"/><testcase classname="test_pay" name="test_fee[2]"><failure/></testcase>`), "FAIL test_failed"},
		{pay + "::test_fee[1]", junit(`<testcase classname="test_pay" name="test_fee[1]"/><testcase classname="test_pay" name="test_fee[2]"><failure/></testcase>`), "PASS"},
		{pay + "::test_fee", junit(`<testcase classname="tests.test_other" name="test_fee"/><testcase classname="old.test_pay" name="test_fee"/>`), noResult},
		{pay + "::test_change", junit(`<testcase classname="TestCash" name="test_change"/>`), "PASS"},
		{pay + "::test_change", junit(`<testcase classname="TestCash" name="test_change" file="other.py"/>`), noResult},
		{pay + "::test_charge", junit(charge), noResult},
		{pay + "::test_charge", junit(`<testcase classname="tests.test_pay" name="test_charge"/>`), "PASS"},
		{pay + "::TestCard", junit(charge + refund + "><flakyFailure/></testcase>"), "FAIL test_failed"},
		{pay + "::TestCard", junit(charge + refund + ` status="failed"/>`), "FAIL test_failed"},
		{pay + "::test_fee", goResults("pass tests test_fee"), noResult},

		{tax + "::removed", "", noName},
		{tax + "::TaxTest::rounds", junit(`<testcase classname="shop.TaxTest" name="rounds()"/>`), "PASS"},
		{tax, junit(`<testcase classname="shop.TaxTest" name="rounds"><failure/></testcase>`), "FAIL test_failed"},
		{tax, junit(charge), noResult},
	} {
		ledger := fmt.Sprintf(`{"controls":[{%s,"status":"MEASURED","evidence_ref":%q}]}`, described, c.ref)
		if got := check(t, ledger, dir, c.results).Findings[0]; brief(got) != c.want {
			t.Errorf("%s with %q: %s (%s), want %s", c.ref, c.results, brief(got), got.Message, c.want)
		}
	}
}

func TestOnlyClaimsAreHeldToResults(t *testing.T) {
	dir := evidenceDir(t)
	for label, want := range map[string]string{"REPORTED": "FAIL test_failed", "UNKNOWN": "PASS"} {
		ledger := fmt.Sprintf(`{"controls":[{%s,"status":%q,"evidence_ref":"cart/cart_test.go::TestAdd"}]}`, described, label)
		if got := brief(check(t, ledger, dir, goResults("fail cart TestAdd")).Findings[0]); got != want {
			t.Errorf("%s: %s, want %s", label, got, want)
		}
	}
}

func TestUnreadableResults(t *testing.T) {
	for results, want := range map[string]string{
		"":                               "neither",
		"ok  \tshop\t0.1s\n":             "neither",
		"<html></html>":                  "neither",
		"\n" + `{"Action":"pass","Te`:    "line 2",
		"<testsuite><testcase name='a'>": "unexpected EOF",
		strings.Repeat("<a>", 200):       "limit",
		"<testsuite><testcase>" + strings.Repeat("<a>", 200): "limit",
		"<testsuite>" + strings.Repeat("a", 2*maxXMLToken):   "limit",
	} {
		if err := new(Results).Read("r", strings.NewReader(results)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", results, err, want)
		}
	}
}

func TestIDsAndDigest(t *testing.T) {
	const control = `{` + described + `,"status":"UNKNOWN"}`
	const asJSON = `{"v":1.50,"ok":true,"controls":[` + control + `,` + control + `,"text"]}`
	const asYAML = "ok: True\nv: 1.5\ncontrols:\n- &c {id: c, requirement: r, control: c, owner: o, evidence: e, status: UNKNOWN}\n- *c\n- text\n"
	r := check(t, asJSON, ".", "")
	var got []string
	for _, f := range r.Findings {
		got = append(got, f.Check+" "+brief(f))
	}
	if diff := cmp.Diff([]string{"c PASS", "c FAIL duplicate_id", "controls[2] FAIL not_a_control"}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(r.Data, check(t, asYAML, ".", "").Data); diff != "" {
		t.Error(diff)
	}
	data, _ := json.Marshal(r.Data)
	if err := schemas.Validate("controls#/$defs/data", data); err != nil {
		t.Error(err)
	}
}

func TestCorpusLedger(t *testing.T) {
	var want Summary
	if err := json.Unmarshal(testenv.Read(t, testenv.Corpus(t, "szl", "controls.output.json")), &want); err != nil {
		t.Fatal(err)
	}
	want.Controls = 9
	r := check(t, string(testenv.Read(t, testenv.Corpus(t, "szl", "controls.json"))), t.TempDir(), "")
	if diff := cmp.Diff(want, r.Data); diff != "" {
		t.Error(diff)
	}
	if got := finding.Overall(r.Findings); got != finding.Unknown {
		t.Errorf("without its evidence the ledger is %s", got)
	}
}

// CI also holds this ledger to the test results.
func TestOwnLedger(t *testing.T) {
	data := testenv.Read(t, "../controls.yaml")
	for _, f := range check(t, string(data), "..", "").Findings {
		if got := brief(f); got != "PASS" && got != "UNKNOWN test_results_needed" {
			t.Errorf("%s: %s", f.Check, f.Message)
		}
	}
	root, _ := yamlfile.Parse("controls.yaml", data)
	document, _ := canon.Python.Append(nil, valueOf(root))
	if err := schemas.Validate("controls", document); err != nil {
		t.Error(err)
	}
}

func FuzzResults(f *testing.F) {
	f.Add(goResults("run cart TestAdd", "pass cart TestAdd"), "class A:\n  def test_b(): pass", "A::test_b[1]")
	f.Add(junit(`<testcase classname="t.A" name="test_b[1]"/>`), "package p\nfunc TestA() {}", "TestA/b")
	f.Fuzz(func(t *testing.T, results, code, names string) {
		ref, err := parseReference("t::" + names)
		var r Results
		if err != nil || r.Read("r", strings.NewReader(results)) != nil {
			return
		}
		for _, file := range []string{"t.go", "t.py", "t.js"} {
			var p problems
			src := newSource(file, code)
			if n := src.split(ref.names); src.declares(n, true) {
				if r.hold(&p, src, n); len(p) == 0 && len(r.tests) == 0 {
					t.Error("a test passed in empty results")
				}
			}
		}
	})
}

func TestResultsAsToolsSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"<?xml version='1.0' encoding='windows-1252'?><testsuite><testcase name='caf\xe9'/></testsuite>": "café",
		"{\n  \"Action\": \"pass\",\n  \"Test\": \"TestA\"\n}\n":                                         "TestA",
		"{\"Action\":\"pass\",\"Test\":\"TestA\"}\n{\n  \"Action\": \"fail\",\n":                         "", // cut short
	} {
		var r Results
		if err := r.Read("r", strings.NewReader(text)); (err != nil) != (want == "") {
			t.Errorf("%q: %v", text, err)
		} else if err == nil && r.tests[place{goTest: text[0] == '{'}][want] != passed {
			t.Errorf("%q: %v", text, r.tests)
		}
	}
}

func FuzzLedger(f *testing.F) {
	f.Add(testenv.Read(f, "../fixtures/controls/ledger.yaml"))
	f.Fuzz(func(t *testing.T, data []byte) {
		ledger, err := Parse("l", data)
		if err != nil {
			return
		}
		for _, c := range ledger.controls {
			if len(c.problems) == 0 && c.label == measured && len(c.refs) == 0 {
				t.Errorf("%s is MEASURED on no evidence", c.id)
			}
		}
	})
}

func TestALedgerOfEndlessEmptyThings(t *testing.T) {
	if _, err := Parse("l", []byte("controls: ["+strings.Repeat("{},", mostControls)+"{}]")); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("controls: %v", err)
	}
	l, err := Parse("l", []byte("controls: [{evidence_ref: ["+strings.Repeat("{},", mostReferences)+"{}]}]"))
	if err != nil || len(l.controls[0].problems) != len(required)+1 {
		t.Errorf("references: %v", err)
	}
}
