package bench

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"receipts/authority"
	"receipts/chain"
	"receipts/ingest"
	"receipts/observation"
	"receipts/policy"
	"receipts/reachdelta"
	"receipts/replay"
)

// growth is the second table: every command at three sizes.
var growth []string

// A workload is one input of each sort, sized by a number of events.
type workload struct {
	dir, log, longLines, manyFiles, chain, tools string
	before, after, requests, services            string
	grants, bundle, ledger, fewerTools           string
}

func newWorkload(b *testing.B, n int) workload {
	w := workload{dir: b.TempDir(), log: generate(b, "sandbox.log", textLog(n)), tools: toolChain(b, n, n), fewerTools: toolChain(b, n/5, n), manyFiles: b.TempDir()}
	w.chain, w.bundle, w.services = ingested(b, w.log), attemptBundle(b, n/10), generate(b, "policy.yaml", servicePolicy)
	w.longLines = generate(b, "hooks.jsonl", longLines(1+n/5000))
	for i := range 1 + n/200 {
		line := fmt.Sprintf("2026-08-03T09:15:02.417Z OCSF NET:OPEN [INFO] ALLOWED /usr/bin/curl(7) -> host%d.example.com:443\n", i)
		must(b, os.WriteFile(filepath.Join(w.manyFiles, fmt.Sprint(i, ".log")), []byte(line), 0o644))
	}
	w.before, w.after = generate(b, "before.yaml", globPolicy(2+n/300, "GET")), generate(b, "after.yaml", globPolicy(2+n/300, "PUT"))
	w.requests = generate(b, "requests.jsonl", func(out *bufio.Writer) {
		for i := range n {
			_, _ = fmt.Fprintf(out, `{"binary":"/opt/t%d/bin/run","host":"eu.s%[1]d.example.com","port":443,"method":"GET","path":"/v1/%d/a/list.json"}`+"\n", i%(2+n/300), i)
		}
	})
	w.grants = generate(b, "grants.yaml", func(out *bufio.Writer) {
		_, _ = out.WriteString("grants:\n  - {id: g0, principal: dev, holder: agent-0, operations: ['*'], targets: ['*'], max_depth: 30}\n")
		for level := 1; level < 30; level++ {
			_, _ = fmt.Fprintf(out, "  - {id: g%d, parent: g%d, holder: agent-%[1]d}\n", level, level-1)
		}
		_, _ = out.WriteString("  - {id: g30, parent: g29, holder: claude-code}\n")
	})
	w.ledger = generate(b, "controls.yaml", func(out *bufio.Writer) {
		_, _ = out.WriteString("controls:\n")
		for i := range 1 + n/100 {
			_, _ = fmt.Fprintf(out, "  - {id: c%d, requirement: r, control: c, owner: o, evidence: e, status: MEASURED, evidence_ref: doc.go}\n", i)
		}
	})
	return w
}

// longLines writes hook payloads whose results are a megabyte of words each.
func longLines(n int) func(*bufio.Writer) {
	random := rand.New(rand.NewPCG(9, 9))
	words := strings.Fields(`func return err := nil the value of \n \"name\": --flag /usr/lib 4096 if`)
	return func(out *bufio.Writer) {
		for i := range n {
			_, _ = fmt.Fprintf(out, `{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"Read","tool_use_id":"c%d","tool_input":{"file_path":"/src/a.go"},"tool_response":"`, i)
			for range 200_000 {
				_, _ = out.WriteString(words[random.IntN(len(words))] + " ")
			}
			_, _ = out.WriteString("\"}\n")
		}
	}
}

// globPolicy has a wildcard in every binary, host and path. The method is the first rule's.
func globPolicy(rules int, method string) func(*bufio.Writer) {
	return func(out *bufio.Writer) {
		_, _ = out.WriteString("version: 1\nnetwork_policies:\n")
		for i := range rules {
			_, _ = fmt.Fprintf(out, `  r%d:
    binaries: [{path: /opt/t%[1]d/**/r*}]
    endpoints:
      - {host: "*.s%[1]d.example.com", port: 443, protocol: rest, enforcement: enforce, deny_rules: [{method: "*", path: "/**/admin/**"}],
         rules: [{allow: {method: %s, path: "/v?/**/*.{json,xml}"}}, {allow: {method: POST, path: "/v[12]/*/items/**", query: {tag: "a*"}}}]}
`, i, method)
			method = "GET"
		}
	}
}

