package authority

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"receipts/authority/action"
	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/mask"
	"receipts/report"
)

// A Decision is the answer for one action that has not been tried yet. Its JSON
// is the data of the report of check.
type Decision struct {
	Decision    string      `json:"decision"` // allow, audit, review or deny
	Fingerprint string      `json:"fingerprint"`
	Breaches    []Entry     `json:"breaches"`
	Head        *chain.Head `json:"head,omitempty"`

	findings []finding.Finding
}

// Check decides one tool call, at its own time or else now. With a log it counts
// the totals and spent approvals in the log's last seal, and appends the decision.
// Without one the call is a run by itself, and no approval is honoured, since
// nothing would keep it from being used again.
func (s *Set) Check(call event.Event, now time.Time, log *chain.Log) (*Decision, error) {
	j := &Judgement{Event: call}
	j.Kind, j.Decision, j.Outcome = event.Tool, "", ""
	j.Time = cmp.Or(j.Time, now.UTC().Format(time.RFC3339Nano))
	if err := j.Validate(); err != nil {
		return nil, err
	}
	mask.Event(&j.Event) // so that an audit of the receipt gives the same answer
	new(action.Classifier).Describe(&j.Action)
	s.Judge(j)
	var ledger Ledger
	if log == nil {
		ledger.holdToTotals(j)
		return s.decision(j), nil
	}
	if err := ledger.read(log.Totals); err != nil {
		return nil, err
	}
	ledger.settle(j)
	d := s.decision(j)
	if d.Decision != event.Deny {
		ledger.record(j)
	}
	log.Totals = ledger.totals()
	return d, d.append(log, j)
}

func (s *Set) decision(j *Judgement) *Decision {
	d := &Decision{Decision: event.Allow, Fingerprint: j.Fingerprint(), findings: slices.Clone(s.Findings)}
	for _, b := range j.Breaches {
		entry := j.entry(b)
		entry.Time = "" // the same question gets the same bytes
		d.Breaches, d.findings = append(d.Breaches, entry), append(d.findings, j.finding(b, entry))
	}
	switch overall := finding.Overall(d.findings); {
	case overall == finding.Fail:
		d.Decision = event.Deny
	case overall == finding.Unknown:
		d.Decision = event.Review
	case j.Effect() == Audit:
		d.Decision = event.Audit
	default:
		d.findings = append(d.findings, finding.Passed(CheckAuthority, "nothing in %s objects to: %s", s.Name, cut(j.String())))
	}
	return d
}

func (d *Decision) append(log *chain.Log, j *Judgement) error {
	if log.Header() == nil {
		if err := log.Open(chain.Header{RunID: cmp.Or(j.Session, "run-"+d.Fingerprint[:16])}); err != nil {
			return err
		}
	}
	receipt := j.Event
	receipt.Decision, receipt.Engine, receipt.Reason = d.Decision, engine, mask.Line(d.why())
	if i := slices.IndexFunc(j.Breaches, func(b Breach) bool { return b.Effect == j.Effect() }); i >= 0 {
		receipt.Rule = j.Breaches[i].Reason
	}
	if err := log.Event(&receipt); err != nil {
		return err
	}
	head, err := log.Seal()
	d.Head = &head
	return err
}

// why gives the findings that stand in the action's way, on one line.
func (d *Decision) why() string {
	const most = 5
	var reasons []string
	for _, status := range []finding.Status{finding.Fail, finding.Unknown} {
		for _, f := range d.findings {
			if f.Status == status && len(reasons) < most {
				reasons = append(reasons, f.Message+" ["+f.Reasons[0]+"]")
			}
		}
	}
	return strings.Join(reasons, "; ")
}

// Report returns the decision as the report of check.
func (d *Decision) Report(inputs []report.Input) *report.Report {
	return &report.Report{Command: "check", Inputs: inputs, Findings: d.findings, Data: d, Sections: []report.Section{{Lines: []string{d.Decision}}}}
}
