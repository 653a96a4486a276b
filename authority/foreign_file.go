package authority

import (
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/internal/yamlfile"
)

// A FileReader reads another system's grants, and collects what it must warn of.
type FileReader struct {
	yamlfile.Reader
	Findings []finding.Finding
}

// Doubt records an UNKNOWN about the file, and returns it.
func (r *FileReader) Doubt(n *yaml.Node, check, reason, format string, args ...any) *finding.Finding {
	f := finding.Undecided(check, reason, format, args...).At(r.Path, n.Line)
	if len(r.Findings) >= mostOfAKind {
		return &f
	}
	r.Findings = append(r.Findings, f)
	return &r.Findings[len(r.Findings)-1]
}

// Known reports the keys of a mapping that are not listed. Those systems ignore
// such keys, so a misspelt one silently lifts a bound.
func (r *FileReader) Known(n *yaml.Node, what string, keys ...string) {
	for key := range r.Fields(n, what) {
		if !slices.Contains(keys, key.Value) {
			r.Doubt(key, CheckGrant, "unknown_key", "%s has the key %.80q, which has no effect", what, key.Value)
		}
	}
}

// Text returns the text at a path of keys below n, or "".
func (r *FileReader) Text(n *yaml.Node, path ...string) string {
	for _, key := range path {
		n = yamlfile.Get(n, key)
	}
	if yamlfile.IsNull(n) {
		return ""
	}
	return r.String(n, path[len(path)-1])
}

// Time returns the time under a key of n, or zero if there is none.
func (r *FileReader) Time(n *yaml.Node, key string) (t time.Time) {
	if value := yamlfile.Get(n, key); !yamlfile.IsNull(value) {
		t = readTime(&r.Reader, value, key)
	}
	return t
}

// Items returns the items of a list, a single value as a list of one, and nothing for null.
func Items(n *yaml.Node) []*yaml.Node {
	if yamlfile.IsNull(n) {
		return nil
	}
	return items(n)
}
