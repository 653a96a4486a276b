package yamlfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/parallel"
)

// pieceSize is about how many values are encoded at once. The library holds on to
// hundreds of bytes for each until it is done, and copies them as they grow.
const pieceSize = 200

// The limits on a file that is edited, which takes several copies of its tree.
const (
	maxEditedSize   = 4 << 20
	maxEditedValues = 200_000
)

// CheckEditable refuses a file of so many bytes, and its tree, if either is too large to edit.
func CheckEditable(path string, size int, root *yaml.Node) error {
	if size > maxEditedSize || values(root) > maxEditedValues {
		return Errorf(path, 0, "past the limit of %d MiB or %d values for a file that is rewritten", maxEditedSize>>20, maxEditedValues)
	}
	return nil
}

// Encode writes a file of one mapping, with comments above and below it.
func Encode(root *yaml.Node, head, foot string) ([]byte, error) {
	pieces := piecesOf(root)
	pieces[0].HeadComment, pieces[len(pieces)-1].FootComment = head, foot
	type result struct {
		data []byte
		err  error
	}
	var file []byte
	for i, r := range parallel.Map(pieces, func(document *yaml.Node) result {
		var b bytes.Buffer
		encoder := yaml.NewEncoder(&b)
		encoder.SetIndent(2)
		err := cmp.Or(encoder.Encode(document), encoder.Close())
		return result{b.Bytes(), err}
	}) {
		if r.err != nil {
			return nil, r.err
		}
		if i > 0 {
			_, r.data, _ = bytes.Cut(r.data, []byte{'\n'})
		}
		file = append(file, r.data...)
	}
	return file, nil
}

// piecesOf cuts a file between the entries of its longest section. Each piece but
// the first starts with a line that only puts it in that section.
func piecesOf(root *yaml.Node) (documents []*yaml.Node) {
	at := longestSection(root)
	if at < 0 {
		return []*yaml.Node{{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}}}
	}
	entries, size := root.Content[at].Content, 0
	top, section := new(*root), new(*root.Content[at])
	top.Content, section.Content = append(slices.Clone(root.Content[:at]), section), nil
	documents = []*yaml.Node{{Kind: yaml.DocumentNode, Content: []*yaml.Node{top}}}
	for i := 0; i < len(entries); i += 2 {
		// What the library writes after a foot comment or a block of text depends on what follows.
		if size >= pieceSize && !trails(entries[i-2]) && !trails(entries[i-1]) {
			section, size = Mapping(), 0
			top = Set(Mapping(), "section", section)
			documents = append(documents, &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{top}})
		}
		section.Content, size = append(section.Content, entries[i:i+2]...), size+values(entries[i+1])
	}
	top.Content = append(top.Content, root.Content[at+1:]...)
	return documents
}

// longestSection returns the index of the root's block mapping with most entries, or -1.
func longestSection(root *yaml.Node) int {
	at, most := -1, 0
	isBlock := func(n *yaml.Node) bool {
		return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 && n.LineComment+n.FootComment == ""
	}
	for i := 1; i < len(root.Content) && isBlock(root); i += 2 {
		if n := root.Content[i]; isBlock(n) && root.Content[i-1].FootComment == "" && len(n.Content) > most {
			at, most = i, len(n.Content)
		}
	}
	return at
}

func trails(n *yaml.Node) bool {
	return n.FootComment != "" || n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n") ||
		slices.ContainsFunc(n.Content, trails)
}

func values(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += values(child)
	}
	return count
}
