// Package mcp reads transcripts of the Model Context Protocol's JSON-RPC
// messages, bare, after a prefix or in a logger's objects, with a server's own output mixed in.
package mcp

import (
	"hash/maphash"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is an MCP transcript.
var Format = source.Format{Name: "mcp", Recognise: recognise, Read: read}

const callMethod = "tools/call"

func recognise(head []byte) bool {
	var r reader
	return record.Layout{Trim: r.trim}.Recognise(head, func(v jsontree.Value) bool {
		// A sandbox log may quote a message, but as the value of a key.
		quoted := strings.Contains(r.prefix, "OCSF") || strings.ContainsAny(r.prefix, `="`) && !strings.Contains(r.prefix, "=>")
		return !quoted && unwrap(v).Str("jsonrpc") == "2.0"
	})
}

type reader struct {
	in             *source.Input
	prefix         string // what came before the message in its line
	client, server string
	calls          toolcall.Calls
	others         record.Recent[string, request] // the open requests that call no tool
	unanswered     []sighting
	seed           maphash.Seed
	room           [8]event.Field // for the event being made
}

type request struct {
	open bool
	side uint64
}

func read(in *source.Input) error {
	r := reader{in: in, seed: maphash.MakeSeed()}
	return record.Layout{Trim: r.trim, Passed: r.passed}.Read(in, r.record)
}

func (r *reader) trim(line string) string {
	if strings.HasPrefix(line, `{"`) {
		r.prefix = ""
		return line
	}
	prefix, rest, found := strings.Cut(line, "{")
	if at := strings.IndexByte(rest, '"') - 1; at >= 0 && rest[at] == '{' && opened(rest[:at]) < 0 {
		prefix, rest = line[:len(prefix)+1+at], rest[at+1:] // the braces were the logger's own
	}
	bare := strings.Trim(prefix, " \t[,") == ""
	opens := strings.HasPrefix(strings.TrimSpace(rest), `"`) || strings.TrimSpace(rest) == ""
	if !found || !opens || !bare && !strings.Contains(rest, `"jsonrpc"`) && !strings.Contains(rest, `"method"`) {
		return ""
	}
	r.prefix = prefix
	return line[len(prefix):]
}

// side stands for who sent a message, as far as its prefix says.
func (r *reader) side() uint64 {
	return maphash.String(r.seed, strings.Map(func(c rune) rune {
		if c >= '0' && c <= '9' {
			return -1 // a time
		}
		return c
	}, r.prefix))
}

// unwrap finds a message under a logger's usual keys. To recognise one under any
// key would take in other logs that quote a message.
func unwrap(v jsontree.Value) jsontree.Value {
	if inner := v.First("message", "payload", "data"); !v.Has("jsonrpc") && inner.Has("jsonrpc") {
		return inner
	}
	return v
}

func (r *reader) message(v jsontree.Value, at place) find {
	e := event.Event{Agent: r.client, Time: at.time, Fields: r.room[:0]}
	if first, _, ok := strings.Cut(r.prefix, " "); ok && e.Time == "" && len(first) > len("2006-01-02") {
		e.Time = record.Time(strings.Trim(first, "[]"))
	}
	id, params := v.Get("id"), v.Get("params")
	key := id.Text()
	if id.Kind() != jsontree.Number {
		key = string(id.Kind()) + key // 1 and "1" differ
	}
	switch method := v.Str("method"); {
	case method == callMethod:
		return r.call(&e, id, key, params, at)
	case method == "":
		if r.reply(&e, key, v) {
			return anEvent
		}
	case method == "initialize":
		e.Kind, e.Activity, e.Agent = event.Lifecycle, method, params.Get("clientInfo").Str("name")
		return r.initialize(&e, key, at)
	case id != nil:
		r.others.Put(key, request{true, r.side()})
	}
	return noEvent
}

// initialize begins a new connection, whose ids start again.
func (r *reader) initialize(e *event.Event, key string, at place) find {
	if r.isEcho(e, key, nil, at) {
		return noEvent
	}
	r.unanswered = r.unanswered[len(r.unanswered)-1:]
	r.calls.Abandon()
	r.others, r.server, r.client = record.Recent[string, request]{}, "", strings.Clone(e.Agent)
	r.others.Put(key, request{true, r.side()})
	r.in.Emit(*e)
	return anEvent
}

func (r *reader) call(e *event.Event, id jsontree.Value, key string, params jsontree.Value, at place) find {
	e.Tool, e.Call = params.Str("name"), id.Text()
	e.Set(toolcall.Server, r.server)
	toolcall.Describe(e, params.Get("arguments"))
	if r.isEcho(e, key, params.Get("arguments"), at) {
		return noEvent
	}
	if id.Kind() == jsontree.Null { // no reply can come
		r.calls.Name(e)
	} else {
		r.calls.Begin(e, key, r.side())
	}
	r.in.Emit(*e)
	return anEvent
}

func (r *reader) reply(e *event.Event, key string, v jsontree.Value) bool {
	result, failure := v.First("result"), v.First("error")
	if name := result.Get("serverInfo").Str("name"); name != "" {
		r.server = strings.Clone(name)
	}
	if result == nil && failure == nil {
		return false
	}
	r.answered(key)
	if !r.answersCall(key, result) {
		r.others.Put(key, request{})
		return false
	}
	r.calls.End(e, key)
	const requestTimeout = "-32001"
	switch {
	case failure.Str("code") == requestTimeout:
		e.Outcome = event.TimedOut
	case failure != nil || result.Str("isError") == "true":
		e.Outcome = event.Failed
	default:
		e.Outcome = event.Succeeded
	}
	toolcall.LeaveOut(e, "result", v.First("result", "error"))
	r.in.Emit(*e)
	return true
}

// answersCall reports whether a reply is to a tool call. Each side numbers its
// own requests, so it may be the client's reply to one of the server's.
func (r *reader) answersCall(key string, result jsontree.Value) bool {
	call, open := r.calls.Find("", key)
	other, _ := r.others.Get(key)
	switch {
	case !open, result.First("role", "action", "roots", "task", "serverInfo") != nil:
		return false
	case result.First("content", "structuredContent", "isError") != nil:
		return true
	case other.open && other.side != call.Mark:
		return r.side() != call.Mark
	case other.open:
		return false
	}
	return len(result) != 1 || r.side() != call.Mark // {} is how a ping is answered
}
