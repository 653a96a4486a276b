package authority

import (
	"regexp/syntax"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/yamlfile"
)

// The limits on a grants file.
const (
	// MaxFile is the largest, in bytes.
	MaxFile = 8 << 20

	maxCompiled = 200 << 20 // about the bytes that its values take once compiled
	maxGrants   = 10_000
	maxDepth    = 100       // ancestors of a grant
	maxLimits   = 1000      // of a grant and its ancestors
	maxClauses  = 1_000_000 // counted again for each grant that inherits them
)

// Parse reads the YAML or JSON of any system's grants. It refuses a file whose
// patterns, with aliases expanded, would take too much memory to compile.
func Parse(name string, data []byte) (*yaml.Node, error) {
	root, err := yamlfile.Parse(name, data)
	if err == nil && compiledSize(root, false) > maxCompiled {
		return nil, yamlfile.Errorf(name, 0, "its values and patterns, with aliases expanded, are past the limit of %d MiB when compiled", maxCompiled>>20)
	}
	return root, err
}

// compiledSize takes every value to be a pattern, since the dialects differ in which are.
func compiledSize(n *yaml.Node, isRegex bool) int {
	const value, item, perByte, perStar, perClass, perInstruction = 300, 1500, 80, 300, 6000, 2000
	size, text := value, n.Value
	if n.Kind == yaml.SequenceNode {
		size += item * len(n.Content)
	}
	if isRegex {
		if tree, err := syntax.Parse(text, syntax.Perl); err == nil { // its reader reports any error
			size += perInstruction * instructions(tree)
		}
	} else if stars, classes := strings.Count(text, "*"), strings.Count(text, "?")+strings.Count(text, "["); stars+classes > 0 {
		forms := 1 << min(strings.Count(text, "**"), 3)
		size += forms * (perByte*len(text) + perStar*stars + perClass*classes)
	}
	for i := 0; i < len(n.Content) && size <= maxCompiled; i++ {
		underRegex := n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == "regex"
		size += compiledSize(n.Content[i], isRegex || underRegex)
	}
	return size
}

// instructions is about the length of a regular expression's program.
func instructions(re *syntax.Regexp) int {
	count := 1
	if re.Op == syntax.OpLiteral {
		count = len(re.Rune)
	}
	for _, sub := range re.Sub {
		count += instructions(sub)
	}
	return count * max(re.Min, re.Max, 1)
}

// tooDeep refuses a line of grants that would make each action cost too much.
func (l *loader) tooDeep(g *Grant, n *yaml.Node) bool {
	if g.ancestors() > maxDepth {
		l.Failf(n, "grant %q has more than %d ancestors", g.ID, maxDepth)
	}
	return l.Err != nil
}

// countClauses refuses grants that inherit too much.
func (l *loader) countClauses(nodes []*yaml.Node) {
	clauses := 0
	for i, g := range l.set.Grants {
		limits := 0
		for at := range g.Lineage() {
			limits, clauses = limits+len(at.Limits), clauses+len(at.Rules)+len(at.Conditions)+len(at.Limits)
		}
		if limits > maxLimits {
			l.Failf(nodes[i], "grant %q and its ancestors have more than %d limits", g.ID, maxLimits)
		} else if clauses > maxClauses {
			l.Failf(nodes[i], "the grants have more than %d rules, conditions and limits, with those that they inherit", maxClauses)
		}
	}
}
