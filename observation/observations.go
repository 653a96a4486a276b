package observation

import "slices"

// Observations are the facts that the findings were drawn from. The format is
// schemas/observations.schema.json.
type Observations struct {
	Outcome        string `json:"outcome"`
	Cancellation   string `json:"cancellation"`
	WallClockBound string `json:"wall_clock_bound"`
	Charged        int64  `json:"charged_or_reserved_cost"`
	Peak           int64  `json:"peak_prefix_cost"`

	EvidenceClass string  `json:"evidence_class"`
	Source        Source  `json:"source"`
	Journey       Journey `json:"journey"`
	Records       int     `json:"unique_record_count"`
	Duplicates    int     `json:"duplicate_export_count"`

	PrefixCosts []PrefixCost `json:"prefix_costs"`
	Attempts    []Attempt    `json:"attempts"`

	Conflicting         []string `json:"conflicting_record_ids"`
	Stale               []string `json:"stale_record_ids"`
	UnknownAttempts     []string `json:"unknown_attempt_ids"`
	UnaccountedAttempts []string `json:"unaccounted_attempt_ids"`
	Unresolved          []string `json:"unresolved_references"`
	Verdicts            []string `json:"assessment_verdicts"`
	BoundVerdicts       []string `json:"all_bound_assessment_verdicts"`
	Cleanup             []string `json:"cleanup"`

	Closures       []string        `json:"administrative_closure"`
	Dispatches     []string        `json:"dispatch_record_ids"`
	Signatures     []string        `json:"signature_integrity_records"`
	Snapshots      []Snapshot      `json:"legacy_projections"`
	Transports     []Transport     `json:"transport_observations"`
	LocalContracts []LocalContract `json:"local_contract_observations"`

	Limitations []string `json:"limitations"`
}

// A PrefixCost is the running cost just after one charge.
type PrefixCost struct {
	RecordID string `json:"record_id"`
	Cost     int64  `json:"cost"`
}

// An Attempt is how one try at a call ended up.
type Attempt struct {
	ID       string   `json:"id"`
	State    string   `json:"state"`
	Cost     int64    `json:"cost"`
	Evidence []string `json:"evidence_ids"`
}

// A Snapshot is an eligible legacy_snapshot record.
type Snapshot struct {
	ID          string `json:"id"`
	Phase       string `json:"phase"`
	ValueDigest string `json:"value_digest"`
}

// A Transport is an eligible transport record.
type Transport struct {
	ID          string `json:"id"`
	Status      int64  `json:"status"`
	HandlesOnly bool   `json:"handles_only"`
}

// A LocalContract is an eligible local_contract record.
type LocalContract struct {
	ID       string `json:"id"`
	Deployed bool   `json:"deployed"`
}

var limitations = []string{
	"The records are taken as supplied: nothing here shows who wrote them or that none is missing.",
	"Each finding stands alone. There is no overall verdict, and a PASS grants nothing.",
	"A count of calls bounds no wall-clock time, and an acknowledged cancellation is not stopped effects.",
}

func (x *run) observations() *Observations {
	o := &Observations{
		Outcome: x.outcome, Cancellation: x.cancellation(), WallClockBound: "UNKNOWN", Charged: x.charged, Peak: x.peak,
		EvidenceClass: x.EvidenceClass, Source: x.Source, Journey: x.Journey,
		Records: len(x.byID), Duplicates: x.duplicates, PrefixCosts: x.prefix,
		Conflicting:         x.sortedIDs(x.all.where(conflicted)),
		Stale:               x.sortedIDs(x.all.where(kept, stale)),
		UnknownAttempts:     x.attemptIDs(func(a *attempt) bool { return a.state == "UNKNOWN" }),
		UnaccountedAttempts: x.attemptIDs((*attempt).unaccounted),
		Unresolved:          x.unresolved(),
		Verdicts:            x.assessed().words(),
		BoundVerdicts:       x.separate().where(bound).words(),
		Cleanup:             x.of("cleanup").where(eligible).words(),
		Closures:            x.of("closure").where(eligible).ids(),
		Dispatches:          x.of("dispatch").where(eligible).ids(),
		Signatures:          x.of("signature_integrity").where(eligible).ids(),
		Attempts:            make([]Attempt, 0, len(x.attempts)),
		Limitations:         limitations,
	}
	if len(x.rivals) > 0 {
		o.Outcome = "CONFLICT"
	}
	for _, a := range x.attempts {
		if a.charges.has() {
			o.Attempts = append(o.Attempts, Attempt{a.id, a.state, a.cost, a.charges.ids()})
		}
	}
	for _, r := range x.of("legacy_snapshot").where(eligible) {
		o.Snapshots = append(o.Snapshots, Snapshot{r.id, r.says, r.digest})
	}
	for _, r := range x.of("transport").where(eligible) {
		o.Transports = append(o.Transports, Transport{r.id, r.number, r.flag})
	}
	for _, r := range x.of("local_contract").where(eligible) {
		o.LocalContracts = append(o.LocalContracts, LocalContract{r.id, r.flag})
	}
	return o
}

// unresolved returns the ids that the bundle cites and does not hold.
func (x *run) unresolved() []string {
	ids := slices.Clone(x.refs())
	if x.Result != nil {
		ids = append(ids, x.Result.TerminalID)
	}
	for _, r := range x.of("restore").where(kept) {
		ids = append(ids, r.ref)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return x.named(id) != nil })
	if id := x.Claims.ProjectionRecord; id != nil && !x.of("legacy_snapshot").has(eligible) {
		ids = append(ids, *id)
	}
	return sorted(ids)
}
