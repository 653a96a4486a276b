package authority

import (
	"slices"
	"strings"
	"time"

	"receipts/authority/action"
)

// What is here spares the evaluator work, and changes no answer. It is worked out
// for grants that are read from our own files; without it, all is judged in full.

// shortcuts are those of a Grant.
type shortcuts struct {
	// repeatsScope says that its operations and targets are among its parent's, word
	// for word, so that what it grants need not be put to the parent's as well.
	repeatsScope bool
	// usualCharges, if not nil, is its chargesOfOne. Actions share it, and none changes it.
	usualCharges []charge
	// stepsDecide says that its rules and its ancestors' test only steps and the phrase.
	stepsDecide bool
	// From begins until ends, it and its ancestors are all valid. ends is zero if none ends.
	begins, ends time.Time
}

// mostPrepared is the longest list that prepare looks at, which it does for each descendant.
const mostPrepared = 256

// prepare works out once what a grant would cost on each action.
// It is for a grant that will not change, and whose ancestors will not.
func (g *Grant) prepare() {
	g.repeatsScope = g.Parent != nil && g.Operations.among(g.Parent.Operations) && g.Targets.among(g.Parent.Targets)
	g.usualCharges, g.stepsDecide = g.chargesOfOne(), g.rulesTestStepsAlone()
	for at := range g.Lineage() {
		if at.NotBefore.After(g.begins) {
			g.begins = at.NotBefore
		}
		g.ends = Earliest(g.ends, Earliest(at.Expires, at.Revoked))
	}
}

// surelyInTime reads an action's time once for a whole line of grants.
func (g *Grant) surelyInTime(j *Judgement) bool {
	if g.ends.IsZero() {
		return false
	}
	when, known := j.When()
	return known && when.Before(g.ends) && !when.Before(g.begins)
}

// among reports whether other, a list in the same dialect, has each of t's patterns. Nil admits all.
func (t *Test) among(other *Test) bool {
	if t == nil || other == nil || len(other.Patterns) > mostPrepared {
		return other == nil
	}
	listed := map[string]bool{}
	for _, p := range other.Patterns {
		listed[p.Text] = p.Forms != nil
	}
	return !t.Not && !other.Not && !slices.ContainsFunc(t.Patterns, func(p *Pattern) bool { return p.Forms == nil || !listed[p.Text] })
}

// chargesOfOne returns what any change of one record is charged under g and its
// ancestors, or nil if that depends on the action or one record is too many.
func (g *Grant) chargesOfOne() []charge {
	charges := []charge{}
	for at := range g.Lineage() {
		if len(charges)+len(at.Limits) > mostPrepared {
			return nil
		}
		for i := range at.Limits {
			l := &at.Limits[i]
			if len(l.When) > 0 || l.Currency != "" || l.Priced != nil || l.PerAction != nil && Exceeds(one, l.PerAction) {
				return nil
			} else if l.PerRun != nil || l.Tally {
				charges = append(charges, charge{at, l, one, yes})
			}
		}
	}
	return slices.Clip(charges)
}

func (g *Grant) rulesTestStepsAlone() bool {
	other := func(m Match) bool {
		return slices.ContainsFunc(m, func(t *Test) bool { return t.Field.ofAction() && t.Field.kind != fieldPhrase })
	}
	for at := range g.Lineage() {
		if slices.ContainsFunc(at.Rules, func(r Rule) bool { return other(r.When) || slices.ContainsFunc(r.Unless, other) }) {
			return false
		}
	}
	return true
}

// A gate is a short cut for the commonest ways in which a rule does not hold. Its
// zero value lets every step through.
type gate struct {
	traits     action.Trait // of which the step needs one
	path       bool         // the step must have one
	operations []string     // of which a plain operation must be one
}

func gateOf(when Match) (g gate) {
	for _, t := range when {
		switch kind := t.Field.kind; {
		case kind == fieldPath:
			g.path = true
		case kind == fieldTrait && !t.Not:
			g.traits = t.Traits
		case kind == fieldOperation && !t.Not && t.Op == Matches && len(t.words) == len(t.Patterns):
			g.operations = t.words
		}
	}
	return g
}

func (g *gate) stops(s *action.Step) bool {
	return g.traits != 0 && (s.Traits|s.Maybe)&g.traits == 0 || g.path && s.Kind != action.Path
}

// prepare works out the short cuts of a test whose patterns will not change.
func (t *Test) prepare() {
	const few = 2 // patterns, which are quicker to try than to sieve
	for _, p := range t.Patterns {
		t.anything = t.anything || p.Text == "*"
		if p.Text != "" && p.Forms != nil && !strings.ContainsAny(p.Text, "*?[") && isPlain(p.Text) {
			t.words = append(t.words, p.Text)
		}
		if len(t.Patterns) > few {
			t.needs = append(t.needs, p.needs())
		}
	}
}

// names is a quick way to yes: the test has "*", or that very word.
func (t *Test) names(word string) bool {
	return word != "" && t.anything || slices.Contains(t.words, word)
}

// pairsBeyond returns at least the pairs that others have and text has not.
func pairsBeyond(text string, others []string) (bits uint64) {
	for _, other := range others {
		if len(other) > 1 && strings.HasSuffix(text, other[1:]) { // as a path's shorter spellings do
			other = other[:2]
		}
		bits |= pairs(other)
	}
	return bits
}

// pairs hashes each pair of neighbouring bytes to one of 64 bits.
func pairs(s string) (bits uint64) {
	for i := 1; i < len(s); i++ {
		bits |= 1 << ((s[i-1]*13 + s[i]) % 64)
	}
	return bits
}

// needs returns bits that the pairs of every match have, which rules out most
// patterns of a long list at one step each.
func (p *Pattern) needs() uint64 {
	if p.Fold || p.Regexp != nil || p.Range.IsValid() {
		return 0
	}
	bits := ^uint64(0)
	for _, form := range p.Forms {
		prefix, inner, suffix := form.Literals()
		bits &= pairs(prefix) | pairs(inner) | pairs(suffix)
	}
	return bits
}
