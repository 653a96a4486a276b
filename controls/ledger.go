// Package controls checks a ledger of claims: that each is labelled by how well
// it is known, and that the evidence it cites is there, unchanged and passing.
package controls

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/internal/canon"
	"receipts/internal/yamlfile"
)

// MaxBytes is the size of the largest ledger.
const MaxBytes = yamlfile.MaxSize

// Limits on findings, which are far larger than the text of empty controls and references.
const (
	mostControls   = 20_000
	mostReferences = 1000 // of one control
)

// The labels that say how well a control is known to hold.
const (
	measured = "MEASURED"
	reported = "REPORTED"
)

var (
	labels   = []string{measured, reported, "UNKNOWN", "UNAVAILABLE"}
	required = []string{"id", "requirement", "control", "owner", "evidence", "status"}
	pinKeys  = []string{"evidence_sha256", "sha256"}
)

// A Ledger is a list of controls. The format is schemas/controls.schema.json.
type Ledger struct {
	path     string
	digest   string
	controls []control
}

// A control is one claim, with whatever is wrong with how it is written.
type control struct {
	id, label, requirement string
	line                   int
	refs                   []reference
	problems               problems
}

// Parse reads a ledger in JSON or YAML. A fault in one control is that control's
// finding; only a file that is no ledger is an error.
func Parse(path string, data []byte) (*Ledger, error) {
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	list := yamlfile.Get(root, "controls")
	if list == nil || list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, fmt.Errorf(`%s: the ledger has no controls: it needs a "controls" list that is not empty`, path)
	}
	if len(list.Content) > mostControls {
		return nil, fmt.Errorf("%s: more than the limit of %d controls", path, mostControls)
	}
	l := &Ledger{path: path}
	if l.digest, err = canon.Python.Digest(valueOf(root)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lines := map[string]int{}
	for i, node := range list.Content {
		c := parseControl(node)
		if first, taken := lines[c.id]; taken {
			c.problems.fail("duplicate_id", "the control on line %d has the same id", first)
		} else if c.id != "" {
			lines[c.id] = c.line
		} else {
			c.id = fmt.Sprintf("controls[%d]", i)
		}
		l.controls = append(l.controls, c)
	}
	return l, nil
}

func parseControl(node *yaml.Node) control {
	c := control{line: node.Line}
	if node.Kind != yaml.MappingNode {
		c.problems.fail("not_a_control", "a control is an object with the fields %s", strings.Join(required, ", "))
		return c
	}
	c.id, c.requirement = scalar(yamlfile.Get(node, "id")), scalar(yamlfile.Get(node, "requirement"))
	for _, key := range required {
		if value := yamlfile.Get(node, key); blank(value) || key == "id" && c.id == "" {
			c.problems.fail("field_missing", "%s is missing", key)
		}
	}
	if status := yamlfile.Get(node, "status"); !blank(status) {
		if c.label = status.Value; !slices.Contains(labels, c.label) {
			c.problems.fail("label_invalid", "status %.40q is not one of %s", c.label, strings.Join(labels, ", "))
		}
	}
	c.parseReferences(node)
	return c
}

func (c *control) parseReferences(node *yaml.Node) {
	value := yamlfile.Get(node, "evidence_ref")
	items := []*yaml.Node{value}
	switch {
	case blank(value) && c.label == measured:
		c.problems.fail("evidence_ref_missing", "MEASURED needs an evidence_ref")
		fallthrough
	case blank(value):
		items = nil
	case value.Kind == yaml.SequenceNode:
		items = value.Content
	}
	if len(items) > mostReferences {
		c.problems.fail("evidence_ref_invalid", "evidence_ref lists more than the limit of %d files", mostReferences)
		return
	}
	for _, item := range items {
		ref, err := parseReference(scalar(item))
		if err != nil {
			c.problems.fail("evidence_ref_invalid", "%v", err)
			continue
		}
		c.refs = append(c.refs, ref)
	}
	for i := 0; i < len(node.Content); i += 2 {
		c.parsePin(node.Content[i].Value, node.Content[i+1])
	}
}

// parsePin takes a field that pins the evidence. One that only looks as if it did
// is never ignored, or a misspelling would switch the check off.
func (c *control) parsePin(key string, value *yaml.Node) {
	switch lower := strings.ToLower(key); {
	case slices.Contains(pinKeys, key):
		pin, err := parsePin(scalar(value))
		if err != nil || len(c.refs) != 1 {
			c.problems.fail("pin_invalid", "%s needs 64 hex digits and exactly one evidence_ref", key)
			return
		}
		c.refs[0].pins = append(c.refs[0].pins, pin)
	case strings.Contains(lower, "sha256"), strings.Contains(lower, "digest"), strings.HasSuffix(lower, "hash"), strings.HasSuffix(lower, "_sha"):
		c.problems.doubt("pin_not_understood", "%.40s is not checked; a pin is written evidence_sha256", key)
	}
}

// scalar returns a single value's text, trimmed, or "" for anything else.
func scalar(n *yaml.Node) string {
	if yamlfile.IsNull(n) {
		return ""
	}
	return strings.TrimSpace(n.Value)
}

func blank(n *yaml.Node) bool { return n == nil || scalar(n) == "" && len(n.Content) == 0 }

// valueOf gives a ledger the same digest in JSON and in YAML. A YAML scalar that
// JSON has no spelling for, such as 0x1F or a date, counts as its text.
func valueOf(n *yaml.Node) canon.Value {
	var v canon.Value
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		v.Kind = canon.Object
		for i := 0; i < len(n.Content); i += 2 {
			member := valueOf(n.Content[i+1])
			member.Name = n.Content[i].Value
			v.Items = append(v.Items, member)
		}
	case n.Kind == yaml.SequenceNode:
		v.Kind = canon.Array
		for _, item := range n.Content {
			v.Items = append(v.Items, valueOf(item))
		}
	case tag == "!!null":
		v.Kind, v.Text = canon.Null, "null"
	case tag == "!!bool":
		v.Kind, v.Text = canon.Bool, strings.ToLower(n.Value)
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).IsValid():
		v.Kind, v.Text = canon.Number, n.Value
	default:
		v.Kind, v.Text = canon.String, n.Value
	}
	return v
}
