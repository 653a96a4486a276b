// Package tighten lists what was granted and never used, and proposes less: for a
// policy, for a grants file, or as a first policy drafted from traffic.
//
// It decides nothing itself. Packages replay and authority say what was used, and
// a proposal's very bytes are loaded and checked before they are handed back.
package tighten

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"time"

	"receipts/finding"
	"receipts/replay"
	"receipts/report"
)

// Caution goes into every report.
const Caution = "Unused in these runs is not the same as unneeded: rare jobs, such as a release, a month's end or a recovery, may need more."

// few is the most names that replace a wildcard.
const few = 8

// A Permission is something granted that the runs did not use, or used only in part.
type Permission struct {
	Identity       string   `json:"identity"` // a rule, an agent or a person
	GrantedBy      string   `json:"granted_by"`
	Reference      string   `json:"reference"`
	Kind           string   `json:"kind"`
	Permission     string   `json:"permission"`
	Used           []string `json:"used,omitempty"` // the part that was
	Recommendation string   `json:"recommendation"`
	Applied        bool     `json:"applied"` // the proposal does as recommended

	sessions, actions int
	edits             []edit
	partOf            *Permission // whose edits remove this one too
}

// A Note is something that the proposal keeps or leaves out, and why.
type Note struct {
	What     string           `json:"what"`
	Why      string           `json:"why"`
	Count    int              `json:"count,omitzero"`
	Receipts []replay.Receipt `json:"receipts,omitempty"` // the first few
}

// A Proposal is a report on use, and a tighter file.
type Proposal struct {
	Mode string `json:"mode"` // policy, draft or grants
	replay.Evidence
	WindowStart string `json:"window_start,omitempty"`
	WindowEnd   string `json:"window_end,omitempty"`
	Confidence  string `json:"confidence"`
	Caution     string `json:"caution"`

	Unused     []*Permission `json:"unused"`
	Kept       []Note        `json:"kept,omitempty"`
	Denied     []Note        `json:"denied,omitempty"` // recorded traffic that is not granted
	Identities []*Identity   `json:"identities,omitempty"`

	Out  string `json:"out,omitempty"`      // where the caller wrote YAML
	YAML []byte `json:"-"`                  // nil unless its proofs hold
	Text string `json:"proposal,omitempty"` // the same, if it was written nowhere

	findings []finding.Finding
}

func newProposal(mode string, v replay.Evidence, w replay.Window) *Proposal {
	p := &Proposal{Mode: mode, Evidence: v, WindowStart: v.First, WindowEnd: string(v.Last), Caution: Caution}
	if !w.Since.IsZero() {
		p.WindowStart = w.Since.Format(time.RFC3339Nano)
	}
	if !w.Until.IsZero() {
		p.WindowEnd = w.Until.Format(time.RFC3339Nano)
	}
	p.Confidence = p.rate(v.Sessions)
	return p
}

// rate gives the confidence that so many sessions earn. A record with holes earns little.
func (p *Proposal) rate(sessions int) string {
	switch {
	case sessions == 0:
		return "none"
	case sessions < 5 || !p.Complete() || p.Untimed > 0:
		return "low"
	case sessions < 20:
		return "medium"
	}
	return "high"
}

// Findings returns the proofs, and what the evidence is worth.
func (p *Proposal) Findings() []finding.Finding {
	if p.Damage != nil {
		return p.Damage
	}
	return append(slices.Clone(p.findings), p.Coverage())
}

// Activity says how much was seen, and what that is worth.
func (p *Proposal) Activity() string {
	s := fmt.Sprintf("Saw %s in %s of %s", report.Count(p.Events, "event"), report.Count(p.Sessions, "session"), report.Count(p.Runs, "file"))
	if p.First != "" {
		s += ", from " + p.First + " to " + string(p.Last)
	}
	return s + ". Confidence: " + p.Confidence + "."
}

// Report is the result of the tighten command. inputs are the files that were tightened.
func (p *Proposal) Report(inputs []report.Input) *report.Report {
	r := &report.Report{Command: "tighten", Inputs: slices.Concat(p.Inputs, inputs), Findings: p.Findings()}
	if p.Damage != nil {
		return r
	}
	r.Data, r.Sections = p, []report.Section{{Lines: []string{p.Activity(), p.Caution}}}
	add := func(title string, rows [][]string, header ...string) {
		if rows != nil {
			r.Sections = append(r.Sections, report.Section{Title: title, Header: header, Rows: rows})
		}
	}
	var identities, unused [][]string
	for _, id := range p.Identities {
		identities = append(identities, id.row())
	}
	for _, u := range p.Unused {
		unused = append(unused, []string{u.Identity, u.Kind, u.Permission, u.Recommendation})
	}
	add("Agents and people", identities, "Who", "Sessions", "Actions", "Largest change", "Outside limits", "Blocked", "Confidence")
	add("Granted and not used", unused, "For", "Kind", "Permission", "Proposal")
	add("Kept, since the runs cannot speak for it", p.rows(p.Kept), "What", "Why")
	add("Denied traffic and other traffic that is not granted", p.rows(p.Denied), "What", "Why")
	r.Sections = append(r.Sections, p.outcome())
	return r
}

func (p *Proposal) rows(notes []Note) (rows [][]string) {
	for _, n := range notes[:min(len(notes), replay.MaxRows)] {
		if n.Receipts != nil {
			n.Why += "; " + replay.Numbers(n.Receipts, n.Count, p.Runs)
		}
		rows = append(rows, []string{n.What, n.Why})
	}
	if more := len(notes) - len(rows); more > 0 {
		rows = append(rows, []string{fmt.Sprintf("and %d more", more), "see --format json"})
	}
	return rows
}

func (p *Proposal) outcome() report.Section {
	switch p.Text = ""; {
	case p.YAML == nil:
		return report.Section{Lines: []string{"No proposal was written."}}
	case p.Out != "":
		return report.Section{Lines: []string{"Wrote the proposal to " + p.Out + "."}}
	}
	p.Text = string(p.YAML)
	return report.Section{Title: "Proposal (--out writes it to a file)", Lines: splitLines(p.Text)}
}

// CSV writes a row for each unused permission.
func (p *Proposal) CSV(w io.Writer) error {
	rows := [][]string{{"identity", "granted_by", "reference", "kind", "permission", "sessions_observed", "actions_observed",
		"window_start", "window_end", "confidence", "recommendation"}}
	for _, u := range p.Unused {
		row := []string{u.Identity, u.GrantedBy, u.Reference, u.Kind, u.Permission, fmt.Sprint(u.sessions), fmt.Sprint(u.actions),
			p.WindowStart, p.WindowEnd, p.rate(u.sessions), u.Recommendation + "; rare jobs may need more"}
		for i := range row {
			row[i] = report.Cell(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
