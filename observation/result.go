package observation

import "receipts/finding"

const needTerminal = "a result that names a fresh, bound outcome record with the same digest and no rival"

// durability: a store has acknowledged this very result.
func durability(x *run) *verdict {
	const missing = "durable_ack_missing_unresolved_stale_or_unsuitable"
	v := newVerdict("durability", "bound_durable_ack_present")
	v.cited = x.refs()
	v.fail.on("conflicting_ack_record", x.of("durable_ack").where(conflicted))
	var unfit []string
	for _, id := range x.refs() {
		switch ack := x.named(id); {
		case ack == nil:
			unfit = append(unfit, id)
		case ack.kind != "durable_ack":
			v.fail.on("receipt_ref_wrong_kind", set{ack})
		case foreign(ack):
			v.fail.on("ack_identity_binding_mismatch", set{ack})
		case x.offResult(ack):
			v.fail.on("ack_result_or_attempt_mismatch", x.withTerminal(ack))
		case x.terminal != nil && !before(x.terminal, ack):
			v.fail.on("ack_precedes_result", x.withTerminal(ack))
		case !eligible(ack) || ack.method != "DURABLE_STORE_READBACK":
			unfit = append(unfit, id)
		}
	}
	v.need(x.goodTerminal, missing, needTerminal)
	v.need(len(x.refs()) > 0, missing, "a durable_ack record that result.receipt_refs cites")
	v.need(len(unfit) == 0, missing, "a fresh, bound durable_ack made by DURABLE_STORE_READBACK for %s", some(sorted(unfit)))
	v.forbid("uncited_ack_disagrees", func(counts test) set {
		return x.withTerminal(x.of("durable_ack").where(counts, x.otherDigest)...)
	})
	return v
}

// otherDigest reports whether a record of the terminal's attempt holds another result.
func (x *run) otherDigest(r *record) bool {
	return x.terminal != nil && r.attempt == x.terminal.attempt && r.digest != x.Result.Digest
}

// withTerminal adds the terminal, if there is one, to records that are at odds with it.
func (x *run) withTerminal(records ...*record) set {
	if len(records) == 0 || x.terminal == nil {
		return records
	}
	return append(set{x.terminal}, records...)
}

// restoration: another process has read the acknowledged result back.
func restoration(x *run, durability *verdict) *verdict {
	const missing = "fresh_process_restoration_not_established"
	restores := x.of("restore").where(kept)
	v := newVerdict("restoration", "bound_fresh_process_readback_present", restores)
	v.fail.on("conflicting_restore_record", x.of("restore").where(conflicted))
	for _, r := range restores {
		switch ack := x.named(r.ref); {
		case ack == nil:
		case foreign(r):
			v.fail.on("restore_identity_binding_mismatch", set{r})
		case x.offResult(r) || ack.kind != "durable_ack":
			v.fail.on("restore_result_attempt_or_ack_mismatch", x.withTerminal(r, ack))
		case x.terminal != nil && r.process == x.terminal.process:
			v.fail.on("restore_not_fresh_process", x.withTerminal(r))
		case !before(ack, r):
			v.fail.on("restore_precedes_ack", set{r, ack})
		case unbound(r):
			v.doubt.on("unbound_restore", set{r})
		}
	}
	cited := lookup(x.refs())
	v.need(durability.is(finding.Pass), missing, "durability to pass")
	v.need(restores.has(eligible, by("FRESH_PROCESS_READBACK"), func(r *record) bool { return cited[r.ref] }), missing,
		"a fresh, bound restore record, made by FRESH_PROCESS_READBACK, of a cited acknowledgement")
	v.forbid("restore_read_other_result", func(counts test) set {
		return x.withTerminal(restores.where(counts, x.otherDigest)...)
	})
	return v
}

// separate returns the assessments of this result that its producer did not make.
func (x *run) separate() set {
	if x.terminal == nil {
		return nil
	}
	return x.of("support_assessment").where(kept, not(x.offResult), by("INDEPENDENT_ASSESSMENT"),
		func(r *record) bool { return r.component != x.terminal.component })
}

// assessed returns the separate assessments whose verdicts count.
func (x *run) assessed() set {
	if !x.goodTerminal {
		return nil
	}
	return x.separate().where(eligible)
}

// supportAssessment: something other than the producer has assessed the result.
// The finding passes whatever the assessment says.
func supportAssessment(x *run) *verdict {
	const missing = "independent_bound_assessment_missing"
	all, separate := x.of("support_assessment"), x.separate()
	v := newVerdict("support_assessment", "separate_bound_assessment_present_not_truth_certification", all.where(kept))
	if x.Result != nil {
		v.fail.on("assessment_result_or_attempt_mismatch", x.withTerminal(all.where(eligible, x.offResult)...))
		v.doubt.on(ineligibleContradicts, all.where(possible, x.offResult))
	}
	v.fail.on("conflicting_support_assessment_record", all.where(conflicted))
	v.fail.on("conflicting_assessments", disagreeing(separate.where(bound)))
	v.doubt.on(ineligibleContradicts, disagreeing(separate.where(possible)))

	v.need(x.goodTerminal, missing, needTerminal)
	v.need(separate.has(eligible), missing, "a fresh, bound INDEPENDENT_ASSESSMENT of the result, by a component that did not produce it")
	v.forbid("assessment_precedes_result", func(counts test) set {
		return x.withTerminal(separate.where(counts, func(r *record) bool { return before(r, x.terminal) })...)
	})
	return v
}

func disagreeing(s set) set {
	if len(s.words()) > 1 {
		return s
	}
	return nil
}
