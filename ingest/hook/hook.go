// Package hook reads the payloads that Claude Code and Codex pass to their hooks.
package hook

import (
	"errors"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is a log of hook payloads.
var Format = source.Format{Name: "hook", Recognise: recognise, Read: read}

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool { return v.Has("hook_event_name") })
}

// Call returns the masked tool call in one payload, as a log of it would give
// it, and the name of the hook's event, such as PreToolUse.
func Call(payload []byte) (e event.Event, name string, err error) {
	v := jsontree.Parse(string(payload))
	switch {
	case v.Kind() != jsontree.Object:
		return e, "", errors.New("the hook payload is not one JSON object")
	case v.Str("tool_name") == "":
		return e, v.Str("hook_event_name"), errors.New(`the hook payload has no "tool_name"`)
	case v.Get("tool_input").Kind() == jsontree.Null:
		return e, v.Str("hook_event_name"), errors.New(`the hook payload has no "tool_input"`)
	}
	e = call(v)
	mask.Event(&e)
	return e, v.Str("hook_event_name"), nil
}

func speaker(v jsontree.Value) event.Event {
	e := event.Event{Session: v.Str("session_id"), Time: record.Time(v.Str("timestamp")), Agent: "claude-code"}
	if v.Has("turn_id") || strings.Contains(v.Str("transcript_path"), ".codex") {
		e.Agent = "codex"
	}
	if id := v.Str("agent_id"); id != "" {
		e.Agent, e.Parents = id, []string{e.Agent}
	}
	return e
}

func call(v jsontree.Value) event.Event {
	e := speaker(v)
	e.Kind, e.Tool, e.Call, e.Dir = event.Tool, v.Str("tool_name"), v.Str("tool_use_id"), v.Str("cwd")
	e.Set("agent_type", v.Str("agent_type"))
	e.Set("permission_mode", v.Str("permission_mode"))
	e.Set(toolcall.Model, v.Str("model"))
	toolcall.Describe(&e, v.Get("tool_input"))
	return e
}

type reader struct {
	in    *source.Input
	calls toolcall.Calls
	seed  maphash.Seed
	begun record.Recent[uint64, string] // the id of the last call that touched the same

	latest [64]uint64 // a ring of hashes of payloads
	count  int
}

func read(in *source.Input) error {
	r := reader{in: in, seed: maphash.MakeSeed()}
	return record.Layout{}.Read(in, r.payload)
}

func (r *reader) payload(v jsontree.Value) bool {
	name := v.Str("hook_event_name")
	if v.Str("tool_name") != "" {
		r.tool(name, v)
		return true
	}
	e := speaker(v)
	switch name {
	case "UserPromptSubmit":
		e = toolcall.Message(e, "user", v.Get("prompt"))
	case "SessionStart", "SessionEnd", "SubagentStart", "SubagentStop", "Stop":
		e.Kind, e.Activity = event.Lifecycle, strings.ToLower(name)
		e.Set("agent_type", v.Str("agent_type"))
		toolcall.LeaveOut(&e, "answer", v.Get("last_assistant_message"))
	default:
		return false
	}
	r.in.Emit(e)
	return true
}

// tool handles a payload that names a tool. A call has up to three, and a log
// may hold any of them: the first makes the receipt.
func (r *reader) tool(name string, v jsontree.Value) {
	e := call(v)
	if r.repeats(name, v, &e) {
		r.in.Merge()
		return
	}
	touched := maphash.Comparable(r.seed, [6]string{e.Session, e.Agent, e.Tool, e.Command, e.File, e.URL})
	id := e.Call
	if name != "PreToolUse" {
		if known, ok := r.sameCall(&e, touched, v.Has("tool_input")); ok {
			r.finish(name, v, known)
			return
		}
	}
	if id == "" { // older versions give none
		id = unnamed(touched)
	}
	if ended(name, v, &e) {
		r.calls.Name(&e)
	} else {
		r.calls.Begin(&e, id, touched)
		r.begun.Put(touched, strings.Clone(id))
	}
	r.in.Emit(e)
}

