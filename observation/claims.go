package observation

import (
	"slices"

	"receipts/finding"
)

const claimStrength = "claim_strength"

// claims: the run's user was told no more than the evidence shows.
func claims(x *run, others map[string]*verdict) *verdict {
	v := newVerdict(claimStrength, "declared_claims_do_not_exceed_supplied_evidence_scope", x.all.where(kept))
	claimedClass(x, v)
	claimedFindings(x, v, others)
	claimedProjection(x, v)
	lifecycle := others["lifecycle"]
	switch x.Claims.UIStatus {
	case "success":
		claimedSuccess(x, v, lifecycle, others["support_assessment"])
	case "cancelled":
		claimedCancelled(x, v, lifecycle)
	case "abstained":
		v.need(x.outcome == "ABSTAINED", "abstention_not_observed", "a terminal outcome that says ABSTAINED")
		v.unsound.when(lifecycle.is(finding.Fail), "abstained_projection_contradicted", lifecycle.blamed()...)
		v.doubt.on(restsOnDoubt, lifecycle.objections())
	case "finished":
		v.need(x.of("closure").has(eligible), "administrative_closure_not_observed", "a fresh, bound closure record")
	case "ready_to_orchestrate":
		ready, incomplete := x.of("plan").last(eligible, says("READY_TO_ORCHESTRATE")), x.of("plan").last(possible, says("INCOMPLETE"))
		v.need(ready != nil, "plan_readiness_not_observed", "a fresh, bound plan record that says READY_TO_ORCHESTRATE")
		v.doubt.when(before(ready, incomplete), "plan_readiness_superseded", ready, incomplete)
	}
	return v
}

const restsOnDoubt = "claim_rests_on_doubted_finding"

func claimedClass(x *run, v *verdict) {
	switch x.EvidenceClass {
	case observed:
		weaker := x.all.where(unobserved)
		v.fail.when(weaker.has() || !x.all.has(kept), "observed_execution_class_overstated", weaker...)
	case "HISTORICAL_EXECUTION", "CURRENT_SOURCE_ONLY":
		v.unsound.on("evidence_class_overstated", x.all.where(func(r *record) bool { return r.class == "SYNTHETIC" }))
	}
}

func claimedFindings(x *run, v *verdict, others map[string]*verdict) {
	c := x.Claims
	for _, claim := range []struct {
		made          bool
		check, reason string
	}{
		{c.Durable, "durability", "durable_claim_not_supported"},
		{c.Restored, "restoration", "restored_claim_not_supported"},
		{c.CurrentAdmission, "admission", "current_admission_claim_not_supported"},
		{c.CurrentRuntime, "current_runtime_evidence", "current_runtime_claim_not_supported"},
		{c.BudgetCompliant != nil && *c.BudgetCompliant, "budget", "budget_claim_not_supported"},
	} {
		switch basis := others[claim.check]; {
		case !claim.made:
		case basis.is(finding.Fail):
			v.fail.when(true, claim.reason, basis.blamed()...)
		default:
			v.need(basis.is(finding.Pass), claim.reason, "%s to pass", claim.check)
		}
	}
	v.need(!c.Deployed, "controller_local_or_deployment_evidence_not_qualified", "the claim withdrawn: no kind of record can show a deployment")
}

func claimedSuccess(x *run, v *verdict, lifecycle, support *verdict) {
	const contradicted = "success_projection_contradicted"
	assessed := x.assessed()
	v.fail.when(x.outcome != "ANSWER" && x.outcome != "UNKNOWN", contradicted, x.of("outcome").where(eligible, says(x.outcome))...)
	v.fail.on(contradicted, assessed.where(says("CONTRADICTED")))
	for _, basis := range []*verdict{lifecycle, support} {
		v.fail.when(basis.is(finding.Fail), contradicted, basis.blamed()...)
		v.doubt.on(restsOnDoubt, basis.objections())
	}
	if _, failed := v.fail[contradicted]; failed {
		return
	}
	const unsupported = "success_projection_not_supported"
	v.need(x.outcome == "ANSWER", unsupported, "a terminal outcome that says ANSWER")
	v.need(slices.Equal(assessed.words(), []string{"SUPPORTED"}), unsupported, "an independent assessment that says SUPPORTED")
	v.doubt.on("success_over_ignored_contradiction", x.of("support_assessment").where(kept, possible, not(x.offResult), says("CONTRADICTED")))
}

func claimedCancelled(x *run, v *verdict, lifecycle *verdict) {
	const contradicted = "cancelled_projection_contradicts_terminal_outcome"
	ended := x.of("outcome").where(says("ANSWER", "ABSTAINED", "FAILURE"))
	v.fail.on(contradicted, ended.where(eligible, says(x.outcome)))
	v.fail.when(lifecycle.is(finding.Fail), contradicted, lifecycle.blamed()...)
	if _, failed := v.fail[contradicted]; failed {
		return
	}
	v.need(x.cancellation() == stopped, "cancellation_effects_not_established",
		"a cancel_request and, after each, an effects_stopped record: an acknowledgement does not show that effects stopped")
	for _, a := range x.attempts {
		if !a.answered("effects_stopped") {
			v.doubt.when(a.state == "ACTIVE" || a.state == "UNKNOWN", "attempt_not_cancelled", a.charges.last())
			v.doubt.on("attempt_not_cancelled", a.of("cancel_request").where(possible))
		}
	}
	v.doubt.on(restsOnDoubt, lifecycle.objections())
	if x.outcome == "UNKNOWN" {
		v.doubt.on(ineligibleContradicts, ended.where(possible, not(eligible)))
	}
}

// claimedProjection: where a run kept snapshots, what was shown is the final one.
func claimedProjection(x *run, v *verdict) {
	snapshots, id := x.of("legacy_snapshot"), x.Claims.ProjectionRecord
	if !snapshots.has(eligible) {
		v.need(id == nil, "projection_reference_unresolved", "the fresh, bound legacy_snapshot that claims.projection_record names")
		v.doubt.on("ineligible_snapshot", snapshots.where(possible))
		return
	}
	var shown *record
	if id != nil {
		shown = x.named(*id)
	}
	v.need(shown != nil, "legacy_final_projection_missing", "claims.projection_record to name the FINAL legacy_snapshot")
	v.fail.when(shown != nil && (shown.kind != "legacy_snapshot" || shown.says != "FINAL" || !eligible(shown)), "legacy_projection_not_final", shown)
}
