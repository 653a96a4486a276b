package segurai

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"sync"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/foreign/warrant"
	"receipts/ingest"
	"receipts/ingest/toolcall"
	"receipts/report"
)

// The names of the checks on warrants.
const (
	CheckWarrant      = "warrant"
	CheckAuthenticity = "authenticity"
)

const (
	system       = "segurai"
	mostFindings = 1000
	mostDepth    = 100
)

// A Run holds each action in segurai's spans to the warrant that it names, and
// recomputes its verdict. It is an authority.Claimer.
type Run struct {
	keys    []ed25519.PublicKey
	demands bool

	// These belong to Claim.
	converter
	entries  map[string]*entry
	order    []*entry
	findings []finding.Finding
	seqs     []int // of the event behind each finding

	ahead     func()          // reads the warrants of other files, once
	readEarly map[string]bool // the files that it read
}

// An entry is a warrant of the run. It is checked when first needed, by when its parent has come.
type entry struct {
	warrant.Warrant
	place  action.Place
	hop    *hop
	signed bool // by a trusted key, as are all its ancestors
}

// NewRun starts a run whose warrants the keys must have signed. With demands set
// and no key that can check them, they are an UNKNOWN that counts.
func NewRun(keys []ed25519.PublicKey, demands bool) *Run {
	return &Run{keys: keys, demands: demands, converter: newConverter(), entries: map[string]*entry{}, ahead: func() {}}
}

// ReadAhead lets an action find a warrant in a later file of the run, where a
// collector that starts a new file puts it. They are read at segurai's first action.
func (r *Run) ReadAhead(sources []ingest.Source, from string) {
	r.ahead = sync.OnceFunc(func() {
		r.readEarly = map[string]bool{}
		for _, src := range sources[1:] {
			if src.Stat == nil {
				continue
			} else if info, err := src.Stat(); err != nil || !info.Mode().IsRegular() {
				continue
			}
			// What is wrong with the file is reported when the audit reads it.
			_, _ = ingest.Events(src, from, func(seq int, e *event.Event) error {
				if e.Kind == toolcall.KindWarrant {
					r.add(e, action.Place{Input: src.Name, Seq: seq})
				}
				return nil
			})
			r.readEarly[src.Name] = true
		}
	})
}

// Checked reports, once the run has ended, whether any signature was put to a key.
func (r *Run) Checked() bool { return len(r.keys) > 0 && len(r.order) > 0 }

// Claim notes a warrant, or finds the one that an action names.
func (r *Run) Claim(j *authority.Judgement) {
	switch {
	case j.Kind == toolcall.KindWarrant && !r.readEarly[j.Input]:
		r.add(&j.Event, j.Place)
	case j.Kind == event.Tool && j.Fields.Get(toolcall.System) == system:
		r.ahead()
		j.Claimed = r.grantOf(j)
	}
}

func (r *Run) note(at action.Place, findings ...finding.Finding) {
	for _, f := range findings {
		if len(r.findings) < mostFindings || f.Status == finding.Fail && len(r.findings) < 2*mostFindings {
			r.findings, r.seqs = append(r.findings, f.At(at.Input, f.Line)), append(r.seqs, at.Seq)
		}
	}
}

func (r *Run) add(from *event.Event, at action.Place) {
	w, err := warrant.Parse(func(name string) string { return strings.Clone(from.Fields.Get(name)) })
	if w.Line = from.Line; err != nil {
		r.note(at, finding.Failed(CheckWarrant, "warrant_malformed", "a warrant cannot be read: %.200v", err).At("", from.Line))
		return
	}
	if first := r.entries[w.ID]; first == nil {
		e := &entry{Warrant: w, place: at}
		r.entries[w.ID], r.order = e, append(r.order, e)
	} else if link := warrant.Check([]warrant.Warrant{first.Warrant, w}, nil)[1].Link; link != nil && link.Reasons[0] == "warrant_conflict" {
		r.note(at, *link)
	}
}

func (r *Run) grantOf(j *authority.Judgement) *authority.Grant {
	id := j.Fields.Get("warrant.id")
	e := r.entries[id]
	if e == nil {
		effect := authority.Unknown
		if r.demands {
			effect = authority.Deny
		}
		return flawed(nil, effect, "warrant_missing", fmt.Sprintf("it names the warrant %.80q, which the run does not hold", id))
	}
	g := &r.resolve(e).Grant
	if j.Agent != e.Holder || j.Session != e.Session {
		return flawed(g, authority.Deny, "holder_mismatch", "it uses the warrant that "+e.Holder+" holds in session "+e.Session)
	}
	return g
}

func flawed(parent *authority.Grant, effect authority.Effect, reason, message string) *authority.Grant {
	return &authority.Grant{Parent: parent, Flaw: flaw(effect, reason, message)}
}

func flaw(effect authority.Effect, reason, message string) *authority.Breach {
	return &authority.Breach{Check: CheckWarrant, Effect: effect, Reason: reason, Clause: "a valid warrant", Message: message}
}

