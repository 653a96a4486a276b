package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/files"
)

// transcript has a line for each letter of spec: a call for a small one, and its result for the capital.
func transcript(session, spec string) string {
	var b strings.Builder
	for _, c := range spec {
		role, block := "assistant", fmt.Sprintf(`"type":"tool_use","id":"toolu_%c","name":"Bash","input":{"command":"ls"}`, c)
		if c < 'a' {
			role, block = "user", fmt.Sprintf(`"type":"tool_result","tool_use_id":"toolu_%c","content":""`, c|0x20)
		}
		fmt.Fprintf(&b, `{"type":%q,"sessionId":%q,"timestamp":"2026-08-03T09:00:00Z","message":{"content":[{%s}]}}`+"\n", role, session, block)
	}
	return b.String()
}

func (r run) events(spell func(*event.Event) string) string {
	f, err := os.Open(r.path())
	check(r.t, err)
	defer f.Close()
	var all []string
	_, err = ingest.Events(ingest.Reader("chain", f), "", func(_ int, e *event.Event) error {
		all = append(all, spell(e))
		return nil
	})
	check(r.t, err)
	return strings.Join(strings.Fields(strings.Join(all, " ")), " ")
}

// calls lists a chain's events as transcript spells them, each after its session.
func (r run) calls() string {
	return r.events(func(e *event.Event) string {
		letter := strings.TrimPrefix(e.Call, "toolu_")
		if e.Kind == event.Outcome {
			letter = strings.ToUpper(letter)
		}
		return e.Session + letter
	})
}

func TestACopiedCallHasOneReceipt(t *testing.T) {
	first, resumed := transcript("1", "aAb"), transcript("2", "aAbBcC")
	for name, appends := range map[string][][]string{
		"together":                {{first, resumed}},
		"again":                   {{first, resumed}, {resumed, first}},
		"later, and read first":   {{first}, {resumed, first}},
		"later, and given alone":  {{first}, {resumed}},
		"while the copy is short": {{first}, {transcript("2", "aAb")}, {resumed}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t)
			for _, logs := range appends {
				r.append(logs...)
			}
			if got, want := r.calls(), "1a 1A 1b 1B 2c 2C"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			for _, logs := range [][]string{{first, resumed}, {resumed, first}} {
				if found := r.rederive(logs...); found.Status != finding.Pass {
					t.Error(found)
				}
			}
			for _, logs := range [][]string{{resumed}, {first}, {first, transcript("2", "aAbBcCd")}, {first, transcript("2", "bBcC")}} {
				if found := r.rederive(logs...); found.Status == finding.Pass {
					t.Errorf("%q: %v", logs, found)
				}
			}
		})
	}
}

// rollout is transcript for Codex. Each thread was forked from the next, and ids start with prefix.
func rollout(threads, prefix, spec string) string {
	var b strings.Builder
	line := func(kind, payload string, args ...any) {
		fmt.Fprintf(&b, `{"timestamp":"2026-08-03T09:00:0%cZ","type":%q,"payload":{%s}}`+"\n", threads[0], kind, fmt.Sprintf(payload, args...))
	}
	for i := range threads {
		line("session_meta", `"id":"%c","forked_from_id":"%.1s"`, threads[i], threads[i+1:])
	}
	for _, c := range spec {
		if c >= 'a' {
			line("response_item", `"type":"function_call","name":"shell","arguments":"{\"command\":\"ls\"}","call_id":"%s%c"`, prefix, c)
		} else {
			line("response_item", `"type":"function_call_output","output":"","call_id":"%s%c"`, prefix, c|0x20)
		}
	}
	return b.String()
}

func TestACodexForkAddsOnlyItsOwnCalls(t *testing.T) {
	for prefix, want := range map[string]string{
		"call_" + strings.Repeat("x", 23): "1a 2b 3c",
		"call_":                           "1a 2a 2b 3a 3b 3c", // such ids recur, so all are kept
	} {
		r := newRun(t)
		logs := []string{rollout("1", prefix, "aA"), rollout("21", prefix, "aAbB"), rollout("321", prefix, "aAbBcC")}
		r.append(logs...)
		got := r.events(func(e *event.Event) string {
			if e.Kind != event.Tool {
				return ""
			}
			return e.Session + strings.TrimPrefix(e.Call, prefix)
		})
		if found := r.rederive(logs...); got != want || found.Status != finding.Pass {
			t.Errorf("got %s, want %s; %v", got, want, found)
		}
	}
}

