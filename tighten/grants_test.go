package tighten

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"testing"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/replay"
)

func (g generator) grant(id string) object {
	grant := object{"id": id, "holder": id}
	maybe := func(key string, value any) {
		if g.IntN(3) > 0 {
			grant[key] = value
		}
	}
	maybe("operations", g.some(4, func() any { return pick(g, "read", "close", "delete", "*") }))
	maybe("targets", g.some(3, func() any { return pick(g, "a.*", "a.1", "b.*", "*") }))
	maybe("limits", []any{object{"per_action": pick(g, 20, 500), "per_run": 5000}, object{"when": object{"operation": "close"}, "per_action": pick(g, 20, 500)}}[g.IntN(2):])
	if g.IntN(4) == 0 {
		grant["rules"] = g.some(3, func() any {
			return object{"effect": pick(g, "allow", "allow", "deny"), "when": object{"operation": pick(g, "read", "close", "delete")}}
		})
	}
	return grant
}

func (g generator) call() event.Event {
	return event.Event{Kind: event.Tool, Agent: pick(g, "top", "sub"), Tool: "t", Fields: event.FieldsOf(map[string]string{
		"operation": pick(g, "read", "close", "delete"), "target": fmt.Sprint(pick(g, "a.", "a.", "b."), g.IntN(12)),
		"scale": fmt.Sprint(g.IntN(40)), "irreversible": fmt.Sprint(g.IntN(20) == 0),
	})}
}

func allowedBy(set *authority.Set, e event.Event) bool {
	j := authority.Judgement{Event: e}
	new(action.Classifier).Describe(&j.Action)
	set.Judge(&j)
	return j.Effect() <= authority.Audit
}

func TestTighterGrantsAddNothingAndAllowWhatWasUsed(t *testing.T) {
	lost := 0
	for seed := range uint64(60) {
		g := generator{rand.New(rand.NewPCG(seed, 7))}
		sub := g.grant("sub")
		sub["parent"] = "top"
		data, _ := json.Marshal(object{"version": 1, "grants": []any{g.grant("top"), sub}}, json.Deterministic(true))
		calls := make([]event.Event, 1+g.IntN(60))
		var log []byte
		for i := range calls {
			calls[i] = g.call()
			log = append(calls[i].AppendJSON(log), '\n')
		}
		p, err := Grants("grants.yaml", data, []ingest.Source{ingest.Reader("run", bytes.NewReader(log))}, "event", replay.Window{})
		if err != nil || finding.Overall(p.Findings()) != finding.Pass {
			t.Fatalf("seed %d: %v %v\n%s\n%s", seed, err, p.Findings(), data, p.YAML)
		}
		old, _ := authority.Load("old", data)
		tighter, _ := authority.Load("new", p.YAML)
		for _, e := range calls {
			if allowedBy(old, e) != allowedBy(tighter, e) {
				t.Fatalf("seed %d: %v is judged differently by\n%s\n%s", seed, e, data, p.YAML)
			}
		}
		for range 100 {
			e := g.call()
			if was, is := allowedBy(old, e), allowedBy(tighter, e); is && !was {
				t.Fatalf("seed %d: %v is added to\n%s\nby\n%s", seed, e, data, p.YAML)
			} else if was && !is {
				lost++
			}
		}
	}
	if lost < 300 {
		t.Errorf("only %d unused actions were cut", lost)
	}
}
