package runtree

import (
	"strconv"
	"strings"
	"testing"

	"receipts/event"
)

func drawn(limit int, events ...event.Event) string {
	b := NewBuilder(limit)
	for i := range events {
		b.Add(i+1, &events[i])
	}
	return strings.Join(b.Tree().Section().Lines, "\n")
}

func TestAgentsHangUnderTheCallsThatStartedThem(t *testing.T) {
	got := drawn(100,
		event.Event{Kind: event.Tool, Person: "p", Agent: "main", Tool: "Agent", Call: "1"},
		event.Event{Kind: event.Outcome, Call: "1", Outcome: event.Succeeded, Fields: event.FieldsOf(map[string]string{"child": "sub"})},
		event.Event{Kind: event.Tool, Person: "p", Agent: "sub", Parents: []string{"main"}, Tool: "Bash", Call: "1", Command: "ls"},
		event.Event{Kind: event.Tool, Person: "p", Agent: "main", Tool: "Bash", Call: "1", Command: "rm a"},
		event.Event{Kind: event.Outcome, Call: "1", Outcome: event.Refused, Decision: event.Deny},
		event.Event{Kind: event.Outcome, Session: "other", Call: "1", Outcome: event.Succeeded},
	)
	const want = `person p
└─ agent main
   ├─ #1 [succeeded] Agent
   │  └─ agent sub
   │     └─ #3 [never seen] Bash: ls
   └─ #4 [refused, deny] Bash: rm a`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnAgentThatClaimsToStartItselfIsStillDrawn(t *testing.T) {
	got := drawn(100, event.Event{Kind: event.Tool, Agent: "a", Tool: "t", Fields: event.FieldsOf(map[string]string{"child": "a"})})
	if !strings.HasSuffix(got, "agent a\n   └─ #1 [never seen] t") {
		t.Error(got)
	}
}

func TestCallsPastTheLimitAreCounted(t *testing.T) {
	var events []event.Event
	for i := range 1000 {
		events = append(events, event.Event{Kind: event.Tool, Agent: strconv.Itoa(i % 500), Tool: "t", Call: strconv.Itoa(i)})
	}
	const want = `person (not recorded)
├─ agent 0
│  ├─ #1 [never seen] t
│  └─ 1 more call, not drawn
└─ 998 more calls, not drawn`
	if got := drawn(3, events...); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if NewBuilder(3).Tree() != nil {
		t.Error("a run with no call has a tree")
	}
}
