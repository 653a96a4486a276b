package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"receipts/event"
	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/report"
)

const (
	mostOfAKind = 1000  // findings listed for one check, status and reason
	mostListed  = 10000 // and in all
	mostText    = 400   // bytes quoted from one action or clause
)

// How an action ended, as far as the run shows.
const (
	Blocked     = "blocked"
	WentAhead   = "went_ahead"
	NotRecorded = "not_recorded"
)

// A Result is what an audit found.
type Result struct {
	Findings []finding.Finding
	Sections []report.Section
	Data     Data

	chains []string // the inputs that are chains
	held   []string // and those that leave out the end of a log
	seqs   []int    // of the receipt behind each finding
	kinds  []*kind  // in the order first seen
	byKind map[kindID]*kind

	children toolcall.Children
	unended  map[callID][]listing // what is listed of the calls whose end has not been seen
}

// A listing is where a breach stands in Data.Breaches and in Findings.
type listing struct{ entry, finding int }

// Data is the data of an audit's JSON report.
type Data struct {
	Grants string `json:"grants"`
	Counts
	Breaches []Entry `json:"breaches"` // one for each finding about an action

	Chains []AgentChain `json:"chains,omitempty"`
	Advice []string     `json:"advice,omitempty"`
	Drift  any          `json:"drift,omitempty"` // a drift.Data
}

// Counts are of actions, each under its strictest effect.
type Counts struct {
	Actions int `json:"actions"`
	Allow   int `json:"allow"`
	Audit   int `json:"audit"`
	Review  int `json:"review"`
	Unknown int `json:"unknown"`
	Deny    int `json:"deny"`
	Blocked int `json:"blocked"`
}

func (c *Counts) count(j *Judgement) {
	c.Actions++
	*[...]*int{&c.Allow, &c.Audit, &c.Review, &c.Unknown, &c.Deny}[j.Effect()]++
	if j.Blocked() {
		c.Blocked++
	}
}

// An Entry is a Breach with its action, for scripts.
type Entry struct {
	Check       string   `json:"check"`
	Effect      string   `json:"effect"`
	Reason      string   `json:"reason"`
	Grant       string   `json:"grant,omitempty"`
	Clause      string   `json:"clause"`
	Action      string   `json:"action"`
	Fingerprint string   `json:"fingerprint"`
	Agents      []string `json:"agents"` // from the person to the agent that acted
	Outcome     string   `json:"outcome"`
	Time        string   `json:"time,omitempty"`
	Call        string   `json:"call,omitempty"`
}

type kindID struct {
	check  string
	status finding.Status
	reason string
}

type kind struct {
	kindID
	listed, more int
}

// admit counts a finding of a kind, and reports whether there is room to list it.
func (r *Result) admit(id kindID) bool {
	k := r.byKind[id]
	if k == nil {
		if r.byKind == nil {
			r.byKind = map[kindID]*kind{}
		}
		k = &kind{kindID: id}
		r.byKind[id], r.kinds = k, append(r.kinds, k)
	}
	if k.listed >= mostOfAKind || k.listed > 0 && len(r.Findings) >= mostListed {
		k.more++
		return false
	}
	k.listed++
	return true
}

func (r *Result) add(j *Judgement) {
	r.children.Add(&j.Event, j.Input, j.Seq)
	if j.Steps == nil {
		r.addGap(j)
		r.addLateEnd(j)
	} else {
		r.Data.count(j)
	}
	for _, b := range j.Breaches {
		if status := j.status(b); r.admit(kindID{b.Check, status, b.Reason}) {
			entry := j.entry(b)
			if id := (callID{j.Session, j.Call}); entry.Outcome == NotRecorded && j.Call != "" && j.Input != "" && j.Steps != nil {
				id = callID{strings.Clone(id.session), strings.Clone(id.call)}
				r.unended[id] = append(r.unended[id], listing{len(r.Data.Breaches), len(r.Findings)})
			}
			r.Data.Breaches = append(r.Data.Breaches, entry)
			r.list(j, j.finding(b, entry))
		}
	}
}

// addLateEnd notes that a call went ahead, when its end came after it was settled.
// It was counted as not blocked then, so nothing else changes.
func (r *Result) addLateEnd(j *Judgement) {
	if j.Kind != event.Outcome {
		return
	}
	id := callID{j.Session, j.Call}
	for _, at := range r.unended[id] {
		if j.Outcome != "" && j.Outcome != event.Refused {
			details := r.Findings[at.finding].Details
			r.Data.Breaches[at.entry].Outcome = WentAhead
			details[slices.Index(details, outcomeLine(NotRecorded))] = outcomeLine(WentAhead)
		}
	}
	delete(r.unended, id)
}

func outcomeLine(ended string) string { return "outcome: " + strings.ReplaceAll(ended, "_", " ") }

// addGap reports an event that stands for actions which cannot be seen.
func (r *Result) addGap(j *Judgement) {
	message := "the log lost lines here, so actions may be missing"
	if j.Kind == event.Unparsed {
		message = "a line could not be read, and may have been an action"
	} else if j.Kind != event.Gap {
		return
	}
	if r.admit(kindID{CheckCoverage, finding.Unknown, j.Kind}) {
		r.list(j, finding.Undecided(CheckCoverage, j.Kind, "%s", message))
	}
}

func (r *Result) list(j *Judgement, f finding.Finding) {
	r.Findings, r.seqs = append(r.Findings, f.At(j.Input, j.Line)), append(r.seqs, j.Seq)
}

