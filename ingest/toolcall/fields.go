// Package toolcall says what a tool call touched, in the same way for every
// source, and pairs calls with their outcomes. docs/agent-runs.md describes the
// fields that it sets.
package toolcall

import (
	"strconv"

	"receipts/event"
)

// Kinds of event that agent runs add.
const (
	KindMessage = "message" // a prompt or an answer: only its length
	KindWarrant = "warrant" // authority that the source says an agent held
)

// Names in Event.Fields.
const (
	Access     = "access"     // what was done to File: Read, Write or Delete
	Arg        = "arg."       // before the name of an argument that was kept
	Bytes      = "bytes."     // before the name of a text that was left out
	Unresolved = "unresolved" // why the event may not show all that the call did
	Phrase     = "phrase"     // a known prompt-injection phrase in text that was left out
	ExitCode   = "exit_code"
	Child      = "child"    // the agent that a call started
	Ancestry   = "ancestry" // "incomplete" if agents above the call may be missing
	Model      = "model"
	Server     = "server" // the MCP server

	// What another system recorded about an action.
	Operation     = "operation"
	Target        = "target"
	Scale         = "scale"
	Irreversible  = "irreversible"
	Evidence      = "evidence" // a JSON object
	Reversibility = "reversibility"
	BlastRadius   = "blast_radius"
	Approved      = "approved"
	Verdict       = "verdict" // in that system's own word
	System        = "system"  // whose verdict it is
)

// What a call does to a file.
const (
	Read   = "read"
	Write  = "write"
	Delete = "delete"
)

// A File is one that a call touched. Access is empty if the tool does not say.
type File struct{ Path, Access string }

// Files returns every file that an event names, Event.File first.
func Files(e *event.Event) []File {
	if e.File == "" {
		return nil
	}
	files := []File{{e.File, e.Fields.Get(Access)}}
	for {
		n := "." + strconv.Itoa(len(files)+1)
		path := e.Fields.Get("file" + n)
		if path == "" {
			return files
		}
		files = append(files, File{path, e.Fields.Get(Access + n)})
	}
}

// AddFiles adds to the files that an event names.
func AddFiles(e *event.Event, files ...File) {
	const mostFiles = 10_000
	count := len(Files(e))
	var others event.Fields // to Set each would move half of the fields
	for _, f := range files {
		if f.Path == "" {
			continue
		}
		if count++; count == 1 {
			e.File = f.Path
			e.Set(Access, f.Access)
		} else if count > mostFiles {
			e.Set(Unresolved, "it names more than 10,000 files")
			break
		} else {
			n := "." + strconv.Itoa(count)
			others = append(others, event.Field{Name: "file" + n, Value: f.Path}, event.Field{Name: Access + n, Value: f.Access})
		}
	}
	if others != nil {
		e.Fields = append(e.Fields, others...)
		e.Fields.Settle()
	}
}

// LacksAncestry reports whether e was given before all the agents above it were known.
func LacksAncestry(e *event.Event) bool { return e.Fields.Get(Ancestry) != "" }

// SetOutcome records how a call ended. A refusal is also a decision.
func SetOutcome(e *event.Event, outcome string) {
	if e.Outcome = outcome; outcome == event.Refused {
		e.Decision = event.Deny
	}
}

// SetExit records a command's exit code and the outcome that it means.
func SetExit(e *event.Event, code string) {
	if _, err := strconv.Atoi(code); err != nil {
		return
	}
	e.Set(ExitCode, code)
	if e.Outcome = event.Failed; code == "0" {
		e.Outcome = event.Succeeded
	}
}
