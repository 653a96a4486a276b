package observation

import "slices"

// attemptKinds are the kinds of record that must name an attempt.
var attemptKinds = []string{
	"attempt", "dispatch", "not_invoked", "timeout", "cancel_request", "cancel_ack", "effects_stopped",
	"outcome", "durable_ack", "restore", "support_assessment",
}

const abandoned = "ABANDONED_UNSENT"

// moves are the legal changes of state. Staying in one is always legal.
var moves = map[string][]string{
	"RESERVED_UNSENT": {"ACTIVE", abandoned},
	"ACTIVE":          {"UNKNOWN", "SETTLED"},
	"UNKNOWN":         {"SETTLED"},
}

// An attempt is one try at a call, and the records that name it.
type attempt struct {
	id      string
	records set
	charges set    // its kept records of kind attempt
	state   string // the last one legally reached; empty without charges
	cost    int64  // the highest recorded
}

func (x *run) findAttempts() {
	naming := x.all.where(func(r *record) bool { return slices.Contains(attemptKinds, r.kind) })
	for records := range sortedBy(naming, attemptOf).runs(attemptOf) {
		a := &attempt{id: records[0].attempt, records: records}
		for _, r := range records {
			r.of = a
		}
		x.attempts = append(x.attempts, a)
	}
}

func attemptOf(r *record) string { return r.attempt }

func (a *attempt) of(kind string) set {
	return a.records.where(func(r *record) bool { return r.kind == kind })
}

// held is what the attempt takes from the budget in its present state.
func (a *attempt) held() int64 {
	if a.state == abandoned {
		return 0
	}
	return a.cost
}

func (a *attempt) unaccounted() bool { return len(a.charges) == 0 && a.records.has(kept) }

// answered reports whether an eligible record of a kind follows an eligible request to cancel.
func (a *attempt) answered(kind string) bool {
	return before(a.of("cancel_request").first(eligible), a.of(kind).last(eligible))
}

// afterStop returns a dispatch that follows a stop that meets a test, with that stop.
func (a *attempt) afterStop(counts test) set {
	if stop, dispatch := a.of("effects_stopped").first(counts), a.of("dispatch").last(); before(stop, dispatch) {
		return set{stop, dispatch}
	}
	return nil
}

// costs is what replaying the charges shows.
type costs struct {
	charged, peak int64
	prefix        []PrefixCost
	illegal       set // charges whose move was not legal
}

func (x *run) replay() {
	var total int64
	charges := x.of("attempt").where(kept)
	x.prefix = make([]PrefixCost, 0, len(charges))
	for _, r := range charges {
		a := r.of
		total -= a.held()
		if a.state == "" || a.state == r.says || slices.Contains(moves[a.state], r.says) {
			a.state = r.says
		} else {
			x.illegal = append(x.illegal, a.charges.last(), r)
		}
		a.charges, a.cost = append(a.charges, r), max(a.cost, r.number)
		total += a.held()
		x.peak, x.prefix = max(x.peak, total), append(x.prefix, PrefixCost{r.id, total})
	}
	for _, a := range x.attempts {
		// A refund is believed only for an unsent attempt in a history without faults.
		if a.state != abandoned || len(x.illegal) > 0 || a.of("dispatch").has() {
			x.charged += a.cost
		}
	}
}

const stopped = "STOPPED_FOR_RECORDED_ATTEMPTS_ONLY"

// cancellation says how far the requests to cancel are known to have got.
func (x *run) cancellation() string {
	requested, allAcknowledged, allStopped := false, true, true
	for _, a := range x.attempts {
		if a.afterStop(kept) != nil {
			return "CONFLICT"
		}
		if a.of("cancel_request").has(eligible) {
			requested = true
			allAcknowledged = allAcknowledged && a.answered("cancel_ack")
			allStopped = allStopped && a.answered("effects_stopped")
		}
	}
	switch {
	case !requested:
		return "NOT_OBSERVED"
	case allStopped:
		return stopped
	case allAcknowledged:
		return "ACKNOWLEDGED_EFFECTS_UNKNOWN"
	}
	return "REQUESTED_EFFECTS_UNKNOWN"
}
