package authority

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"receipts/authority/action"
)

// A Field is a part of a step or action that can be tested.
type Field struct {
	kind fieldKind
	key  string // of evidence, or of the event's fields
}

type fieldKind uint8

const (
	fieldTrait fieldKind = iota
	fieldOperation
	fieldTool
	fieldAgent
	fieldPerson
	fieldProgram
	fieldSubcommand
	fieldPort
	fieldHost
	fieldPath
	fieldURL
	fieldTarget
	fieldCommand
	fieldArgument
	fieldScale
	fieldAmount
	fieldPhrase
	fieldWritten
	fieldEvidence
	fieldOfEvent
)

var fieldNames = []string{
	"trait", "operation", "tool", "agent", "person", "program", "subcommand", "port", "host", "path", "url",
	"target", "command", "argument", "scale", "amount", "phrase", "written", "evidence.", "fields.",
}

// ParseField reads a field's name, such as path or evidence.status.
func ParseField(name string) (Field, error) {
	for i, known := range fieldNames {
		key, ok := strings.CutPrefix(name, known)
		if ok && strings.HasSuffix(known, ".") == (key != "") {
			return Field{fieldKind(i), key}, nil
		}
	}
	return Field{}, fmt.Errorf("%q is not a field; use %sNAME", name, strings.ReplaceAll(strings.Join(fieldNames, ", "), ".,", ".NAME,"))
}

func (f Field) String() string { return fieldNames[f.kind] + f.key }

// ofAction reports whether the field is the same for every step of an action.
func (f Field) ofAction() bool {
	return f.kind >= fieldScale || f.kind >= fieldTool && f.kind <= fieldPerson
}

// values returns the field's values, using one for a single value that is made up.
func (f Field) values(a *action.Action, s *action.Step, one *[1]action.Value) []action.Value {
	v := &one[0]
	switch f.kind {
	case fieldOperation:
		v.Text = s.Operation
	case fieldTool:
		v.Text = a.Tool
	case fieldAgent:
		v.Text = a.Agent
	case fieldPerson:
		v.Text = a.Person
	case fieldOfEvent:
		v.Text = a.Fields.Get(f.key)
	case fieldEvidence:
		return a.Evidence(f.key)
	case fieldPhrase:
		v.Text = a.Phrase
	case fieldWritten:
		v.Text = cmp.Or(a.Command, a.File, a.URL)
	case fieldScale:
		*v = action.Value{Text: a.Scale().Text, Type: action.Number}
	case fieldAmount:
		*v = action.Value{Text: a.Amount().Text, Type: action.Number}
	case fieldHost:
		*v = s.Host
	case fieldPort:
		if s.Port != 0 {
			*v = action.Value{Text: strconv.Itoa(s.Port), Type: action.Number}
		}
	case fieldTarget, fieldPath, fieldURL:
		if f.kind == fieldTarget || f.kind == fieldPath && s.Kind == action.Path || f.kind == fieldURL && s.Kind == action.Address {
			*v = s.Target
		}
	default:
		return f.ofRun(s.Run, one)
	}
	return one[:min(1, len(v.Text))]
}

func (f Field) ofRun(r *action.Run, one *[1]action.Value) []action.Value {
	switch {
	case r == nil:
		return nil
	case f.kind == fieldArgument:
		values := make([]action.Value, len(r.Arguments))
		for i, argument := range r.Arguments {
			values[i].Text = argument.Text
		}
		return values
	case f.kind == fieldCommand:
		one[0] = r.Command
	case f.kind == fieldProgram:
		one[0] = r.Program
	default:
		one[0].Text = r.Subcommand
	}
	return one[:min(1, len(one[0].Text))]
}
