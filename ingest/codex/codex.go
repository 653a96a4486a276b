// Package codex reads the rollouts of the Codex CLI.
package codex

import (
	"cmp"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is the Codex rollout.
var Format = source.Format{Name: "codex", Recognise: recognise, Read: read, Copied: copied}

const mainAgent = "codex"

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		switch v.Str("type") {
		case "session_meta", "turn_context", "response_item", "event_msg":
			return v.Has("payload")
		case "function_call", "custom_tool_call", "local_shell_call": // early versions had no envelope
			return v.Has("call_id")
		}
		return v.Str("record_type") == "state"
	})
}

// copied picks out what a fork takes from its parent's rollout, under new times. Only
// OpenAI's long random ids can vouch for that: other providers count theirs from 0.
func copied(e *event.Event) bool {
	const random = 24
	if e.Time, e.Agent, e.Parents = "", "", nil; e.Kind == event.Tool {
		e.Session = "" // an outcome is moved to its call's session if that call is a copy
	}
	id, ok := strings.CutPrefix(e.Call, "call_")
	return ok && len(id) >= random
}

type reader struct {
	in      *source.Input
	who     event.Event     // the session, agent and folder so far
	origins map[string]bool // the threads that this one came from
	model   string
	calls   toolcall.Calls
	ended   record.Recent[string, struct{}]
	faults  map[string]string // the outcome of each open call whose report was no success

	// A long command returns a handle, and ends in a later call that polls it.
	running map[string]string // the call that gave out each handle
	polls   map[string]string // the handle that each open call polls
}

func read(in *source.Input) error {
	r := reader{in: in, who: event.Event{Agent: mainAgent}, running: map[string]string{}, polls: map[string]string{}, faults: map[string]string{}}
	return record.Layout{}.Read(in, r.line)
}

func (r *reader) line(v jsontree.Value) bool {
	envelope, payload := v.Str("type"), v.Get("payload")
	if payload == nil {
		envelope, payload = "response_item", v
	}
	switch envelope {
	case "session_meta":
		r.session(payload)
		e := r.at(v)
		e.Kind, e.Activity = event.Lifecycle, "sessionstart"
		r.in.Emit(e)
		return true
	case "turn_context":
		r.who.Dir, r.model = cmp.Or(payload.Str("cwd"), r.who.Dir), payload.Str("model")
	case "response_item":
		return r.item(v, payload)
	case "event_msg":
		return r.report(v, payload)
	}
	return false
}

func (r *reader) at(line jsontree.Value) event.Event {
	e := r.who
	e.Time, e.Dir = record.Time(line.Str("timestamp")), ""
	return e
}

func (r *reader) session(meta jsontree.Value) {
	id := meta.Str("id")
	spawn := meta.Get("source").Get("subagent").Get("thread_spawn")
	above := cmp.Or(spawn.Str("parent_thread_id"), meta.Str("parent_thread_id"))
	// A fork begins with a copy of the thread that it left, which may be a fork too.
	isCopy := id != "" && r.origins[id]
	if !isCopy {
		r.origins = map[string]bool{}
	}
	if r.origins[strings.Clone(cmp.Or(above, meta.Str("forked_from_id")))] = true; isCopy {
		return
	}
	r.who = event.Event{Session: id, Agent: mainAgent, Dir: meta.Str("cwd")}
	if above == "" {
		return
	}
	r.who.Session, r.who.Agent, r.who.Parents = above, id, []string{mainAgent}
	if root := meta.Str("session_id"); root != "" && root != id {
		r.who.Session = root
	}
	if depth, _ := strconv.Atoi(spawn.Str("depth")); depth > 1 || r.who.Session != above {
		r.who.Parents = append(r.who.Parents, above)
	}
}

func (r *reader) item(line, item jsontree.Value) bool {
	switch kind, role := item.Str("type"), item.Str("role"); {
	case strings.HasSuffix(kind, "_call"):
		r.call(r.at(line), kind, item)
	case strings.HasSuffix(kind, "_output"):
		r.output(r.at(line), item)
	case kind == "message" && (role == "user" || role == "assistant"):
		for _, part := range item.Get("content").All() {
			if text := part.Get("text"); text != nil {
				r.in.Emit(toolcall.Message(r.at(line), role, text))
			}
		}
	default:
		return false
	}
	return true
}

func (r *reader) call(e event.Event, kind string, item jsontree.Value) {
	id := item.First("call_id", "id").Text()
	e.Tool, e.Call, e.Dir = cmp.Or(item.Str("name"), kind), id, r.who.Dir
	if space := item.Str("namespace"); strings.HasPrefix(space, "mcp__") {
		e.Tool = strings.TrimSuffix(space, "__") + "__" + e.Tool
	}
	e.Set(toolcall.Model, r.model)
	args, steps := item.First("arguments", "input", "action"), 1
	if kind == "custom_tool_call" && e.Tool == "exec" {
		steps = describeScript(&e, args)
	} else {
		toolcall.Describe(&e, args)
	}
	if kind == "web_search_call" || kind == "image_generation_call" { // the server runs these, and no output follows
		switch item.Str("status") {
		case "completed":
			e.Outcome = event.Succeeded
		case "failed":
			e.Outcome = event.Failed
		}
		r.calls.Name(&e)
	} else {
		r.calls.Begin(&e, id, uint64(steps))
	}
	if handle := polled(&e); handle != "" {
		r.polls[strings.Clone(id)] = handle
	}
	r.in.Emit(e)
}