func TestAnotherCodexCallUnderTheSameIDIsKeptWithItsOutcome(t *testing.T) {
	prefix := "call_" + strings.Repeat("x", 23)
	for _, other := range []string{`\"pwd\"`, `\"ls\",\"workdir\":\"/etc\"`} {
		r := newRun(t)
		logs := []string{rollout("1", prefix, "aA"), strings.Replace(rollout("21", prefix, "aA"), `\"ls\"`, other, 1)}
		r.append(logs...)
		got := r.events(func(e *event.Event) string {
			if e.Call == "" {
				return ""
			}
			return e.Session
		})
		if found := r.rederive(logs...); got != "1 1 2 2" || found.Status != finding.Pass {
			t.Errorf("%s: got %s; %v", other, got, found)
		}
	}
}

func TestAMissingCallDoesNotPassForACopy(t *testing.T) {
	first, resumed := transcript("1", "aA"), transcript("2", "aAb")
	for i := range 3 {
		r := newRun(t)
		r.append(first, resumed)
		r.rewrite(func(e []*event.Event) { e[i].Kind = "" })
		if found := r.rederive(first, resumed); found.Status != finding.Fail {
			t.Errorf("without event %d: %v", i, found)
		}
	}
}

func TestAnotherCallUnderACopiedIDIsKept(t *testing.T) {
	first, second := transcript("1", "aA"), transcript("2", "aA")
	other, later := strings.Replace(second, `"ls"`, `"rm x"`, 1), strings.ReplaceAll(second, "T09:", "T10:")
	untimed := strings.NewReplacer(`"timestamp"`, `"at"`).Replace
	for why, logs := range map[string][]string{
		"another command":           {first, other},
		"another time":              {first, later},
		"another time, in one file": {first + later},
		"no time":                   {untimed(first), untimed(second)},
	} {
		r := newRun(t)
		if r.append(logs...); r.calls() != "1a 1A 2a 2A" {
			t.Errorf("%s: got %s", why, r.calls())
		}
	}
}

func TestLogsReadTogetherGiveACopiedCallOnce(t *testing.T) {
	var got []string
	for _, src := range ingest.Together(sources(transcript("1", "aAb"), transcript("2", "aAbBcC"))) {
		_, err := ingest.Events(src, "", func(seq int, e *event.Event) error {
			got = append(got, fmt.Sprint(e.Session, strings.TrimPrefix(e.Call, "toolu_"), seq))
			return nil
		})
		check(t, err)
	}
	if want := "1a1 1a2 1b3 1b4 2c5 2c6"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANestedAgentNamesAllThoseAboveIt(t *testing.T) {
	says := func(agent, rest string) string {
		return `{"sessionId":"s","isSidechain":true,"agentId":"` + agent + `",` + rest + "}\n"
	}
	starts := func(agent string) string {
		return says(agent, `"type":"assistant","message":{"content":[{"type":"tool_use","id":"toolu_`+agent+`","name":"Agent"}]}`)
	}
	r := newRun(t)
	check(t, os.Mkdir(filepath.Join(r.dir, "logs"), 0o755))
	for name, text := range map[string]string{ // d starts c, which starts b, which starts a
		"d.jsonl": starts("d") + says("d", `"type":"user","toolUseResult":{"agentId":"c"},`+
			`"message":{"content":[{"type":"tool_result","tool_use_id":"toolu_d"}]}`),
		"c.jsonl": starts("c"),
		"b.jsonl": starts("b"), "b.meta.json": `{"toolUseId":"toolu_c"}`,
		"a.jsonl": starts("a"), "a.meta.json": `{"parentAgentId":"b"}`,
	} {
		r.write("logs/agent-"+name, text)
	}
	logs, err := ingest.Find(new(files.Scope), filepath.Join(r.dir, "logs"))
	check(t, err)
	add := func(logs []ingest.Source) chain.Head {
		log := r.open()
		defer log.Close()
		summary, err := ingest.Append(log, logs, ingest.Options{})
		check(t, err)
		return summary.Head
	}
	head := add(logs)
	got := r.events(func(e *event.Event) string { return strings.Join(e.Parents, "/") + "/" + e.Agent })
	if want := "claude-code/d/c/b/a claude-code/d/c/b claude-code/d/c claude-code/d claude-code/d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if add(logs[:1]) != head {
		t.Error("without the other files, an agent's calls were not known again")
	}
}