// resolve checks a warrant against its parent and the keys, once.
func (r *Run) resolve(e *entry) *hop {
	if e.hop != nil {
		return e.hop
	}
	// Depth falls towards the root, so following only such links ends.
	pair, keys := []warrant.Warrant{e.Warrant}, r.keys
	parent := r.entries[e.Parent]
	if parent != nil {
		if pair = append(pair, parent.Warrant); parent.Depth == e.Depth-1 && e.Depth <= mostDepth {
			r.resolve(parent)
		}
		if parent.signed && parent.HolderKey != nil {
			keys = append(slices.Clip(keys), parent.HolderKey)
		}
	}
	verdict := warrant.Check(pair, keys)[0]
	if e.Depth > mostDepth {
		verdict.Link = new(finding.Failed(authority.CheckDelegation, "delegation_depth_exceeded", "warrant %s is more than %d deep", e.ID, mostDepth))
	}
	var above *hop
	if verdict.Link == nil && parent != nil {
		above = parent.hop
	}
	h, findings := r.convert(&e.Warrant, above)
	e.hop, e.signed = h, verdict.Link == nil && verdict.Signature == nil && (parent == nil || parent.signed)
	h.Signed = e.signed
	for _, f := range h.Misplaced() {
		findings = append(findings, f.At("", e.Line))
	}
	if h.scope == nil {
		h.Flaw = flaw(authority.Unknown, "scope_unreadable", "the scope of warrant "+e.ID+" cannot be read")
	}
	for _, f := range []*finding.Finding{verdict.Link, verdict.Signature} {
		if f != nil && f.Status == finding.Fail {
			findings, h.Flaw = append(findings, *f), flaw(authority.Deny, f.Reasons[0], "it rests on a warrant that fails: "+f.Message)
		}
	}
	r.note(e.place, findings...)
	return h
}

// recomputed lists the checks of segurai that a warrant alone decides, by the names that we share.
var recomputed = []string{
	authority.CheckCondition, authority.CheckIrreversible, authority.CheckOperation,
	authority.CheckScale, authority.CheckTarget, authority.CheckTotal,
}

// Watch compares an action's recorded verdict with its warrant's.
func (r *Run) Watch(j *authority.Judgement) {
	verdict := j.Fields.Get(toolcall.Verdict)
	if j.Claimed == nil || verdict == "" || j.Fields.Get(toolcall.System) != system || j.Claimed.ID == "" {
		return
	}
	var failed, doubted []string
	for _, b := range j.Breaches {
		switch {
		case !j.Claims(b):
		case b.Effect == authority.Deny:
			failed = append(failed, b.Check)
		case b.Effect == authority.Unknown:
			doubted = append(doubted, b.Check)
		}
	}
	slices.Sort(failed)
	failed = slices.Compact(failed)
	if verdict == "allowed" {
		if len(failed) > 0 {
			j.Differs(authority.Deny, "verdict_mismatch", verdict, "it is recorded as allowed, but its warrant fails it on "+strings.Join(failed, ", "))
		}
		return
	}
	recorded := strings.FieldsFunc(j.Fields.Get("failed_checks"), func(c rune) bool { return c == ',' })
	for _, check := range recorded {
		switch {
		case !slices.Contains(recomputed, check):
			j.Differs(authority.Unknown, "needs_state", verdict, "it is recorded as failing the check "+check+", which no warrant decides")
		case !slices.Contains(failed, check) && !slices.Contains(doubted, check):
			j.Differs(authority.Deny, "verdict_mismatch", verdict, "it is recorded as failing the check "+check+", but its warrant passes it")
		}
	}
	if len(recorded)+len(failed)+len(doubted) == 0 {
		j.Differs(authority.Deny, "verdict_mismatch", verdict, "it is recorded as a violation, but its warrant allows it")
	}
}

// Finish checks the warrants that no action used, and reports on them all.
func (r *Run) Finish(result *authority.Result) {
	signed := true
	for _, e := range r.order {
		if h := r.resolve(e); h.scope != nil {
			for _, words := range h.scope.prose {
				result.Advise("a warrant's constraint in prose, which nothing checks: " + words)
			}
		}
		signed = signed && e.signed
	}
	for i, f := range r.findings {
		result.Findings = append(result.Findings, result.Placed(f, r.seqs[i]))
	}
	count := report.Count(len(r.order), "warrant")
	switch {
	case len(r.order) == 0:
		return
	case len(r.keys) == 0:
		f := finding.Undecided(CheckAuthenticity, "no_key", "no signature of the %s was checked: give the signer's Ed25519 key with --key", count)
		f.Advisory = !r.demands
		result.Findings = append(result.Findings, f)
	case signed:
		result.Findings = append(result.Findings, finding.Passed(CheckAuthenticity, "a trusted key stands behind the %s; actions are not signed", count))
	}
	if len(r.findings) == 0 {
		result.Findings = append(result.Findings, finding.Passed(authority.CheckNarrowing, "no warrant allows more than its parent, or for longer"))
	}
}
