package tighten

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"receipts/finding"
	"receipts/policy"
	"receipts/reachdelta"
	"receipts/replay"
	"receipts/report"
)

// maxAttempts bounds the search for the cuts that spoil a proof. One that runs
// into a work limit counts as hardAttempt of them.
const maxAttempts, hardAttempt = 400, 150

var errWorkLimit = errors.New("the work limit was reached")

// A prover finds the cuts that can be made together. Reach is not monotonic, so
// a cut can add some, or take away what other traffic needs.
type prover struct {
	Subject
	document
	before     *policy.Policy
	traffic    []*replay.Request // that went through
	anyProcess bool              // some ran with binary identity off
	beside     func()            // if set, work to do while a proposal is parsed

	accepted []edit
	proven   []byte // the file with the accepted edits
	attempts int
}

// settle gives a proposal the file that makes as many of its cuts as it can.
func (v *prover) settle(p *Proposal) {
	cuts := slices.DeleteFunc(slices.Clone(p.Unused), func(u *Permission) bool { return u.edits == nil })
	v.accept(cuts)
	if v.proven == nil {
		var err error
		if v.proven, err = v.prove(nil); err != nil {
			p.findings = append(p.findings, finding.Undecided("adds_nothing", "not_proven", "nothing can be proposed: %v", err).At(v.Written.Path, 0))
			return
		}
	}
	for _, u := range p.Unused {
		if u.partOf != nil {
			if u.Applied = u.partOf.Applied; !u.Applied {
				u.Recommendation = u.partOf.Recommendation
			}
		}
	}
	p.YAML = v.proven
	p.findings = append(p.findings,
		finding.Passed("adds_nothing", "delta finds no reach in the proposal that %s lacks", v.Written.Path),
		finding.Passed("traffic_passes", "of %s that went through, the proposal lets through all that the policy does, whatever the log leaves out", report.Count(total(v.traffic), "event")))
}

// accept makes all of cuts if the proofs then hold, and else tries each half.
func (v *prover) accept(cuts []*Permission) {
	if len(cuts) == 0 {
		return
	}
	edits := slices.Clone(v.accepted)
	for _, cut := range cuts {
		edits = append(edits, cut.edits...)
	}
	data, err := []byte(nil), errWorkLimit
	if v.attempts++; v.attempts <= maxAttempts {
		if data, err = v.prove(edits); errors.Is(err, errWorkLimit) {
			v.attempts += hardAttempt - 1
		}
	}
	switch {
	case err == nil:
		v.accepted, v.proven = edits, data
		for _, cut := range cuts {
			cut.Applied = true
		}
	case len(cuts) == 1:
		cuts[0].Recommendation = fmt.Sprintf("keep: if it were cut, %v", err)
	default:
		v.accept(cuts[:len(cuts)/2])
		v.accept(cuts[len(cuts)/2:])
	}
}

// prove loads the very bytes that would be written, and holds them to both proofs.
func (v *prover) prove(edits []edit) ([]byte, error) {
	data, err := v.with(edits)
	if err != nil {
		return nil, err
	}
	if v.beside != nil {
		go v.beside()
	}
	written, err := policy.Load("the proposal", data)
	if err != nil {
		return nil, err
	}
	after := written.WithProviders(v.Providers...)
	replayed := make(chan error)
	go func() { replayed <- stillPasses(v.before, after, v.traffic) }()
	err = addsNothing(v.before, after)
	if err == nil && v.anyProcess {
		err = addsNothing(v.before.WithoutBinaryIdentity(), after.WithoutBinaryIdentity())
	}
	if err = cmp.Or(err, <-replayed); err != nil {
		return nil, err
	}
	return data, nil
}

func addsNothing(before, after *policy.Policy) error {
	d := reachdelta.Compare(before, after, reachdelta.Options{AddedOnly: true})
	if added := d.Risky(); len(added) > 0 {
		return fmt.Errorf("reach would be added: %s", added[0].Summary)
	}
	if i := slices.IndexFunc(d.Unknown, func(d reachdelta.Doubt) bool { return d.Reason == replay.WorkLimit }); i >= 0 {
		return fmt.Errorf("%w: %s", errWorkLimit, d.Unknown[i].Message)
	}
	if len(d.Unknown) > 0 {
		return fmt.Errorf("delta could not prove that nothing is added: %s", d.Unknown[0].Message)
	}
	for _, e := range d.Removed {
		if e.Domain != reachdelta.Network && e.Domain != reachdelta.Credential {
			return fmt.Errorf("something that logs cannot speak for would go too: %s", e.Summary)
		}
	}
	return nil
}

// stillPasses demands, of each way to fill in what the log left out, an answer
// from the new policy that is as good as the old one's.
func stillPasses(before, after *policy.Policy, traffic []*replay.Request) error {
	for _, t := range replay.NewJudge(before, after).Try(traffic) {
		if t.Partial {
			return fmt.Errorf("%w: replay could not try every reading of %s", errWorkLimit, t.Requests[0])
		}
		for i := range t.Cases {
			old, now := t.Cases[i].Answers[0].Decision, t.Cases[i].Answers[1].Decision
			if old == policy.Allow && now != policy.Allow || old.Reaches() && !now.Reaches() {
				return fmt.Errorf("%s might no longer be allowed", t.Requests[0])
			}
		}
	}
	return nil
}
