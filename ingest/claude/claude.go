// Package claude reads Claude Code transcripts, those of sub-agents too.
package claude

import (
	"hash/maphash"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is the Claude Code transcript.
var Format = source.Format{Name: "claude", Recognise: recognise, Read: read, Identity: unplaced, Earlier: earlier, Copied: copied}

// mainAgent names the agent that the person talks to.
const mainAgent = "claude-code"

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		switch v.Str("type") {
		case "file-history-snapshot", "queue-operation":
			return true
		case "summary":
			return v.Has("leafUuid")
		case "user", "assistant":
			return v.Has("sessionId") || v.Has("session_id") || v.Get("message").Has("role")
		}
		// parentUuid comes first in a line that is too long to see whole. The history
		// of prompts holds no call, but no other reader must keep its text.
		return v.Has("sessionId") && v.Has("type") || v.Has("parentUuid") || v.Has("pastedContents")
	})
}

type reader struct {
	in    *source.Input
	calls toolcall.Calls
	seen  record.Recent[uint64, sighting]
	seed  maphash.Seed

	own    lineage  // as far as this source has shown it
	folder *lineage // once a sub-agent has spoken
}

// A sighting is when and where something was written, as hashes.
type sighting struct{ time, session uint32 }

func read(in *source.Input) error {
	r := reader{in: in, seed: maphash.MakeSeed()}
	return record.Layout{}.Read(in, r.line)
}

func (r *reader) line(v jsontree.Value) bool {
	role, message := v.Str("type"), v.Get("message")
	if role != "user" && role != "assistant" {
		return false
	}
	who := r.speaker(v)
	content := message.Get("content")
	if content.Kind() == jsontree.String {
		r.message(who, role, v, content)
		return true
	}
	used := false
	for _, block := range content.All() {
		switch kind := block.Str("type"); {
		case strings.HasSuffix(kind, "tool_use"): // the API itself runs a server_tool_use or an mcp_tool_use
			r.call(who, v, block)
		case strings.HasSuffix(kind, "tool_result"):
			r.result(who, v, block)
		case kind == "text":
			r.message(who, role, v, block.Get("text"))
		default:
			continue
		}
		used = true
	}
	return used
}

func (r *reader) speaker(line jsontree.Value) event.Event {
	who := event.Event{Time: record.Time(line.Str("timestamp")), Session: line.First("sessionId", "session_id").Text(), Agent: mainAgent}
	if agent := subAgent(line); agent != "" {
		if r.folder == nil {
			r.folder = r.in.Survey(survey)
		}
		r.own.note(agent, line)
		who.Agent, who.Parents = agent, above(agent, r.folder, &r.own)
	}
	return who
}

// subAgent returns the name of the sub-agent whose line it is, or "".
func subAgent(line jsontree.Value) string {
	id := line.First("agentId", "parent_tool_use_id").Text()
	if id == "" && line.Str("isSidechain") == "true" {
		return "subagent"
	}
	return id
}

// copied goes by the time too: an id alone may be that of another call.
func copied(e *event.Event) bool {
	if e.Parents = nil; e.Kind == event.Tool {
		e.Session = ""
	}
	return e.Call != "" && e.Time != ""
}

// repeats reports whether a resumed session is writing something out again.
// It keeps the time, or else the session and an id that never recurs.
func (r *reader) repeats(id string, e *event.Event, content uint64) bool {
	key, now := maphash.String(r.seed, id)^content, sighting{time: uint32(maphash.String(r.seed, e.Time))}
	if toolcall.NeverRecurs(id) {
		now.session = uint32(maphash.String(r.seed, e.Session))
	} else {
		key ^= uint64(now.time)
	}
	if first, seen := r.seen.Get(key); seen && id != "" && (first.time == now.time || first.session == now.session) {
		r.in.Merge()
		return true
	}
	r.seen.Put(key, now)
	return false
}

func (r *reader) message(who event.Event, role string, line, text jsontree.Value) {
	if !r.repeats(line.Str("uuid"), &who, text.Hash()) {
		r.in.Emit(toolcall.Message(who, role, text))
	}
}

func (r *reader) call(e event.Event, line, block jsontree.Value) {
	e.Tool, e.Call, e.Dir = block.Str("name"), block.Str("id"), line.Str("cwd")
	input := block.Get("input")
	if r.repeats(e.Call, &e, input.Hash()+block.Get("name").Hash()) {
		return
	}
	if server := block.Str("server_name"); server != "" {
		e.Tool = "mcp__" + server + "__" + e.Tool // as Claude Code names those that it calls
	}
	e.Set(toolcall.Model, line.Get("message").Str("model"))
	toolcall.Describe(&e, input)
	r.calls.Begin(&e, e.Call, 0)
	r.in.Emit(e)
}

func (r *reader) result(e event.Event, line, block jsontree.Value) {
	id, content, detail := block.Str("tool_use_id"), block.Get("content"), line.Get("toolUseResult")
	if r.calls.End(&e, id) {
		r.seen.Put(maphash.String(r.seed, id), sighting{})
	} else if _, ended := r.seen.Get(maphash.String(r.seed, id)); ended {
		r.in.Merge()
		return
	} else {
		e.Kind, e.Call = event.Outcome, id // of a call from before this file began
	}
	toolcall.LeaveOut(&e, "result", content)
	e.Set(toolcall.Child, detail.Str("agentId"))
	switch {
	case block.Str("type") != "tool_result":
		served(&e, block)
	case block.Str("is_error") == "true":
		toolcall.ClaudeError(&e, content)
	case detail.Str("interrupted") == "true":
		e.Outcome, e.Reason = event.Failed, "interrupted"
	default:
		e.Outcome = event.Succeeded
	}
	r.in.Emit(e)
}

// served sets the outcome of a call that the API ran. Nobody was asked, so none is refused.
func served(e *event.Event, block jsontree.Value) {
	content := block.Get("content")
	switch code := content.Str("error_code"); {
	case code == "execution_time_exceeded", code == "code_execution_exceeded":
		e.Outcome = event.TimedOut
	case code != "", block.Str("is_error") == "true":
		e.Outcome = event.Failed
	default:
		e.Outcome = event.Succeeded
		toolcall.SetExit(e, content.Str("return_code"))
	}
}
