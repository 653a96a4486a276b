package yamlfile

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"gopkg.in/yaml.v3"
)

// parseJSON builds the tree of a file that is valid JSON. The YAML parser would
// refuse some of these, such as a string with a surrogate pair.
func parseJSON(data []byte) (*yaml.Node, bool) {
	duplicates := jsontext.AllowDuplicateNames(true) // reported later, with both lines
	if kind := jsontext.Value(data).Kind(); kind != '{' && kind != '[' || !jsontext.Value(data).IsValid(duplicates) {
		return nil, false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), duplicates)
	open := []*yaml.Node{{}}
	line, counted := 1, int64(0)
	for {
		token, err := decoder.ReadToken()
		if err != nil { // the end, since the text is valid
			return open[0].Content[0], true
		}
		line += bytes.Count(data[counted:decoder.InputOffset()], []byte{'\n'})
		counted = decoder.InputOffset()
		if kind := token.Kind(); kind == '}' || kind == ']' {
			open = open[:len(open)-1]
			continue
		}
		n, parent := jsonNode(token), open[len(open)-1]
		n.Line = line
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
}

func jsonNode(token jsontext.Token) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	switch token.Kind() {
	case '{':
		return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	case '[':
		return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
	case '"':
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	case 'n':
		n.Tag = "!!null"
	case 't', 'f':
		n.Tag = "!!bool"
	default:
		if n.Tag = "!!int"; strings.ContainsAny(n.Value, ".eE") {
			n.Tag = "!!float"
		}
	}
	return n
}
