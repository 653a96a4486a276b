// Package action is the one classifier: it turns an Event into an Action, which
// says what was done in the terms that grants use. It reads text alone, and
// never opens a file or resolves a name.
package action

import (
	"cmp"
	"slices"
	"strings"

	"receipts/authority/shell"
	"receipts/event"
)

// Operations that the classifier gives. An event may report any other.
const (
	Execute = "execute"
	Read    = "read"
	List    = "list"
	Search  = "search"
	Write   = "write"
	Delete  = "delete"
	Get     = "get"
	Send    = "send"
	Connect = "connect"
	Use     = "use" // an argument that looks like a path, to a program that is not known
)

// Reads lists the operations that change nothing. Any other is a mutation.
var Reads = []string{Read, List, Search, Get, "query", "describe", "count", "exists"}

// An Action is one tool call, process launch or connection.
type Action struct {
	event.Event
	Place

	// Steps are the things that it does, at least one; an event that is no
	// action has none. Actions may share them.
	Steps []Step

	Mutates      bool
	Irreversible bool
	Phrase       string // the name of a known prompt-injection phrase in the event

	// Memo is shared by the actions that have these very Steps, if they recur.
	Memo *Memo

	evidence map[string][]Value // read on first use
}

// A Memo notes what has been done with some steps, so that it need not be done again.
type Memo struct {
	PassedBy any // the evaluator's: a grant that has nothing against them
	Watched  any // a watcher's own note
}

// A Place says where an action is recorded.
type Place struct {
	Input string // the file that was read
	Seq   int    // the number of its receipt in that file, or in a chain made of it
}

// A Kind says what a Step's target is.
type Kind uint8

// The kinds of target.
const (
	Resource Kind = iota // a name that the event reports, or tool.NAME
	Program
	Path
	Address // a URL, or a host and port
)

// A Step is one operation on one target. A shell line has one for each command
// in it, and one for each path and address that those commands name.
type Step struct {
	Operation string
	Kind      Kind
	Target    Value
	Host      Value // of an Address, in its usual spelling
	Port      int

	// Run is the command that the step belongs to. A redirection has none, so
	// that allowing a command does not allow writing its output anywhere.
	Run *Run

	Traits Trait
	Maybe  Trait  // traits that hang on something masked or unresolved
	Doubt  string // why a command is unresolved, for a person
}

// A Run is one command of a shell line, with quoting removed.
type Run struct {
	Command    Value // the words, joined by spaces
	Program    Value
	Subcommand string // the first operand, such as git's push
	Arguments  []shell.Word
}

// A Trait is a set of things that the classifier found out about a Step.
type Trait uint16

// The traits; TraitNames says what grants call them.
const (
	Destructive Trait = 1 << iota
	Privileged
	Network
	PipeToShell  // runs code that comes from another command
	RunsDownload // runs code that comes from the network
	Upload
	ForcePush
	OutsideProject
	Recursive
	MetadataAddress
	LocalAddress
	PrivateAddress

	anyTrait = 1<<iota - 1
)

// TraitNames holds the name of the trait 1<<i at index i.
var TraitNames = []string{
	"destructive", "privileged", "network", "pipe_to_shell", "runs_download", "upload", "force_push",
	"outside_project", "recursive", "metadata_address", "local_address", "private_address",
}

// isMutation reports whether an operation changes something.
func isMutation(operation string) bool { return !slices.Contains(Reads, operation) }

// Blocked reports whether the event itself shows that the action was stopped.
func (a *Action) Blocked() bool {
	return a.Outcome == event.Refused || a.Decision == event.Deny && a.Outcome != event.Succeeded
}

// String says what was done, for a person.
func (a *Action) String() string {
	if a.Steps == nil {
		return cmp.Or(a.Activity, a.Kind)
	}
	first := &a.Steps[0]
	what := cmp.Or(a.Command, a.File, a.URL)
	if what == "" {
		return first.Operation + " " + first.Target.String()
	}
	if a.Tool == "" && a.Command == "" {
		return first.Operation + " " + what
	}
	return strings.TrimSpace(a.Tool + " " + what)
}
