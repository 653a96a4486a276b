// Package portcullis reads the audit logs of portcullis.
package portcullis

import (
	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// Format is the portcullis audit log.
var Format = source.Format{Name: "portcullis", Recognise: recognise, Read: read}

func recognise(head []byte) bool {
	return record.Layout{}.Recognise(head, func(v jsontree.Value) bool {
		return v.Has("action") && v.Has("reversibility") && v.Has("blast_radius")
	})
}

func read(in *source.Input) error {
	var calls toolcall.Calls
	return record.Layout{}.Read(in, func(v jsontree.Value) bool {
		if !v.Has("action") {
			return false
		}
		in.Make(func(e *event.Event) {
			describe(e, v)
			calls.Name(e)
		})
		return true
	})
}

// describe reads one line. It is written before the tool runs, so the only end that
// it can show is a refusal.
func describe(e *event.Event, v jsontree.Value) {
	e.Tool, e.Time = v.Str("action"), record.Time(v.Str("timestamp"))
	verdict, approved := v.Str("outcome"), v.Str("approved")
	e.Set(toolcall.System, "portcullis")
	e.Set(toolcall.Reversibility, v.Str("reversibility"))
	e.Set(toolcall.BlastRadius, v.Str("blast_radius"))
	e.Set(toolcall.Verdict, verdict)
	e.Set(toolcall.Approved, approved)
	toolcall.Describe(e, v.Get("arguments"))
	switch {
	case approved == "false":
		toolcall.SetOutcome(e, event.Refused)
	case verdict == "allow", verdict == "require_approval" && approved == "true":
		e.Decision = event.Allow
	case verdict == "allow_with_audit":
		e.Decision = event.Audit
	case verdict == "require_approval":
		e.Decision = event.Review
	}
}
