package observation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"receipts/finding"
)

// rows holds the reason codes that fired, each with the records behind it.
type rows map[string]set

// when fires a reason if a condition holds.
func (w rows) when(holds bool, reason string, records ...*record) {
	if holds {
		w[reason] = append(w[reason], records...)
	}
}

// on fires a reason if there are records to show for it.
func (w rows) on(reason string, records set) { w.when(len(records) > 0, reason, records...) }

// A verdict gathers what one finding's rules say. The first group that is not
// empty decides, so the last two replace only a PASS.
type verdict struct {
	fail    rows // FAIL
	missing rows // UNKNOWN
	unsound rows // FAIL, by a stricter rule
	doubt   rows // UNKNOWN, by a stricter rule

	check, pass string
	evidence    []set
	cited       []string // ids that are evidence even if no record has them
	needs       []string // the evidence that would settle an UNKNOWN
}

func newVerdict(check, pass string, evidence ...set) *verdict {
	return &verdict{
		fail: rows{}, missing: rows{}, unsound: rows{}, doubt: rows{},
		check: check, pass: pass, evidence: evidence,
	}
}

// need makes the verdict UNKNOWN unless it has the evidence described.
func (v *verdict) need(has bool, reason, format string, args ...any) {
	if !has {
		v.missing.when(true, reason)
		v.needs = append(v.needs, fmt.Sprintf(format, args...))
	}
}

const ineligibleContradicts = "ineligible_evidence_contradicts"

// forbid applies a stricter rule twice. Broken by eligible records, it is a FAIL.
// Broken only by records that are stale, unbound or the like, it is UNKNOWN:
// otherwise, damaging the evidence against a run would make the run pass.
func (v *verdict) forbid(reason string, broken func(counts test) set) {
	v.unsound.on(reason, broken(eligible))
	v.doubt.on(ineligibleContradicts, broken(possible))
}

func (v *verdict) decide() (finding.Status, rows) {
	switch {
	case len(v.fail) > 0:
		return finding.Fail, v.fail
	case len(v.missing) > 0:
		return finding.Unknown, v.missing
	case len(v.unsound) > 0:
		return finding.Fail, v.unsound
	case len(v.doubt) > 0:
		return finding.Unknown, v.doubt
	}
	return finding.Pass, rows{v.pass: nil}
}

func (v *verdict) is(status finding.Status) bool {
	got, _ := v.decide()
	return got == status
}

// objections are the records behind the stricter rules that fired, whether or
// not those decided the verdict.
func (v *verdict) objections() set {
	return slices.Concat(slices.Concat(slices.Collect(maps.Values(v.unsound)), slices.Collect(maps.Values(v.doubt)))...)
}

// blamed are the records behind the reasons given.
func (v *verdict) blamed() set {
	_, fired := v.decide()
	return slices.Concat(slices.Collect(maps.Values(fired))...)
}

func (v *verdict) finding(x *run) finding.Finding {
	status, fired := v.decide()
	if status == finding.Fail && v.check == claimStrength && len(v.fail) > 0 {
		// This finding names every claim that is unsupported, beside those contradicted.
		fired = maps.Clone(fired)
		maps.Copy(fired, v.missing)
	}
	f := finding.Finding{Check: v.check, Status: status, Reasons: slices.Sorted(maps.Keys(fired)), Advisory: status == finding.Unknown}
	var sentences []string
	for _, reason := range f.Reasons {
		sentences = append(sentences, meanings[reason])
		if ids := x.sortedIDs(fired[reason]); len(ids) > 0 {
			f.Details = append(f.Details, fmt.Sprintf("%s: records %s", reason, some(ids)))
		}
	}
	f.Message, f.Records = strings.Join(sentences, "; "), x.sortedIDs(slices.AppendSeq(slices.Clip(v.evidence), maps.Values(fired))...)
	if len(v.cited) > 0 {
		f.Records = sorted(slices.Concat(f.Records, v.cited))
	}
	if status == finding.Unknown {
		f.Details = append(f.Details, v.settlers(f.Reasons)...)
	}
	return f
}

func (v *verdict) settlers(reasons []string) []string {
	var lines []string
	for _, need := range v.needs {
		lines = append(lines, "needs "+need)
	}
	for _, reason := range reasons {
		if need := remedies[reason]; need != "" {
			lines = append(lines, "needs "+need)
		}
	}
	return lines
}

// some lists the first few ids, since a person cannot read thousands.
func some(ids []string) string {
	const shown = 12
	if len(ids) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), len(ids)-shown)
	}
	return strings.Join(ids, ", ")
}
