package authority

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"receipts/authority/action"
	"receipts/ingest/mask"
)

// A charge is what an action adds to the total that a limit bounds.
type charge struct {
	grant *Grant
	limit *Limit
	size  *big.Rat // nil if the action does not say
	sure  truth    // that the limit applies
}

func (l *Limit) unit() string { return cmp.Or(l.Currency, "records") }

func (l *Limit) quantity(n *big.Rat) string { return action.FormatDecimal(n) + " " + l.unit() }

func (g *Grant) judgeLimits(j *Judgement) {
	for i := range g.Limits {
		l := &g.Limits[i]
		if !j.Mutates && (l.Currency == "" || j.Amount().Text == "") {
			continue
		}
		if l.Priced != nil && j.Amount().Text == "" && !slices.ContainsFunc(l.Priced, func(m Match) bool { return m.selects(&j.Action) != no }) {
			continue
		}
		applies := l.When.selects(&j.Action)
		if applies == no {
			continue
		}
		size := g.size(j, l, applies)
		if size != nil && l.PerAction != nil && Exceeds(size, l.PerAction) {
			j.object(applies, Breach{CheckScale, Deny, "over_action_limit", g, "per_action: " + l.quantity(l.PerAction),
				l.quantity(size) + " in one action is over the limit of " + action.FormatDecimal(l.PerAction)})
		}
		if l.PerRun != nil || l.Tally {
			if j.charges == nil {
				j.charges = make([]charge, 0, len(g.Limits)+g.ancestors())
			}
			j.charges = append(j.charges, charge{g, l, size, applies})
		}
	}
}

// size returns how much j counts against l. If that cannot be said it records why.
func (g *Grant) size(j *Judgement, l *Limit, applies truth) *big.Rat {
	q, name := j.Scale(), "scale"
	if l.Currency != "" {
		q, name = j.Amount(), "amount"
	}
	b := Breach{Check: CheckScale, Effect: Unknown, Grant: g}
	switch {
	case q.Text == "":
		b.Reason, b.Message = "amount_missing", "the action reports no amount"
	case strings.Contains(q.Text, mask.Mark):
		b.Reason, b.Message = doubts[masked].reason, "the "+name+" is masked"
	case q.Value == nil:
		b.Reason, b.Message = name+"_unreadable", fmt.Sprintf("the %s %q is not a plain number", name, q.Text)
	case q.Value.Sign() < 0:
		b.Effect, b.Reason, b.Message = Deny, name+"_negative", "the "+name+" "+q.Text+" is negative"
	case l.Currency != "" && j.Currency() != "" && j.Currency() != l.Currency:
		b.Effect, b.Reason, b.Message = Deny, "currency_mismatch", "the amount is in "+j.Currency()
	default:
		return q.Value
	}
	if applies != yes {
		b.Effect = Unknown
	}
	b.Clause = "a limit in " + l.unit()
	j.Add(b)
	return nil
}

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
