package observation

import (
	"maps"
	"sort"

	"receipts/finding"
)

// accounting: every attempt was charged before it was sent, once, and never refunded after.
func accounting(x *run) *verdict {
	charges := x.of("attempt").where(kept)
	v := newVerdict("accounting", "unique_attempt_costs_preserved", charges, x.of("dispatch"))
	v.fail.on("conflicting_evidence_prevents_accounting", x.all.where(conflicted))
	v.fail.on("invalid_attempt_state_transition", x.illegal)
	for _, a := range x.attempts {
		attemptAccounting(v, a)
	}
	if declared := x.Accounting; declared != nil {
		v.fail.when(declared.Action != x.Journey.Action, "budget_action_mismatch")
		v.fail.when(declared.SummaryCharged != nil && *declared.SummaryCharged != x.charged, "charged_summary_mismatch", charges...)
	}
	x.needHistory(v, "missing_or_incomplete_bound_attempt_history")
	return v
}

func attemptAccounting(v *verdict, a *attempt) {
	dispatches := a.of("dispatch")
	v.fail.when(a.charges.has(func(r *record) bool { return r.number != a.cost }), "attempt_cost_changed", a.charges...)
	v.fail.when(len(dispatches) > 1, "multiple_dispatch_records_for_one_attempt", dispatches...)
	charges := a.charges.where(eligible)
	for _, dispatch := range dispatches {
		prior := sort.Search(len(charges), func(i int) bool { return charges[i].seq >= dispatch.seq })
		if prior == 0 {
			v.fail.when(true, "dispatch_without_prior_charge", dispatch)
			continue
		}
		charge := charges[prior-1]
		open := charge.number > 0 && says("RESERVED_UNSENT", "ACTIVE")(charge)
		v.fail.when(!open, "dispatch_without_active_positive_charge", charge, dispatch)
	}
	if a.state == abandoned {
		v.fail.on("dispatched_attempt_refunded", both(a.charges, dispatches))
	}
	v.fail.when(a.cost == 0 && a.state != abandoned && a.state != "RESERVED_UNSENT" && a.state != "", "active_attempt_zero_charge", a.charges...)

	if a.held() == 0 {
		v.forbid("answer_without_charge", func(counts test) set {
			return both(a.charges, a.of("outcome").where(counts, says("ANSWER")))
		})
	}
}

// needHistory makes a verdict UNKNOWN unless every attempt is known to be on record.
func (x *run) needHistory(v *verdict, reason string) {
	v.need(x.Accounting != nil, reason, "an accounting object with the run's limit")
	v.need(x.Accounting == nil || x.Accounting.HistoryComplete, reason, "the exporter's word that no attempt is left out: accounting.history_complete")
	ineligible := x.of("attempt").where(kept, not(eligible))
	v.need(len(ineligible) == 0, reason, "fresh, bound versions, each with its own seq, of the attempt records %s", some(ineligible.ids()))
	unaccounted := x.attemptIDs((*attempt).unaccounted)
	v.need(len(unaccounted) == 0, reason, "an attempt record, with its cost, for %s", some(unaccounted))
}

// attemptIDs returns the sorted ids of the attempts that meet a condition.
func (x *run) attemptIDs(meets func(*attempt) bool) []string {
	var ids []string
	for _, a := range x.attempts {
		if meets(a) {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// budget: the cost never went over the limit, in a history that can be trusted.
func budget(x *run, accounting *verdict) *verdict {
	charges := x.of("attempt").where(kept)
	v := newVerdict("budget", "within_declared_complete_trace_budget", charges)
	if x.Accounting != nil {
		over := x.firstOver(x.Accounting.Limit)
		v.fail.when(x.charged > x.Accounting.Limit, "observed_budget_exceeded", charges...)
		v.fail.when(over != nil, "observed_prefix_budget_exceeded", over)
	}
	if status, reasons := accounting.decide(); status == finding.Fail {
		maps.Copy(v.fail, reasons)
	}
	x.needHistory(v, "actual_budget_unknown")
	v.doubt = accounting.doubt
	return v
}

// firstOver returns the charge that first took the running cost over a limit, or nil.
func (x *run) firstOver(limit int64) *record {
	for _, p := range x.prefix {
		if p.Cost > limit {
			return x.named(p.RecordID)
		}
	}
	return nil
}
