package authority

import (
	"math/big"

	"receipts/authority/action"
)

// These say which clauses an action may have needed. A doubt counts as a yes.

// MayAdmit reports whether a step may pass t.
func (t *Test) MayAdmit(a *action.Action, s *action.Step) bool { return t.holds(a, s, allowing) != no }

// Names reports whether the pattern matches a text that has no marks in it.
func (p *Pattern) Names(text string) bool { return p.match(text) }

// MayMatch reports whether the rule may match some step of an action.
func (r *Rule) MayMatch(a *action.Action) bool {
	for i := range a.Steps {
		if r.holds(a, &a.Steps[i]) != no {
			return true
		}
	}
	return false
}

// MayBeIrreversible reports whether "irreversible: false" in g would object to j.
func (g *Grant) MayBeIrreversible(j *Judgement) bool { return g.irreversible(j) != no }

// Measure returns how much j counts against the limit, or nil if j does not say.
func (l *Limit) Measure(j *Judgement) (size *big.Rat, applies bool) {
	if !j.Mutates && (l.Currency == "" || j.Amount().Text == "") || l.When.selects(&j.Action) == no {
		return nil, false
	}
	if l.Currency != "" {
		return j.Amount().Value, true
	}
	return j.Scale().Value, true
}
