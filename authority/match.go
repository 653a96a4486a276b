package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"receipts/authority/action"
	"receipts/ingest/mask"
)

// A truth is no, yes, or between them a reason why the evidence does not tell.
// "And" is min and "or" is max.
type truth uint8

const (
	no truth = iota
	unresolved
	incomparable
	missing
	masked
	yes
)

var doubts = [...]struct{ reason, words string }{
	unresolved:   {ReasonUnresolved, "its text does not fix what it acts on"},
	incomparable: {"evidence_incomparable", "the evidence is not of a type that can be compared"},
	missing:      {"evidence_missing", "the action does not report the evidence"},
	masked:       {"masked_value", "the answer depends on a masked value"},
}

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth {
	if t == no || t == yes {
		return yes - t
	}
	return t
}

// A stance says whether a test is asked in order to allow, when every value must
// surely pass, or to object, when one value that does is enough.
type stance bool

const (
	allowing  stance = true
	objecting stance = false
)

// A Match holds when all of its tests do. An empty one always holds.
type Match []*Test

// An Op is the question that a Test asks.
type Op string

// The ops, as a grants file spells them.
const (
	Matches  Op = "matches" // one of Patterns
	In       Op = "in"      // equals one of Values
	LessThan Op = "less_than"
	AtMost   Op = "at_most"
	AtLeast  Op = "at_least"
	MoreThan Op = "more_than"
)

// A Test asks one question about one field of a step or of its action. A step
// that has no such field fails the test, negated or not.
type Test struct {
	Field    Field
	Op       Op
	Not      bool
	Patterns []*Pattern
	Values   []action.Value
	Traits   action.Trait // for the field trait: one of these

	// Optional makes absent evidence fail the test, not leave it undecided.
	Optional bool
	// AsWritten keeps Patterns from matching what a variable, glob or folder might hold.
	AsWritten bool

	// Short cuts, if they have been worked out.
	anything bool     // one of Patterns is "*"
	words    []string // those of Patterns that have no wildcard
	needs    []uint64 // of each of Patterns
}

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
		v.Text = a.Fields[f.key]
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

func (m Match) holds(a *action.Action, s *action.Step, how stance) truth {
	all := yes
	for _, t := range m {
		if all = min(all, t.holds(a, s, how)); all == no {
			break
		}
	}
	return all
}

// selects reports whether any step of a matches.
func (m Match) selects(a *action.Action) truth {
	found := no
	for i := 0; i < len(a.Steps) && found != yes; i++ {
		found = max(found, m.holds(a, &a.Steps[i], objecting))
	}
	return found
}

func (t *Test) holds(a *action.Action, s *action.Step, how stance) truth {
	var result truth
	if t.Field.kind == fieldTrait {
		result = hasTrait(s, t.Traits)
	} else if t.Field.kind == fieldOperation && t.names(s.Operation) {
		result = yes
	} else {
		var one [1]action.Value
		values := t.Field.values(a, s, &one)
		if len(values) == 0 {
			if !t.Optional && (t.Field.kind == fieldEvidence || t.Field.kind == fieldAmount) {
				return missing
			}
			return no
		}
		// "Every value is not x" is "no value is x", so negation turns the stance.
		result = t.over(values, how != stance(t.Not))
	}
	if t.Not {
		return result.not()
	}
	return result
}

// names is a quick way to yes: the test has "*", or that very word.
func (t *Test) names(word string) bool {
	return word != "" && t.anything || slices.Contains(t.words, word)
}

func hasTrait(s *action.Step, traits action.Trait) truth {
	switch {
	case s.Traits&traits != 0:
		return yes
	case s.Maybe&traits == 0:
		return no
	case s.Target.Masked() || s.Run != nil && s.Run.Command.Masked():
		return masked
	}
	return unresolved
}

func (t *Test) over(values []action.Value, how stance) truth {
	result := truthOf(how == allowing)
	for i := range values {
		if one := t.test(&values[i], how); how == allowing {
			result = min(result, one)
		} else {
			result = max(result, one)
		}
	}
	return result
}

func (t *Test) test(v *action.Value, how stance) truth {
	switch {
	case v.Type == action.Opaque:
		return incomparable
	case t.anything && !v.Every:
		return yes
	case t.Op == Matches:
		return t.matchAny(v, how)
	case v.Open() || v.Loose:
		return doubtOf(v)
	case t.Op == In:
		return isIn(v, t.Values, how)
	}
	order, ok := compare(v, &t.Values[0])
	if !ok {
		return incomparable
	}
	return truthOf(order < 0 && (t.Op == LessThan || t.Op == AtMost) ||
		order > 0 && (t.Op == MoreThan || t.Op == AtLeast) ||
		order == 0 && (t.Op == AtMost || t.Op == AtLeast))
}

func doubtOf(v *action.Value) truth {
	if v.Masked() || slices.Contains(v.Near, mask.Mark) {
		return masked
	}
	return unresolved
}

func isIn(v *action.Value, list []action.Value, how stance) truth {
	result := no
	if len(list) > 0 {
		result = incomparable
	}
	for i := range list {
		order, ok := compare(v, &list[i])
		switch {
		case !ok:
		case order == 0 || slices.Contains(v.Also, list[i].Text):
			return yes
		case how == objecting && slices.Contains(v.Near, list[i].Text):
			return yes
		case how == objecting && strings.EqualFold(strings.TrimSpace(v.Text), list[i].Text):
			return yes // "Active " does not get past a bar on "active"
		default:
			result = no
		}
	}
	return result
}

// compare orders two values of one type: numbers exactly, the rest as text.
func compare(a, b *action.Value) (order int, ok bool) {
	if a.Type != b.Type {
		return 0, false
	}
	if a.Type != action.Number {
		return strings.Compare(a.Text, b.Text), true
	}
	x, y := action.Decimal(a.Text), action.Decimal(b.Text)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// String writes the test as a clause for a person.
func (t *Test) String() string {
	var items []string
	for _, p := range t.Patterns {
		items = append(items, p.Text)
	}
	for _, v := range t.Values {
		items = append(items, v.Text)
	}
	for i, name := range action.TraitNames {
		if t.Traits&(1<<i) != 0 {
			items = append(items, name)
		}
	}
	op, list := strings.ReplaceAll(string(t.Op), "_", " "), strings.Join(items, ", ")
	if t.Op == Matches || t.Op == In {
		op, list = "in", "["+list+"]"
	}
	if t.Not {
		op = "not " + op
	}
	return t.Field.String() + " " + op + " " + list
}