// Placed returns a finding about the event with a given Seq, at its line of the input.
func (r *Result) Placed(f finding.Finding, seq int) finding.Finding {
	if slices.Contains(r.chains, f.Path) {
		f.Line = seq + 1 // the event's own line is one of its log
	}
	return f
}

func (r *Result) finish(set *Set) {
	for i, seq := range r.seqs {
		r.Findings[i] = r.Placed(r.Findings[i], seq)
	}
	r.Data.Grants = set.Name
	for _, input := range r.held {
		f := finding.Undecided(CheckCoverage, "held", "the end of a log may be half written and was left out, so actions may be missing")
		r.Findings = append(r.Findings, f.At(input, 0))
	}
	for _, s := range r.children.Missing() {
		if r.admit(kindID{CheckCoverage, finding.Unknown, toolcall.MissingChild}) {
			f := finding.Undecided(CheckCoverage, toolcall.MissingChild, "%s", s.Message())
			r.Findings = append(r.Findings, r.Placed(f.At(s.Input, s.Line), s.Seq))
		}
	}
	for _, k := range r.kinds {
		if k.more > 0 {
			r.Findings = append(r.Findings, finding.Finding{Check: k.check, Status: k.status, Reasons: []string{k.reason, "not_listed"},
				Message: fmt.Sprintf("%d more like the %d listed", k.more, k.listed)})
		}
	}
	r.Findings = append(slices.Clone(set.Findings), r.Findings...)
}

// status is the status of the finding for b. A review is met when the action was
// refused; a denial is a FAIL even when something stopped it.
func (j *Judgement) status(b Breach) finding.Status {
	switch {
	case b.Effect == Deny:
		return finding.Fail
	case b.Effect <= Audit || b.Effect == Review && j.Blocked():
		return finding.Pass
	}
	return finding.Unknown
}

// ended says whether the action was Blocked, WentAhead or is NotRecorded.
func (j *Judgement) ended() string {
	switch {
	case j.Blocked():
		return Blocked
	case j.Outcome != "" || j.Kind == event.Process:
		return WentAhead
	case (j.Decision == event.Allow || j.Decision == event.Audit) && j.Engine != engine:
		return WentAhead
	}
	return NotRecorded
}

// engine marks the receipts that check writes, before the action is tried.
const engine = "receipts"

// Agents returns the path from the person to the agent that acted: as the event
// gives it, or else as the grants do.
func (j *Judgement) Agents() []string {
	person, holders := j.Person, []string{}
	for g := range j.Grant.Lineage() {
		person = cmp.Or(person, g.Principal)
		holders = append(holders, g.Holder)
	}
	slices.Reverse(holders)
	if len(j.Parents) > 0 {
		holders = j.Parents
	}
	path := slices.Concat([]string{person}, holders, []string{cmp.Or(j.Agent, j.Binary)})
	return slices.Compact(slices.DeleteFunc(path, func(name string) bool { return name == "" }))
}

func (j *Judgement) entry(b Breach) Entry {
	e := Entry{
		Check: b.Check, Effect: b.Effect.String(), Reason: b.Reason, Clause: cut(b.Clause), Action: cut(j.String()),
		Fingerprint: j.Fingerprint(), Agents: j.Agents(), Outcome: j.ended(), Time: j.Time, Call: j.Call,
	}
	if b.Grant != nil {
		e.Grant = b.Grant.ID
	}
	return e
}

func (j *Judgement) finding(b Breach, e Entry) finding.Finding {
	f := finding.Finding{Check: b.Check, Status: j.status(b), Reasons: []string{b.Reason}, Message: cut(b.Message)}
	if b.Effect == Review {
		f.Reasons = append(f.Reasons, "needs_review")
	}
	if j.Call != "" {
		f.Records = []string{j.Call}
	}
	clause := e.Clause
	if e.Grant != "" {
		clause += ", of grant " + e.Grant
	}
	f.Details = []string{"action:  " + e.Action, "clause:  " + clause, "agents:  " + cmp.Or(strings.Join(e.Agents, " > "), "not recorded")}
	if j.Input != "" && j.Time != "" {
		f.Details = append(f.Details, "time:    "+j.Time)
	}
	if j.Input != "" && j.Steps != nil {
		f.Details = append(f.Details, outcomeLine(e.Outcome))
	}
	if b.approvable() && j.Steps != nil && f.Status == finding.Unknown {
		f.Details = append(f.Details, "approve: "+e.Fingerprint)
	}
	return f
}

// cut shortens text for a report. It copies, so as not to keep a large input alive.
func cut(s string) string {
	if len(s) <= mostText {
		return strings.Clone(s)
	}
	return strings.ToValidUTF8(s[:mostText], "") + "..."
}

func (r *Result) report(inputs []report.Input) *report.Report {
	c := r.Data.Counts
	findings := r.Findings
	if finding.Overall(findings) == finding.Pass {
		findings = append(findings, finding.Passed(CheckAuthority, "no recorded action went beyond %s", r.Data.Grants))
	}
	summary := report.Section{Lines: []string{
		fmt.Sprintf("Actions held to %s: %d", r.Data.Grants, c.Actions),
		fmt.Sprintf("%d allowed, %d allowed and noted, %d for review, %d unknown, %d denied; the run shows %d blocked", c.Allow, c.Audit, c.Review, c.Unknown, c.Deny, c.Blocked),
	}}
	return &report.Report{Command: "audit", Inputs: inputs, Findings: findings, Data: r.Data, Sections: append([]report.Section{summary}, r.Sections...)}
}
