package authority

// A Claimer is a Watcher that reads grants out of the run itself.
type Claimer interface {
	// Claim is given each event in order, before it is described or judged. It
	// may set Claimed and Outcome. It runs beside Watch, on another goroutine.
	Claim(j *Judgement)
}

// judgeClaim is Judge, and then holds the action to the grant that it claims.
func (s *Set) judgeClaim(j *Judgement) {
	claimed := j.Claimed
	if s.Judge(j); claimed == nil {
		return
	}
	grant, breaches, charges := j.Grant, j.Breaches, j.charges
	claimed.Judge(j)
	for _, b := range breaches {
		j.Add(b)
	}
	j.Grant, j.Claimed, j.charges = grant, claimed, append(j.charges, charges...)
}

// Differs records that the verdict saved with an action is not the recomputed one.
// The effect is Deny if it is surely wrong, and Unknown if the run cannot show why.
func (j *Judgement) Differs(effect Effect, reason, recorded, message string) {
	j.Add(Breach{Check: CheckVerdict, Effect: effect, Reason: reason, Clause: "recorded: " + recorded, Message: message})
}

// Claims reports whether a breach is of the grant that the action claims, or of an ancestor.
func (j *Judgement) Claims(b Breach) bool {
	return b.Grant != nil && j.Claimed != nil && (b.Grant == j.Claimed || b.Grant.isAncestorOf(j.Claimed))
}

// MayMatch reports whether a step of the action matches m, or may.
func (j *Judgement) MayMatch(m Match) bool { return m.selects(&j.Action) != no }
