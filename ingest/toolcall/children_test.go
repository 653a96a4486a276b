package toolcall

import (
	"slices"
	"testing"

	"receipts/event"
)

func TestAChildIsMissingUntilItHasAnEvent(t *testing.T) {
	start := func(kind, call, child string) event.Event {
		e := event.Event{Kind: kind, Agent: "main", Session: "s", Call: call, Outcome: event.Succeeded}
		e.Set(Child, child)
		return e
	}
	by := func(agent string, parents ...string) event.Event {
		return event.Event{Kind: KindMessage, Agent: agent, Parents: parents, Session: "resumed"}
	}
	run := []event.Event{
		start(event.Outcome, "1", "heard"), by("heard", "main"),
		start(event.Outcome, "2", "streamed"), by("2", "main"),
		start(event.Outcome, "3", "unplaced"), by("unplaced"),
		start(event.Outcome, "4", "lost"), start(event.Outcome, "5", "lost"), by("grandchild", "main", "lost"),
		start(event.Tool, "6", "lost too"), // a hook's end alone
	}
	for range 2 {
		var c Children
		for seq := range run {
			c.Add(&run[seq], "log", seq)
		}
		var got []string
		for _, s := range c.Missing() {
			got = append(got, s.Agent)
		}
		if slices.Sort(got); !slices.Equal(got, []string{"lost", "lost too"}) {
			t.Errorf("missing: %q", got)
		}
		slices.Reverse(run)
	}
}
