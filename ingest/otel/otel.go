// Package otel reads OpenTelemetry GenAI spans, and the warrants and actions
// that segurai adds to them.
package otel

import (
	"cmp"
	"strings"

	"receipts/event"
	"receipts/foreign/warrant"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is a file of spans.
var Format = source.Format{Name: "otel", Recognise: recognise, Read: read, Identity: unplaced, Earlier: earlier, Waits: toolcall.LacksAncestry}

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		if v.Has("resourceSpans") || v.Has("resource_spans") || v.Get("trace").Has("resourceSpans") {
			return true
		}
		for _, batch := range v.Get("batches").All() {
			return batch.First("resource", "scopeSpans", "instrumentationLibrarySpans") != nil
		}
		for _, span := range v.Get("spans").All() {
			return isSpan(span)
		}
		return v.Has("attributes") && v.Has("name") && (v.Has("spanId") || v.Get("context").Has("span_id"))
	})
}

const resourcePerson = "resource person" // no attribute has this name

var personKeys = []string{"warrant.root_principal", "enduser.id", "user.id", "user.email", "kagent.user_id", resourcePerson}

func read(in *source.Input) error {
	t := traces{in: in, waiting: map[spanKey][]*held{}}
	err := Spans(in, func(s *Span) {
		operation := s.Attr("gen_ai.operation.name")
		n := describeNode(s, operation)
		if t.repeats(s, n) {
			in.Merge()
			return
		}
		var e *event.Event
		switch {
		case operation == "execute_tool" || s.value("warrant.action.id") != nil:
			e = call(s)
		case warrant.In(s.Attr):
			e = warrantEvent(s)
		default:
			in.Skip()
		}
		t.add(s, n, e)
	})
	if !in.Held() { // otherwise the missing spans are on their way
		t.flush()
	}
	return err
}

func describeNode(s *Span, operation string) node {
	n := node{
		parent: s.Parent, hash: s.hash(), person: s.value(personKeys...).Text(),
		session: s.value("warrant.session_id", "gen_ai.conversation.id").Text(),
	}
	if n.agent = s.value("warrant.holder", "warrant.action.actor").Text(); n.agent != "" {
		return n
	}
	if operation == "invoke_agent" || operation == "execute_tool" {
		n.agent = s.value("gen_ai.agent.name", "gen_ai.agent.id").Text()
	}
	if n.agent == "" && operation == "invoke_agent" {
		n.agent = cmp.Or(strings.TrimSpace(strings.TrimPrefix(s.Name, operation)), "agent")
	}
	return n
}

func call(s *Span) *event.Event {
	e := &event.Event{
		Kind: event.Tool, Time: s.Start,
		Tool: cmp.Or(s.Attr("gen_ai.tool.name"), strings.TrimPrefix(s.Name, "execute_tool ")),
		Call: cmp.Or(s.value("warrant.action.id", "gen_ai.tool.call.id").Text(), s.ID),
	}
	e.Set("trace", s.Trace)
	e.Set("span", s.ID)
	for _, name := range []string{"gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "gen_ai.tool.args",
		"gen_ai.tool.arguments", "gen_ai.tool.input", "tool_arguments", "input.value"} {
		if args := s.Attr(name); args != "" {
			toolcall.DescribeText(e, args)
			break
		}
	}
	toolcall.LeaveOut(e, "result", s.value("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "gen_ai.output", "tool_response"))
	switch cause := strings.ToLower(s.Attr("error.type")); {
	case strings.Contains(cause, "timeout"):
		e.Outcome = event.TimedOut
	case cause != "" || s.Status == Error:
		e.Outcome = event.Failed
	case s.Ended || s.Status == OK:
		e.Outcome = event.Succeeded
	}
	if s.value("warrant.action.id", "warrant.action.operation") != nil {
		describeAction(e, s)
	}
	return e
}
