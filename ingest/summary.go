package ingest

import (
	"fmt"
	"strconv"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/report"
)

// A Summary says what became of every line.
type Summary struct {
	Tally
	RunID    string          `json:"run_id"`
	Head     chain.Head      `json:"head"`
	Sources  []SourceSummary `json:"sources"`
	Ignored  []string        `json:"ignored,omitempty"` // files in a folder that are no log
	SetAside *chain.SetAside `json:"set_aside,omitempty"`

	// Findings say how far other tools' receipts were verified.
	Findings []finding.Finding `json:"-"`
}

// A SourceSummary is the Tally of one source.
type SourceSummary struct {
	Path     string `json:"path"`
	Format   string `json:"format"`
	Evidence string `json:"evidence,omitempty"` // see chain.Source
	Digest   string `json:"-"`                  // SHA-256 of the file as it was read
	Tally
}

// A Tally counts lines, and the receipts written for them.
type Tally struct {
	Lines     int          `json:"lines"` // not counting blank ones
	Receipts  int          `json:"receipts"`
	Skipped   int          `json:"skipped"`       // lines that hold no event
	Merged    int          `json:"merged"`        // second printings of an event
	Known     int          `json:"known"`         // events that the chain already had
	Held      int          `json:"held,omitzero"` // logs whose end may be half written, each also counted as skipped
	Decisions event.Counts `json:"decisions"`
	Gaps      int          `json:"gaps"`
	Unparsed  int          `json:"unparsed"`
	Flagged   int          `json:"flagged"`

	whyUnparsed string // of the first
}

func (t *Tally) count(e *event.Event) {
	t.Receipts++
	t.Decisions.Count(e.Decision)
	switch e.Kind {
	case event.Gap:
		t.Gaps++
	case event.Unparsed:
		if t.Unparsed++; t.Unparsed == 1 {
			t.whyUnparsed = fmt.Sprintf("line %d: %s", e.Line, e.Reason)
		}
	}
	if len(e.Flags) > 0 {
		t.Flagged++
	}
}

func (s *Summary) add(src SourceSummary) {
	s.Sources = append(s.Sources, src)
	s.Lines += src.Lines
	s.Receipts += src.Receipts
	s.Skipped += src.Skipped
	s.Merged += src.Merged
	s.Known += src.Known
	s.Held += src.Held
	s.Decisions.Add(src.Decisions)
	s.Gaps += src.Gaps
	if s.Unparsed == 0 {
		s.whyUnparsed = src.Path + ", " + src.whyUnparsed
	}
	s.Unparsed += src.Unparsed
	s.Flagged += src.Flagged
}

// Report describes a write to the chain at path.
func (s *Summary) Report(path string) *report.Report {
	r := &report.Report{Command: "ingest", Findings: s.Findings, Data: s}
	sources := report.Section{Header: []string{"SOURCE", "FORMAT", "LINES", "RECEIPTS", "SKIPPED"}}
	for _, src := range s.Sources {
		r.Inputs = append(r.Inputs, report.Input{Path: src.Path, Digest: src.Digest})
		sources.Rows = append(sources.Rows, []string{src.Path, src.Format, strconv.Itoa(src.Lines), strconv.Itoa(src.Receipts), strconv.Itoa(src.Skipped)})
	}
	result := report.Section{Title: "Wrote " + report.Count(s.Receipts, "receipt") + " to " + path}
	row := func(name, value string) { result.Rows = append(result.Rows, []string{name, value}) }
	row("decisions", s.Decisions.String())
	for _, n := range []struct {
		name  string
		count int
		means string
	}{
		{"known", s.Known, "already in the chain"},
		{"merged", s.Merged, "printed twice, or copied from another log"},
		{"held", s.Held, "a log's last line or unfinished audit events may be half written; a later append takes them, or one with --finished"},
		{"gaps", s.Gaps, "where the log says that it lost lines"},
		{"unparsed", s.Unparsed, "like an event, but not understood; " + s.whyUnparsed},
		{"flagged", s.Flagged, "see 'receipts show'"},
		{"ignored", len(s.Ignored), "not logs: " + strings.Join(s.Ignored[:min(len(s.Ignored), 3)], ", ")},
	} {
		if n.count > 0 {
			row(n.name, fmt.Sprintf("%d (%s)", n.count, n.means))
		}
	}
	if s.SetAside != nil {
		row("set aside", fmt.Sprintf("%d unsealed bytes, in %s", s.SetAside.Bytes, s.SetAside.File(path)))
	}
	row("run id", s.RunID)
	row("head", s.Head.String())
	r.Sections = []report.Section{sources, result, {Lines: []string{"Keep the head elsewhere, or sign the chain: without that a rewrite would go unseen."}}}
	return r
}
