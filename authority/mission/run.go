package mission

import (
	"cmp"
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"sync"

	"receipts/authority"
	"receipts/event"
	"receipts/finding"
	"receipts/foreign"
	"receipts/ingest/toolcall"
)

// CheckLease names the check on how a lease's facts came about.
const CheckLease = "lease"

const (
	fieldLease   = foreign.FieldLease
	fieldLeaseID = "task_lease_id"
)

// A Run holds actions to task leases and approvals, which depend on what came
// before, and recomputes agent-authority's decisions. It is an authority.Claimer.
type Run struct {
	files *Files

	// These belong to Claim.
	snapshotText string
	snapshot     *lease
	ended        map[string]bool

	leaseOf sync.Map // from the Grant that an action claims to its leased, until it is watched

	// These belong to Watch.
	receipts  map[string]receipt
	latest    []*lease       // of those that only the run shows
	latestAt  map[string]int // by id
	approvals authority.Ledger
}

// leased is an action's lease, and the snapshot saved with the action if there is one.
type leased struct {
	*lease
	now *lease
}

// NewRun starts a run under the files, of which there may be none.
func NewRun(files *Files) *Run {
	return &Run{files: files, ended: map[string]bool{}, receipts: map[string]receipt{}, latestAt: map[string]int{}}
}

// Claim finds an action's lease: the one given as a file, else the one saved with it.
func (r *Run) Claim(j *authority.Judgement) {
	ours := j.Fields.Get(toolcall.System) == system
	if !ours && len(r.files.leases) == 0 || j.Claimed != nil {
		return
	}
	if ours && j.Decision == event.Review {
		j.Outcome = event.Refused // the request is made again once it is approved
	}
	now, err := r.saved(j)
	id := j.Fields.Get(fieldLeaseID)
	l := cmp.Or(r.files.lease(id), now)
	// Naming no lease, or one that only the run shows, must not be a way out of those given.
	if i := slices.IndexFunc(r.files.leases, func(l *lease) bool { return !ours || cmp.Or(j.Session, l.mission) == l.mission }); id == "" && i >= 0 {
		l = r.files.leases[i]
	} else if r.files.HasLease() {
		l = r.files.lease(id)
	}
	switch {
	case err != nil:
		j.Claimed = unknownLease("lease_unreadable", err.Error())
	case l != nil:
		r.ended[l.ID] = r.ended[l.ID] || now != nil && now.completed
		j.Claimed = l.grant(&j.Action, now, r.ended[l.ID])
		r.leaseOf.Store(j.Claimed, leased{l, now})
	case id != "":
		j.Claimed = unknownLease("lease_missing", "it was decided under the lease "+id+"; give that with --grants")
	}
}

func unknownLease(reason, message string) *authority.Grant {
	return &authority.Grant{Flaw: &authority.Breach{Check: CheckLease, Effect: authority.Unknown, Reason: reason, Clause: "its task lease", Message: message}}
}

// saved returns the snapshot of a lease that was saved with an action, or nil.
func (r *Run) saved(j *authority.Judgement) (*lease, error) {
	text := j.Fields.Get(fieldLease)
	if text == "" || j.Fields.Get(toolcall.System) != system {
		return nil, nil
	}
	if text != r.snapshotText {
		l, err := parseSnapshot(text)
		if err != nil {
			return nil, err
		}
		l.file = j.Input
		r.snapshotText, r.snapshot = strings.Clone(text), l
	}
	return r.snapshot, nil
}

// Watch holds an action to the facts established so far, to its approval, and to its recorded decision.
func (r *Run) Watch(j *authority.Judgement) {
	ours := j.Fields.Get(toolcall.System) == system
	if !ours && (len(r.files.leases) == 0 || j.Claimed == nil) {
		return
	}
	if l, ok := r.leaseOf.LoadAndDelete(j.Claimed); ok && j.Steps != nil {
		r.holdToFacts(j, l.(leased))
	}
	if ours && j.Steps != nil && len(r.files.missions) > 0 {
		r.approve(j)
		r.recompute(j)
	}
	if j.Steps != nil && j.Call != "" && (j.Claimed != nil || len(r.files.leases) > 0) {
		r.remember(j)
	}
}

func (r *Run) remember(j *authority.Judgement) {
	if _, seen := r.receipts[j.Call]; seen {
		return
	}
	effect := j.Effect()
	got := receipt{
		lease: j.Fields.Get(fieldLeaseID), service: j.Fields.Get(toolcall.Target), action: j.Fields.Get(toolcall.Operation),
		hash: j.Fields.Get("receipt_hash"), requestHash: j.Fields.Get("request_hash"),
		allowed: !j.Blocked() && effect != authority.Deny && effect != authority.Review,
	}
	if j.Fields.Get(toolcall.System) == system {
		got.mission = j.Session
	}
	r.receipts[j.Call] = got
}