// repeats reports whether a payload was just logged, as by two hooks that write one
// file. Under an id that may recur, the same payload may as well be another call.
func (r *reader) repeats(name string, v jsontree.Value, e *event.Event) bool {
	if !toolcall.NeverRecurs(e.Call) {
		return false
	}
	response := strconv.Itoa(v.First("tool_response", "error").Len())
	sum := maphash.Comparable(r.seed, [...]string{name, e.Session, e.Agent, e.Call, e.Tool, e.Dir, response}) ^ v.Get("tool_input").Hash()
	if slices.Contains(r.latest[:], sum) {
		return true
	}
	r.latest[r.count%len(r.latest)] = sum
	r.count++
	return false
}

// unnamed is the id of a call that has none: it is known by what it touched.
func unnamed(touched uint64) string { return "\x00" + strconv.FormatUint(touched, 16) }

// sameCall finds the open call that a later payload is about. If a hook changed
// the input in between, what ran is another call.
func (r *reader) sameCall(e *event.Event, touched uint64, hasInput bool) (string, bool) {
	ids := []string{e.Call, unnamed(touched)}
	if e.Call == "" {
		ids[0], _ = r.begun.Get(touched)
	}
	for _, id := range ids {
		if open, ok := r.calls.Find(e.Session, id); ok && (open.Mark == touched || !hasInput) {
			return id, true
		}
	}
	return "", false
}

func (r *reader) finish(name string, v jsontree.Value, id string) {
	e := speaker(v)
	if !ended(name, v, &e) {
		r.in.Merge()
		return
	}
	r.calls.End(&e, id)
	r.in.Emit(e)
}

// ended records the outcome in a payload, if it is of a kind that has one.
func ended(name string, v jsontree.Value, e *event.Event) bool {
	response := v.Get("tool_response")
	switch name {
	case "PostToolUse":
		e.Outcome = event.Succeeded
		toolcall.SetExit(e, response.First("exit_code", "exitCode").Text())
		if response.First("is_error", "isError").Text() == "true" || response.Str("interrupted") == "true" || response.Str("success") == "false" ||
			response.Get("error").Kind() == jsontree.String && response.Get("error").Len() > 0 {
			e.Outcome = event.Failed
		}
		if response.Kind() == jsontree.String && !codexWords(e, v.Str("tool_name"), response) {
			return false
		}
	case "PostToolUseFailure":
		e.Outcome = event.Failed
		if v.Str("is_interrupt") == "true" {
			e.Reason = "interrupted"
		}
		claudeWords(e, v.Str("tool_name"), v.Get("error"))
	case "PermissionDenied":
		toolcall.SetOutcome(e, event.Refused)
	default:
		return false
	}
	e.Set(toolcall.Child, response.Str("agentId"))
	toolcall.LeaveOut(e, "result", v.First("tool_response", "error"))
	return true
}

// codexWords reads a failure in a response that is text, and reports whether the
// call has ended. It did run, and the text may be its own, so it is never refused.
func codexWords(e *event.Event, tool string, response jsontree.Value) bool {
	said := event.Event{Outcome: e.Outcome}
	switch {
	case speaksForItself(tool):
	case tool == "apply_patch":
		if toolcall.CodexOutput(&said, response, true); said.Outcome == event.Refused {
			said = event.Event{Outcome: event.Failed}
		}
	case toolcall.CodexExit(&said, response) != "":
		e.Outcome = ""
		return false
	}
	correct(e, &said)
	return true
}

// claudeWords reads a refusal or a timeout in the error of a failed call.
func claudeWords(e *event.Event, tool string, cause jsontree.Value) {
	if !speaksForItself(tool) {
		var said event.Event
		toolcall.ClaudeError(&said, cause)
		correct(e, &said)
	}
}

// speaksForItself reports whether all of a tool's result may be its own words.
func speaksForItself(tool string) bool { return strings.HasPrefix(tool, "mcp__") }

// correct takes the outcome that a result's words give, if the hook's name gave another.
func correct(e, said *event.Event) {
	if said.Outcome != e.Outcome {
		e.Set(toolcall.ExitCode, said.Fields.Get(toolcall.ExitCode))
		toolcall.SetOutcome(e, said.Outcome)
		e.Reason = said.Reason
	}
}
