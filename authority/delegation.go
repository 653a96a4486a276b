package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/internal/automata"
)

// The names of the checks on who authorised an action.
const (
	CheckNarrowing  = "narrowing"
	CheckDelegation = "delegation"
	CheckVerdict    = "verdict"
	CheckAdvice     = "advice"
)

// fieldDepth names, in Event.Fields, how many hand-offs an action says lie above it.
const fieldDepth = "delegation_depth"

// Delegation is the part of a Grant that concerns its parent and its children.
type Delegation struct {
	// Whole says that the grant's own system reads it without its parent, so that
	// a bound which it omits is one that it drops.
	Whole bool
	// AsksIrreversible says that the grant claims what cannot be undone, and does not merely inherit it.
	AsksIrreversible bool
	// Signed says that a trusted key stands behind a grant that was read out of a run.
	Signed bool

	Depth    int       // hand-offs above it, if its ancestors are not at hand
	MaxDepth *int      // hand-offs that may follow below its holder
	Topology []HandOff // if not nil, the only hand-offs allowed below its holder
}

// A HandOff lets an agent that matches From pass work to one that matches To.
type HandOff struct{ From, To []*Pattern }

// Link makes g a child of parent. If that would close a cycle it reports so
// instead, and g then admits nothing, since no person stands above it.
func (g *Grant) Link(parent *Grant) []finding.Finding {
	if parent != g && !g.isAncestorOf(parent) {
		g.Parent = parent
		return nil
	}
	g.Flaw = &Breach{CheckDelegation, Deny, "cyclic_delegation", g, "parent: " + parent.ID, "it rests on a grant that is its own ancestor"}
	return []finding.Finding{finding.Failed(CheckDelegation, "cyclic_delegation", "grant %s is its own ancestor", g.ID)}
}

// CheckDelegation adds to the Set's Findings each way in which a grant is wider
// than its parent, too deep, in a cycle or outside a topology.
func (s *Set) CheckDelegation() {
	budget := automata.Budget(narrowingBudget)
	for _, g := range s.Grants {
		for _, f := range slices.Concat(g.widenings(&budget), g.Misplaced()) {
			if len(s.Findings) < mostListed {
				s.Findings = append(s.Findings, f.At(s.Name, g.Line))
			}
		}
	}
}

// Misplaced returns what is wrong with the hand-off by which g's holder got it.
func (g *Grant) Misplaced() (findings []finding.Finding) {
	if g.Parent == nil || g.Holder == g.Parent.Holder {
		return nil
	}
	path := g.holders()
	for _, b := range g.Parent.pathBreaches(path, max(len(path)-1, 1), g.depth()) {
		f := finding.Failed(CheckDelegation, b.Reason, "grant %s: %s", g.ID, cut(b.Message))
		f.Records, f.Details = []string{g.ID}, []string{"clause:  " + cut(b.Clause), "agents:  " + cut(strings.Join(path, " > "))}
		findings = append(findings, f)
	}
	return findings
}

// holders returns the agents through which g came, from the first to its own.
func (g *Grant) holders() (holders []string) {
	for at := range g.Lineage() {
		if at.Holder != "" {
			holders = append(holders, at.Holder)
		}
	}
	slices.Reverse(holders)
	return slices.Compact(holders)
}

// depth counts the hand-offs above g.
func (g *Grant) depth() (depth int) {
	for ; g.Parent != nil; g = g.Parent {
		if g.Holder != g.Parent.Holder && g.Parent.Holder != "" {
			depth++
		}
	}
	return depth + g.Depth
}

// handedTo returns the agent to which an event passes work, if it does.
func (j *Judgement) handedTo() string {
	if kind := j.Fields.Get("event_type"); kind == "agent.handoff" || kind == "agent.delegation" {
		return cmp.Or(j.Fields.Get(toolcall.Arg+"to_agent"), j.Fields.Get(toolcall.Arg+"recipient_agent_id"), j.Fields.Get(toolcall.Target))
	}
	return ""
}

// judgeDelegation holds the hand-offs that an action shows to g and its ancestors.
func (g *Grant) judgeDelegation(j *Judgement) {
	stated, to := j.Fields.Get(fieldDepth), j.handedTo()
	if len(j.Parents) == 0 && stated == "" && to == "" {
		return
	}
	var room [16]string
	path := append(append(room[:0], j.Parents...), j.Agent)
	if to != "" {
		path = append(path, to)
	}
	path = slices.Compact(path)
	depth := len(path) - 1
	if at := slices.Index(path, g.Holder); at >= 0 {
		depth = max(depth, g.depth()+depth-at) // the trace may begin below the first agent
	}
	if n, err := strconv.Atoi(cmp.Or(stated, "0")); err != nil || n < 0 {
		j.Add(Breach{CheckDelegation, Unknown, "depth_unreadable", g, fieldDepth, fmt.Sprintf("the depth %q is not a whole number", stated)})
	} else {
		depth = max(depth, n)
	}
	for _, b := range g.pathBreaches(path, 1, depth) {
		j.Add(b)
	}
}

// pathBreaches holds the hand-offs to path[first:], and the depth that they
// reach, to g and its ancestors.
func (g *Grant) pathBreaches(path []string, first, depth int) (breaches []Breach) {
	for i := first; i < len(path); i++ {
		if slices.Contains(path[:i], path[i]) {
			breaches = append(breaches, Breach{CheckDelegation, Deny, "cyclic_delegation", nil, "no agent appears twice",
				path[i-1] + " hands work back to " + path[i] + ", which is above it"})
			break
		}
	}
	for at := range g.Lineage() {
		if at.MaxDepth != nil && depth-at.depth() > *at.MaxDepth {
			breaches = append(breaches, Breach{CheckDelegation, Deny, "delegation_depth_exceeded", at, "max_depth: " + strconv.Itoa(*at.MaxDepth),
				fmt.Sprintf("the delegation depth is %d, and at most %d is allowed", depth, at.depth()+*at.MaxDepth)})
		}
		if at.Topology == nil {
			continue
		}
		for i := max(first, slices.Index(path, at.Holder)+1); i < len(path); i++ {
			if !slices.ContainsFunc(at.Topology, func(h HandOff) bool { return anyMatches(h.From, path[i-1]) && anyMatches(h.To, path[i]) }) {
				breaches = append(breaches, Breach{CheckDelegation, Deny, "outside_topology", at, "topology",
					"the hand-off from " + path[i-1] + " to " + path[i] + " is not in the topology"})
			}
		}
	}
	return breaches
}

func anyMatches(patterns []*Pattern, s string) bool {
	return slices.ContainsFunc(patterns, func(p *Pattern) bool { return p.Match(s) })
}
