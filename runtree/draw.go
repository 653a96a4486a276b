package runtree

import (
	"strconv"

	"receipts/event"
	"receipts/report"
)

// Section draws the tree below n as lines of text, which a renderer escapes.
func (n *Node) Section() report.Section {
	var lines []string
	for _, person := range n.Children {
		lines = person.draw(append(lines, person.Label()), "")
	}
	if n.More > 0 {
		lines = append(lines, n.moreLabel())
	}
	return report.Section{Title: "Tool calls", Lines: lines}
}

func (n *Node) draw(lines []string, indent string) []string {
	const widest = 1000 // bytes; deeper levels line up
	for i, child := range n.Children {
		fork, below := "├─ ", "│  "
		if i == len(n.Children)-1 && n.More == 0 {
			fork, below = "└─ ", "   "
		}
		if len(indent) > widest {
			below = ""
		}
		lines = child.draw(append(lines, indent+fork+child.Label()), indent+below)
	}
	if n.More > 0 {
		lines = append(lines, indent+"└─ "+n.moreLabel())
	}
	return lines
}

func (n *Node) moreLabel() string { return report.Count(n.More, "more call") + ", not drawn" }

// Label says in one line what n is. A call's outcome comes before any text from
// the run, which could otherwise pose as one.
func (n *Node) Label() string {
	if n.Kind != Call {
		return n.Kind + " " + n.Name
	}
	state := n.Outcome
	if n.Decision != "" && n.Decision != event.Allow {
		state += ", " + n.Decision
	}
	if n.Unplaced {
		state += ", ancestry incomplete"
	}
	label := "#" + strconv.Itoa(n.Seq) + " [" + state + "] " + n.Name
	if n.Detail != "" {
		label += ": " + n.Detail
	}
	return label
}
