package bench

import (
	"bufio"
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkAgentRuns ingests 500 MB of each source. Each is a template in
// testdata/runs, filled in again and again with new ids and times and with text cut
// from this project's code and docs. The templates follow the records and the
// mix of public sample runs, whose bytes for each tool call were:
//
//	claude 5,200   codex 3,500   otel 4,200 (30,000 with one large trace)
//	hook 520 a payload   mcp 500   portcullis 330   runtimeverify 170   auditd 360 an event
//
// The templates come within about a fifth of these, most on the denser side.
// Those samples had texts of over 1,200 bytes removed, so claude-long puts back
// results of up to 24 KB.
func BenchmarkAgentRuns(b *testing.B) {
	for _, name := range []string{"claude", "claude-long", "hook", "codex", "otel", "mcp", "portcullis", "runtimeverify", "event", "auditd"} {
		b.Run(name, func(b *testing.B) {
			log := generate(b, "run.log", func(w *bufio.Writer) { writeRun(b, w, name, scaled(500e6)) })
			out := filepath.Join(b.TempDir(), "run.jsonl")
			ours := receipts(b, "ingest", log, "--out", out).after(func() { _ = os.Remove(out) })
			if name != "auditd" {
				ours, jq := sideBySide(b, ours, tool(b, "jq", "-c", ".", log))
				record(b, "`ingest`, "+name, ours, "`jq -c .`", jq, 1.0/3)
				return
			}
			// It is not JSON, so jq can only quote its lines. ausearch joins records into events, as we do.
			took := ours.time(b)
			record(b, "`ingest`, auditd", took, "`jq -cR .`", tool(b, "jq", "-cR", ".", log).time(b), 0)
			record(b, "the same", took, "`ausearch --format csv`", tool(b, "ausearch", "-if", log, "--format", "csv").time(b), 0)
		})
	}
}

func writeRun(b *testing.B, w *bufio.Writer, name string, size int) {
	name, long := strings.CutSuffix(name, "-long")
	template, err := os.ReadFile(filepath.Join("testdata/runs", name+".txt"))
	must(b, err)
	f := filler{
		Rand: rand.New(rand.NewPCG(6, 6)), code: ownText(b, "../policy/*.go"), prose: ownText(b, "../docs/*.md"),
		longestResult: 1200, now: time.Date(2026, 8, 3, 9, 0, 0, 0, time.UTC),
	}
	if long {
		f.longestResult = 24_000
	}
	for ; size > 0; f.round++ {
		values := map[string]string{} // ${id.1} is the same all through a round, and ${id.2} is another
		n, _ := w.WriteString(os.Expand(string(template), func(name string) string {
			if values[name] == "" {
				kind, _, _ := strings.Cut(name, ".")
				values[name] = f.value(kind)
			}
			return values[name]
		}))
		size -= n
	}
}

func ownText(b *testing.B, pattern string) string {
	paths, err := filepath.Glob(pattern)
	must(b, err)
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(b, err)
		all = append(all, text...)
	}
	return string(all)
}

// A filler makes up the values in a template.
type filler struct {
	*rand.Rand
	code, prose   string
	longestResult int
	now           time.Time
	round         int
}

func (f *filler) value(kind string) string {
	f.now = f.now.Add(time.Duration(f.IntN(1e8)))
	switch kind {
	case "count":
		return strconv.Itoa(f.round + 1)
	case "n":
		return strconv.Itoa(f.IntN(30000))
	case "hex":
		return fmt.Sprintf("%016x", f.Uint64())
	case "id":
		return "01" + strconv.FormatUint(f.Uint64()>>8, 36) + strings.ToUpper(strconv.FormatUint(f.Uint64()>>8, 36))
	case "uuid":
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", f.Uint32(), f.IntN(1<<16), f.IntN(1<<12), f.IntN(1<<12), f.Uint64()>>16)
	case "session":
		return fmt.Sprintf("5e551000-71c2-4d0b-9a3e-%012x", f.round/100)
	case "time":
		return f.now.Format("2006-01-02T15:04:05.000Z")
	case "seconds":
		return fmt.Sprintf("%d.%03d", f.now.Unix(), f.now.Nanosecond()/1e6)
	case "nanos":
		return strconv.FormatInt(f.now.UnixNano(), 10)
	case "path":
		return "src/" + f.word() + "/" + f.word() + ".go"
	case "words":
		return f.word() + " " + f.word() + " " + f.word() + " " + f.word()
	case "command":
		commands := []string{"go test ./%s/... -run %s", "grep -rn %s src/%s | head -20", "git diff --stat %s -- %s", "cd %s && ls -la %s"}
		return fmt.Sprintf(commands[f.IntN(len(commands))], f.word(), f.word())
	case "prose":
		return f.cut(f.prose, 800)
	case "code":
		return f.cut(f.code, 400)
	}
	return f.cut(f.code, f.longestResult)
}

func (f *filler) word() string {
	for {
		if word := strings.Split(f.prose[f.IntN(len(f.prose)-40):][:40]+" ", " ")[1]; word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
			return word
		}
	}
}

// cut returns up to n bytes from somewhere in text, as they are written in a JSON string.
func (f *filler) cut(text string, n int) string {
	quoted, _ := jsontext.AppendQuote(nil, text[f.IntN(len(text)-n):][:1+f.IntN(n)]) // half a character becomes U+FFFD
	return string(quoted[1 : len(quoted)-1])
}
