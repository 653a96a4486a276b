package tighten

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/yamlfile"
	"receipts/replay"
	"receipts/report"
)

// Grants audits each source as one run, and proposes a grants file that has only
// what was used of the one in data.
func Grants(name string, data []byte, sources []ingest.Source, from string, w replay.Window) (*Proposal, error) {
	root, err := authority.Parse(name, data)
	if err != nil {
		return nil, err
	}
	set, err := authority.Read(name, root)
	if err != nil {
		return nil, err
	}
	var evidence replay.Evidence
	c := newCensus(set, &evidence, w)
	for _, src := range sources {
		auditor := authority.NewAuditor(set, c)
		err := evidence.Read(src, from, func(seq int, e *event.Event) { auditor.Add(e, action.Place{Input: src.Name, Seq: seq}) })
		if auditor.Finish(); err != nil {
			return nil, err
		}
	}
	p := newProposal("grants", evidence, w)
	if p.Damage != nil {
		return p, nil
	}
	if p.Events == 0 {
		return nil, fmt.Errorf("nothing to tighten by: no tool call, process launch or connection was found%s", w)
	}
	t := trimmer{census: c, file: newDocument(root, data), set: set, applied: map[change]bool{}}
	for i, g := range set.Grants {
		t.trim(c.uses[g], path{"grants", i})
	}
	t.prove(p)
	t.list(p)
	return p, nil
}

// A trimmer turns a census into edits of a grants file.
type trimmer struct {
	*census
	file    document
	set     *authority.Set
	edits   []edit
	applied map[change]bool
}

// A change is a Permission, whoever it is listed for.
type change struct{ grant, kind, permission, recommendation string }

func changeOf(u *Permission) change {
	return change{u.Reference, u.Kind, u.Permission, u.Recommendation}
}

func (t *trimmer) trim(u *grantUse, at path) {
	cuts := t.cuts(u, at)
	for _, cut := range cuts {
		t.edits, t.applied[changeOf(cut)] = append(t.edits, cut.edits...), true
	}
}

// cuts lists what a use did not need of its grant, which is written at at.
func (t *trimmer) cuts(u *grantUse, at path) (cuts []*Permission) {
	g := u.grant
	add := func(kind, permission, advice string, edits ...edit) *Permission {
		by := cmp.Or(g.Principal, t.set.Name)
		if g.Parent != nil {
			by = cmp.Or(g.Parent.Holder, by)
		}
		cuts = append(cuts, &Permission{GrantedBy: by, Reference: g.ID, Kind: kind, Permission: permission, Recommendation: advice, edits: edits})
		return cuts[len(cuts)-1]
	}
	for i, s := range []*scope{&u.operations, &u.targets} {
		kind := []string{"operation", "target"}[i]
		edits := t.rewrite(s, at.to(kind+"s"))
		for _, it := range s.items {
			if !it.used {
				add(kind, it.pattern.Text, "remove", edits...)
			} else if it.narrows() {
				add("wildcard", it.pattern.Text, "narrow the "+kind+"s to "+strings.Join(sortedSet(it.names), ", "), edits...).Used = sortedSet(it.names)
			} else {
				continue
			}
			edits = nil
		}
	}
	if mayBeIrreversible(g) && !u.irreversible {
		add("irreversible", "actions that cannot be undone", "set irreversible: false", replace(at.to("irreversible"), yamlfile.Word("false"))...)
	}
	for i := range u.limits {
		for _, b := range u.bounds(i) {
			if authority.Exceeds(b.Granted.Rat, b.Recommended.Rat) {
				add("size limit", fmt.Sprintf("%s: %s %s%s", b.Bound, b.Granted, b.Unit, condition(g.Limits[i].When)), fmt.Sprintf("lower to %s: the largest was %s", b.Recommended, b.Largest),
					replace(at.to("limits", i, b.Bound), yamlfile.Word(b.Recommended.String()))...)
			}
		}
	}
	for id, edits := range t.unusedRules(u, at) {
		add("rule", id, "remove", edits...)
	}
	return cuts
}

func condition(when authority.Match) (s string) {
	for i, test := range when {
		s += []string{" when ", " and "}[min(i, 1)] + test.String()
	}
	return s
}

// rewrite returns the edit that leaves a list with only what was used of it.
func (t *trimmer) rewrite(s *scope, at path) []edit {
	out, old := yamlfile.Flow(yamlfile.List()), at.find(t.file.root)
	written := []*yaml.Node{old}
	if old != nil && old.Kind == yaml.SequenceNode {
		out.Style, written = old.Style, old.Content
	}
	var listed []string
	for _, it := range s.items {
		if it.used && it.literal {
			listed = append(listed, it.pattern.Text)
		}
	}
	for i, it := range s.items {
		var nodes []*yaml.Node
		switch {
		case it.narrows():
			names := slices.DeleteFunc(sortedSet(it.names), func(name string) bool { return slices.Contains(listed, name) })
			nodes, listed = quotedAll(names), append(listed, names...)
		case it.used && s.inherited:
			nodes = quotedAll([]string{it.pattern.Text})
		case it.used:
			nodes = written[i : i+1]
		}
		if it.narrows() && !s.inherited && len(nodes) > 0 {
			inherit(nodes[0], written[i], nil)
		}
		out.Content = append(out.Content, nodes...)
	}
	if out.Content == nil {
		yamlfile.Flow(out)
	}
	return replace(at, out)
}

