package policy

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"receipts/internal/text"
	"receipts/internal/yamlfile"
)

// MaxSize is the largest file that Load reads, in bytes.
const MaxSize = yamlfile.MaxSize

var sections = []string{"network_policies", "network_middlewares", "filesystem_policy", "landlock", "process"}

// Load reads a whole policy, a NemoClaw preset, the output of "openshell policy
// get" or the simplified model, as YAML or JSON. Errors name path and a line.
func Load(path string, data []byte) (*Policy, error) {
	root, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	exported := bytes.HasPrefix(data, []byte("Version:"))
	if inner := yamlfile.Get(root, "policy"); inner != nil && inner.Kind == yaml.MappingNode && !hasSection(root) {
		root, exported = inner, true
	}
	l := newLoader(path, data)
	p := &Policy{Path: path, Root: root, exported: exported}
	switch version := yamlfile.Get(root, "version"); {
	case yamlfile.Get(root, "rules") != nil && !hasSection(root):
		l.simplified(p)
	case !hasSection(root) && (version == nil || len(root.Content) > 2):
		l.Failf(root, "not an OpenShell policy: %s", whatItIs(root))
	case version != nil && version.Value != "1":
		l.Failf(version, "not an OpenShell policy that can be read: its version is %q, not 1", version.Value)
	default:
		l.policy(p)
	}
	if l.Err != nil {
		return nil, l.Err
	}
	p.index()
	return p, nil
}

func hasSection(root *yaml.Node) bool {
	return slices.ContainsFunc(sections, func(key string) bool { return yamlfile.Get(root, key) != nil })
}

func whatItIs(root *yaml.Node) string {
	has := func(key string) bool { return yamlfile.Get(root, key) != nil }
	switch {
	case has("endpoints") && has("id"):
		return "it looks like a provider profile, which goes with --provider"
	case has("Hash") || has("hash"):
		return `it looks like the output of "openshell policy get" without --full`
	}
	return "it has none of " + strings.Join(sections, ", ")
}

func parse(path string, data []byte) (*yaml.Node, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data = withoutHeader(data)
	root, err := yamlfile.Parse(path, data)
	if err == nil {
		return root, nil
	}
	// A template is often not YAML at all, and the placeholder is the better message.
	for i, line := range strings.Split(string(data[:min(len(data), 1<<20)]), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if found := placeholder(line); found != "" {
			return nil, fmt.Errorf("%w\n%w", yamlfile.Errorf(path, i+1, "unfilled placeholder %s", found), err)
		}
	}
	return nil, err
}

// withoutHeader blanks what "openshell policy get" prints above a policy, so
// that lines keep their numbers. Nothing that could grant is ever taken for one.
func withoutHeader(data []byte) []byte {
	size, words := 0, false
	for line := range bytes.Lines(data) {
		content := string(bytes.TrimSpace(line))
		isSection := func(key string) bool {
			_, rest, found := strings.Cut(content, key)
			return found && (rest == "" || strings.HasPrefix(strings.TrimLeft(rest, "\"' \t"), ":"))
		}
		ruled := words && len(content) >= 3 && strings.Trim(content, "-") == ""
		switch {
		case ruled && len(bytes.TrimSpace(data[size+len(line):])) > 0:
			size += len(line)
			fallthrough
		case words && content == "version: 1" && bytes.HasPrefix(data, []byte("Version:")):
			return append(bytes.Repeat([]byte{'\n'}, bytes.Count(data[:size], []byte{'\n'})), data[size:]...)
		case content == "" || content[0] == '#' || content[0] == '%' || content == "---":
		case slices.ContainsFunc(sections, isSection) || isSection("rules") || isSection("endpoints"):
			return data
		default:
			words = true
		}
		size += len(line)
	}
	return data
}

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{[^{},:]*\}\}|\$\{[^{}]*\}|\$\([^()]*\)|__[A-Z][A-Z0-9_]*__|<[A-Za-z][\w .-]*>|\$[A-Z][A-Z0-9_]+\b`)
})

func placeholder(s string) string {
	if !strings.ContainsAny(s, "$<") && !strings.Contains(s, "{{") && !strings.Contains(s, "__") {
		return ""
	}
	return placeholderPattern().FindString(s)
}
