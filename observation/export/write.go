package export

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"receipts/event"
	"receipts/observation"
)

const (
	class    = "HISTORICAL_EXECUTION"
	action   = "tool-calls"
	notShown = "not-recorded"
	oneDay   = 24 * 60 * 60 // the longest max_age_seconds that a bundle may have
)

// The format has no null for a revision or digest, so zeros stand for one not recorded.
var noRevision, noDigest = strings.Repeat("0", 40), strings.Repeat("0", 64)

func orNotShown(s string) string {
	if !fits(s) {
		return notShown
	}
	return s
}

func (run *Run) frame() *observation.Frame {
	header := run.Chain.Header
	f := &observation.Frame{
		Schema: 1, Ordering: "EXPLICIT_SEQUENCE", EvidenceClass: class, Interval: run.interval, MaxAgeSeconds: oneDay,
		Source: observation.Source{Repository: notShown, Revision: noRevision, Tree: noRevision, ExporterSchema: "receipts.bundle/1", Python: notShown},
		Journey: observation.Journey{
			Tenant: notShown, Session: orNotShown(run.session), Action: action, Run: orNotShown(header.RunID), Step: notShown, Stage: notShown,
			Plan: noDigest, Generation: run.Chain.Head.String(), PolicyEpoch: orNotShown(header.Policy),
		},
		Claims: observation.Claims{UIStatus: "unknown"},
	}
	if len(header.Commit) == len(noRevision) && strings.Trim(header.Commit, "0123456789abcdef") == "" {
		f.Source.Revision = header.Commit
	}
	if run.opts.Budget != nil {
		f.Accounting = &observation.Accounting{ContractID: "given-at-export", Action: action, Unit: "calls", Limit: *run.opts.Budget, HistoryComplete: run.complete()}
	}
	return f
}

// A step is one record of the bundle, but for what all records share.
type step struct {
	seen *sighting
	name string // ends the record's id
	kind string
	data string
}

// at is when a step was seen. Steps before the first known time are given that time.
func (run *Run) at(s *sighting) time.Time { return cmp.Or(s.at, run.interval.Start) }

// steps adds what the chain shows of a call to a list. Every call costs one,
// refused or not: the budget limits what the agent asked for.
func (w *writer) steps(list []step, c *call) []step {
	const active, settled, unknown = `{"state":"ACTIVE","cost":1}`, `{"state":"SETTLED","cost":1}`, `{"state":"UNKNOWN","cost":1}`
	outcome := func(seen *sighting, outcome, digest string) step {
		return step{seen, "outcome", "outcome", `{"outcome":"` + outcome + `","result_digest":` + digest + `,"process_id":"` + notShown + `"}`}
	}
	sent := func() []step {
		list = append(list, step{&c.begun, "call", "attempt", active})
		if w.frame.Stale(w.at(&c.begun)) { // a stale charge does not count, so its dispatch would look unpaid for
			return list
		}
		return append(list, step{&c.begun, "dispatch", "dispatch", "{}"})
	}
	end := step{&c.ended, "end", "attempt", settled}
	switch c.outcome {
	case event.Succeeded: // a chain keeps no results, so the receipt of the outcome stands for the result
		return append(sent(), outcome(&c.ended, "ANSWER", `"`+c.ended.hash.String()+`"`), end)
	case event.Failed:
		return append(sent(), outcome(&c.ended, "FAILURE", "null"), end)
	case event.TimedOut:
		list = append(sent(), step{&c.ended, "timeout", "timeout", "{}"}, step{&c.ended, "end", "attempt", unknown})
	case event.Refused:
		list = append(list, step{&c.begun, "call", "attempt", settled}, step{&c.ended, "refusal", "not_invoked", "{}"})
	default:
		list = append(list, step{&c.begun, "call", "attempt", unknown})
	}
	if w.loneOutcome { // a bundle's only outcome would be read as the whole run's
		list = append(list, outcome(&c.begun, "UNKNOWN", "null"))
	}
	return list
}

// A moment is a receipt in which a call begins or ends.
type moment struct {
	seq  int
	call *call
}

// moments are in the chain's order.
func (run *Run) moments() []moment {
	moments := make([]moment, 0, 2*len(run.calls))
	for _, c := range run.calls {
		if moments = append(moments, moment{c.begun.seq, c}); c.ended.seq > c.begun.seq {
			moments = append(moments, moment{c.ended.seq, c})
		}
	}
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Compare(a.seq, b.seq) })
	return moments
}

func (run *Run) count(outcome string) (n int) {
	for _, c := range run.calls {
		if c.outcome == outcome {
			n++
		}
	}
	return n
}

// A writer spells out the records of a bundle.
type writer struct {
	*Run
	frame       *observation.Frame
	binding     []byte
	loneOutcome bool
	records     int // so far
}

// Write writes the bundle, a record to a line. The same chain gives the same bytes.
func (run *Run) Write(to io.Writer) error {
	if !run.Chain.Intact {
		return errors.New("a damaged chain cannot be exported")
	}
	f := run.frame()
	frame, err1 := json.Marshal(f, jsontext.WithIndent("  "))
	binding, err2 := json.Marshal(f.Binding())
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	w := writer{Run: run, frame: f, binding: binding, loneOutcome: run.count(event.Succeeded)+run.count(event.Failed) == 1}
	out := append(bytes.TrimSuffix(frame, []byte("\n}")), ",\n  \"records\": ["...)
	var steps []step
	for _, m := range run.moments() {
		steps = w.steps(steps[:0], m.call)
		for _, s := range steps {
			if s.seen.seq == m.seq {
				out = w.appendRecord(out, m.call, s)
			}
		}
		if len(out) >= 256<<10 {
			if _, err := to.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	_, err := to.Write(append(out, "\n  ]\n}\n"...))
	return err
}

func (w *writer) appendRecord(b []byte, c *call, s step) []byte {
	if w.records++; w.records > 1 {
		b = append(b, ',')
	}
	b = strconv.AppendInt(append(b, "\n    "+`{"id":"receipt-`...), int64(c.begun.seq), 10)
	b = append(append(b, '-'), s.name...)
	b = strconv.AppendInt(append(b, `","seq":`...), int64(w.records), 10)
	b = append(append(b, `,"kind":"`...), s.kind...)
	b, _ = jsontext.AppendQuote(append(b, `","attempt_id":`...), c.id) // it fails only on bad UTF-8, and an id is ASCII
	b = append(append(b, `,"data":`...), s.data...)
	b = w.at(s.seen).AppendFormat(append(b, `,"at":"`...), time.RFC3339)
	b = append(b, `","component":"receipts-chain","method":"VERIFIER","evidence_class":"`+class+`","artifact_digest":"`...)
	b = hex.AppendEncode(b, s.seen.hash[:])
	b = append(append(b, `","binding":`...), w.binding...)
	return append(b, '}')
}
