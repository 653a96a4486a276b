package authority

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"receipts/authority/action"
)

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

// settle holds a judged action to the run's totals, and answers its reviews from
// the approvals not yet spent. It changes nothing in the ledger: record does.
func (l *Ledger) settle(j *Judgement) {
	l.holdToTotals(j)
	if slices.ContainsFunc(j.Breaches, Breach.approvable) && !j.Blocked() {
		l.approve(j)
	}
}

// record adds a settled action that was not blocked to the run's totals.
func (l *Ledger) record(j *Judgement) {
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

func (l *Ledger) read(totals map[string]string) error {
	*l = Ledger{sums: make(map[string]*big.Rat, len(totals)), vague: true}
	for key, text := range totals {
		if l.sums[key] = action.Sum(text); l.sums[key] == nil || l.sums[key].Sign() < 0 {
			return fmt.Errorf("the chain's last seal gives %q as the total of %q", text, key)
		}
	}
	return nil
}

func (l *Ledger) totals() map[string]string {
	totals := make(map[string]string, len(l.sums))
	for key, sum := range l.sums {
		totals[key] = action.FormatDecimal(sum)
	}
	return totals
}
