package ingest_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/files"
)

// rewrite seals the chain again after edit has changed its events. One without a kind is dropped.
func (r run) rewrite(edit func([]*event.Event), editSource ...func(*chain.Source)) {
	f, err := os.Open(r.path())
	check(r.t, err)
	defer f.Close()
	var receipts []*chain.Receipt
	var events []*event.Event
	_, err = chain.Scan(f, chain.Options{Visit: func(r *chain.Receipt) error {
		kept := *r
		if receipts = append(receipts, &kept); r.Type == chain.TypeEvent {
			events = append(events, &kept.Event)
		}
		return nil
	}})
	check(r.t, err)
	edit(events)
	var b strings.Builder
	w := chain.NewWriter(&b)
	check(r.t, w.Open(chain.Header{RunID: "rewritten"}))
	for _, receipt := range receipts[1:] {
		if receipt.Seal != nil {
			for _, edit := range editSource {
				edit(&receipt.Seal.Sources[0])
			}
			_, err = w.Seal(receipt.Seal.Sources...)
		} else if receipt.Kind != "" {
			err = w.Event(&receipt.Event)
		}
		check(r.t, err)
	}
	check(r.t, os.WriteFile(r.path(), []byte(b.String()), 0o644))
}

func TestAReceiptMayKnowFewerParentsButNoOthers(t *testing.T) {
	log := strings.ReplaceAll(transcript("1", "aA"), `"sessionId"`, `"agentId":"a","sessionId"`)
	verdict := func(edit func([]*event.Event)) finding.Finding {
		r := newRun(t)
		r.append(log)
		r.rewrite(edit)
		r.write("agent-a.jsonl", log)
		r.write("agent-a.meta.json", `{"parentAgentId":"b"}`)
		r.write("agent-b.meta.json", `{"parentAgentId":"c"}`)
		scope := new(files.Scope)
		logs, err := ingest.Find(scope, r.dir)
		check(t, err)
		return r.rederiveFrom(ingest.Without(scope, r.path(), logs))
	}
	for parents, want := range map[string]finding.Status{
		"claude-code": finding.Pass, "claude-code b": finding.Pass, "claude-code c b": finding.Pass,
		"claude-code c": finding.Fail, "claude-code b c": finding.Fail, "claude-code x": finding.Fail,
		"claude-code x c b": finding.Fail, "c b": finding.Fail, "": finding.Fail,
	} {
		if got := verdict(func(e []*event.Event) { e[0].Parents = strings.Fields(parents) }); got.Status != want {
			t.Errorf("%q: %v", parents, got)
		}
	}
	for why, edit := range map[string]func([]*event.Event){
		"another command": func(e []*event.Event) { e[0].Command = "rm" },
		"another order":   func(e []*event.Event) { *e[0], *e[1] = *e[1], *e[0] },
	} {
		if got := verdict(edit); got.Status != finding.Fail {
			t.Errorf("%s: %v", why, got)
		}
	}
}

func span(id, parent, attributes string) string {
	return fmt.Sprintf(`{"traceId":"t","spanId":%q,"parentSpanId":%q,"name":"n","attributes":{%s}}`+"\n", id, parent, attributes)
}

// waitingCalls returns calls under two agents by turns, and the spans that come later, the second agent's first.
func waitingCalls(n int) (calls, agents string) {
	for i := range n {
		calls += span(fmt.Sprint(i), []string{"one", "two"}[i%2], `"gen_ai.operation.name":"execute_tool"`)
	}
	const agent = `"gen_ai.operation.name":"invoke_agent","enduser.id":"ann","gen_ai.agent.name":`
	return calls, span("two", "", agent+`"two"`) + span("one", "", agent+`"one"`)
}

func TestCallsAppendedBeforeTheirAgentsAreKnownAgain(t *testing.T) {
	for _, n := range []int{4, 600} {
		calls, agents := waitingCalls(n)
		r := newRun(t)
		r.append(calls)
		r.append(calls + agents[:len(agents)-10])
		r.append(calls + agents)
		if got := len(strings.Fields(r.calls())); got != n {
			t.Errorf("%d calls have %d receipts", n, got)
		}
		if found := r.rederive(calls + agents); found.Status != finding.Pass || !strings.Contains(found.Message, fmt.Sprintf("in %d of them", n)) {
			t.Error(found)
		}
	}
}

func TestAnEarlyCallMayNotBeChanged(t *testing.T) {
	calls, agents := waitingCalls(4)
	for why, edit := range map[string]func([]*event.Event){
		"agent":    func(e []*event.Event) { e[0].Agent = "two" },
		"person":   func(e []*event.Event) { e[0].Person = "bob" },
		"session":  func(e []*event.Event) { e[0].Session = "other" },
		"repeated": func(e []*event.Event) { *e[0] = *e[1] },
		"unmarked": func(e []*event.Event) { e[0].Fields.Delete("ancestry") },
	} {
		r := newRun(t)
		r.append(calls)
		r.append(calls + agents)
		r.rewrite(edit)
		if found := r.rederive(calls + agents); found.Status != finding.Fail {
			t.Errorf("%s: %v", why, found)
		}
	}
	r := newRun(t)
	r.append(agents + calls)
	r.rewrite(func(e []*event.Event) { e[0].Person = ""; e[0].Set("ancestry", "incomplete") })
	if found := r.rederive(agents + calls); found.Status != finding.Fail {
		t.Errorf("marked early in a chain of one write: %v", found)
	}
}

func TestALogIsKnownAgainByItsText(t *testing.T) {
	const idle = `{"type":"system","sessionId":"1"}` + "\n"
	for _, end := range []string{"", idle} {
		log := strings.ReplaceAll(transcript("1", "aAb"), `"timestamp"`, `"at"`) + end
		for more, want := range map[string][]string{"": {"1a", "1A", "1b"}, transcript("1", "B"): {"1a", "1A", "1b", "1B"}} {
			r := newRun(t)
			r.append(log)
			r.rewrite(func([]*event.Event) {}, func(s *chain.Source) { s.Run, s.Rest = chain.Hash{1}, nil }) // as if read otherwise then
			if r.append(log + more); !slices.Equal(strings.Fields(r.calls()), want) {
				t.Errorf("got %s, want %s", r.calls(), want)
			}
		}
	}
}

func TestLongDocumentsOfOneLineAreSeparateLogs(t *testing.T) {
	first := span("1", "", `"gen_ai.operation.name":"execute_tool","note":"`+strings.Repeat("x ", 5000)+`"`)
	second := strings.Replace(first, `"1"`, `"2"`, 1)
	r := newRun(t)
	for _, log := range []string{first, second, first} {
		r.append(log)
	}
	if found := r.rederive(first, second); r.calls() != "t1 t2" || found.Status != finding.Pass {
		t.Error(r.calls(), found)
	}
}
