package tighten

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/text"
	"receipts/internal/yamlfile"
)

// This file keeps what yamlfile and the YAML library drop: blank lines, aliases,
// and the comments beside aliases.

// blank is the comment that stands for an empty line while a file is a tree.
const blank = "#receipts:blank-line"

// A document is a YAML file that is edited with its comments and order kept.
type document struct {
	root       *yaml.Node // each use of an anchor is a copy that bears its name
	head, foot string     // the comments that stand apart, above and below
}

// newDocument takes a file, and the tree that yamlfile made of it.
func newDocument(root *yaml.Node, data []byte) document {
	d := document{root: yamlfile.Clone(root)}
	var file yaml.Node
	plain, err := text.Decode(data)
	if err != nil || yaml.Unmarshal(plain, &file) != nil || len(file.Content) == 0 {
		return d // JSON that is not YAML has no layout to keep
	}
	restore(d.root, file.Content[0], strings.Split(string(plain), "\n"))
	d.head, d.foot = file.HeadComment, file.FootComment
	return d
}

// restore gives a resolved node the layout that it was written with.
func restore(n, written *yaml.Node, lines []string) {
	switch {
	case written.Kind == yaml.AliasNode:
		*n = *again(n, 1)
		n.HeadComment, n.LineComment, n.FootComment = written.HeadComment, written.LineComment, written.FootComment
	case written.Kind == yaml.SequenceNode && len(n.Content) == len(written.Content):
		for i, item := range written.Content {
			if restore(n.Content[i], item, lines); i > 0 && written.Style&yaml.FlowStyle == 0 {
				markBlank(n.Content[i], item.Line, lines)
			}
		}
	case written.Kind == yaml.MappingNode && n.Kind == yaml.MappingNode:
		restoreFields(n, written, lines)
	}
}

func restoreFields(n, written *yaml.Node, lines []string) {
	own := 0 // yamlfile puts merged keys after a mapping's own
	for i := 0; i < len(written.Content); i += 2 {
		key, value := written.Content[i], written.Content[i+1]
		switch {
		case key.Tag == "!!merge" && len(n.Content) > 0:
			n.Content[0].HeadComment = joinComments(key.HeadComment, value.LineComment, n.Content[0].HeadComment)
		case own < len(n.Content) && n.Content[own].Value == key.Value:
			if restore(n.Content[own+1], value, lines); own > 0 && written.Style&yaml.FlowStyle == 0 {
				markBlank(n.Content[own], key.Line, lines)
			}
			own += 2
		}
	}
	for ; own < len(n.Content); own++ {
		n.Content[own] = again(n.Content[own], 1) // its comments stay with the anchor
	}
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(c string) bool { return c == "" }), "\n")
}

// markBlank notes an empty line above a node and its comment.
func markBlank(n *yaml.Node, line int, lines []string) {
	for i := min(line-2, len(lines)-1); i >= 0; i-- {
		if above := strings.TrimSpace(lines[i]); above == "" {
			n.HeadComment = joinComments(blank, n.HeadComment)
			return
		} else if above[0] != '#' {
			return
		}
	}
}

// blankLines turns the marks in an encoded file back into empty lines.
func blankLines(data []byte) (out []byte) {
	for line := range bytes.Lines(data) {
		if string(bytes.TrimSpace(line)) != blank {
			out = append(out, line...)
		} else if !bytes.HasSuffix(out, []byte("\n\n")) && !bytes.HasSuffix(out, []byte(":\n")) {
			out = append(out, '\n')
		}
	}
	return out
}

// refer turns each later copy of an anchor back into an alias, unless an edit
// has made the two differ.
func refer(n *yaml.Node, anchors map[string]*yaml.Node) {
	switch first := anchors[n.Anchor]; {
	case n.Anchor == "":
	case first == nil:
		anchors[n.Anchor] = n
	case same(first, n):
		*n = yaml.Node{Kind: yaml.AliasNode, Value: n.Anchor, Alias: first, HeadComment: n.HeadComment, LineComment: n.LineComment, FootComment: n.FootComment}
	default:
		n.Anchor = ""
	}
	for i, child := range n.Content {
		refer(child, anchors)
		// The library would print a block's line comment somewhere else, or not at all.
		if child.LineComment != "" && child.Style&yaml.FlowStyle == 0 && len(child.Content) > 0 {
			above := child
			if n.Kind == yaml.MappingNode && i > 0 {
				above = n.Content[i-1]
			}
			above.HeadComment, child.LineComment = joinComments(above.HeadComment, child.LineComment), ""
		}
	}
}

func same(a, b *yaml.Node) bool {
	a = cmp.Or(a.Alias, a)
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, same)
}
