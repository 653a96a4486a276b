// Package importer recognises whose grants a file holds, and audits a run with
// all that any of those systems records in it.
package importer

import (
	"errors"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"receipts/authority"
	"receipts/authority/mission"
	"receipts/authority/portcullis"
	"receipts/authority/runtimeverify"
	"receipts/authority/segurai"
	"receipts/finding"
	"receipts/internal/yamlfile"
)

// A File is one that grants are read from.
type File struct {
	Name string
	Data []byte
}

// Grants are what a run is held to.
type Grants struct {
	Set *authority.Set

	missions mission.Files
	system   string // whose policy it is, if it decides that system's recorded verdicts
}

// errMixed is for files that cannot be combined: an action gets the best answer
// of the grants that it may claim, so a second policy would weaken the first.
var errMixed = errors.New("several grants files must all be agent-authority's: missions, leases, revocations and approvals")

// Load reads our own grants or another system's, by content. With no file that
// grants anything, the built-in rules apply.
func Load(files ...File) (*Grants, error) {
	g := new(Grants)
	var advice []finding.Finding
	for _, file := range files {
		root, err := authority.Parse(file.Name, file.Data)
		switch {
		case err != nil:
		case yamlfile.Get(root, "expected_operations") != nil:
			advice = append(advice, intent(file.Name, root))
		case (mission.Recognise(root) || len(files) > 1 && mission.IsEmptyStore(root)) && g.Set == nil:
			g.system, err = "agent-authority", g.missions.Add(file.Name, root)
		case g.Set != nil || g.system != "":
			err = fmt.Errorf("%s: %w", file.Name, errMixed)
		default:
			err = g.load(file, root)
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if g.Set == nil && g.system == "" {
		g.Set = authority.Builtin()
	} else if g.Set == nil {
		g.Set, err = g.missions.Set()
	}
	if err != nil {
		return nil, err
	}
	g.Set.Findings = append(g.Set.Findings, advice...)
	return g, nil
}

func (g *Grants) load(file File, root *yaml.Node) (err error) {
	grants := yamlfile.Get(root, "grants")
	switch {
	case slices.ContainsFunc(authority.Items(grants), func(n *yaml.Node) bool { return yamlfile.Get(n, "identity") != nil }):
		g.Set, err = segurai.Load(file.Name, file.Data)
	case grants == nil && runtimeverify.Recognise(root):
		g.system = "runtimeverify"
		g.Set, err = runtimeverify.Load(file.Name, root)
	case grants == nil && portcullis.Recognise(root):
		g.Set, err = portcullis.Load(file.Name, root)
	default:
		g.Set, err = authority.Read(file.Name, root)
	}
	return err
}

// intent describes the output of segurai's intent compiler. A model wrote it, so it grants nothing.
func intent(name string, root *yaml.Node) finding.Finding {
	f := finding.Finding{Check: authority.CheckAdvice, Status: finding.NotApplicable, Reasons: []string{"advice"}, Path: name,
		Message: "a model's compiled intent, which grants and forbids nothing"}
	for _, key := range []string{"goal", "expected_operations", "expected_targets", "implied_constraints"} {
		var values []string
		for _, item := range authority.Items(yamlfile.Get(root, key)) {
			values = append(values, item.Value)
		}
		f.Details = append(f.Details, fmt.Sprintf("%s: %.400s", key, fmt.Sprintf("%q", values)))
	}
	return f
}

// ForCheck returns the grants for deciding one action by itself.
func (g *Grants) ForCheck() (*authority.Set, error) {
	if g.missions.HasLease() {
		return nil, errors.New("a task lease depends on the receipts before an action, so only audit can hold one to it")
	}
	return g.Set, nil
}
