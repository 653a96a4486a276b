// Package runtimeverify reads the traces and events of RuntimeVerify.
package runtimeverify

import (
	"cmp"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is a RuntimeVerify trace, or a list of its events.
var Format = source.Format{Name: "runtimeverify", Recognise: recognise, Read: read}

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		return v.Has("action_type") && v.First("target", "params") != nil ||
			v.Has("event_type") && v.Has("agent_id") && v.First("event_id", "schema_version", "payload") != nil
	})
}

type reader struct {
	calls toolcall.Calls
	steps int
}

func read(in *source.Input) error {
	var r reader
	return record.Layout{}.Read(in, func(v jsontree.Value) bool {
		switch {
		case v.Has("action_type"):
			in.Make(func(e *event.Event) { r.step(e, v) })
		case v.Has("event_type"):
			in.Make(func(e *event.Event) { r.event(e, v) })
		default:
			return false
		}
		return true
	})
}

func setSpeaker(e *event.Event, v jsontree.Value) {
	e.Time, e.Session, e.Agent = record.Time(v.Str("timestamp")), v.Str("session_id"), v.Str("agent_id")
	if context := v.Get("context"); context != nil {
		e.Person, e.Dir = context.Str("user"), context.Str("current_directory")
	}
	e.Set(toolcall.System, "runtimeverify")
	e.Set("agent_type", v.Str("agent_type"))
	e.Set("environment", v.Str("environment"))
}

// step reads one action of a trace, which shows no outcome.
func (r *reader) step(e *event.Event, v jsontree.Value) {
	r.steps++
	e.Call = toolcall.Numbered("step-", r.steps)
	setSpeaker(e, v)
	DescribeStep(e, v)
}

// DescribeStep makes e the tool call for an action_type, a target and params.
func DescribeStep(e *event.Event, v jsontree.Value) {
	kind, params := strings.ToLower(v.Str("action_type")), v.Get("params")
	operation := cmp.Or(params.Str("operation"), v.Str("name"))
	e.Kind, e.Tool = event.Tool, kind
	eventType := "tool.call"
	switch kind {
	case "filesystem":
		eventType = fileEvent(toolcall.AccessOf(operation))
	case "shell":
		eventType = "shell.command"
	case "network":
		eventType = "network.request"
	case "process":
		eventType = "process.creation"
	case "git":
		eventType = "git.operation"
	default:
		e.Tool = cmp.Or(v.Str("name"), kind)
	}
	describe(e, eventType, operation, v.Get("target"), params)
}

func fileEvent(access string) string {
	switch access {
	case toolcall.Read:
		return "filesystem.read"
	case toolcall.Delete:
		return "filesystem.delete"
	}
	return "filesystem.write"
}

func (r *reader) event(e *event.Event, v jsontree.Value) {
	setSpeaker(e, v)
	eventType, payload := strings.ToLower(v.Str("event_type")), v.Get("payload")
	id := cmp.Or(payload.Str("call_id"), v.Str("event_id"))
	e.Set("event_type", eventType)
	switch family, _, _ := strings.Cut(eventType, "."); eventType {
	case "llm.request":
		clear(e.Fields) // they would keep a long line alive
		*e = toolcall.Message(*e, "user", payload)
	case "llm.response":
		clear(e.Fields)
		*e = toolcall.Message(*e, "assistant", payload)
	case "tool.result":
		r.result(e, cmp.Or(payload.Str("call_id"), v.Str("parent_event_id")), payload)
	case "human.approval", "policy.decision": // a record of what another system decided, and no action
		e.Kind, e.Activity = event.Other, eventType
		e.Set(toolcall.Verdict, cmp.Or(payload.Str("decision"), v.Str("action")))
		e.Rule = payload.Str("policy_name")
	case "tool.call":
		e.Tool, e.Call = cmp.Or(payload.Str("tool_name"), v.Str("target")), id
		toolcall.Describe(e, payload.Get("arguments"))
		r.calls.Begin(e, id, 0)
	default:
		e.Tool, e.Call = family, id
		describe(e, eventType, v.Str("action"), v.Get("target"), payload)
		toolcall.SetExit(e, payload.Str("exit_code"))
		r.calls.Name(e)
	}
}

func (r *reader) result(e *event.Event, id string, payload jsontree.Value) {
	if !r.calls.End(e, id) {
		e.Kind, e.Call, e.Tool = event.Outcome, id, payload.Str("tool_name")
	}
	switch status := strings.ToLower(payload.Str("status")); {
	case status == "timeout":
		e.Outcome = event.TimedOut
	case (status == "success" || status == "") && payload.Str("error_message") == "":
		e.Outcome = event.Succeeded
	default:
		e.Outcome = event.Failed
	}
	toolcall.LeaveOut(e, "result", payload.Get("output"))
}

// describe records an action. Its target counts only where its parameters do
// not say more: that of a shell event is just the first word.
func describe(e *event.Event, eventType, operation string, target, params jsontree.Value) {
	e.Set("event_type", eventType)
	e.Set(toolcall.Operation, operation)
	toolcall.Describe(e, params, toolcall.Operation)
	switch family, verb, _ := strings.Cut(eventType, "."); family {
	case "shell", "process":
		if e.Command == "" {
			toolcall.AddCommand(e, target.Text())
		}
	case "filesystem":
		e.File = cmp.Or(e.File, target.Text())
		e.Set(toolcall.Access, toolcall.AccessOf(verb))
	case "network":
		if e.URL = cmp.Or(e.URL, target.Text()); e.Method == "" && operation == strings.ToUpper(operation) {
			e.Method = operation
		}
	default:
		if toolcall.IsName(target) {
			e.Set(toolcall.Target, target.Text())
		} else {
			toolcall.LeaveOut(e, "target", target)
		}
	}
}
