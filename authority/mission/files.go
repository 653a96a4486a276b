package mission

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/toolcall"
	"receipts/internal/yamlfile"
)

// Files collects missions, leases, and the stores of revocations and approvals.
// Its zero value is ready to use.
type Files struct {
	names     []string
	missions  []*mission
	leases    []*lease
	revoked   map[string]time.Time
	approvals map[string]approval
	findings  []finding.Finding
}

func has(n *yaml.Node, key string) bool { return yamlfile.Get(n, key) != nil }

// isStore reports whether n maps ids to records that have a key.
func isStore(n *yaml.Node, key string) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) > 0 && has(n.Content[1], key)
}

// IsEmptyStore reports whether a file could be a store in which nothing was revoked or approved yet.
func IsEmptyStore(root *yaml.Node) bool {
	return root.Kind == yaml.MappingNode && len(root.Content) == 0
}

// Recognise reports whether Add takes a file.
func Recognise(root *yaml.Node) bool {
	return has(root, "lease_id") || has(root, "mission_id") && (has(root, "resources") || has(root, "objective")) ||
		isStore(root, "revoked_at") || isStore(root, "approval_id")
}

// Add reads one file.
func (f *Files) Add(name string, root *yaml.Node) error {
	r := reader{&authority.FileReader{Path: name}}
	if f.revoked == nil {
		f.revoked, f.approvals = map[string]time.Time{}, map[string]approval{}
	}
	switch {
	case IsEmptyStore(root):
	case has(root, "lease_id"):
		l := r.lease(root)
		if f.lease(l.ID) != nil {
			r.Failf(root, "the lease %q was given already", l.ID)
		}
		f.leases = append(f.leases, l)
	case isStore(root, "revoked_at"):
		for id, record := range r.Fields(root, "revocations") {
			if f.revoked[id.Value] = r.Time(record, "revoked_at"); f.revoked[id.Value].IsZero() {
				r.Failf(record, "a revocation needs revoked_at")
			}
		}
	case isStore(root, "approval_id"):
		for id, record := range r.Fields(root, "approvals") {
			f.approvals[id.Value] = r.approval(id.Value, record)
		}
	default:
		m := r.mission(root)
		if f.mission(m.ID) != nil {
			r.Failf(root, "the mission %q was given already", m.ID)
		}
		f.missions = append(f.missions, m)
	}
	f.names, f.findings = append(f.names, name), append(f.findings, r.Findings...)
	return r.Err
}

func (f *Files) mission(id string) *mission {
	if i := slices.IndexFunc(f.missions, func(m *mission) bool { return m.ID == id }); i >= 0 {
		return f.missions[i]
	}
	return nil
}

func (f *Files) lease(id string) *lease {
	if i := slices.IndexFunc(f.leases, func(l *lease) bool { return l.ID == id }); i >= 0 {
		return f.leases[i]
	}
	return nil
}

// HasLease reports whether a lease was added. Only a Run holds actions to one.
func (f *Files) HasLease() bool { return len(f.leases) > 0 }

// Set links the missions, compares each with its parent, and returns them. Call it once.
func (f *Files) Set() (*authority.Set, error) {
	for _, l := range f.leases {
		if f.mission(l.mission) == nil {
			f.missions = append(f.missions, absent(l.mission, l.Principal, l.Holder))
		}
	}
	if len(f.missions) == 0 {
		return nil, fmt.Errorf("%s: revocations and approvals grant nothing; give the mission as well", f.names[0])
	}
	set := &authority.Set{Name: strings.Join(f.names, ", "), Findings: f.findings, Choose: f.choose}
	for _, m := range f.missions {
		set.Grants = append(set.Grants, &m.Grant)
		m.Revoked = f.revoked[m.ID]
		for _, found := range f.link(m) {
			set.Findings = append(set.Findings, found.At(m.file, 0))
		}
	}
	for _, m := range f.missions {
		for _, found := range slices.Concat(m.Widenings(), m.Misplaced(), unpermitted(m)) {
			set.Findings = append(set.Findings, found.At(m.file, 0))
		}
		if m.Parent == nil && m.MaxDepth != nil {
			*m.MaxDepth -= m.Depth // with no parent to show that it is a remainder, it bounds the whole depth
		}
	}
	return set, nil
}

