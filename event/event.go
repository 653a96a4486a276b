// Package event defines the Event: one thing that happened, whichever log it
// came from.
package event

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"receipts/internal/flat"
)

// Kinds of event. The set is open: a reader may add its own.
const (
	Net       = "net"
	HTTP      = "http"
	SSH       = "ssh"
	Process   = "process"
	Finding   = "finding"
	Config    = "config"
	Lifecycle = "lifecycle"
	API       = "api"
	Tool      = "tool"     // one tool call
	Outcome   = "outcome"  // how the tool call with the same Call ended
	Gap       = "gap"      // the log says that it lost lines
	Unparsed  = "unparsed" // looks like an event, but parses in no way or in two
	Other     = "other"
)

// Decisions. An event in which nothing was decided has none.
const (
	Allow  = "allow"
	Deny   = "deny"
	Audit  = "audit" // the policy objected and it went through
	Review = "review"
)

// Decisions lists every decision.
var Decisions = []string{Allow, Deny, Audit, Review}

// Outcomes of a tool call. A call whose end was never seen has none.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Refused   = "refused"
	TimedOut  = "timed_out"
)

// An Event holds what its source says and no more; everything but Kind may be
// absent. schemas/event.schema.json describes each field.
type Event struct {
	Kind     string `json:"kind"`
	Time     string `json:"time,omitempty"` // RFC 3339 in UTC, with the source's precision
	Decision string `json:"decision,omitempty"`
	Activity string `json:"activity,omitempty"` // in lower case: open, loaded, launch
	Severity string `json:"severity,omitempty"` // in lower case; absent for informational

	// Who acted.
	Session   string   `json:"session,omitempty"` // the sandbox or conversation
	Person    string   `json:"person,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Parents   []string `json:"parents,omitempty"` // the agents above Agent, outermost first
	Binary    string   `json:"binary,omitempty"`
	PID       int      `json:"pid,omitzero"`
	Ancestors []string `json:"ancestors,omitempty"` // the processes above Binary, nearest first

	// What it reached.
	Host   string `json:"host,omitempty"`
	Port   int    `json:"port,omitzero"`
	IP     string `json:"ip,omitempty"`
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"`  // of a request, without its query
	Query  string `json:"query,omitempty"` // names only: every value is masked

	// What it ran or touched.
	Tool    string `json:"tool,omitempty"`
	Call    string `json:"call,omitempty"`
	Command string `json:"command,omitempty"`
	File    string `json:"file,omitempty"`
	URL     string `json:"url,omitempty"`
	Dir     string `json:"cwd,omitempty"`
	Outcome string `json:"outcome,omitempty"`

	// Why.
	Rule    string   `json:"rule,omitempty"`
	Engine  string   `json:"engine,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Message string   `json:"message,omitempty"`
	Flags   []string `json:"flags,omitempty"`  // codes that verify --strict fails on
	Fields  Fields   `json:"fields,omitempty"` // other named values

	// Where it came from.
	Source int    `json:"source,omitzero"` // the number of its log in the seals
	Line   int    `json:"line,omitzero"`
	Digest string `json:"digest,omitempty"` // hex SHA-256, taken after masking
}

// Set records a named value in Fields. An empty value is left out.
func (e *Event) Set(name, value string) { e.Fields.Set(name, value) }

// Validate checks the values that the format restricts.
func (e *Event) Validate() error {
	switch {
	case e.Kind == "":
		return errors.New(`"kind" is missing`)
	case e.Decision != "" && !slices.Contains(Decisions, e.Decision):
		return fmt.Errorf(`"decision" is %q`, e.Decision)
	case e.Port < 0 || e.Port > 65535:
		return fmt.Errorf(`"port" is %d`, e.Port)
	case e.PID < 0 || e.Source < 0 || e.Line < 0:
		return errors.New("a number is negative")
	case e.Digest != "" && !IsDigest(e.Digest):
		return errors.New(`"digest" is not 64 hex digits`)
	}
	if e.Time == "" || IsUsualTime(e.Time) {
		return nil
	}
	if _, ok := e.When(); !ok {
		return fmt.Errorf(`"time" is %q`, e.Time)
	}
	return nil
}

// When returns the event's time, if it has one.
func (e *Event) When() (time.Time, bool) {
	if e.Time == "" {
		return time.Time{}, false
	}
	t, err := time.Parse(time.RFC3339Nano, e.Time)
	return t, err == nil
}

var codec flat.Codec[Event]

// AppendJSON appends e as one compact JSON object.
func (e *Event) AppendJSON(b []byte) []byte { return codec.Append(b, e) }

// EditText replaces each string in e, those in lists and Fields too, with what
// edit returns for it. edit is given the field's JSON name or its key in Fields.
//
//go:noinline // or edit would be allocated for each call
func (e *Event) EditText(edit func(name, value string) string) { codec.EditText(e, edit) }