// commands lists a line for every command, in an order in which each finds its inputs.
func (w workload) commands(private, public string) [][2]string {
	out := func(name string) string { return " --force --out " + filepath.Join(w.dir, name) }
	pair := w.before + " " + w.after
	return [][2]string{
		{"ingest", w.log + out("a.jsonl")},
		{"ingest, 1 MB lines", w.longLines + out("a.jsonl")},
		{"ingest, many files", w.manyFiles + out("a.jsonl")},
		{"verify", w.chain},
		{"verify, with --source", w.chain + " --source " + w.log},
		{"show", w.chain},
		{"prove", w.chain + " --seq 1"},
		{"delta", pair + " --single-witness"},
		{"approve", pair + " --approver team --expires 1d --out " + filepath.Join(w.dir, "approvals.jsonl")},
		{"policy eval", w.before + " < " + w.requests},
		{"policy lint", w.before},
		{"policy contain", w.after + " --boundary " + w.before},
		{"policy replay", w.chain + " --policy " + w.services},
		{"tighten", w.chain + " --policy " + w.services + out("tighter.yaml")},
		{"observe", w.bundle},
		{"bundle", w.fewerTools + " --budget 200" + out("bundle.json")},
		{"audit", w.tools},
		{"audit, 30 levels", w.tools + " --grants " + w.grants},
		{"check", "--command ls --chain=" + w.tools},
		{"controls", w.ledger},
		{"digest", "log=" + w.log},
		{"keygen", out("key")},
		{"sign", w.chain + " --force --key " + private},
		{"pack", w.chain + " --key " + private + out("evidence")},
		{"report", w.chain + " --key " + public + out("report.html")},
	}
}

// calls lists the library's main entry points, each on the input of its command.
func (w workload) calls(b *testing.B) []libraryCall {
	read := func(path string) io.Reader {
		f, err := os.Open(path)
		must(b, err)
		b.Cleanup(func() { f.Close() })
		return f
	}
	load := func(path string) *policy.Policy {
		data, err := os.ReadFile(path)
		must(b, err)
		p, err := policy.Load(path, data)
		must(b, err)
		return p
	}
	sources := func(path string) []ingest.Source { return []ingest.Source{ingest.Reader(path, read(path))} }
	check := func(_ any, err error) { must(b, err) }
	return []libraryCall{
		{"ingest.Write", w.log, func() { check(ingest.Write(io.Discard, sources(w.log), ingest.Options{})) }},
		{"chain.Scan", w.chain, func() { check(chain.Scan(read(w.chain), chain.Options{})) }},
		{"Policy.Stream", w.requests, func() { check(load(w.before).Stream("-", read(w.requests), io.Discard)) }},
		{"reachdelta.Compare", w.before + " " + w.after, func() { reachdelta.Compare(load(w.before), load(w.after), reachdelta.Options{}) }},
		{"replay.Run", w.chain + " " + w.services, func() {
			p := load(w.services)
			traffic, err := replay.Read(sources(w.chain), replay.Options{Policies: []*policy.Policy{p}})
			must(b, err)
			replay.Run(traffic, p)
		}},
		{"observation.Check", w.bundle, func() { check(observation.Check(w.bundle, read(w.bundle), nil)) }},
		{"authority.Run", w.tools, func() { check(authority.Run(sources(w.tools), "", authority.Builtin())) }},
	}
}

type libraryCall struct {
	name, inputs string
	run          func()
}

// floor times openssl on the files that a command line reads.
func (w workload) floor(b *testing.B, args string) timing {
	paths := []string{os.DevNull}
	for arg := range strings.FieldsSeq(args) {
		path := strings.TrimPrefix(arg, "log=")
		if path == w.manyFiles {
			inside, err := filepath.Glob(filepath.Join(path, "*"))
			must(b, err)
			paths = append(paths, inside...)
		} else if filepath.IsAbs(path) && !strings.HasPrefix(path, w.dir+string(filepath.Separator)) {
			paths = append(paths, path)
		}
	}
	return tool(b, "openssl", append([]string{"dgst", "-sha256"}, paths...)...).once(b)
}

// BenchmarkEveryCommand runs each command and library call once on a tiny, a large and a ten times larger workload.
func BenchmarkEveryCommand(b *testing.B) {
	b.Setenv("RECEIPTS_REVIEW_TOKEN", "benchmark")
	private, public := keyPair(b)
	var names []string
	times, floors := map[string][]timing{}, map[string]timing{}
	for _, n := range []int{100, scaled(50_000), scaled(500_000)} {
		w := newWorkload(b, n)
		add := func(name, args string, t timing) {
			if times[name] == nil {
				names = append(names, name)
			}
			times[name], floors[name] = append(times[name], t), w.floor(b, args)
		}
		for _, c := range w.commands(private, public) {
			command, _, _ := strings.Cut(c[0], ",")
			args, stdin, _ := strings.Cut(c[1], " < ")
			add(c[0], args+" "+stdin, receipts(b, strings.Fields(command+" "+args)...).reads(stdin).exits(anyVerdict).once(b))
		}
		for _, c := range w.calls(b) {
			start := time.Now()
			c.run()
			add("`"+c.name+"`", c.inputs, timing{wall: time.Since(start)})
		}
	}
	for _, name := range names {
		tiny, large, largest := times[name][0], times[name][1], times[name][2]
		growth = append(growth, fmt.Sprintf("| %s | %s | %s | %s | %.1f | %.1f | %s | %s |", name, brief(tiny.wall), brief(large.wall), brief(largest.wall),
			largest.wall.Seconds()/large.wall.Seconds(), largest.wall.Seconds()/floors[name].wall.Seconds(), large.memory(), largest.memory()))
	}
}
