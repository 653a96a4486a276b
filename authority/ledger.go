package authority

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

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

// chargesOfOne returns what any change of one record is charged under g and its
// ancestors, or nil if that depends on the action or one record is too many.
func (g *Grant) chargesOfOne() []charge {
	charges := []charge{}
	for at := range g.Lineage() {
		if len(charges)+len(at.Limits) > mostPrepared {
			return nil
		}
		for i := range at.Limits {
			l := &at.Limits[i]
			if len(l.When) > 0 || l.Currency != "" || l.Priced != nil || l.PerAction != nil && Exceeds(one, l.PerAction) {
				return nil
			} else if l.PerRun != nil || l.Tally {
				charges = append(charges, charge{at, l, one, yes})
			}
		}
	}
	return slices.Clip(charges)
}

func (g *Grant) ancestors() (n int) {
	for ; g.Parent != nil; g = g.Parent {
		n++
	}
	return n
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

// A Ledger holds what earlier actions of a run have used up. Its zero value is
// the start of a run.
type Ledger struct {
	sums  map[string]*big.Rat
	vague bool // some sum may be doubtful or unsized

	// Most actions share their charges, so the sums of the latest are kept at hand.
	latest     *charge
	latestSums []*big.Rat
}

// sumsOf returns the sum of each charge's pool, or nil for one that has none yet.
func (l *Ledger) sumsOf(charges []charge) []*big.Rat {
	if len(charges) > 0 && (&charges[0] != l.latest || len(charges) != len(l.latestSums) || slices.Contains(l.latestSums, nil)) {
		l.latest, l.latestSums = &charges[0], l.latestSums[:0]
		for _, c := range charges {
			l.latestSums = append(l.latestSums, l.sums[c.limit.Pool])
		}
	}
	return l.latestSums[:len(charges)]
}

// Beside a pool's sum, the ledger keeps what may belong in it, and how many
// actions of unknown size do. Spent approvals are counted by their own keys.
const (
	doubtfulKey = "doubtful:"
	unsizedKey  = "unsized:"
	approvalKey = "approval:"
)

var (
	zero = new(big.Rat)
	one  = big.NewRat(1, 1)
)

func (l *Ledger) add(key string, n *big.Rat) {
	if l.sums == nil {
		l.sums = map[string]*big.Rat{}
	}
	sum := l.sums[key]
	if sum == nil {
		sum = new(big.Rat)
		l.sums[key] = sum
	}
	AddTo(sum, n)
}

// Settle holds a judged action to the run's totals, and answers its reviews from
// the approvals not yet spent. It changes nothing in the ledger: Record does.
func (l *Ledger) Settle(j *Judgement) {
	l.holdToTotals(j)
	if slices.ContainsFunc(j.Breaches, Breach.approvable) && !j.Blocked() {
		l.approve(j)
	}
}

// Record adds a settled action that was not blocked to the run's totals.
func (l *Ledger) Record(j *Judgement) {
	sums := l.sumsOf(j.charges)
	for i, c := range j.charges {
		pool := c.limit.Pool
		switch {
		case slices.Contains(sums[:i], sums[i]) && slices.ContainsFunc(j.charges[:i], func(earlier charge) bool { return earlier.limit.Pool == pool }):
		case c.size == nil:
			l.vague = true
			l.add(unsizedKey+pool, one)
		case c.sure != yes:
			l.vague = true
			l.add(doubtfulKey+pool, c.size)
		case sums[i] != nil:
			AddTo(sums[i], c.size)
		default:
			l.add(pool, c.size)
		}
	}
	for _, key := range j.spent {
		l.add(key, one)
	}
}

func (l *Ledger) holdToTotals(j *Judgement) {
	for i, sum := range l.sumsOf(j.charges) {
		if c := j.charges[i]; c.size != nil && c.limit.PerRun != nil {
			l.holdToTotal(j, c, cmp.Or(sum, zero))
		}
	}
}

func (l *Ledger) holdToTotal(j *Judgement, c charge, sum *big.Rat) {
	limit := c.limit
	over := min(c.sure, truthOf(!fits(sum, c.size, limit.PerRun)))
	if over == no && !l.vague {
		return
	}
	total := new(big.Rat).Add(sum, c.size)
	if doubtful := l.sums[doubtfulKey+limit.Pool]; over == no && doubtful != nil && total.Add(total, doubtful).Cmp(limit.PerRun) > 0 {
		over = missing
	}
	if over == no && l.sums[unsizedKey+limit.Pool] == nil {
		return
	}
	b := Breach{CheckTotal, Deny, "over_run_limit", c.grant, "per_run: " + limit.quantity(limit.PerRun),
		"the run's total of " + limit.quantity(total) + " is over the limit of " + action.FormatDecimal(limit.PerRun)}
	if over == no {
		b.Effect, b.Reason, b.Message = Unknown, "total_unknown", "an earlier action did not report its size, so the run's total is not known"
		over = yes
	}
	j.object(over, b)
}

func (b Breach) approvable() bool {
	return b.Effect == Review || b.Effect == Unknown && b.Reason == ReasonUnresolved
}

// approve spends at most one approval of each grant, from the root down, since
// an approval answers the reviews of its own grant and of those below it.
func (l *Ledger) approve(j *Judgement) {
	var refusals []Breach
	fingerprint := ""
	for _, g := range slices.Backward(slices.Collect(j.Grant.Lineage())) {
		answers := func(b Breach) bool {
			return b.approvable() && (b.Grant == g || b.Grant != nil && g.isAncestorOf(b.Grant))
		}
		for _, a := range g.Approvals {
			if fingerprint == "" {
				fingerprint = j.Fingerprint()
			}
			if a.Action != fingerprint || !slices.ContainsFunc(j.Breaches, answers) {
				continue
			}
			b, key := l.try(g, a, j)
			if b.Effect != Audit {
				refusals = append(refusals, b)
				continue
			}
			j.Breaches = append(slices.DeleteFunc(j.Breaches, answers), b)
			j.spent = append(j.spent, key)
		}
	}
	if len(refusals) > 0 && slices.ContainsFunc(j.Breaches, Breach.approvable) {
		j.Add(refusals[len(refusals)-1])
	}
}

// try says what an approval of this very action is worth now, and returns the
// key under which it is spent.
func (l *Ledger) try(g *Grant, a Approval, j *Judgement) (Breach, string) {
	expires := a.Expires.UTC().Format(time.RFC3339Nano)
	key := approvalKey + a.Action + "@" + expires
	b := Breach{Check: CheckApproval, Effect: Deny, Grant: g, Clause: "approval by " + a.By + " until " + expires}
	when, known := j.When()
	switch {
	case l.sums[key] != nil:
		b.Reason, b.Message = "approval_replayed", "its approval was already used"
	case !known:
		b.Effect, b.Reason, b.Message = Unknown, "time_missing", "the action has no time, so its approval may have expired"
	case !when.Before(a.Expires):
		b.Reason, b.Message = "approval_expired", "its approval had expired"
	case when.Before(a.NotBefore):
		b.Reason, b.Message = "approval_not_yet_valid", "its approval had not been given yet"
	case j.Masked():
		b.Effect, b.Reason, b.Message = Unknown, doubts[masked].reason, "part of the action is masked, so it may not be the one that was approved"
	default:
		b.Effect, b.Reason, b.Message = Audit, "approved", "approved by "+a.By
	}
	return b, key
}