// unusedRules yields the id of each written rule that allows and never matched.
func (t *trimmer) unusedRules(u *grantUse, at path) iter.Seq2[string, []edit] {
	return func(yield func(string, []edit) bool) {
		node := at.find(t.file.root)
		written := yamlfile.Get(node, "rules")
		if written == nil {
			return
		}
		// The rules that a grant extends come before or after its own, as its keys do.
		first := 0
		if extends := yamlfile.Get(node, "extends"); extends != nil && slices.Index(node.Content, extends) < slices.Index(node.Content, written) {
			first = len(u.rules) - len(written.Content)
		}
		var otherwise []edit
		if yamlfile.Get(node, "otherwise") == nil { // losing the last allow would change the default
			otherwise = replace(at.to("otherwise"), yamlfile.Word(u.grant.Otherwise.String()))
		}
		for i := range written.Content {
			if r := &u.grant.Rules[first+i]; r.Effect == authority.Allow && !u.rules[first+i] {
				if !yield(r.ID, append(remove(at.to("rules", i)), otherwise...)) {
					return
				}
				otherwise = nil
			}
		}
	}
}

// prove loads the proposal, and judges by it each action that a cut could touch.
func (t *trimmer) prove(p *Proposal) {
	data, err := t.file.with(t.edits)
	var tighter *authority.Set
	if err == nil {
		tighter, err = authority.Load("the proposal", data)
	}
	if err == nil {
		err = t.stillAllowed(tighter)
	}
	if err != nil {
		p.findings = append(p.findings, finding.Undecided("actions_pass", "not_proven", "nothing can be proposed: %v", err).At(t.set.Name, 0))
		return
	}
	p.YAML = data
	p.findings = append(p.findings, finding.Passed("actions_pass", "the proposal only cuts, and still allows the first use of each permission, the first action of %s, and the largest change under each limit", report.Count(len(t.sampled), "kind")))
	if wider := widerChildren(tighter); len(wider) > len(widerChildren(t.set)) {
		p.findings = append(p.findings, finding.Undecided("narrowing", "child_left_wider", "audit will object to the proposal until a child is cut as its parent was: %s", wider[0].Message))
	}
	if t.unattributed > 0 {
		p.findings = append(p.findings, finding.Undecided("attribution", "agent_unknown", "no grant is known for %s, and what they needed may have been cut", report.Count(t.unattributed, "action")))
	}
	if t.undecided > 0 {
		p.Kept = append(p.Kept, Note{What: "what " + report.Count(t.undecided, "action") + " may have needed", Why: "they were not blocked, and need review or cannot be judged; see audit"})
	}
	if t.outside > 0 {
		p.Denied = append(p.Denied, Note{What: report.Count(t.outside, "action"), Why: "went ahead outside the grants, which is not use; see audit"})
	}
}

// widerChildren returns what an audit would hold against the grants' delegations.
func widerChildren(set *authority.Set) []finding.Finding {
	bare := authority.Set{Name: set.Name, Grants: set.Grants}
	bare.CheckDelegation()
	return slices.DeleteFunc(bare.Findings, func(f finding.Finding) bool { return f.Status != finding.Fail && f.Status != finding.Unknown })
}

func (t *trimmer) stillAllowed(tighter *authority.Set) error {
	for _, g := range t.set.Grants {
		for i := range t.uses[g].limits {
			if a := t.uses[g].limits[i].sample; a != nil {
				t.samples = append(t.samples, a)
			}
		}
	}
	for _, a := range t.samples {
		old, now := authority.Judgement{Action: *a}, authority.Judgement{Action: *a}
		t.set.Judge(&old)
		if tighter.Judge(&now); now.Effect() > old.Effect() {
			return fmt.Errorf("%.200s would no longer be allowed", a)
		}
	}
	return nil
}

// list gives the proposal its identities, those with most unused first, and their rows.
func (t *trimmer) list(p *Proposal) {
	for _, id := range t.identities {
		id.summarise()
		id.Confidence = p.rate(id.Sessions)
		for _, u := range id.uses {
			for _, cut := range t.cuts(u, path{"grants", slices.Index(t.set.Grants, u.grant)}) {
				cut.Identity, cut.sessions, cut.actions = id.Identity, id.Sessions, id.Actions
				if cut.Applied = p.YAML != nil && t.applied[changeOf(cut)]; !cut.Applied && id.guest {
					cut.Recommendation = "in a grant of its own, " + cut.Recommendation
				}
				id.unused = append(id.unused, cut)
			}
		}
	}
	p.Identities = slices.SortedFunc(slices.Values(t.identities), func(a, b *Identity) int {
		return cmp.Or(len(b.unused)-len(a.unused), cmp.Compare(a.Identity, b.Identity))
	})
	for _, id := range p.Identities {
		p.Unused = append(p.Unused, id.unused...)
	}
}
