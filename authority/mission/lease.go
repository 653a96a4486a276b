package mission

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/internal/yamlfile"
)

var leaseCodes = map[string]string{"expired": "task_lease_expired", "revoked": "task_lease_completed"}

// A lease narrows a mission to one task. Its Grant binds beside the mission's.
type lease struct {
	authority.Grant // ends at the time of completion, if it gives one

	mission, file string
	completed     bool
	bindings      []binding
	facts         []fact
}

// A binding demands that a field of a request's context be a fact's value.
type binding struct {
	when authority.Match
	fact string
}

type fact struct {
	id      string
	values  []action.Value
	created time.Time
	line    int

	derived                                 bool
	from                                    []string
	lease, receipt, service, action, source string // source is the selector
	receiptHash, requestHash                string
}

func (r reader) lease(n *yaml.Node) *lease {
	r.Known(n, "the lease", "version", "lease_id", "mission_id", "principal_id", "agent_id", "request", "status",
		"created_at", "expires_at", "completed_at", "completion_reason", "bindings", "facts")
	l := &lease{mission: r.Text(n, "mission_id"), file: r.Path, completed: r.Text(n, "status") != "active"}
	l.Grant = authority.Grant{
		ID: r.Text(n, "lease_id"), Principal: r.Text(n, "principal_id"), Holder: r.Text(n, "agent_id"),
		Expires: r.Time(n, "expires_at"), Revoked: r.Time(n, "completed_at"), Codes: leaseCodes,
	}
	if l.ID == "" || l.mission == "" || r.Text(n, "status") == "" {
		r.Failf(n, "a lease needs lease_id, mission_id and status")
	}
	for _, f := range r.List(yamlfile.Get(n, "facts"), "facts") {
		l.facts = append(l.facts, r.fact(f))
	}
	bindings := r.List(yamlfile.Get(n, "bindings"), "bindings")
	if len(bindings) > mostEntries {
		r.Failf(n, "a lease may have at most %d bindings", mostEntries)
		return l
	}
	for _, b := range bindings {
		r.bind(l, b)
	}
	return l
}

func (r reader) fact(n *yaml.Node) fact {
	origin := yamlfile.Get(n, "provenance")
	f := fact{
		id: r.Text(n, "fact_id"), created: r.Time(n, "created_at"), line: n.Line,
		derived: r.Text(origin, "type") != "root", from: r.Strings(yamlfile.Get(origin, "from"), "from"),
		lease: r.Text(origin, "task_lease_id"), receipt: r.Text(origin, "receipt_id"),
		service: r.Text(origin, "source_service"), action: r.Text(origin, "source_action"), source: strings.TrimSpace(r.Text(origin, "selector")),
		receiptHash: r.Text(origin, "receipt_hash"), requestHash: r.Text(origin, "source_request_hash"),
	}
	for _, item := range authority.Items(yamlfile.Get(n, "value")) {
		kind := map[string]action.Type{"!!str": action.Text, "!!int": action.Number, "!!float": action.Number, "!!bool": action.Bool}
		if valueType, ok := kind[item.ShortTag()]; ok {
			f.values = append(f.values, action.Value{Text: item.Value, Type: valueType})
		}
	}
	return f
}

func (r reader) bind(l *lease, n *yaml.Node) {
	b, field := binding{fact: r.Text(n, "fact_id")}, r.Text(n, "context_field")
	if r.Text(n, "service") == "" || r.Text(n, "action") == "" || b.fact == "" || field == "" {
		r.Failf(n, "a binding needs service, action, context_field and fact_id")
		return
	}
	b.when = authority.Match{r.patterns("target", yamlfile.Get(n, "service"), true), r.patterns("operation", yamlfile.Get(n, "action"), true)}
	f := l.fact(b.fact)
	if f == nil {
		l.Rules = append(l.Rules, deny(codeUnresolved, "the task has not established the fact "+b.fact, b.when))
		return
	}
	same := authority.MustTest("evidence." + field)
	same.Op, same.Values, same.Optional = authority.In, f.values, true
	delta := authority.Rule{ID: "authority_delta_required", Effect: authority.Review, Reason: "its " + field + " is not the fact " + b.fact + ", so it needs new authority"}
	l.Rules = append(l.Rules, contextRules(b.when, authority.Match{authority.Present("evidence." + field)}, "authority_context_missing", delta, authority.Match{same})...)
	l.bindings = append(l.bindings, b)
}

