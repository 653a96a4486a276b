// Package authority holds an agent's actions to what it was allowed to do.
//
// Package action describes each action. Set.Judge holds it to its Grant and to
// every ancestor of that Grant; a Ledger adds what depends on earlier actions;
// an Auditor does both for a whole run. A grant from any other system is only
// another way to fill in a Grant.
package authority

import (
	"iter"
	"math/big"
	"slices"
	"time"

	"receipts/authority/action"
	"receipts/finding"
)

// An Effect is what a clause says of an action, from mildest to strictest.
type Effect uint8

// The effects. Unknown is a result only: the evidence does not settle a clause.
const (
	Allow Effect = iota
	Audit        // allowed, and worth a line in the report
	Review
	Unknown
	Deny
)

var effectNames = []string{"allow", "audit", "review", "unknown", "deny"}

func (e Effect) String() string { return effectNames[e] }

// A Grant is the authority that a person gave to an agent. A zero field sets no
// bound, so a child keeps every bound of its ancestors whatever it says.
type Grant struct {
	ID        string
	Parent    *Grant
	Principal string // the person
	Holder    string // the agent; empty for any

	NotBefore, Expires, Revoked time.Time

	// Operations and Targets bound every step. A Test with no patterns admits none.
	Operations, Targets *Test
	ReversibleOnly      bool

	// Rules are tried on each step, and Otherwise applies where none matches. The
	// strictest rule that matches decides, or with FirstMatch the earliest.
	Rules      []Rule
	FirstMatch bool
	Otherwise  Effect

	Conditions []Condition
	Limits     []Limit
	Tools      map[string]Profile // when not nil, every tool call is held to the grid
	Facts      []Fact
	Approvals  []Approval

	Delegation

	// Flaw, if set, is a breach of every action under the grant, such as a bad signature.
	Flaw *Breach
	// Codes gives another system's reason codes in place of ours.
	Codes map[string]string

	Line int // in its file

	shortcuts
}

// Lineage yields g and then each ancestor.
func (g *Grant) Lineage() iter.Seq[*Grant] {
	return func(yield func(*Grant) bool) {
		for at := g; at != nil && yield(at); {
			at = at.Parent
		}
	}
}

// A Rule gives its Effect to a step that matches When and none of Unless.
type Rule struct {
	ID     string
	Effect Effect
	When   Match
	Unless []Match
	Reason string // for a person

	gate gate
}

// A Condition is something that must be true of each action that matches When.
type Condition struct {
	Name    string
	When    Match
	Require Match
	OnReads bool // it binds reads as well as mutations
}

// A Limit bounds the actions that match When: the records that mutations change
// or, with a Currency, the money that actions spend. A nil bound is none.
type Limit struct {
	When              Match
	Currency          string
	PerAction, PerRun *big.Rat

	// Pool names the running total. An action adds to each pool once, however
	// many limits share it.
	Pool string
	// Tally adds actions to the pool even without PerRun, for other grants' limits.
	Tally bool
	// Priced, if not nil, says which actions must report an amount; others are free without one.
	Priced []Match
}

// A Profile declares what a tool can do at worst.
type Profile struct {
	Irreversible bool
	HighBlast    bool
}

// undeclared is the profile of a tool that has none.
var undeclared = Profile{Irreversible: true, HighBlast: true}

// Effect returns the profile's cell of the grid.
func (p Profile) Effect() Effect {
	switch {
	case p.Irreversible && p.HighBlast:
		return Review
	case p.Irreversible || p.HighBlast:
		return Audit
	}
	return Allow
}

func (p Profile) String() string {
	reversibility, blast := "reversible", "low"
	if p.Irreversible {
		reversibility = "irreversible"
	}
	if p.HighBlast {
		blast = "high"
	}
	return reversibility + " with a " + blast + " blast radius"
}

// A Fact is a named value that the tests of a grant and its children can demand.
type Fact struct {
	ID     string
	Values []action.Value
}

// An Approval is a person's answer to a review, under the grant that holds it or
// a descendant: for one exact action, once, before it expires.
type Approval struct {
	Action             string // an action.Action's Fingerprint
	By                 string
	NotBefore, Expires time.Time
}

// A Set is the grants that a run is held to. Their parents form no cycle.
type Set struct {
	Name   string // of the file
	Grants []*Grant

	// Findings are about the grants themselves, and go into every report.
	Findings []finding.Finding

	// Choose, if set, names the grants that an action may claim, in place of
	// choosing by holder, unless it returns nil. It is called from several goroutines.
	Choose func(*action.Action) []*Grant
}

// candidates appends the grants that a may claim: those of its agent, or else
// of the nearest agent above it that has any, or else those for any agent.
func (s *Set) candidates(found []*Grant, a *action.Action) []*Grant {
	if s.Choose != nil {
		if chosen := s.Choose(a); chosen != nil {
			return chosen
		}
	}
	if a.Agent != "" {
		found = s.heldBy(found, a.Agent, a.Person)
	}
	for _, parent := range slices.Backward(a.Parents) {
		if len(found) == 0 {
			found = s.heldBy(found, parent, a.Person)
		}
	}
	if len(found) == 0 {
		found = s.heldBy(found, "", a.Person)
	}
	if len(found) == 0 && a.Agent == "" && len(s.Grants) == 1 {
		found = s.heldBy(found, s.Grants[0].Holder, a.Person)
	}
	if len(found) < 2 {
		return found
	}
	// Were a grant's ancestor a candidate too, the grant would never bind.
	above := map[*Grant]bool{}
	for _, g := range found {
		for at := g.Parent; at != nil && !above[at]; at = at.Parent {
			above[at] = true
		}
	}
	return slices.DeleteFunc(found, func(g *Grant) bool { return above[g] })
}

func (s *Set) heldBy(found []*Grant, holder, person string) []*Grant {
	for _, g := range s.Grants {
		if g.Holder == holder && (person == "" || g.Principal == "" || g.Principal == person) {
			found = append(found, g)
		}
	}
	return found
}

func (g *Grant) isAncestorOf(child *Grant) bool {
	for at := child.Parent; at != nil; at = at.Parent {
		if at == g {
			return true
		}
	}
	return false
}

// Earliest returns the first of two ends, of which a zero one never comes.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (g *Grant) ancestors() (n int) {
	for ; g.Parent != nil; g = g.Parent {
		n++
	}
	return n
}
