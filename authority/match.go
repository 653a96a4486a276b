package authority

import (
	"slices"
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
	unresolved:   {reasonUnresolved, "its text does not fix what it acts on"},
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
			return t.absent()
		}
		// "Every value is not x" is "no value is x", so negation turns the stance.
		result = t.over(values, how != stance(t.Not))
	}
	if t.Not {
		return result.not()
	}
	return result
}

// absent is the answer for a step that has no such field.
func (t *Test) absent() truth {
	if !t.Optional && (t.Field.kind == fieldEvidence || t.Field.kind == fieldAmount) {
		return missing
	}
	return no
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

// MayAdmit reports whether a step may pass t.
func (t *Test) MayAdmit(a *action.Action, s *action.Step) bool { return t.holds(a, s, allowing) != no }
