package chain

import (
	"maps"
	"slices"
	"strings"

	"receipts/finding"
	"receipts/report"
)

func (s *scan) result() *Result {
	for _, id := range slices.Sorted(maps.Keys(s.held)) {
		s.counts.Held++
		s.notable.Add(s.held[id], "held", "source %d ends in a half-written record that has no receipt", id)
	}
	r := &Result{Head: s.tree.head(), LastGood: s.lastGood, Counts: s.counts}
	if s.header != nil {
		r.Header = *s.header
	}
	r.Findings = s.integrity()
	sound := finding.Overall(r.Findings) == finding.Pass
	authenticity, completeness := s.pins.Authenticity(s.tree.size), s.completeness()
	if s.stopped && len(s.opts.Expect) > 0 {
		completeness = finding.Undecided(completeness.Check, "not_checked", "the file was not read to its end")
	}
	r.Intact = sound && authenticity.Status != finding.Fail && completeness.Status != finding.Fail
	r.Pinned = r.Intact && completeness.Status == finding.Pass
	r.Findings = append(r.Findings, authenticity, completeness)
	for _, f := range s.demands() {
		if f.Status == finding.Pass && !r.Intact {
			f = finding.Undecided(f.Check, "not_checked", "what a damaged chain says cannot be relied on")
		}
		r.Findings = append(r.Findings, f)
	}
	for i := range r.Findings {
		r.Findings[i].Path = s.opts.Name
	}
	return r
}

// Damage returns the findings that keep r from being Intact.
func (r *Result) Damage() []finding.Finding {
	if r.Intact {
		return nil
	}
	worst := finding.Overall(r.Findings)
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.Status != worst || f.Advisory })
}

// integrity holds the chain to itself.
func (s *scan) integrity() []finding.Finding {
	if s.tree.size == 0 && s.format.Count() == 0 {
		if s.live {
			return []finding.Finding{finding.Undecided("seals", "writer_active", "a writer holds the file and has sealed nothing yet")}
		}
		return []finding.Finding{finding.Failed("format", "empty", "the file is empty: it holds no receipts")}
	}
	format := s.format.Or(finding.Passed("format", "all %d lines are well-formed receipts", s.tree.size))
	if s.stopped {
		format.Details = append(format.Details, "the rest of the file was not read")
	}

	links := finding.Passed("links", "each line holds the hash of the one before")
	if s.format.Count() > 0 {
		links = finding.Undecided("links", "not_checked", "the links of malformed lines cannot be followed")
	}
	broken := s.links.Problems()
	links = broken.Or(links)

	seals := finding.Passed("seals", "every seal matches the lines before it, and one ends the chain")
	if s.damaged() {
		seals = finding.Undecided("seals", "not_checked", "seals after the damage cannot match")
	}
	if s.tailSize > 0 && !s.stopped {
		s.seals.Add(s.tailLine, "unsealed_tail", "%s after the last seal: the end was cut off, or a writer crashed", report.Count(s.tailSize, "line"))
	}
	if seals = s.seals.Or(seals); seals.Status != finding.Pass {
		seals.Message += s.lastGoodNote()
	}
	return []finding.Finding{format, links, seals}
}

func (s *scan) lastGoodNote() string {
	if s.lastGood.Size == 0 {
		return "; no sealed part is intact"
	}
	return "; the last good head is " + s.lastGood.String()
}

// completeness allows for a writer that is still adding lines.
func (s *scan) completeness() finding.Finding {
	f := s.pins.Completeness(s.tree.size)
	switch {
	case s.live && len(s.opts.Expect) == 0:
		return finding.Undecided(f.Check, "writer_active", "a writer is adding to the chain; only what it has sealed was checked").AsAdvice()
	case s.live && f.Status == finding.Pass:
		return finding.Undecided(f.Check, "writer_active", "a writer is adding lines after the trusted head")
	}
	return f
}

// demands holds the chain to what else the caller asked for.
func (s *scan) demands() []finding.Finding {
	var h Header
	if s.header != nil {
		h = *s.header
	}
	findings := h.Match(Header{RunID: s.opts.RunID, Commit: s.opts.Commit, Policy: s.opts.Policy})
	if want := s.opts.Policy; want != "" && len(s.policies) > 0 && (want == h.Policy || slices.Contains(s.policies, want)) {
		findings[len(findings)-1] = finding.Undecided("policy", "policy_changed", "only part of the chain was written under this policy")
	}
	if s.opts.Strict {
		findings = append(findings, s.notable.Or(finding.Passed("strict", "no receipt is a gap, unparsed or flagged")))
	}
	return findings
}

// Summary says in one line what the chain holds.
func (r *Result) Summary() string {
	c := r.Counts
	parts := []string{report.Count(c.Events, "receipt") + " under " + report.Count(c.Seals, "seal")}
	if r.Header.RunID != "" {
		parts = append(parts, "run "+r.Header.RunID)
	}
	for _, n := range []struct {
		count int
		noun  string
	}{{c.Approvals, "approval"}, {c.Gaps, "gap"}, {c.Unparsed, "unparsed line"}, {c.Flagged, "flagged receipt"}, {c.Held, "half-written record"}, {c.SetAside, "set-aside tail"}, {c.Unchecked, "unverified source"}} {
		if n.count > 0 {
			parts = append(parts, report.Count(n.count, n.noun))
		}
	}
	return strings.Join(parts, ", ")
}