func polled(e *event.Event) string {
	switch e.Tool {
	case "write_stdin":
		return toolcall.RunningProcess + e.Fields.Get(toolcall.Arg+"session_id")
	case "wait":
		return toolcall.RunningScript + e.Fields.Get(toolcall.Arg+"cell_id")
	}
	return ""
}

func (r *reader) output(e event.Event, item jsontree.Value) {
	id, output := item.Str("call_id"), item.First("output", "tools")
	open, _ := r.calls.Find(e.Session, id)
	handle := toolcall.CodexOutput(&e, output, open.Mark <= 1)
	watched, polling := r.polls[id]
	delete(r.polls, id)
	toolcall.LeaveOut(&e, "result", output)
	switch {
	case handle != "" && !polling:
		r.running[strings.Clone(handle)] = strings.Clone(id)
		r.in.Skip()
		return
	case handle != "":
		e.Outcome = event.Succeeded // the poll did; the command goes on
	case polling && r.running[watched] != "" && e.Outcome != event.Refused && (e.Fields.Get(toolcall.ExitCode) != "" || open.Tool == "wait"):
		first := e
		first.Fields = nil
		first.Set(toolcall.ExitCode, e.Fields.Get(toolcall.ExitCode))
		r.end(first, r.running[watched])
		delete(r.running, watched)
	}
	if open.Tool == "spawn_agent" {
		e.Set(toolcall.Child, jsontree.Parse(output.Text()).Str("agent_id"))
	}
	r.end(e, id)
}

func (r *reader) end(e event.Event, id string) {
	if fault, ok := r.faults[id]; ok {
		// An output without an exit code only seems to have succeeded.
		if delete(r.faults, id); e.Outcome == event.Succeeded && e.Fields.Get(toolcall.ExitCode) == "" {
			toolcall.SetOutcome(&e, fault)
		}
	}
	if !r.calls.End(&e, id) {
		if _, again := r.ended.Get(id); again {
			r.in.Merge()
			return
		}
		e.Kind, e.Call = event.Outcome, id
	}
	r.ended.Put(strings.Clone(id), struct{}{})
	r.in.Emit(e)
}

// report handles the records that tell again of a call. Only that of an MCP
// call ends it; the others are kept in case the output hides a failure. One that
// has no call is kept as a lone outcome.
func (r *reader) report(line, report jsontree.Value) bool {
	kind, id := report.Str("type"), report.Str("call_id")
	if kind != "mcp_tool_call_end" && kind != "patch_apply_end" && kind != "exec_command_end" {
		return false
	}
	e := r.at(line)
	_, open := r.calls.Find(e.Session, id)
	if open && kind != "mcp_tool_call_end" {
		if code := report.Str("exit_code"); report.Str("status") == "declined" {
			r.faults[strings.Clone(id)] = event.Refused
		} else if code != "" && code != "0" || report.Str("success") == "false" {
			r.faults[strings.Clone(id)] = event.Failed
		}
		r.in.Merge()
		return true
	}
	describeReport(&e, kind, report, !open)
	r.end(e, id)
	return true
}

func describeReport(e *event.Event, kind string, report jsontree.Value, alone bool) {
	switch e.Outcome = event.Failed; kind {
	case "mcp_tool_call_end":
		result, call := report.Get("result"), report.Get("invocation")
		if result.Has("Ok") && result.Get("Ok").Str("isError") != "true" {
			e.Outcome = event.Succeeded
		}
		toolcall.CodexRefusal(e, result.Str("Err"))
		toolcall.LeaveOut(e, "result", result)
		if alone {
			e.Tool = "mcp__" + call.Str("server") + "__" + call.Str("tool")
			toolcall.Describe(e, call.Get("arguments"))
		}
	case "patch_apply_end":
		if e.Tool = "apply_patch"; report.Str("success") == "true" {
			e.Outcome = event.Succeeded
		}
		var files []toolcall.File
		for path, change := range report.Get("changes").All() {
			files = append(files, toolcall.File{Path: path, Access: cmp.Or(toolcall.AccessOf(change.Str("type")), toolcall.Write)})
		}
		toolcall.AddFiles(e, files...)
	default:
		e.Tool, e.Dir = "exec_command", report.Str("cwd")
		toolcall.AddCommand(e, toolcall.Quote(report.Get("command").Texts()))
		toolcall.SetExit(e, report.Str("exit_code"))
	}
	if report.Str("status") == "declined" {
		toolcall.SetOutcome(e, event.Refused)
	}
}
