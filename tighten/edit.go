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
	c := changes{edits: map[*yaml.Node]edit{}, added: map[*yaml.Node][]*yaml.Node{}}
	for _, e := range edits {
		if n := e.at.find(d.root); n != nil {
			c.edits[n] = e
		} else if e.with != nil {
			last := len(e.at) - 1
			parent := e.at[:last].find(d.root)
			c.added[parent] = append(c.added[parent], yamlfile.Word(e.at[last].(string)), e.with[0])
		}
	}
	root := c.apply(d.root)
	refer(root, map[string]*yaml.Node{})
	data, err := yamlfile.Encode(root, d.head, d.foot)
	return blankLines(data), err
}

// changes are edits by the node that they replace, and new keys and values by their mapping.
type changes struct {
	edits map[*yaml.Node]edit
	added map[*yaml.Node][]*yaml.Node
}

// apply returns a copy of a tree, with the changes.
func (c changes) apply(n *yaml.Node) *yaml.Node {
	out := *n
	if n.Kind == yaml.ScalarNode {
		return &out
	}
	out.Content = make([]*yaml.Node, 0, len(n.Content))
	for _, child := range n.Content {
		switch e, changed := c.edits[child]; {
		case !changed:
			out.Content = append(out.Content, c.apply(child))
		case e.each != "":
			for i, value := range e.with {
				out.Content = append(out.Content, yamlfile.Set(again(c.apply(child), i), e.each, yamlfile.Clone(value)))
			}
		default:
			e.put(&out, child)
		}
	}
	out.Content = append(out.Content, c.added[n]...)
	return &out
}

// put ends a node's content with what takes the place of an old child.
func (e edit) put(n, old *yaml.Node) {
	var key *yaml.Node
	if last := len(n.Content) - 1; n.Kind == yaml.MappingNode {
		key = n.Content[last]
		if key.Value = cmp.Or(e.rename, key.Value); e.with == nil {
			n.Content = n.Content[:last]
		}
	}
	for i, added := range e.with {
		if added = yamlfile.Clone(added); i == 0 {
			inherit(added, old, key)
		}
		n.Content = append(n.Content, added)
	}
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
