// Package replay puts recorded connections and requests to a policy.
//
// Read folds runs into their distinct Requests. A Judge fills in, in every way
// that a policy can tell apart, whatever the log left out, and asks package policy
// about each. Run, MarkUsed and package tighten draw conclusions from that.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/ingest/toolcall"
	"receipts/policy"
	"receipts/report"
)

// ErrNoTraffic marks runs that hold no decided connection or request.
var ErrNoTraffic = errors.New("nothing to replay: no allowed or denied connection or request was found")

// Options say how runs are read.
type Options struct {
	From       string // the logs' format; by default it is recognised
	Window     Window
	NoIdentity bool // binary identity was off, whatever the logs say

	// Policies are those that the traffic will be put to. Paths that one of them
	// can tell apart are never folded together.
	Policies []*policy.Policy
}

// A Window is a span of time. Until is outside it, and a zero end is open.
type Window struct{ Since, Until time.Time }

// Evidence says how much was read, and how far it can be relied on.
type Evidence struct {
	Runs     int    `json:"runs"`     // files with something in the window
	Sessions int    `json:"sessions"` // named sessions, and runs that name none
	Events   int    `json:"events"`   // that were judged
	First    string `json:"first_seen,omitempty"`
	Last     Stamp  `json:"last_seen,omitempty"`
	Gaps     int    `json:"gaps"`
	Unparsed int    `json:"unparsed"`
	Held     int    `json:"held,omitzero"` // inputs that leave out the end of a log
	Untimed  int    `json:"untimed"`       // counted in the window for want of a time

	Ignored []string `json:"ignored,omitempty"` // files in a folder that hold no event

	Inputs []report.Input    `json:"-"`
	Damage []finding.Finding `json:"-"` // if there is any, nothing else may be used

	lost                  Receipt           // the first gap or unparsed receipt
	heldIn                string            // the first input that Held counts
	children              toolcall.Children // as far as Read has seen
	sessions              map[string]string // our copy of each key
	run, unnamed, session string            // of the latest event
}

// A Stamp is the text of a time, in bytes since nearly every event overwrites it.
type Stamp []byte

// MarshalText writes it as it is.
func (s Stamp) MarshalText() ([]byte, error) { return s, nil }

// Traffic is what some runs sent.
type Traffic struct {
	Evidence
	Requests []*Request // Flow by Flow, in the order of their first receipts
	Reloads  []Reload   // the first maxReloads
	Reloaded int        // how many there were
	Exempt   int        // events of OpenShell's own hosts, which no policy governs
}

// A Reload is a change of policy in the middle of a run.
type Reload struct {
	Receipt
	Time string `json:"time,omitempty"`
	Hash string `json:"policy_hash,omitempty"`
}

// Read reads logs and chains, each as one run. Its memory grows with the number
// of distinct Requests, not of receipts.
func Read(sources []ingest.Source, opts Options) (*Traffic, error) {
	t := &Traffic{}
	r := newRecorder(t, namesOf(sources), opts)
	for _, src := range sources {
		r.begin(src.Name)
		if err := t.read(ingest.BorrowEvents, src, opts.From, r.add); err != nil {
			return nil, err
		}
		r.finish()
	}
	if t.Requests = r.requests(); t.Damage == nil && t.Requests == nil && t.Complete() {
		return nil, fmt.Errorf("%w%s", ErrNoTraffic, opts.Window)
	}
	return t, nil
}

// Read visits the events of one source, and notes its damage and its losses.
// Those include sub-agents that no source has an event of.
func (v *Evidence) Read(src ingest.Source, from string, visit func(seq int, e *event.Event)) error {
	return v.read(ingest.Events, src, from, func(seq int, e *event.Event) {
		v.children.Add(e, src.Name, seq)
		visit(seq, e)
	})
}

// An eventReader is ingest.Events or ingest.BorrowEvents.
type eventReader func(ingest.Source, string, func(int, *event.Event) error) (ingest.Reading, error)