const codeUnresolved = "authority_fact_unresolved"

// fact returns the first fact with an id, since none can be replaced.
func (l *lease) fact(id string) *fact {
	if i := slices.IndexFunc(l.facts, func(f fact) bool { return f.id == id }); i >= 0 {
		return &l.facts[i]
	}
	return nil
}

// grant returns the lease as it stood for one action. now is the snapshot saved
// with the action, if any; it settles what the clock cannot.
func (l *lease) grant(a *action.Action, now *lease, ended bool) *authority.Grant {
	g := l.Grant
	when, timed := a.When()
	switch {
	case ended || l.completed && l.Revoked.IsZero():
		g.Revoked = time.Time{}
		g.Flaw = &authority.Breach{Check: authority.CheckRevocation, Effect: authority.Deny, Reason: "revoked", Grant: &g,
			Clause: "status: completed", Message: "the task had been completed"}
	case now != nil && (!timed || !when.After(l.Revoked)):
		g.Revoked = time.Time{}
	}
	return &g
}

// A receipt is what a lease's facts need to know of an earlier action.
type receipt struct {
	lease, mission, service, action string
	hash, requestHash               string // if the receipt itself was read
	allowed                         bool
}

// faults returns, for each derived fact that does not stand on the receipts so
// far, a code and the reason in words.
func (l *lease) faults(receipts map[string]receipt) map[*fact][2]string {
	faults, sound, seen := map[*fact][2]string{}, map[string]bool{}, map[string]bool{}
	for i := range l.facts {
		f := &l.facts[i]
		code, words := "", ""
		if seen[f.id] {
			code, words = "fact_exists", "repeats the id of an earlier fact"
		} else if f.derived {
			code, words = l.fault(f, receipts, sound)
		}
		if code != "" {
			faults[f] = [2]string{code, words}
		}
		sound[f.id], seen[f.id] = sound[f.id] || code == "", true
	}
	return faults
}

func (l *lease) fault(f *fact, receipts map[string]receipt, sound map[string]bool) (code, words string) {
	r, found := receipts[f.receipt]
	switch {
	case !found:
		return "receipt_required", "cites no receipt that the run has shown"
	case !r.allowed:
		return "receipt_not_authorized", "cites a request that was not allowed"
	case r.mission != "" && r.mission != l.mission:
		return "receipt_mission_mismatch", "cites a receipt of another mission"
	case r.lease != l.ID || f.lease != l.ID:
		return "receipt_lease_mismatch", "cites a receipt of another lease"
	case differ(f.service, r.service) || differ(f.action, r.action) || differ(f.requestHash, r.requestHash):
		return "receipt_source_mismatch", "names another service, action or request than its receipt"
	case differ(f.receiptHash, r.hash):
		return "receipt_hash_mismatch", "cites another receipt than the one that the run shows under that id"
	case f.source == "":
		return "selector_required", "does not say which part of the result it is"
	case len(f.from) == 0:
		return "parent_fact_required", "has no parent fact"
	case slices.ContainsFunc(f.from, func(id string) bool { return !sound[id] }):
		return "parent_fact_missing", "has a parent that is not an earlier, sound fact"
	case !l.Revoked.IsZero() && f.created.After(l.Revoked):
		return "task_lease_completed", "was added after the task was completed"
	}
	return "", ""
}

// differ reports whether two records of one thing are both there and disagree.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// An approval is a person's answer, from agent-authority's store.
type approval struct {
	authority.Approval
	granted                  bool
	mission, service, action string
	context                  any
}

func (r reader) approval(id string, n *yaml.Node) approval {
	status := r.Text(n, "status")
	a := approval{granted: status == "approved" || status == "consumed", mission: r.Text(n, "mission_id"), service: r.Text(n, "service"), action: r.Text(n, "action")}
	a.Approval = authority.Approval{Action: id, By: r.Text(n, "decided_by"), NotBefore: r.Time(n, "decided_at"), Expires: r.Time(n, "expires_at")}
	context := map[string]any{}
	if value := yamlfile.Get(n, "context"); !yamlfile.IsNull(value) && value.Decode(&context) != nil {
		r.Failf(value, "an approval's context is not an object")
	}
	// Through JSON, so that it compares with a request's.
	if text, err := json.Marshal(context); err != nil || json.Unmarshal(text, &a.context) != nil {
		r.Failf(n, "an approval's context is not JSON")
	}
	return a
}
