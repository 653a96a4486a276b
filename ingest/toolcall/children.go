package toolcall

import (
	"fmt"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
)

// MissingChild is the reason code of a finding about a Start.
const MissingChild = "subagent_missing"

// Children finds the agents that a run started and has no event of, whatever
// the order of its events. The zero Children is ready to use.
//
// An agent is known by its id alone: a resumed session, or a Codex thread two
// levels down, is not in the session of the call that started it.
type Children struct {
	started map[string]bool
	starts  []Start
	heard   map[string]bool                 // the sub-agents that have an event
	others  record.Recent[string, struct{}] // and the agents that have one with no parents
	latest  []byte                          // the agent of the last event
}

// A Start is the event that first names an agent as the child of a call.
type Start struct {
	Agent, Call, Input string
	Seq, Line          int
}

// Message says what is missing, and what to do about it.
func (s Start) Message() string {
	return fmt.Sprintf("sub-agent %.200s was started, but the run has no event of it, so actions may be missing; give the whole folder of logs", s.Agent)
}

// Add takes an event of an input, and copies what it keeps.
func (c *Children) Add(e *event.Event, input string, seq int) {
	if e.Agent != string(c.latest) {
		c.hear(e)
	}
	if e.Outcome == "" && e.Kind != event.Outcome {
		return
	}
	if child := e.Fields.Get(Child); child != "" && !c.started[child] {
		if c.started == nil {
			c.started = map[string]bool{}
		}
		s := Start{child, e.Call, input, seq, e.Line}
		record.Detach(&s.Agent, &s.Call)
		c.started[s.Agent], c.starts = true, append(c.starts, s)
	}
}

func (c *Children) hear(e *event.Event) {
	if c.heard == nil {
		c.heard = map[string]bool{}
	}
	switch c.latest = append(c.latest[:0], e.Agent...); {
	case e.Agent == "", c.knows(e.Agent):
	case len(e.Parents) > 0:
		c.heard[strings.Clone(e.Agent)] = true
	default:
		c.others.Put(strings.Clone(e.Agent), struct{}{})
	}
}

func (c *Children) knows(agent string) bool {
	_, known := c.others.Get(agent)
	return known || c.heard[agent]
}

// Missing returns the agents that no event so far is of, in the order started.
func (c *Children) Missing() []Start {
	return slices.DeleteFunc(slices.Clone(c.starts), func(s Start) bool {
		// Claude Code's streamed output names an agent by the call that started it.
		return c.knows(s.Agent) || c.heard[s.Call]
	})
}
