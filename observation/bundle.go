package observation

import "time"

// Source names the code that made a run.
type Source struct {
	Repository     string `json:"repository"`
	Revision       string `json:"revision"`
	Tree           string `json:"tree"`
	ExporterSchema string `json:"exporter_schema"`
	Python         string `json:"python"`
}

// Journey names the run that a bundle is about.
type Journey struct {
	Tenant      string `json:"tenant"`
	Session     string `json:"session"`
	Action      string `json:"action"`
	Run         string `json:"run"`
	Step        string `json:"step"`
	Stage       string `json:"stage"`
	Plan        string `json:"plan"`
	Generation  string `json:"generation"`
	PolicyEpoch string `json:"policy_epoch"`
}

// A Binding says which run and source a record belongs to.
type Binding struct {
	Journey
	SourceRevision string `json:"source_revision"`
	SourceTree     string `json:"source_tree"`
}

// A Frame is all of a bundle but its records. The format is
// schemas/observation-bundle.schema.json.
type Frame struct {
	Schema        int         `json:"schema"`
	Ordering      string      `json:"ordering"`
	EvidenceClass string      `json:"evidence_class"`
	Interval      Interval    `json:"interval"`
	MaxAgeSeconds int64       `json:"max_age_seconds"`
	Source        Source      `json:"source"`
	Journey       Journey     `json:"journey"`
	Result        *RunResult  `json:"result"`
	Accounting    *Accounting `json:"accounting"`
	Claims        Claims      `json:"claims"`
}

// An Interval is the time that a bundle covers, both ends included.
type Interval struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// RunResult is what a run says it produced, and the records that it cites.
type RunResult struct {
	Digest      string   `json:"digest"`
	TerminalID  string   `json:"terminal_id"`
	ReceiptRefs []string `json:"receipt_refs"`
}

// Accounting is the budget that a run declares.
type Accounting struct {
	ContractID      string `json:"contract_id"`
	Action          string `json:"action"`
	Unit            string `json:"unit"`
	Limit           int64  `json:"limit"`
	HistoryComplete bool   `json:"history_complete"`
	SummaryCharged  *int64 `json:"summary_charged"`
}

// Claims are what a run's user was told.
type Claims struct {
	UIStatus         string  `json:"ui_status"`
	Durable          bool    `json:"durable"`
	Restored         bool    `json:"restored"`
	CurrentAdmission bool    `json:"current_admission"`
	CurrentRuntime   bool    `json:"current_runtime"`
	Deployed         bool    `json:"deployed"`
	BudgetCompliant  *bool   `json:"budget_compliant"`
	ProjectionRecord *string `json:"projection_record"`
}

// Binding returns what a record of this bundle's own run carries.
func (f *Frame) Binding() Binding { return Binding{f.Journey, f.Source.Revision, f.Source.Tree} }

// Stale reports whether something seen at t is too old to count.
func (f *Frame) Stale(t time.Time) bool { return f.Interval.End.Unix()-t.Unix() > f.MaxAgeSeconds }

// A Policy says which grants stand, for a generation and a span of time. The
// format is schemas/observation-policy.schema.json.
type Policy struct {
	Generation     string    `json:"generation"`
	PolicyEpoch    string    `json:"policy_epoch"`
	SourceRevision string    `json:"source_revision"`
	SourceTree     string    `json:"source_tree"`
	At             time.Time `json:"at"`
	Expires        time.Time `json:"expires"`
	RevokedGrants  []string  `json:"revoked_grants"`
}
