package chain

import (
	"slices"
	"strings"

	"receipts/finding"
	"receipts/report"
)

// Pins holds a chain, ours or another tool's, to the heads that the caller trusts.
type Pins struct {
	Expect []Head
	Unit   string // what a head's size counts

	roots map[int]Hash // at the size of each expected head
}

// Saw notes the head of the chain so far.
func (p *Pins) Saw(head Head) {
	if slices.ContainsFunc(p.Expect, func(h Head) bool { return h.Size == head.Size }) {
		if p.roots == nil {
			p.roots = map[int]Hash{}
		}
		p.roots[head.Size] = head.Root
	}
}

// pinnedSize is the number of lines that the longest expected head covers.
func (p *Pins) pinnedSize() int {
	size := 0
	for _, head := range p.Expect {
		size = max(size, head.Size)
	}
	return size
}

// contradicts reports whether the chain has all of a head's lines, but other ones.
func (p *Pins) contradicts(head Head) bool {
	root, reached := p.roots[head.Size]
	return head.Size < 1 || reached && root != head.Root
}

func (p *Pins) unseen(head Head) bool {
	_, reached := p.roots[head.Size]
	return !reached
}

// Authenticity says whether a chain of this size starts with what the heads cover.
func (p *Pins) Authenticity(size int) finding.Finding {
	const check = "authenticity"
	pinned := p.pinnedSize()
	switch i := slices.IndexFunc(p.Expect, p.contradicts); {
	case len(p.Expect) == 0:
		return finding.Undecided(check, "no_trust_anchor", "no head or key was given, so a rewrite of the whole chain would go unseen").AsAdvice()
	case i >= 0:
		n := p.Expect[i].Size
		return finding.Failed(check, "head_mismatch", "the first %d %ss are not those of the trusted head: it was changed, or is another chain (their root is %s)", n, p.Unit, p.roots[n])
	case pinned > size || slices.ContainsFunc(p.Expect, p.unseen):
		return finding.Failed(check, "head_mismatch", "the chain is shorter than the trusted head, so nothing in it can be matched")
	}
	return finding.Passed(check, "the first %d %ss are exactly those of the trusted head", pinned, p.Unit)
}

// Completeness says whether a chain of this size ends where the longest head does.
func (p *Pins) Completeness(size int) finding.Finding {
	const check = "completeness"
	switch pinned := p.pinnedSize(); {
	case pinned == 0:
		return finding.Undecided(check, "no_head", "no head was given, so a cut back to an earlier seal would go unseen").AsAdvice()
	case pinned > size:
		return finding.Failed(check, "tail_cut", "the trusted head covers %d %ss and the chain has only %d", pinned, p.Unit, size)
	case slices.ContainsFunc(p.Expect, p.contradicts):
		return finding.Undecided(check, "not_checked", "the chain is not the one that the trusted head covers")
	case pinned < size:
		return finding.Undecided(check, "chain_grown", "the chain has grown: nothing vouches for the %s after the first %d", report.Count(size-pinned, p.Unit), pinned)
	}
	return finding.Passed(check, "the chain ends at the trusted head; whether its logs were complete, no chain can show")
}

// Match gives a finding for each of the run id, commit and policy that want sets, in that order.
func (h Header) Match(want Header) []finding.Finding {
	var findings []finding.Finding
	if want.RunID != "" {
		findings = append(findings, matches("run_id", "run id", h.RunID, want.RunID))
	}
	if want.Commit != "" {
		findings = append(findings, matches("commit", "commit", h.Commit, want.Commit))
	}
	if want.Policy != "" {
		findings = append(findings, matches("policy", "policy digest", h.Policy, want.Policy))
	}
	return findings
}

func matches(check, noun, got, want string) finding.Finding {
	switch {
	case got == want:
		return finding.Passed(check, "the chain's %s is %s", noun, got)
	case got == "":
		return finding.Failed(check, check+"_mismatch", "the chain names no %s, so it cannot stand for %s", noun, want)
	case strings.HasPrefix(got, want) || strings.HasPrefix(want, got):
		return finding.Failed(check, check+"_mismatch", "the chain's %s is %.100s, not %s; an abbreviation is no match", noun, got, want)
	}
	return finding.Failed(check, check+"_mismatch", "the chain's %s is %.100s, not %s", noun, got, want)
}
