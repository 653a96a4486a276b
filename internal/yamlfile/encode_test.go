package yamlfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func TestPiecesAreWhatTheLibraryWritesAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	cut := 0
	for range 60 {
		var text strings.Builder
		text.WriteString(pick("", "# head\n\n") + "version: 1\n" + pick("", "# above\n") + "rules:" + pick("", "", " &all", " # beside") + "\n")
		for i := range 12 {
			fmt.Fprintf(&text, "%s  r%d:%s\n    ports: [%s]\n", pick("", "  # above\n"), i, pick("", " # beside", " &r"), strings.Repeat("1, ", random.IntN(pieceSize)))
			text.WriteString(pick("", "", "    a: b # beside\n", "    # below\n\n", "  # below\n\n", "    a: |+\n      b\n\n", "    a: 'b\n\n      c'\n", "    a:\n      - b\n      # below\n\n"))
		}
		text.WriteString(pick("", "# below\n\n") + pick("", "last: {a: b}\n") + pick("", "\n# foot\n"))
		var document yaml.Node
		var whole bytes.Buffer
		encoder := yaml.NewEncoder(&whole)
		encoder.SetIndent(2)
		if err := yaml.Unmarshal([]byte(text.String()), &document); err != nil || encoder.Encode(&document) != nil || encoder.Close() != nil {
			t.Fatalf("%v in\n%s", err, &text)
		}
		cut += len(piecesOf(document.Content[0])) - 1
		if got, err := Encode(document.Content[0], document.HeadComment, document.FootComment); err != nil || string(got) != whole.String() {
			t.Fatalf("%v: got\n%s\nwant\n%s", err, got, &whole)
		}
	}
	if cut < 30 {
		t.Errorf("only %d cuts were made", cut)
	}
}

func TestOnlyFilesOfModestSizeAreEdited(t *testing.T) {
	many := List(slices.Repeat([]*yaml.Node{Word("1")}, maxEditedValues)...)
	if CheckEditable("f", maxEditedSize, Mapping()) != nil || CheckEditable("f", maxEditedSize+1, Mapping()) == nil || CheckEditable("f", 1, many) == nil {
		t.Error("the limits are not where they are said to be")
	}
}
