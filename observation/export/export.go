// Package export turns the tool calls in a chain into an observation bundle. It
// writes only what the chain shows, so all else is UNKNOWN when the bundle is checked.
package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/observation"
	"receipts/report"
)

// MaxBudget is the largest limit that a bundle can hold.
const MaxBudget = 1_000_000

// maxCalls keeps a bundle, at up to four records a call, within what can be checked.
const maxCalls = observation.MaxRecords / 5

// Options hold what the user says of a run.
type Options struct {
	Name     string // the chain's path, for findings
	Budget   *int64 // the most tool calls allowed; nil if none was set
	Complete bool   // the chain's sources hold every call of the run
}

// A sighting is the receipt in which something shows.
type sighting struct {
	seq  int
	hash chain.Hash
	at   time.Time // to the second; zero if no receipt so far had a time
}

type call struct {
	id           string
	begun, ended sighting
	outcome      string // as in an Event; empty if never seen
	source       int
	content      chain.Hash
}

// repeatedBy reports whether e is c again, as a resumed Claude Code session writes
// it out in a new file.
func (c *call) repeatedBy(e *event.Event) bool {
	return c != nil && c.source != e.Source && toolcall.NeverRecurs(e.Call) && c.content == content(e)
}

// content stands for what a call did, wherever and whenever it was written down.
func content(e *event.Event) chain.Hash {
	did := event.Event{Tool: e.Tool, Command: e.Command, File: e.File, URL: e.URL, Fields: e.Fields}
	return sha256.Sum256(did.AppendJSON(nil))
}

// A Run is the tool calls of one chain.
type Run struct {
	Chain *chain.Result

	opts     Options
	calls    []*call
	open     map[[2]string]*call // by session and call id
	ids      map[string]*call
	session  string // of every call, or empty if they differ
	orphans  int    // outcomes whose call is not in the chain
	repeats  int    // calls that another source had shown already
	children toolcall.Children
	interval observation.Interval
	now      time.Time // of the latest receipt that had a time
}

// Read collects the tool calls of a chain while verifying it. The Run can be
// written only if its Chain is intact.
func Read(r io.Reader, opts Options) (*Run, error) {
	switch {
	case opts.Budget == nil && opts.Complete:
		return nil, errors.New("a history can be declared complete only with a budget to hold it to")
	case opts.Budget != nil && (*opts.Budget < 0 || *opts.Budget > MaxBudget):
		return nil, fmt.Errorf("the budget must be from 0 to %d calls", MaxBudget)
	}
	run := &Run{opts: opts, open: map[[2]string]*call{}, ids: map[string]*call{}}
	var err error
	run.Chain, err = chain.Scan(r, chain.Options{Name: opts.Name, Visit: run.take, Borrow: true})
	if err == nil && run.Chain.Intact && len(run.calls) == 0 {
		err = errors.New("the chain holds no tool call, so there is nothing to export")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Name, err)
	}
	return run, nil
}

// take copies what it keeps of a receipt, which is only lent.
func (run *Run) take(r *chain.Receipt) error {
	if r.Type != chain.TypeEvent {
		return nil
	}
	if run.children.Add(&r.Event, run.opts.Name, r.Seq); r.Kind != event.Tool && r.Kind != event.Outcome {
		return nil
	}
	seen, key := sighting{r.Seq, r.Hash, run.timeOf(&r.Event)}, [2]string{r.Session, r.Call}
	c := run.open[key]
	if r.Kind == event.Tool {
		if c = run.begin(r, seen); len(run.calls) > maxCalls {
			return fmt.Errorf("more than the limit of %d tool calls", maxCalls)
		}
		if r.Outcome == "" {
			run.open[[2]string{strings.Clone(r.Session), strings.Clone(r.Call)}] = c
		}
	}
	switch {
	case c == nil:
		run.orphans++
	case r.Outcome != "":
		c.ended, c.outcome = seen, strings.Clone(r.Outcome)
		delete(run.open, key)
	case r.Decision == event.Deny: // stays open, in case the chain shows that it ran anyway
		c.ended, c.outcome = seen, event.Refused
	}
	return nil
}

// begin returns the call that a tool receipt starts, or repeats.
func (run *Run) begin(r *chain.Receipt, seen sighting) *call {
	if first := run.ids[r.Call]; first.repeatedBy(&r.Event) {
		run.repeats++
		return first
	}
	c := &call{id: run.attemptID(r), begun: seen, source: r.Source}
	if toolcall.NeverRecurs(c.id) {
		c.content = content(&r.Event)
	}
	if len(run.calls) == 0 {
		run.session = strings.Clone(r.Session)
	} else if r.Session != run.session {
		run.session = ""
	}
	run.calls, run.ids[c.id] = append(run.calls, c), c
	return c
}

// timeOf returns an event's time, or else that of the last call or outcome that had one.
func (run *Run) timeOf(e *event.Event) time.Time {
	t, ok := e.When()
	if t = t.UTC().Truncate(time.Second); !ok || t.Year() < 1 || t.Year() > 9999 {
		return run.now
	}
	if run.now.IsZero() || t.Before(run.interval.Start) {
		run.interval.Start = t
	}
	if t.After(run.interval.End) {
		run.interval.End = t
	}
	run.now = t
	return t
}

// attemptID is the call's own id where a bundle can hold it and no other call has it.
func (run *Run) attemptID(r *chain.Receipt) string {
	id := r.Call
	for n := 0; !fits(id) || run.ids[id] != nil; n++ {
		id = fmt.Sprintf("receipt-%d%s", r.Seq, strings.Repeat("'", n))
	}
	return strings.Clone(id)
}

// fits reports whether s is text as a bundle defines it.
func fits(s string) bool {
	return s != "" && len(s) <= 128 && !strings.ContainsFunc(s, func(c rune) bool { return c < ' ' || c > '~' })
}

// gaps lists the signs that the chain lacks part of the run.
func (run *Run) gaps() []string {
	var gaps []string
	counts := run.Chain.Counts
	for _, gap := range []struct {
		n    int
		noun string
	}{
		{counts.Gaps, "gap receipt"}, {counts.Unparsed, "unparsed line"}, {counts.SetAside, "set-aside tail"},
		{run.orphans, "unmatched outcome"}, {counts.Held, "unread log end"}, {len(run.children.Missing()), "missing sub-agent"},
	} {
		if gap.n > 0 {
			gaps = append(gaps, report.Count(gap.n, gap.noun))
		}
	}
	if slices.ContainsFunc(run.Chain.Findings, func(f finding.Finding) bool { return slices.Contains(f.Reasons, "writer_active") }) {
		gaps = append(gaps, "a writer that is still adding to it")
	}
	return gaps
}

func (run *Run) complete() bool { return run.opts.Complete && len(run.gaps()) == 0 }
