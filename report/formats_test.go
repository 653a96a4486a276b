package report

import (
	"bytes"
	"encoding/json/v2"
	"flag"
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"receipts/finding"
	"receipts/internal/testenv"
)

// quoting returns a report that has text wherever a log or policy could put it.
func quoting(text string) *Report {
	f := finding.Finding{Check: text, Status: finding.Fail, Reasons: []string{text}, Message: text, Path: text, Line: 3, Details: []string{text, text}}
	return &Report{
		Command: "audit", Inputs: []Input{{text, text}}, Findings: []finding.Finding{f},
		Sections: []Section{{Title: "t" + text, Lines: []string{text}, Rows: [][]string{{text, text}}}},
	}
}

var markup = []string{
	"`", "```", "~~~", "\n", "\r", " ", "    ", "\\", "|", "*a*", "_a_", "<b>", "</details>", "<!--", "[a](b)", "![a](b)", "&lt;", "# ", "- ", "1. ",
	"@team", "#12", "www.example.com", "https://example.com", "a@example.com", ":x:", "$a$", "::error::", "##[error]", "\x1b[2J", "\u009b", "\u202e", "\xff", "{0}", "word",
}

func markupText(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(markup), 1, 6).Draw(t, "pieces"), "")
}

var obeyed = regexp.MustCompile(`(?m)^\s*::|##\[|[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]`)

func TestMarkdownKeepsTextAsText(t *testing.T) {
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM))
	inCode, tag := regexp.MustCompile(`(?s)<code.*?</code>`), regexp.MustCompile(`<[^>]*>`)
	render := func(text string) (source, outline, words string) {
		var md, page bytes.Buffer
		if err := Markdown(&md, quoting(text)); err != nil {
			t.Fatal(err)
		}
		if err := gfm.Convert(md.Bytes(), &page); err != nil {
			t.Fatal(err)
		}
		rest := inCode.ReplaceAllString(page.String(), "")
		return md.String(), strings.Join(tag.FindAllString(rest, -1), ""), html.UnescapeString(tag.ReplaceAllString(rest, ""))
	}
	_, want, _ := render("word")
	rapid.Check(t, func(t *rapid.T) {
		source, outline, words := render(markupText(t))
		if outline != want || strings.ContainsAny(words, "@#$/`<[*") || obeyed.MatchString(source) {
			t.Fatalf("text became markup in:\n%s", source)
		}
	})
}

func TestMarkdownIsCutToAComment(t *testing.T) {
	r := &Report{Command: "audit", Sections: []Section{{Title: "Long"}, {Title: "Short", Lines: []string{"still here"}}}}
	for i := range 5000 {
		text := fmt.Sprint(i, strings.Repeat(" `x", i%400))
		r.Findings = append(r.Findings, finding.Failed("common", "r", "%s", text), finding.Passed("fine", "%s", text))
		r.Sections[0].Lines, r.Inputs = append(r.Sections[0].Lines, text), append(r.Inputs, Input{text, text})
	}
	r.Findings = append(r.Findings, finding.Failed("rare", "r", "last"), finding.Undecided("open", "r", "last"))
	var b strings.Builder
	if err := Markdown(&b, r); err != nil || b.Len() > 65536 {
		t.Fatalf("%d bytes, %v", b.Len(), err)
	}
	for _, want := range []string{"5001 failed, 1 unknown, 5000 passed", "`rare`", "`open`", "still here", "more findings left out", "more lines left out", "more inputs left out"} {
		if !strings.Contains(b.String(), want) {
			t.Errorf("%q is missing", want)
		}
	}
}

// publishedSchema compiles the OASIS schema, which go-sarif carries as one raw string.
func publishedSchema(t *testing.T) *jsonschema.Schema {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	if err != nil {
		t.Fatal(err)
	}
	source := string(testenv.Read(t, filepath.Join(strings.TrimSpace(string(dir)), "schema.go")))
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.Split(source, "`")[1]))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("sarif.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("sarif.json")
}

func sarifOf(t rapid.TB, r *Report) []byte {
	var b bytes.Buffer
	if err := SARIF(&b, r, "1.0.0"); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestSARIFIsValid(t *testing.T) {
	schema := publishedSchema(t)
	validate := func(t rapid.TB, r *Report) {
		document := sarifOf(t, r)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil || obeyed.Match(document) {
			t.Fatalf("%v in:\n%s", err, document)
		}
	}
	validate(t, &Report{Command: "keygen"})
	validate(t, quoting("/var/log/a b.log"))
	rapid.Check(t, func(t *rapid.T) { validate(t, quoting(markupText(t))) })
}

func TestSARIFResults(t *testing.T) {
	log, err := sarif.FromBytes(sarifOf(t, &Report{Command: "delta", Findings: []finding.Finding{
		finding.Passed("fine", "no alert"),
		finding.Undecided("witness", "r", "none"),
		finding.Failed("reach", "r", "[a](b) {0}").At("./my policy.yaml", 12),
		finding.Undecided("authenticity", "r", "no key").AsAdvice().At("-", 0),
	}}))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range log.Runs[0].Results {
		line := fmt.Sprint(*log.Runs[0].Tool.Driver.Rules[r.RuleIndex].ID, " ", r.Level, " ", *r.Message.Text)
		for _, l := range r.Locations {
			if line += " " + *l.PhysicalLocation.ArtifactLocation.URI; l.PhysicalLocation.Region != nil {
				line += fmt.Sprint(":", *l.PhysicalLocation.Region.StartLine)
			}
		}
		got = append(got, line)
	}
	want := `reach error FAIL: \[a\](b) {{0}} my%20policy.yaml:12
witness warning UNKNOWN: none my%20policy.yaml
authenticity note UNKNOWN: no key`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestJSONKeepsValuesAndCommandsNothing(t *testing.T) {
	const text = "###[error]\\##[ \u009b2J \u202e \x7f é"
	var b bytes.Buffer
	if err := JSON(&b, quoting(text)); err != nil {
		t.Fatal(err)
	}
	var back Report
	if err := json.Unmarshal(b.Bytes(), &back); err != nil || back.Findings[0].Message != text || obeyed.Match(b.Bytes()) {
		t.Errorf("%v in:\n%s", err, &b)
	}
}

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
