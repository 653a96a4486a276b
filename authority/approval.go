package authority

import (
	"slices"
	"time"
)

func (b Breach) approvable() bool {
	return b.Effect == Review || b.Effect == Unknown && b.Reason == reasonUnresolved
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

// Approve answers the reviews of an action with an approval that the caller knows
// to be of that very action. The ledger sees to it that this happens once, in time.
func (l *Ledger) Approve(j *Judgement, a Approval) {
	b, key := l.try(j.Grant, a, j)
	if b.Effect == Audit {
		j.Answer(CheckRule)
		l.add(key, one)
	}
	j.Add(b)
}

// Answer removes the reviews that one check asked for.
func (j *Judgement) Answer(check string) {
	kept := j.Breaches[:0]
	for _, b := range j.Breaches {
		if b.Check != check || b.Effect != Review {
			kept = append(kept, b)
		}
	}
	j.Breaches = kept
}
