package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// This file builds and changes trees.

// Word is a key, number or constant of ours, and is never text from a user.
func Word(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: s} }

// Quoted is a string that no version of YAML can read as anything else.
func Quoted(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: s}
}

// Mapping returns an empty mapping.
func Mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// List returns a sequence of items.
func List(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// Flow has n written on one line, and returns it.
func Flow(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

// Set gives a mapping's key a value, which takes the old value's comment, and
// returns the mapping.
func Set(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if i := indexOf(mapping, key); i >= 0 {
		value = new(*value)
		value.LineComment, mapping.Content[i+1] = mapping.Content[i+1].LineComment, value
	} else {
		mapping.Content = append(mapping.Content, Word(key), value)
	}
	return mapping
}

// Delete takes a key out of a mapping, if it is there.
func Delete(mapping *yaml.Node, key string) {
	if i := indexOf(mapping, key); i >= 0 {
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	}
}

// Remove takes an item out of a list, if it is there.
func Remove(list, item *yaml.Node) {
	list.Content = slices.DeleteFunc(list.Content, func(n *yaml.Node) bool { return n == item })
}

// Clone copies a tree. A node that several share is copied for each.
func Clone(n *yaml.Node) *yaml.Node {
	out := *n
	out.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		out.Content[i] = Clone(child)
	}
	return &out
}

// Defused copies a tree without its anchors and comments, and with every string in
// double quotes, so that no value can be read back as structure.
func Defused(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Value: n.Value}
	if n.Kind == yaml.ScalarNode {
		if out.Tag = n.Tag; !slices.Contains([]string{"!!int", "!!float", "!!bool", "!!null"}, n.Tag) {
			return Quoted(n.Value)
		}
	}
	for i, child := range n.Content {
		child = Defused(child)
		if n.Kind == yaml.MappingNode && i%2 == 0 && isPlainKey(child.Value) {
			child.Style = 0
		}
		out.Content = append(out.Content, child)
	}
	return out
}

// isPlainKey reports whether a key is a word that no version of YAML gives a meaning.
func isPlainKey(key string) bool {
	return len(key) > 3 && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == "" && !slices.Contains([]string{"true", "false", "null"}, key)
}

// Bool returns true or false.
func Bool(b bool) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(b)}
}
