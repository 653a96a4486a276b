package observation

import "slices"

// identity: every record is about this run, is fresh, and has its own id and seq.
func identity(x *run) *verdict {
	evidence := x.all.where(not(eligible))
	if len(evidence) == 0 {
		evidence = x.all
	}
	v := newVerdict("identity", "all_supplied_identities_match", evidence)
	v.fail.on("conflicting_record_id", x.all.where(conflicted))
	v.fail.on("journey_binding_mismatch", x.all.where(kept, foreign))
	v.fail.on("sequence_identity_collision", x.all.where(func(r *record) bool { return r.colliding }))

	v.missing.on("missing_binding", x.all.where(unbound))
	v.missing.on("stale_evidence", x.all.where(stale))
	v.need(x.all.has(), v.pass, "at least one record: the bundle has none")
	return v
}

// lifecycle: the run has one known outcome, and nothing ran that should not have.
func lifecycle(x *run) *verdict {
	dispatches, outcomes := x.of("dispatch"), x.of("outcome")
	v := newVerdict("lifecycle", "terminal_outcome_observed",
		x.of("outcome", "closure").where(eligible), x.denials().where(bound), dispatches)
	if x.Result != nil {
		named := x.named(x.Result.TerminalID)
		v.fail.when(named != nil && (named != x.terminal || x.offResult(named)), "terminal_result_binding_mismatch", named)
	}
	v.fail.on("conflicting_terminal_results", x.rivals)
	v.fail.on("denied_stage_dispatched", both(x.denials().where(bound), dispatches.where(bound)))
	for _, a := range x.attempts {
		attemptLifecycle(v, a)
	}
	v.need(x.outcome != "UNKNOWN", "outcome_unresolved_closure_is_not_success", "%s", x.outcomeNeeded())

	v.unsound.on("answer_despite_denial", both(x.denials().where(bound), outcomes.where(eligible, says("ANSWER"))))
	ran := slices.Concat(dispatches, outcomes.where(says("ANSWER")))
	v.doubt.on(ineligibleContradicts, both(x.denials().where(possible), ran.where(possible)))
	if x.Result == nil && x.outcome != "UNKNOWN" {
		// The outcome was taken as the run's because it is the only one that counts.
		v.doubt.on("ineligible_rival_outcome", outcomes.where(possible, not(eligible)))
	}
	return v
}

func attemptLifecycle(v *verdict, a *attempt) {
	dispatches, outcomes, notInvoked := a.of("dispatch"), a.of("outcome"), a.of("not_invoked")
	v.fail.on("not_invoked_and_dispatched", both(notInvoked.where(kept), dispatches))
	v.fail.on("dispatch_after_effects_stopped", a.afterStop(kept))

	v.unsound.on("conflicting_record_hides_contradiction", both(notInvoked.where(conflicted), dispatches))
	v.unsound.on("conflicting_record_hides_contradiction", a.afterStop(conflicted))
	v.forbid("answer_without_invocation", func(counts test) set {
		return both(notInvoked.where(kept), outcomes.where(counts, says("ANSWER")))
	})
	v.doubt.on(ineligibleContradicts, both(notInvoked.where(conflicted), outcomes.where(possible, says("ANSWER"))))
	v.forbid("outcome_precedes_dispatch", func(counts test) set {
		if outcome, dispatch := outcomes.first(counts), dispatches.last(counts); before(outcome, dispatch) {
			return set{outcome, dispatch}
		}
		return nil
	})
}

// outcomeNeeded describes the evidence that would make the outcome known.
func (x *run) outcomeNeeded() string {
	switch {
	case x.Result != nil && !x.goodTerminal:
		return "a fresh, bound outcome record with the id that the result names, " + x.Result.TerminalID
	case x.Result == nil && len(x.of("outcome").where(eligible)) > 1:
		return "a result whose terminal_id says which of the outcome records ended the run"
	}
	return "a fresh, bound outcome record that says ANSWER, ABSTAINED, FAILURE or CANCELLED"
}
