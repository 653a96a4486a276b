package replay

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/policy"
	"receipts/reachdelta"
	"receipts/report"
)

// A use is the traffic that one removed reach served.
type use struct {
	count, possible int
	positions       []position
	last            *Trial
}

// MarkUsed marks each removed network reach of a verdict with the traffic that
// used it, and adds findings on the runs. Use alone does not close the gate, since
// a change may be meant to stop that traffic; runs that cannot be relied on do.
func MarkUsed(v *reachdelta.Verdict, t *Traffic, before, after *policy.Policy) {
	findings := t.Damage
	if findings == nil {
		findings = markUsed(v.Removed, t, before, after)
	}
	for _, f := range findings {
		if v.Findings = append(v.Findings, f); f.Status == finding.Fail || f.Status == finding.Unknown {
			v.Gate, v.Reasons = reachdelta.ReviewRequired, append(v.Reasons, f.Reasons...)
		}
	}
}

func markUsed(removed []*reachdelta.Entry, t *Traffic, before, after *policy.Policy) []finding.Finding {
	m := marker{before: before, after: after, parents: map[*reachdelta.Entry]*reachdelta.Entry{}, uses: map[*reachdelta.Entry]*use{}, leaves: map[*policy.Endpoint][]leaf{}}
	for _, e := range removed {
		m.index(e)
	}
	partial := false
	for _, trial := range NewJudge(before, after).Try(t.WentThrough()) {
		partial = partial || trial.Partial
		m.credit(trial)
	}
	f := finding.Finding{Check: "removed_reach", Status: finding.NotApplicable}
	var used, possible int
	for e, u := range m.uses {
		if e.Use = u.describe(t.Runs); u.count > 0 || u.possible == 0 && t.Complete() && !partial {
			e.Used = new(u.count > 0)
		}
		if m.parents[e] == nil && u.count > 0 {
			used++
		} else if m.parents[e] == nil && u.possible > 0 {
			possible++
		}
	}
	f.Message = fmt.Sprintf("of the removed reach, %d used and %d possibly used in %s; policy replay says what would break", used, possible, report.Count(t.Events, "recorded event"))
	if used > 0 {
		f.Reasons = []string{"removed_reach_used"}
	}
	if partial {
		f.Reasons, f.Details = append(f.Reasons, WorkLimit), []string{"replay reached its work limit, so more may have been used"}
	}
	return []finding.Finding{f, t.Coverage()}
}

// WentThrough returns the Requests that reached their destination.
func (t *Traffic) WentThrough() []*Request {
	return slices.DeleteFunc(slices.Clone(t.Requests), func(r *Request) bool { return !r.WentThrough() })
}

type marker struct {
	before, after *policy.Policy
	parents       map[*reachdelta.Entry]*reachdelta.Entry
	leaves        map[*policy.Endpoint][]leaf
	uses          map[*reachdelta.Entry]*use
}

// A leaf is an entry with no parts, and how its witness is answered.
type leaf struct {
	*reachdelta.Entry
	granted, refused policy.Answer
}

func (m *marker) index(e *reachdelta.Entry) {
	if e.Domain != reachdelta.Network {
		return
	}
	m.uses[e] = &use{}
	for _, part := range e.Parts {
		m.parents[part] = e
		m.index(part)
	}
	if e.Parts == nil && e.Witness != nil {
		m.leaves[e.Endpoint] = append(m.leaves[e.Endpoint], leaf{e, m.before.Decide(e.Witness), m.after.Decide(e.Witness)})
	}
}

func (m *marker) credit(t *Trial) {
	// A case that the old policy denies is not what happened, since the traffic went through.
	certain := !t.Partial
	var entries []*reachdelta.Entry
	for i := range t.Cases {
		switch c := &t.Cases[i]; {
		case !c.Answers[0].Decision.Reaches():
		case c.Answers[1].Decision.Reaches():
			certain = false
		default:
			if e := m.entryOf(c); e != nil && !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}
	for _, e := range entries {
		m.uses[e].add(t, certain && len(entries) == 1)
		if parent := m.parents[e]; parent != nil {
			m.uses[parent].add(t, certain && !slices.ContainsFunc(entries, func(o *reachdelta.Entry) bool { return m.parents[o] != parent }))
		}
	}
}

// entryOf returns the entry whose witness is granted and refused most like c.
func (m *marker) entryOf(c *Case) (best *reachdelta.Entry) {
	granted, refused := c.Answers[0], c.Answers[1]
	most := 0
	for _, l := range m.leaves[granted.Endpoint] {
		score := 0
		for _, alike := range []bool{ // weightiest first
			(l.refused.Reason == policy.NoEndpoint) == (refused.Reason == policy.NoEndpoint),
			nodeOf(l.granted.Matcher) == nodeOf(granted.Matcher),
			l.refused.Reason == refused.Reason && nodeOf(l.refused.Matcher) == nodeOf(refused.Matcher),
			slices.Contains(l.Ports, c.Port),
			l.Witness.Binary == c.Binary || slices.Contains(l.Binaries, c.Binary),
			true,
		} {
			if score *= 2; alike {
				score++
			}
		}
		if score > most {
			best, most = l.Entry, score
		}
	}
	// A connection is credited to one of the things that it was good for only if there is just one.
	if best != nil && c.Method == "" && best.Matcher != nil && len(m.leaves[granted.Endpoint]) > 1 {
		return m.parents[best]
	}
	return best
}

func nodeOf(m *policy.Matcher) *yaml.Node {
	if m == nil {
		return nil
	}
	return m.Node
}

func (u *use) add(t *Trial, certain bool) {
	if u.last == t {
		return
	}
	u.last = t
	for _, r := range t.Requests {
		if u.positions = earliest(u.positions, r.first); certain {
			u.count += r.Count
		} else {
			u.possible += r.Count
		}
	}
}

func (u *use) describe(runs int) *reachdelta.Use {
	if u.positions == nil {
		return nil
	}
	out := &reachdelta.Use{Count: u.count, Possible: u.possible, Summary: "USED by " + report.Count(u.count, "recorded event")}
	if u.count == 0 {
		out.Summary = "possibly used by " + report.Count(u.possible, "recorded event") + ", of which the log does not say enough"
	} else if u.possible > 0 {
		out.Summary += fmt.Sprintf(", and possibly by %d more", u.possible)
	}
	receipts := u.last.Requests[0].runs.receipts(u.positions)
	out.Summary += ": " + Numbers(receipts, u.count+u.possible, runs)
	for _, r := range receipts {
		out.Receipts = append(out.Receipts, r.String())
	}
	return out
}