func (r *Run) holdToFacts(j *authority.Judgement, l leased) {
	if i, seen := r.latestAt[l.ID]; seen {
		r.latest[i] = l.lease
	} else if r.files.lease(l.ID) == nil {
		r.latestAt[l.ID], r.latest = len(r.latest), append(r.latest, l.lease)
	}
	faults := sync.OnceValue(func() map[*fact][2]string { return l.faults(r.receipts) })
	for _, b := range l.bindings {
		if !j.MayMatch(b.when) {
			continue
		}
		f := l.fact(b.fact)
		why := faults()[f][1]
		if why == "" && !l.had(f, j) {
			why = "had not been added to the lease"
		}
		if why != "" {
			j.Add(authority.Breach{Check: CheckLease, Effect: authority.Deny, Reason: codeUnresolved, Grant: j.Claimed,
				Clause: "fact " + b.fact, Message: "the task had not established the fact " + b.fact + ": at this point it " + why})
		}
	}
}

// had reports whether a fact was in the lease by the time of an action, as far as the run shows.
func (l leased) had(f *fact, j *authority.Judgement) bool {
	if l.now != nil {
		return l.now.fact(f.id) != nil
	}
	// Only agent-authority's own records share the lease's clock.
	when, timed := j.When()
	return !timed || j.Fields.Get(toolcall.System) != system || !when.Before(f.created)
}

// approve answers a review with the approval that the request names, if the store was given.
func (r *Run) approve(j *authority.Judgement) {
	id := j.Fields.Get("approval_id")
	if id == "" || len(r.files.approvals) == 0 || !slices.ContainsFunc(j.Breaches, func(b authority.Breach) bool { return b.Effect == authority.Review }) {
		return
	}
	refuse := func(reason, message string) {
		j.Add(authority.Breach{Check: authority.CheckApproval, Effect: authority.Deny, Reason: reason, Grant: j.Grant, Clause: id, Message: message})
	}
	var context any
	unread := json.Unmarshal([]byte(j.Fields.Get(toolcall.Evidence)), &context) != nil
	switch a, found := r.files.approvals[id]; {
	case !found:
		refuse("approval_not_found", "its approval is not in the store")
	case !a.granted:
		refuse("approval_denied", "its approval was never given")
	case a.mission != j.Grant.ID || a.service != j.Fields.Get(toolcall.Target) || a.action != j.Fields.Get(toolcall.Operation),
		!j.Masked() && (unread || !reflect.DeepEqual(a.context, context)):
		refuse("approval_binding_mismatch", "its approval is for another request")
	default:
		r.approvals.Approve(j, a.Approval)
	}
}

// stateless lists the codes that follow from a mission, a lease and the request alone.
var stateless = []string{
	"invalid_request", "invalid_amount", "budget_currency_mismatch", "budget_exceeded", "mission_expired", "service_not_authorized", "explicit_deny",
	"action_not_authorized", "resource_context_missing", "resource_constraint_mismatch", "authority_context_missing",
}

func (r *Run) recompute(j *authority.Judgement) {
	recorded, code := j.Fields.Get(toolcall.Verdict), j.Fields.Get(foreign.FieldCode)
	fresh, why := decisionOf(j)
	switch {
	case j.Decision == "" || fresh == j.Decision || j.Grant == nil:
	case fresh == "": // the action is UNKNOWN already
	case fresh == event.Review && j.Decision == event.Allow && j.Fields.Get("approval_id") != "": // and so is this one
	case j.Decision == event.Deny && !slices.Contains(stateless, code):
		j.Differs(authority.Unknown, "needs_state", recorded, "it was denied ("+cmp.Or(code, j.Reason)+"), which the grants alone do not explain")
	default:
		j.Differs(authority.Deny, "verdict_mismatch", recorded, strings.TrimSuffix("it is recorded as "+recorded+", but the grants give "+fresh+": "+why, ": "))
	}
}

// Finish reports how each derived fact came about.
func (r *Run) Finish(result *authority.Result) {
	for _, l := range slices.Concat(r.files.leases, r.latest) {
		faults := l.faults(r.receipts)
		for i := range l.facts {
			f := &l.facts[i]
			found := finding.Passed(CheckLease, "the fact %s cites an allowed receipt of its lease; no record shows that the result held its value", f.id)
			if fault, unsound := faults[f]; unsound {
				found = finding.Failed(CheckLease, fault[0], "the fact %s %s", f.id, fault[1])
			} else if !f.derived {
				continue
			}
			if found.Records, found.Path = []string{cmp.Or(f.receipt, f.id)}, l.file; r.files.lease(l.ID) != nil {
				found.Line = f.line
			}
			result.Findings = append(result.Findings, found)
		}
	}
}