// absent stands for a mission that was named and not given.
func absent(id, principal, holder string) *mission {
	m := &mission{ID: id, Principal: principal, Holder: holder, Codes: missionCodes}
	m.Flaw = notGiven(id)
	return m
}

func notGiven(id string) *authority.Breach {
	return &authority.Breach{Check: authority.CheckGrant, Effect: authority.Unknown, Reason: "mission_missing",
		Clause: "mission " + id, Message: "it also depends on the mission " + id + "; give that with another --grants"}
}

// link gives m its parent, unless that would close a cycle.
func (f *Files) link(m *mission) []finding.Finding {
	parent := f.mission(m.parent)
	switch {
	case m.parent == "":
	case parent == nil:
		m.Flaw = notGiven(m.parent)
		m.Revoked = authority.Earliest(m.Revoked, f.revoked[m.parent])
	default:
		if cycle := m.Link(&parent.Grant); cycle != nil || m.Depth == parent.Depth+1 {
			return cycle
		}
		return []finding.Finding{finding.Failed(authority.CheckDelegation, "depth_mismatch", "the mission %s is at depth %d under a parent at depth %d", m.ID, m.Depth, parent.Depth)}
	}
	return nil
}

// unpermitted reports a child of a mission that sets no maximum depth, which then is 0.
func unpermitted(m *mission) []finding.Finding {
	if m.Parent == nil || m.Parent.MaxDepth != nil || m.Parent.Flaw != nil {
		return nil
	}
	return []finding.Finding{finding.Failed(authority.CheckDelegation, "delegation_depth_exceeded", "the mission %s has a child, %s, but no max_delegation_depth", m.Parent.ID, m.ID)}
}

// choose takes the mission that a receipt names. A request that names neither
// mission nor agent is held to the last of a single line of missions.
func (f *Files) choose(a *action.Action) []*authority.Grant {
	if a.Fields.Get(toolcall.System) == system && a.Session != "" {
		m := f.mission(a.Session)
		if m == nil || a.Agent != "" && a.Agent != m.Holder || a.Person != "" && a.Person != m.Principal {
			return []*authority.Grant{}
		}
		return []*authority.Grant{&m.Grant}
	}
	for i := 0; a.Agent == "" && i < len(f.missions); i++ {
		if m := f.missions[i]; len(slices.Collect(m.Lineage())) == len(f.missions) {
			return []*authority.Grant{&m.Grant}
		}
	}
	return nil
}

// Replay reads one mission and returns a function that decides a request's event
// as if it were the first of its run, under the lease saved with it if any. The
// decision is allow, review or deny, or empty if it cannot be told. The function
// may be called from several goroutines.
func Replay(name string, data []byte) (func(*event.Event) (decision, reason string), error) {
	root, err := authority.Parse(name, data)
	if err != nil {
		return nil, err
	}
	r := reader{&authority.FileReader{Path: name}}
	m := r.mission(root)
	return func(e *event.Event) (string, string) {
		j := &authority.Judgement{Event: *e}
		new(action.Classifier).Describe(&j.Action)
		m.Judge(j)
		breaches := j.Breaches
		if snapshot := e.Fields.Get(fieldLease); snapshot != "" {
			l, err := parseSnapshot(snapshot)
			if err != nil {
				return "", err.Error()
			}
			l.grant(&j.Action, l, l.completed).Judge(j)
			j.Breaches = append(j.Breaches, breaches...)
		}
		return decisionOf(j)
	}, r.Err
}

func parseSnapshot(text string) (*lease, error) {
	const name = "the lease saved with the request"
	root, err := authority.Parse(name, []byte(text))
	if err != nil {
		return nil, err
	}
	r := reader{&authority.FileReader{Path: name}}
	l := r.lease(root)
	return l, r.Err
}

// decisionOf returns a judged action's decision, and the code and words of its strictest breach.
func decisionOf(j *authority.Judgement) (decision, reason string) {
	effect := j.Effect()
	if i := slices.IndexFunc(j.Breaches, func(b authority.Breach) bool { return b.Effect == effect }); i >= 0 {
		reason = j.Breaches[i].Reason + " (" + j.Breaches[i].Message + ")"
	}
	return [...]string{event.Allow, event.Allow, event.Review, "", event.Deny}[effect], reason
}
