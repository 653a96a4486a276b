package reachdelta

import (
	"slices"

	"receipts/finding"
	"receipts/policy"
	"receipts/report"
)

// A Containment says whether all that a policy allows is allowed by a boundary.
type Containment struct {
	Result     string   `json:"result"` // within_boundary, exceeds_boundary or unknown
	Violations []*Entry `json:"violations"`
	Notes      []*Entry `json:"notes"`
	Unknown    []Doubt  `json:"unknown"`
	Repair     *Repair  `json:"repair,omitzero"`
}

const withinBoundary = "within_boundary"

// Contain finds every way in which candidate goes beyond boundary.
func Contain(candidate, boundary *policy.Policy, opts Options) *Containment {
	if candidate.Kind != policy.Whole {
		// A fragment says nothing of files, the process or middleware.
		boundary = new(*boundary)
		boundary.Kind, boundary.Middleware = candidate.Kind, nil
	}
	opts.AddedOnly = true
	c := newComparison(boundary, candidate, opts)
	c.compare()
	d := c.sorted()
	result := &Containment{Result: withinBoundary, Violations: d.Risky(), Unknown: d.Unknown}
	result.Notes = slices.DeleteFunc(d.Notes, func(e *Entry) bool { return e.Categories != nil || e.Path == boundary.Path })
	switch {
	case len(result.Violations) > 0:
		result.Result = exceedsBoundary
	case len(result.Unknown) > 0:
		result.Result = "unknown"
	}
	return result
}

// Report is the result of the policy contain command.
func (c *Containment) Report(inputs []report.Input) *report.Report {
	r := &report.Report{Command: "policy contain", Inputs: inputs, Data: c, Sections: section("Notes", c.Notes)}
	for _, e := range c.Violations {
		f := finding.Failed("containment", exceedsBoundary, "%s", e.Summary).At(e.Path, e.Line)
		f.Reasons = append(f.Reasons, e.Categories...)
		for _, part := range e.leaves() {
			if part.Witness != nil {
				f.Details = append(f.Details, describeRequest(part.Witness))
			}
		}
		r.Findings = append(r.Findings, f)
	}
	r.Findings = append(r.Findings, (&Delta{Unknown: c.Unknown}).doubts()...)
	if c.Result == withinBoundary {
		r.Findings = append(r.Findings, finding.Passed("containment", "the boundary allows all that the policy does"))
	}
	if c.Repair != nil {
		r.Findings = append(r.Findings, c.Repair.finding())
	}
	return r
}

// leaves returns the entry's parts, or the entry itself if it has none.
func (e *Entry) leaves() []*Entry {
	if e.Parts != nil {
		return e.Parts
	}
	return []*Entry{e}
}
