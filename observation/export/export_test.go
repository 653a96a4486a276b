package export

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"receipts/chain"
	"receipts/event"
	"receipts/observation"
	"receipts/schemas"
)

func tool(id string) event.Event { return event.Event{Kind: event.Tool, Call: id} }

func ended(id, outcome string) event.Event {
	return event.Event{Kind: event.Outcome, Call: id, Outcome: outcome}
}

func from(source int, command string, e event.Event) event.Event {
	e.Source, e.Command = source, command
	return e
}

func at(time string, e event.Event) event.Event {
	e.Time = time
	return e
}

func chainOf(t *testing.T, events []event.Event) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	w := chain.NewWriter(&b)
	err := w.Open(chain.Header{RunID: "ünfit"})
	for i := 0; i < len(events) && err == nil; i++ {
		err = w.Event(&events[i])
	}
	if err == nil {
		_, err = w.Seal()
	}
	if err != nil {
		t.Fatal(err)
	}
	return &b
}

func TestExportInventsNothing(t *testing.T) {
	two := []event.Event{tool("a"), tool("b"), ended("b", event.Failed), ended("a", event.Succeeded)}
	for name, c := range map[string]struct {
		events     []event.Event
		budget     int64
		complete   bool
		want       string // identity, lifecycle, accounting and budget
		states     string
		dispatches int
	}{
		"within budget":         {two, 2, true, "PUPP", "a SETTLED b SETTLED", 2},
		"not declared complete": {two, 2, false, "PUUU", "a SETTLED b SETTLED", 2},
		"over budget":           {two, 1, false, "PUUF", "a SETTLED b SETTLED", 2},
		"a gap":                 {append([]event.Event{{Kind: event.Gap}}, two...), 2, true, "PUUU", "a SETTLED b SETTLED", 2},
		"an unparsed line":      {append([]event.Event{{Kind: event.Unparsed}}, two...), 2, true, "PUUU", "a SETTLED b SETTLED", 2},
		"an unmatched outcome":  {append([]event.Event{ended("z", event.Succeeded)}, two...), 2, true, "PUUU", "a SETTLED b SETTLED", 2},
		"one call":              {[]event.Event{{Kind: event.Tool, Call: "a", Outcome: event.Succeeded}}, 1, true, "PPPP", "a SETTLED", 1},
		"one never seen":        {[]event.Event{tool("a"), ended("a", event.Succeeded), tool("b")}, 2, true, "PUPP", "a SETTLED b UNKNOWN", 1},
		"a timeout":             {[]event.Event{tool("a"), ended("a", event.TimedOut)}, 1, true, "PUPP", "a UNKNOWN", 1},
		"refusals count":        {[]event.Event{tool("a"), ended("a", event.Refused), {Kind: event.Tool, Call: "b", Decision: event.Deny}}, 1, true, "PUPF", "a SETTLED b SETTLED", 0},
		"ids that do not fit":   {[]event.Event{tool("receipt-2"), tool("é"), tool(""), tool("receipt-2")}, 4, true, "PUPP", "receipt-2 UNKNOWN receipt-2' UNKNOWN receipt-3 UNKNOWN receipt-4 UNKNOWN", 0},
		"a resumed session": {[]event.Event{
			from(0, "ls", tool("toolu_1")), ended("toolu_1", event.Succeeded), from(1, "ls", tool("toolu_1")), ended("toolu_1", event.Succeeded),
		}, 1, true, "PPPP", "toolu_1 SETTLED", 1},
		"calls that only share an id": {[]event.Event{
			from(0, "ls", tool("toolu_1")), from(1, "rm", tool("toolu_1")), from(0, "ls", tool("toolu_1")), from(0, "ls", tool("a")), from(1, "ls", tool("a")),
		}, 4, true, "PUPF", "a UNKNOWN receipt-2 UNKNOWN receipt-3 UNKNOWN receipt-5 UNKNOWN toolu_1 UNKNOWN", 0},
		"over a day long": {[]event.Event{
			tool("a"), at("2026-03-01T10:00:00.5Z", ended("a", event.Succeeded)), at("2026-03-05T10:00:00Z", tool("b")), ended("b", event.Succeeded),
		}, 2, true, "UUUU", "a SETTLED b SETTLED", 1},
	} {
		run, err := Read(chainOf(t, c.events), Options{Budget: &c.budget, Complete: c.complete})
		var bundle bytes.Buffer
		if err == nil {
			err = run.Write(&bundle)
		}
		if err == nil {
			err = schemas.Validate("observation-bundle", bundle.Bytes())
		}
		result, readErr := observation.Check(name, bytes.NewReader(bundle.Bytes()), nil)
		err = errors.Join(err, readErr)
		if err != nil || result.Rejection != nil {
			t.Fatalf("%s: %v, %v", name, err, result.Rejection)
		}
		var got string
		var states []string
		for _, f := range result.Findings[1:] {
			got += string(f.Status[0])
		}
		o := result.Observations
		for _, a := range o.Attempts {
			states = append(states, a.ID, a.State)
		}
		if got != c.want+"UUUUUP" || strings.Join(states, " ") != c.states || len(o.Dispatches) != c.dispatches {
			t.Errorf("%s: findings %s, attempts %v, dispatches %v", name, got, states, o.Dispatches)
		}
		if o.Journey.Generation != run.Chain.Head.String() || o.EvidenceClass != class {
			t.Errorf("%s: %+v is not historical evidence tied to the head", name, o.Journey)
		}
	}
}
