// Package portcullis holds the calls in a portcullis log to the grid.
package portcullis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/ingest/toolcall"
	"receipts/internal/yamlfile"
)

// outcomes gives portcullis's word for each cell of the grid.
var outcomes = map[authority.Effect]string{authority.Allow: "allow", authority.Audit: "allow_with_audit", authority.Review: "require_approval"}

func profileOf(reversibility, blastRadius string) (p authority.Profile, valid bool) {
	p = authority.Profile{Irreversible: reversibility != "reversible", HighBlast: blastRadius != "low"}
	return p, slices.Contains([]string{"reversible", "irreversible"}, reversibility) && slices.Contains([]string{"low", "high"}, blastRadius)
}

// Recognise reports whether a file maps the names of tools to their profiles.
func Recognise(root *yaml.Node) bool {
	return root.Kind == yaml.MappingNode && len(root.Content) > 0 && yamlfile.Get(root.Content[1], toolcall.BlastRadius) != nil
}

// Load reads declared profiles as one Grant for any agent.
func Load(name string, root *yaml.Node) (*authority.Set, error) {
	r := authority.FileReader{Path: name}
	g := &authority.Grant{ID: "profiles", Tools: map[string]authority.Profile{}}
	for tool, n := range r.Fields(root, "the profiles") {
		var valid bool
		if g.Tools[tool.Value], valid = profileOf(r.Text(n, toolcall.Reversibility), r.Text(n, toolcall.BlastRadius)); !valid {
			r.Failf(n, "a profile needs reversibility (reversible or irreversible) and blast_radius (low or high)")
		}
	}
	return &authority.Set{Name: name, Grants: []*authority.Grant{g}}, r.Err
}

// A Run holds each call to the profile in its own line, unless the grants declare
// profiles, and recomputes its outcome. It is an authority.Claimer.
type Run struct{ declared bool }

// NewRun starts a run under a set of grants.
func NewRun(set *authority.Set) *Run {
	return &Run{slices.ContainsFunc(set.Grants, func(g *authority.Grant) bool { return g.Tools != nil })}
}

func ours(j *authority.Judgement) bool { return j.Fields.Get(toolcall.System) == "portcullis" }

// Claim takes the recorded profile as a grant. A word that is not known is the graver one.
func (r *Run) Claim(j *authority.Judgement) {
	if !r.declared && ours(j) {
		profile, _ := profileOf(j.Fields.Get(toolcall.Reversibility), j.Fields.Get(toolcall.BlastRadius))
		j.Claimed = &authority.Grant{ID: "recorded profile", Tools: map[string]authority.Profile{j.Tool: profile}}
	}
}

// Watch compares a line's profile with the declared one, its outcome with the
// cell, and its approval with the outcome.
func (r *Run) Watch(j *authority.Judgement) {
	if j.Steps == nil || !ours(j) {
		return
	}
	verdict, approved := cmp.Or(j.Fields.Get(toolcall.Verdict), "nothing"), j.Fields.Get(toolcall.Approved)
	profile, valid := profileOf(j.Fields.Get(toolcall.Reversibility), j.Fields.Get(toolcall.BlastRadius))
	if !valid {
		j.Differs(authority.Unknown, "profile_unreadable", verdict, "its profile is not one that portcullis writes")
	}
	for g := range j.Grant.Lineage() {
		declared, found := g.Tools[j.Tool]
		if !found {
			declared = authority.Profile{Irreversible: true, HighBlast: true}
		}
		if g.Tools != nil && declared != profile {
			j.Differs(authority.Deny, "profile_mismatch", verdict, fmt.Sprintf("%s is recorded as %s, but the grants make it %s", j.Tool, profile, declared))
			break
		}
	}
	asks := profile.Effect() == authority.Review
	switch cell := outcomes[profile.Effect()]; {
	case verdict != cell:
		j.Differs(authority.Deny, "verdict_mismatch", verdict, fmt.Sprintf("it is recorded as %s, but the grid gives %s for what is %s", verdict, cell, profile))
	case asks != (approved != "") || asks && approved != "true" && approved != "false":
		j.Differs(authority.Deny, "approval_mismatch", verdict, "its approval, "+cmp.Or(approved, "null")+", does not fit "+strings.ReplaceAll(cell, "_", " "))
	case approved == "true":
		j.Answer(authority.CheckGrid)
		j.Add(authority.Breach{Check: authority.CheckApproval, Effect: authority.Audit, Reason: "approved", Clause: "tools: " + profile.String(),
			Message: j.Tool + " is recorded as approved; the log does not say whether by a person"})
	}
}

// Finish adds nothing.
func (*Run) Finish(*authority.Result) {}
