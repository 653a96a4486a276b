// Package tamper works out what was done to a chain of receipts, ours or another
// tool's, and says it in a few lines.
package tamper

import (
	"fmt"
	"slices"

	"receipts/finding"
)

// MostProblems bounds what is remembered of a file that is wrong throughout.
const MostProblems = 64

// MostMalformed is how many malformed records end the check of a file: it has
// failed, and going on would take long and tell nothing new.
const MostMalformed = 10_000

const shown = 4

// Problems gathers the failures of one check into one finding of a few lines.
type Problems struct {
	count   int
	reasons []string
	first   []problem
}

type problem struct {
	line    int
	message string
}

// Add records one problem.
func (p *Problems) Add(line int, reason, format string, args ...any) {
	if p.count++; len(p.first) < shown {
		p.first = append(p.first, problem{line, fmt.Sprintf(format, args...)})
	}
	p.addReason(reason)
}

func (p *Problems) addReason(reason string) {
	if !slices.Contains(p.reasons, reason) {
		p.reasons = append(p.reasons, reason)
	}
}

// Merge adds those of more, after p's own.
func (p *Problems) Merge(more *Problems) {
	p.count += more.count
	p.first = append(p.first, more.first[:min(len(more.first), shown-len(p.first))]...)
	for _, reason := range more.reasons {
		p.addReason(reason)
	}
}

// Count returns how many were added.
func (p *Problems) Count() int { return p.count }

// Lines says what the first few are, and how many more.
func (p *Problems) Lines() []string {
	var lines []string
	for _, one := range p.first {
		lines = append(lines, fmt.Sprintf("line %d: %s", one.line, one.message))
	}
	if rest := p.count - len(p.first); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return lines
}

// Or returns the problems as a FAIL of the same check as clean, or clean if there are none.
func (p *Problems) Or(clean finding.Finding) finding.Finding {
	if p.count == 0 {
		return clean
	}
	f := finding.Finding{Check: clean.Check, Status: finding.Fail, Reasons: p.reasons, Message: p.first[0].message, Line: p.first[0].line}
	f.Details = append(f.Details, p.Lines()[1:]...)
	return f
}
