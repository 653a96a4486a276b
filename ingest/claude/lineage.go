package claude

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/internal/jsontree"
)

// A lineage knows which sub-agents were started by other sub-agents. An agent's
// own lines do not say, and its file lies beside its parent's whatever its depth.
type lineage struct {
	parent  record.Recent[string, string] // by agent
	call    record.Recent[string, string] // the call that started each agent
	starter record.Recent[string, string] // the sub-agent that made each such call
}

func put(m *record.Recent[string, string], key, value string) {
	if _, known := m.Get(key); !known && key != "" && value != "" {
		record.Detach(&key, &value)
		m.Put(key, value)
	}
}

// note learns from a line of a sub-agent.
func (l *lineage) note(agent string, line jsontree.Value) {
	for _, block := range line.Get("message").Get("content").All() {
		if name := block.Str("name"); block.Str("type") == "tool_use" && (name == "Agent" || name == "Task") {
			put(&l.starter, block.Str("id"), agent)
		} else if _, starts := l.starter.Get(block.Str("tool_use_id")); starts {
			put(&l.parent, line.Get("toolUseResult").Str("agentId"), agent)
		}
	}
}

// parentOf returns the sub-agent that started an agent, or "".
func (l *lineage) parentOf(agent string) string {
	if parent, ok := l.parent.Get(agent); ok {
		return parent
	}
	call, ok := l.call.Get(agent)
	if !ok {
		call = agent // streamed output names an agent by the call that started it
	}
	parent, _ := l.starter.Get(call)
	return parent
}

// above returns the agents above a sub-agent, outermost first.
func above(agent string, known ...*lineage) []string {
	const deepest = 100
	var parents []string
	for at := agent; len(parents) < deepest; parents = append(parents, at) {
		parent := ""
		for i := 0; i < len(known) && parent == ""; i++ {
			parent = known[i].parentOf(at)
		}
		if at = parent; at == "" || at == agent || slices.Contains(parents, at) {
			break
		}
	}
	parents = append(parents, mainAgent)
	slices.Reverse(parents)
	return parents
}

// unplaced clears the agents that other files put above an event's own.
func unplaced(e *event.Event) { e.Parents = e.Parents[:min(len(e.Parents), 1)] }

// earlier leaves out the outermost sub-agents, since above stops at the first whose parent is not known.
func earlier(e event.Event) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		for all, from := e.Parents, len(e.Parents); from > 1; from-- {
			if e.Parents = slices.Concat(all[:1], all[from:]); !yield(e) {
				return
			}
		}
	}
}

// survey reads the lineage from the sub-agents' files in a folder. One that cannot
// be read is passed over here, and fails when its own turn comes.
func survey(files []source.File) *lineage {
	l := new(lineage)
	for _, file := range files {
		name, ok := strings.CutPrefix(file.Name, "agent-")
		if !ok {
			continue
		}
		text, err := file.Open()
		if err != nil {
			continue
		}
		if agent, ok := strings.CutSuffix(name, ".meta.json"); ok {
			l.readNote(agent, text)
		} else {
			l.readTranscript(text)
		}
		text.Close()
	}
	return l
}

// readNote reads what Claude Code writes down as it starts an agent.
func (l *lineage) readNote(agent string, r io.Reader) {
	const longest = 1 << 20
	text, _ := io.ReadAll(io.LimitReader(r, longest)) // part of a note parses as none
	note := jsontree.Parse(string(text))
	put(&l.parent, agent, note.Str("parentAgentId"))
	put(&l.call, agent, note.Str("toolUseId"))
}

func (l *lineage) readTranscript(r io.Reader) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, source.MaxLine)
	for started := false; lines.Scan(); {
		// Few agents start another, and this spares parsing the lines of the rest.
		started = started || bytes.Contains(lines.Bytes(), []byte(`"Agent"`)) || bytes.Contains(lines.Bytes(), []byte(`"Task"`))
		if started {
			line := jsontree.Parse(lines.Text())
			l.note(subAgent(line), line)
		}
	}
}
