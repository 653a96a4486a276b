package reachdelta

import (
	"slices"

	"gopkg.in/yaml.v3"

	"receipts/internal/yamlfile"
	"receipts/policy"
)

// fixFiles mends one filesystem violation.
func (e *editor) fixFiles(v *Entry) {
	own, limit := e.policy.Filesystem, e.Boundary.Filesystem
	switch g := v.file; {
	case g != nil && !g.Baseline && !e.touched[g.Node]:
		e.touched[g.Node] = true
		yamlfile.Remove(e.fileList("read_only"), g.Node)
		yamlfile.Remove(e.fileList("read_write"), g.Node)
		if read := (policy.FileGrant{Name: g.Name}); g.Write && e.coveredBy(limit.Grants, read) {
			e.addReadOnly(g.Name, "made %s read-only")
		} else {
			e.did("dropped %s", access(*g))
		}
	case g != nil && g.Baseline && e.coveredBy(limit.Grants, policy.FileGrant{Name: g.Name}):
		e.addReadOnly(g.Name, "listed %s as read-only, which OpenShell would otherwise make writable")
	case g != nil && !g.Baseline:
	case own.Workdir && !limit.Workdir:
		yamlfile.Set(e.fileSection(), "include_workdir", yamlfile.Bool(false))
		e.did("dropped write access to the working directory")
	case len(own.Grants) == 0 && len(limit.Grants) > 0:
		e.addReadOnly(limit.Grants[0].Name, "listed the boundary's %s as read-only, since with no paths at all nothing is restricted")
	case len(e.Boundary.Rules) == 0 && len(e.policy.Rules) > 0:
		yamlfile.Set(e.policy.Root, "network_policies", yamlfile.Mapping())
		e.did("dropped every network rule")
	}
}

func (e *editor) fileSection() *yaml.Node {
	if yamlfile.IsNull(yamlfile.Get(e.policy.Root, "filesystem_policy")) {
		// Writing the section changes the default, so the old one is spelled out.
		yamlfile.Set(e.policy.Root, "filesystem_policy", yamlfile.Set(yamlfile.Mapping(), "include_workdir", yamlfile.Bool(true)))
	}
	return yamlfile.Get(e.policy.Root, "filesystem_policy")
}

func (e *editor) fileList(name string) *yaml.Node {
	if yamlfile.IsNull(yamlfile.Get(e.fileSection(), name)) {
		yamlfile.Set(e.fileSection(), name, yamlfile.List())
	}
	return yamlfile.Get(e.fileSection(), name)
}

func (e *editor) addReadOnly(path, format string) {
	if list := e.fileList("read_only"); !slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value == path }) {
		list.Content = append(list.Content, yamlfile.Quoted(path))
	}
	e.did(format, path)
}
