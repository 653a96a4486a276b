package page

import (
	"slices"

	"receipts/activity"
	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/runtree"
)

// A run is what a chain holds.
type run struct {
	*activity.Overview
	Timeline timeline

	summariser *activity.Summariser
	inline     map[int][]finding.Finding // from saved reports about this very chain, by receipt
}

func (r *run) visit(receipt *chain.Receipt) error {
	if r.summariser.Add(receipt) && receipt.Type == chain.TypeEvent {
		r.Timeline.add(&receipt.Event)
	}
	return nil
}

func (r *run) finish() { r.Overview, r.inline = r.summariser.Overview(), map[int][]finding.Finding{} }

// A branch is a node of a tree as it is drawn.
type branch struct {
	runtree.Node
	Findings []finding.Finding
	Clause   string // that an audit says the call broke
	Below    []*branch
	LeftOut  int // calls
}

// Stopped reports whether the call was objected to or did not succeed.
func (b *branch) Stopped() bool {
	return b.Decision != "" && b.Decision != event.Allow || b.Outcome == event.Refused
}

// Calls returns the tree of tool calls, with about room calls that have findings
// or were objected to, and as many others.
func (r *run) Calls(room int) *branch {
	if r.Tree == nil {
		return nil
	}
	p := pruner{inline: r.inline, notable: room, plain: room}
	return p.prune(r.Tree)
}

type pruner struct {
	inline         map[int][]finding.Finding
	notable, plain int
}

// prune returns n's branch. A person or agent is kept for the calls below it.
func (p *pruner) prune(n *runtree.Node) *branch {
	b := &branch{Node: *n, LeftOut: n.More}
	for _, child := range n.Children {
		if below := p.prune(child); below.Below != nil || child.Kind == runtree.Call && p.admit(below) {
			b.Below = append(b.Below, below)
		} else if b.LeftOut += below.LeftOut; child.Kind == runtree.Call {
			b.LeftOut++
		}
	}
	if n.Kind == runtree.Call {
		b.Findings = p.inline[n.Seq]
	}
	return b
}

func (p *pruner) admit(call *branch) bool {
	room := &p.plain
	if call.Findings != nil || call.Stopped() {
		room = &p.notable
	}
	*room--
	return *room >= 0
}

// child finds or adds the agent below b.
func (b *branch) child(name string) *branch {
	i := slices.IndexFunc(b.Below, func(c *branch) bool { return c.Kind != runtree.Call && c.Name == name })
	if i < 0 {
		i, b.Below = len(b.Below), append(b.Below, &branch{Name: name})
	}
	return b.Below[i]
}
