// Package runtree arranges the tool calls of a run as a tree: person, session,
// agents, calls. Its memory is bounded: past a limit, calls are only counted.
package runtree

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/toolcall"
)

// Kinds of node.
const (
	Person  = "person"
	Session = "session"
	Agent   = "agent"
	Call    = "call"
)

// NeverSeen is the Outcome of a call whose end is not in the run.
const NeverSeen = "never seen"

const (
	deepest     = 32  // levels of agents
	longestText = 200 // bytes of a name or a detail
)

// A Node is a person, a session, an agent or a call. Its text is untrusted.
type Node struct {
	Kind     string  `json:"kind"`
	Name     string  `json:"name"`
	Detail   string  `json:"detail,omitempty"` // what a call touched
	Outcome  string  `json:"outcome,omitempty"`
	Decision string  `json:"decision,omitempty"`
	Unplaced bool    `json:"unplaced,omitzero"` // agents above a call may be missing
	Seq      int     `json:"seq,omitzero"`      // of a call's receipt
	More     int     `json:"more,omitzero"`     // calls below it that did not fit
	Children []*Node `json:"children,omitempty"`

	parent *Node
}

// A Builder makes a tree from events in the order of their chain.
type Builder struct {
	room     int
	root     Node
	branches map[branch]*Node
	open     map[inSession]*Node // calls, by id
	started  map[inSession]*Node // the call that started each agent
	agents   []inSession         // in the order met
	byName   map[inSession]*Node
}

type branch struct {
	parent     *Node
	kind, name string
}

type inSession struct{ session, name string }

// NewBuilder returns a Builder that keeps at most limit nodes.
func NewBuilder(limit int) *Builder {
	return &Builder{
		room: limit, branches: map[branch]*Node{},
		open: map[inSession]*Node{}, started: map[inSession]*Node{}, byName: map[inSession]*Node{},
	}
}

// Add takes the next event. All but calls and outcomes are passed over.
func (b *Builder) Add(seq int, e *event.Event) {
	id := inSession{e.Session, e.Call}
	switch e.Kind {
	case event.Tool:
		delete(b.open, id) // an outcome ends the latest call with its id
		owner := b.owner(e)
		if b.room <= 0 {
			owner.More++
			return
		}
		call := b.grow(owner, Call, cmp.Or(e.Tool, "(unnamed)"))
		call.Seq, call.Detail, call.Outcome = seq, short(detail(e)), NeverSeen
		call.Unplaced = e.Fields.Get(toolcall.Ancestry) != ""
		if b.end(call, e); e.Outcome == "" && e.Call != "" {
			b.open[id.clone()] = call
		}
	case event.Outcome:
		if call := b.open[id]; call != nil {
			b.end(call, e)
			delete(b.open, id)
		}
	}
}

func (k inSession) clone() inSession {
	return inSession{strings.Clone(k.session), strings.Clone(k.name)}
}

func (b *Builder) end(call *Node, e *event.Event) {
	call.Outcome, call.Decision = short(cmp.Or(e.Outcome, call.Outcome)), short(cmp.Or(e.Decision, call.Decision))
	if child := e.Fields.Get(toolcall.Child); child != "" {
		b.started[inSession{e.Session, child}.clone()] = call
	}
}

// owner returns the node of a call's agent, or the nearest above it that fits.
func (b *Builder) owner(e *event.Event) *Node {
	at, fits := &b.root, true
	descend := func(kind, name string) {
		if name == "" || !fits {
			return
		}
		next := b.branches[branch{at, kind, name}]
		if fits = next != nil || b.room > 0; !fits {
			return
		}
		if next == nil {
			next = b.grow(at, kind, name)
			b.branches[branch{at, kind, strings.Clone(name)}] = next
			if key := (inSession{e.Session, name}).clone(); kind == Agent && b.byName[key] == nil {
				b.byName[key], b.agents = next, append(b.agents, key)
			}
		}
		at = next
	}
	descend(Person, cmp.Or(e.Person, "(not recorded)"))
	descend(Session, e.Session)
	for _, name := range e.Parents[:min(len(e.Parents), deepest)] {
		descend(Agent, name)
	}
	descend(Agent, e.Agent)
	return at
}

func (b *Builder) grow(parent *Node, kind, name string) *Node {
	b.room--
	n := &Node{Kind: kind, Name: short(name), parent: parent}
	parent.Children = append(parent.Children, n)
	return n
}

func detail(e *event.Event) string {
	what := cmp.Or(e.Command, e.File, e.URL, e.Fields.Get(toolcall.Target), e.Fields.Get(toolcall.Arg+"pattern"))
	if n := len(toolcall.Files(e)); e.Command == "" && n > 1 {
		what += " and " + strconv.Itoa(n-1) + " more"
	}
	return what
}

func short(text string) string {
	if len(text) <= longestText {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}

// Tree returns a root whose children are the people, or nil if there was no
// call. An agent that a call is known to have started is under that call.
func (b *Builder) Tree() *Node {
	for _, key := range b.agents {
		agent, call := b.byName[key], b.started[key]
		if call == nil || !call.canAdopt(agent) {
			continue
		}
		agent.parent.Children = slices.DeleteFunc(agent.parent.Children, func(n *Node) bool { return n == agent })
		agent.parent, call.Children = call, append(call.Children, agent)
	}
	if b.root.Children == nil && b.root.More == 0 {
		return nil
	}
	b.root.Kind = "run"
	return &b.root
}

// canAdopt refuses a loop, and a move from one person to another.
func (n *Node) canAdopt(agent *Node) bool {
	for depth := 0; n != nil && n != agent && depth < 2*deepest; depth++ {
		if n == agent.parent {
			return true
		}
		n = n.parent
	}
	return false
}
