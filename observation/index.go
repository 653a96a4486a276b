package observation

import (
	"cmp"
	"slices"
)

// A run is a bundle with its records indexed, once, for the rules to read.
type run struct {
	*Frame
	policy *Policy

	all        set // exact duplicates folded into one
	duplicates int
	byID       set      // the kept records, in order of id
	ids        []string // every id, in order: a record's rank is its place here
	byKind     map[string]set
	attempts   []*attempt // in order of id

	terminal     *record // the outcome that the result names
	rivals       set     // outcomes that contradict each other
	goodTerminal bool    // it is eligible, matches the result and has no rival
	outcome      string
	costs
}

func index(frame *Frame, records set, policy *Policy) *run {
	x := &run{Frame: frame, policy: policy, byKind: map[string]set{}}
	x.fold(records)
	var previous *record
	for _, r := range x.all {
		x.byKind[r.kind] = append(x.byKind[r.kind], r)
		if kept(r) {
			if previous != nil && previous.seq == r.seq {
				previous.colliding, r.colliding = true, true
			}
			previous = r
		}
	}
	x.findAttempts()
	x.findOutcome()
	x.replay()
	return x
}

// fold drops exact duplicates, marks ids that different records share, and sorts.
func (x *run) fold(records set) {
	x.ids, x.byID = make([]string, 0, len(records)), make(set, 0, len(records))
	all := make(set, 0, len(records))
	for copies := range sortedBy(records, idOf).runs(idOf) {
		versions := copies.distinct()
		for _, r := range versions {
			r.rank, r.conflicted = len(x.ids), len(versions) > 1
		}
		if len(versions) == 1 {
			x.byID = append(x.byID, versions[0])
		}
		x.ids, all = append(x.ids, copies[0].id), append(all, versions...)
	}
	x.all = sortedBy(all, func(r *record) int64 { return r.seq*MaxRecords + int64(r.rank) })
	x.duplicates = len(records) - len(all)
}

func idOf(r *record) string { return r.id }

// named returns the kept record with an id, or nil.
func (x *run) named(id string) *record {
	i, found := slices.BinarySearchFunc(x.byID, id, func(r *record, id string) int { return cmp.Compare(r.id, id) })
	if !found {
		return nil
	}
	return x.byID[i]
}

// sortedIDs returns the ids in some sets, once each, without comparing any again.
func (x *run) sortedIDs(sets ...set) []string {
	in, n := make([]bool, len(x.ids)), 0
	for _, s := range sets {
		for _, r := range s {
			if !in[r.rank] {
				in[r.rank], n = true, n+1
			}
		}
	}
	if n == len(x.ids) {
		return slices.Clip(x.ids)
	}
	ids := make([]string, 0, n)
	for rank, id := range x.ids {
		if in[rank] {
			ids = append(ids, id)
		}
	}
	return ids
}

// of returns the records of some kinds. Only those of one kind are in order.
func (x *run) of(kinds ...string) set {
	if len(kinds) == 1 {
		return x.byKind[kinds[0]]
	}
	var s set
	for _, kind := range kinds {
		s = append(s, x.byKind[kind]...)
	}
	return s
}

// denials are the records that refuse admission or a grant.
func (x *run) denials() set { return x.of("admission", "source_grant").where(says("DENIED")) }

// offResult reports whether a record is about another result or attempt than the run's own.
func (x *run) offResult(r *record) bool {
	return x.Result == nil || r.digest != x.Result.Digest || x.terminal != nil && r.attempt != x.terminal.attempt
}

// refs are the ids that the result cites as acknowledgements.
func (x *run) refs() []string {
	if x.Result == nil {
		return nil
	}
	return x.Result.ReceiptRefs
}

func (x *run) findOutcome() {
	x.rivals = x.of("outcome").where(conflicted)
	for _, a := range x.attempts {
		known := a.of("outcome").where(not(says("UNKNOWN")))
		if known.has(func(r *record) bool { return r.says != known[0].says || r.digest != known[0].digest }) {
			x.rivals = append(x.rivals, known...)
		}
	}
	if x.Result != nil {
		if named := x.named(x.Result.TerminalID); named != nil && named.kind == "outcome" {
			x.terminal = named
			x.goodTerminal = eligible(named) && !x.offResult(named) && len(x.rivals) == 0
		}
	}
	switch outcomes := x.of("outcome").where(eligible); {
	case x.goodTerminal:
		x.outcome = x.terminal.says
	case x.Result == nil && len(x.rivals) == 0 && len(outcomes) == 1:
		x.outcome = outcomes[0].says
	default:
		x.outcome = "UNKNOWN"
	}
}
