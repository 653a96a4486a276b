package tighten

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/yamlfile"
)

// A path leads to a node by keys and indexes. An anchor's node is shared by its
// users, so only a path says which use of it is meant.
type path []any

func (p path) to(steps ...any) path { return slices.Concat(p, steps) }

// find returns the node at p, or nil.
func (p path) find(n *yaml.Node) *yaml.Node {
	for _, step := range p {
		if key, ok := step.(string); ok {
			n = yamlfile.Get(n, key)
		} else {
			n = n.Content[step.(int)]
		}
	}
	return n
}

// An edit puts nodes in the place of one: none to remove it, or several in a list.
// A key that is not there is added.
type edit struct {
	at     path
	with   []*yaml.Node
	rename string // the key's new name
	each   string // if set, the node is repeated with each of the nodes as this key's value
}

func remove(at path) []edit                      { return []edit{{at: at}} }
func replace(at path, with ...*yaml.Node) []edit { return []edit{{at: at, with: with}} }

// with returns the file with edits made.
func (d document) with(edits []edit) ([]byte, error) {
	root := yamlfile.Clone(d.root)
	changes := map[*yaml.Node]edit{}
	for _, e := range edits {
		if n := e.at.find(root); n != nil {
			changes[n] = e
		} else if e.with != nil {
			last := len(e.at) - 1
			parent := e.at[:last].find(root)
			parent.Content = append(parent.Content, yamlfile.Word(e.at[last].(string)), e.with[0])
		}
	}
	sweep(root, changes)
	refer(root, map[string]*yaml.Node{})
	data, err := yamlfile.Encode(root, d.head, d.foot)
	return blankLines(data), err
}

func sweep(n *yaml.Node, changes map[*yaml.Node]edit) {
	var content []*yaml.Node
	for _, child := range n.Content {
		e, changed := changes[child]
		if !changed {
			sweep(child, changes)
			content = append(content, child)
			continue
		}
		if e.each != "" {
			sweep(child, changes)
			for i, value := range e.with {
				content = append(content, yamlfile.Set(again(child, i), e.each, yamlfile.Clone(value)))
			}
			continue
		}
		var key *yaml.Node
		if n.Kind == yaml.MappingNode {
			key = content[len(content)-1]
			if key.Value = cmp.Or(e.rename, key.Value); e.with == nil {
				content = content[:len(content)-1]
			}
		}
		for i, added := range e.with {
			if added = yamlfile.Clone(added); i == 0 {
				inherit(added, child, key)
			}
			content = append(content, added)
		}
	}
	n.Content = content
}

// inherit gives a node the comments of the one that it replaces.
func inherit(n, old, key *yaml.Node) {
	n.HeadComment, n.FootComment = old.HeadComment, old.FootComment
	switch {
	case n.Kind == yaml.ScalarNode || n.Style&yaml.FlowStyle != 0:
		n.LineComment = old.LineComment
	case old.LineComment == "":
	case key != nil:
		key.LineComment = old.LineComment
	default:
		n.HeadComment = strings.TrimSpace(n.HeadComment + "\n" + old.LineComment)
	}
}

// again returns copy number i of a node. Only the first, number 0, has its comments.
func again(n *yaml.Node, i int) *yaml.Node {
	if i == 0 {
		return yamlfile.Clone(n)
	}
	out := *n
	out.HeadComment, out.LineComment, out.FootComment, out.Content = "", "", "", nil
	for _, child := range n.Content {
		out.Content = append(out.Content, again(child, i))
	}
	return &out
}

func quotedAll(texts []string) []*yaml.Node {
	nodes := make([]*yaml.Node, len(texts))
	for i, s := range texts {
		nodes[i] = yamlfile.Quoted(s)
	}
	return nodes
}

func splitLines(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") }
