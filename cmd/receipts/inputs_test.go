//go:build unix

package main

import (
	"bytes"
	"encoding/json/jsontext"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"receipts/internal/fakesigstore"
)

// An inputCase is a line of testdata/inputs.txtar.
type inputCase struct {
	exit          int
	file, command string
}

// everyInput returns a folder that has an input of each kind, and the commands that read them.
func everyInput(t *testing.T) (w workshop, cases []inputCase) {
	w = fixtureWorkshop(t)
	archive, err := txtar.ParseFile("testdata/inputs.txtar")
	w.must(err)
	w.must(txtar.Write(archive, w.dir))
	server := fakesigstore.New()
	t.Cleanup(server.Close)
	w.write("root.json", server.TrustedRoot())
	w.write("services.json", server.SigningConfig(2))
	w.write("token", []byte(fakesigstore.Token+"\n"))
	for line := range strings.Lines(string(archive.Comment)) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if exit, err := strconv.Atoi(first); err == nil {
			file, command, _ := strings.Cut(rest, " ")
			cases = append(cases, inputCase{exit, file, command})
		} else if first == "$" {
			w.ok(rest)
		}
	}
	return w, cases
}

const loneCR = "with CR alone"

// namesLoneCR is what may be said instead of the clean result.
var namesLoneCR = regexp.MustCompile(`ends? in (CR|a carriage return) alone`)

// ways are how people and their tools save a file.
var ways = map[string]func(name, content string) string{
	"by Notepad": func(_, content string) string {
		return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\r\n")
	},
	"by PowerShell": func(_, content string) string {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(content, "\n", "\r\n"))
		return wide
	},
	loneCR: func(_, content string) string { return strings.ReplaceAll(content, "\n", "\r") },
	"by hand": func(name, content string) string {
		switch name = filepath.Base(name); {
		case strings.HasSuffix(name, ".yaml"):
			content = "# a note\n---\n" + regexp.MustCompile(`(?m)^\w+:$`).ReplaceAllString(content, "$0 &anchor # another")
		case name != "run.jsonl" && name != "calls.jsonl" && name != "approvals.jsonl": // a chain's hashes are of its lines
			content = indented(content)
		}
		return "\n" + strings.ReplaceAll(content, "}\n{", "}\n\n{") + "\n\n"
	},
}

// exceptions are the ways that change what a file says, with what the output must then say.
var exceptions = map[string]string{
	"sandbox.log with CR alone":    "1 unparsed line", // replay points at the receipt that gives the cause
	"foreign/grant.secret by hand": "blank lines around the secret",
}

// indented is content as jq prints it, if it is JSON.
func indented(content string) string {
	var out bytes.Buffer
	in, enc := jsontext.NewDecoder(strings.NewReader(content)), jsontext.NewEncoder(&out, jsontext.WithIndent("  "))
	for value, err := in.ReadValue(); err == nil && enc.WriteValue(value) == nil; value, err = in.ReadValue() {
		if strings.TrimSpace(content[in.InputOffset():]) == "" {
			return out.String()
		}
	}
	return content
}

// incidental is what may differ when a file's bytes do: digests, sizes and line numbers.
var incidental = regexp.MustCompile(`[0-9a-f]{12,}|(\.\w+:|lines? |"(line|lines|bytes|offset)":)\d+|(?m)^\{.*"type":"seal".*`)

func TestEveryInputAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	w, cases := everyInput(t)
	for _, c := range cases {
		t.Run(c.file, func(t *testing.T) {
			w := workshop{t, w.dir}
			clean := w.read(c.file)
			defer w.write(c.file, clean)
			want, code := w.run(strings.ReplaceAll(c.command, "{}", c.file))
			if code != c.exit {
				t.Fatalf("%s: exit code %d\n%s", c.command, code, want)
			}
			for way, save := range ways {
				got, code := w.runWith(c, save(c.file, string(clean)))
				if cause, ok := exceptions[c.file+" "+way]; ok && strings.Contains(got, cause) || way == loneCR && namesLoneCR.MatchString(got) {
					continue
				}
				if diff := cmp.Diff(incidental.ReplaceAllString(want, ""), incidental.ReplaceAllString(got, "")); diff != "" || code != c.exit {
					t.Errorf("%s, saved %s: exit code %d\n%s", c.command, way, code, diff)
				}
			}
		})
	}
}

// runWith runs a case on other content. A file that the command names gets a name with a space and an accent.
func (w workshop) runWith(c inputCase, content string) (string, int) {
	name, mark := c.file, ""
	if strings.Contains(c.command, "{}") {
		mark = "mon résumé "
		name = filepath.Join(filepath.Dir(name), mark+filepath.Base(name))
		defer func() { w.must(os.Remove(filepath.Join(w.dir, name))) }()
	}
	w.write(name, []byte(content))
	out, code := w.run(strings.ReplaceAll(c.command, "{}", "'"+name+"'"))
	return strings.ReplaceAll(out, mark, ""), code
}
