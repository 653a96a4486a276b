// Package yamlfile reads YAML and JSON files strictly, and keeps line numbers.
//
// Parse gives a tree with aliases and merge keys already resolved. Decode fills
// a struct from a file and refuses unknown keys. A Reader walks a tree by hand.
// Set and its fellows edit a tree, and Encode writes it.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"receipts/internal/text"
)

// The limits on one file.
const (
	MaxSize   = 32 << 20  // bytes
	MaxDepth  = 100       // levels of nesting
	MaxValues = 2_000_000 // keys and values, with aliases expanded
)

// An Error is a fault at a place in a file. Line 0 means the whole file.
type Error struct {
	Path  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s: line %d: %s", e.Path, e.Line, e.Cause)
}

// Errorf returns an *Error.
func Errorf(path string, line int, format string, args ...any) error {
	return &Error{path, line, fmt.Sprintf(format, args...)}
}

// Parse returns the root of a file's only document. The tree has no alias nodes,
// merge keys or duplicate keys, and every key is a scalar. An aliased node is
// shared by its users and keeps its anchor's position.
func Parse(path string, data []byte) (*yaml.Node, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, Errorf(path, 0, "%v", err)
	}
	if err := checkText(path, data); err != nil {
		return nil, err
	}
	root, isJSON := parseJSON(data)
	if !isJSON {
		if root, err = parseYAML(path, data); err != nil {
			return nil, err
		}
	}
	r := resolver{path: path, anchors: map[*yaml.Node]extent{}}
	root, _, err = r.resolve(root, 1)
	return root, err
}

// checkText refuses a file before the parser spends memory on it.
func checkText(path string, data []byte) error {
	if len(data) > MaxSize {
		return Errorf(path, 0, "larger than the limit of %d MiB", MaxSize>>20)
	}
	count := func(s string) int { return bytes.Count(data, []byte(s)) }
	if len(data) > MaxValues/2 && 2*(count(",")+count(":")+count("? ")+count("?\n"))+count("- ")+count("-\n")+count("-\r")+count("[")+count("{") > MaxValues {
		return Errorf(path, 0, "more than the limit of %d values", MaxValues)
	}
	if utf8.Valid(data) && count("\x00") == 0 {
		return nil
	}
	line := 1
	for l := range bytes.Lines(data) {
		if !utf8.Valid(l) || bytes.IndexByte(l, 0) >= 0 {
			break
		}
		line++
	}
	return Errorf(path, line, "not UTF-8 text; save it as UTF-8, or as UTF-16 with a byte-order mark")
}

func parseYAML(path string, data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Errorf(path, 1, "the file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, located(path, 1, "not valid YAML or JSON: ", err.Error()+invisibleCause(data))
		case IsNull(document.Content[0]):
		case root != nil:
			return nil, Errorf(path, document.Line, "a second YAML document; the file must hold one")
		default:
			root = document.Content[0]
		}
	}
}

// invisibleCause names a character that breaks YAML and looks like a space.
func invisibleCause(data []byte) string {
	switch {
	case bytes.Contains(data, []byte("\n\t")):
		return "; the file has a line indented with a tab, where YAML needs spaces"
	case bytes.Contains(data, []byte(":\u00a0")):
		return "; the file has a no-break space after a colon"
	}
	return ""
}

var libraryMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
})

// located moves the line number out of one of the YAML library's messages.
func located(path string, line int, prefix, message string) error {
	parts := libraryMessage().FindStringSubmatch(message)
	if n, err := strconv.Atoi(parts[1]); err == nil {
		line = n
	}
	return &Error{path, line, prefix + parts[2]}
}

// IsNull reports whether n is absent or null.
func IsNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

// Get returns the value of a mapping's key, or nil.
func Get(n *yaml.Node, key string) *yaml.Node {
	if i := indexOf(n, key); i >= 0 {
		return n.Content[i+1]
	}
	return nil
}

// indexOf returns where a key is in a mapping's Content, or -1.
func indexOf(n *yaml.Node, key string) int {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return i
		}
	}
	return -1
}