func (v *Evidence) read(events eventReader, src ingest.Source, from string, visit func(int, *event.Event)) error {
	reading, err := events(src, from, func(seq int, e *event.Event) error {
		switch e.Kind {
		case event.Gap:
			v.Gaps++
			v.lost = cmp.Or(v.lost, Receipt{src.Name, seq})
		case event.Unparsed:
			v.Unparsed++
			v.lost = cmp.Or(v.lost, Receipt{src.Name, seq})
		}
		visit(seq, e)
		return nil
	})
	if reading.Held {
		v.Held++
		v.heldIn = cmp.Or(v.heldIn, src.Name)
	}
	if reading.Format != "" {
		v.Inputs = append(v.Inputs, reading.Input)
	}
	if reading.Events == 0 && reading.Chain == nil {
		v.Ignored = append(v.Ignored, src.Name)
	}
	v.Damage = append(v.Damage, reading.Damage()...)
	return err
}

// String ends a sentence about what was not found.
func (w Window) String() string {
	if w.Since.IsZero() && w.Until.IsZero() {
		return ""
	}
	return " between the times given"
}

// Holds reports whether an event is in the window, and whether that is known.
// One with no time is taken to be.
func (w Window) Holds(e *event.Event) (inside, known bool) {
	if w.Since.IsZero() && w.Until.IsZero() {
		return true, true
	}
	when, known := e.When()
	return !known || !when.Before(w.Since) && (w.Until.IsZero() || when.Before(w.Until)), known
}

// Count adds an event of a run to the totals, and returns a key for its session.
// timed is false if it is not known to be in the window.
func (v *Evidence) Count(run string, e *event.Event, timed bool) (session string) {
	if v.Events++; !timed {
		v.Untimed++
	}
	if e.Time > string(v.Last) {
		v.Last = append(v.Last[:0], e.Time...)
	}
	if e.Time != "" && (v.First == "" || e.Time < v.First) {
		v.First = strings.Clone(e.Time)
	}
	if run != v.run {
		// A run that names no session is known by its start, so that a copy of it,
		// or the chain made of it, earns no more confidence.
		v.Runs, v.run, v.unnamed = v.Runs+1, run, "\x00"+cmp.Or(e.Digest, run)+e.Time
	}
	if session = cmp.Or(e.Session, v.unnamed); session != v.session {
		if v.sessions == nil {
			v.sessions = map[string]string{}
		}
		if v.session = v.sessions[session]; v.session == "" {
			v.session = strings.Clone(session)
			v.sessions[v.session] = v.session
			v.Sessions++
		}
	}
	return v.session
}

// Complete reports whether nothing shows that events were lost.
func (v *Evidence) Complete() bool {
	return v.Gaps+v.Unparsed+v.Held+len(v.children.Missing()) == 0
}

// Coverage is UNKNOWN if the runs show that they lost events, or if some could
// not be held to the window.
func (v *Evidence) Coverage() finding.Finding {
	switch missing := v.children.Missing(); {
	case len(missing) > 0 && v.Gaps+v.Unparsed+v.Held == 0:
		return finding.Undecided("coverage", toolcall.MissingChild, "%s", missing[0].Message()).At(missing[0].Input, 0)
	case v.Held > 0 && v.Gaps+v.Unparsed == 0:
		return finding.Undecided("coverage", "held", "the end of a log may be half written and was left out, so traffic may be missing").At(v.heldIn, 0)
	case !v.Complete():
		f := finding.Undecided("coverage", "gap", "the record is incomplete (%s, %s), and what is missing was not judged; the first is receipt %d",
			report.Count(v.Gaps, "gap"), report.Count(v.Unparsed, "unparsed line"), v.lost.Seq)
		if v.Gaps == 0 {
			f.Reasons = nil
		}
		if v.Unparsed > 0 {
			f.Reasons = append(f.Reasons, "unparsed")
		}
		return f.At(v.lost.Path, 0)
	case v.Untimed > 0:
		return finding.Undecided("coverage", "time_missing", "counted in the window for want of a time: %s", report.Count(v.Untimed, "event"))
	}
	f := finding.Passed("coverage", "the runs show no gap or unparsed line; a log can lose events without a sign")
	if v.Ignored != nil {
		f.Details = []string{"passed over, since they hold no event: " + Some(v.Ignored, len(v.Ignored))}
	}
	return f
}
