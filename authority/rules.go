package authority

import (
	"cmp"
	"slices"

	"receipts/authority/action"
)

func (r *Rule) holds(a *action.Action, s *action.Step) truth {
	how := stance(r.Effect <= Audit) // an audit lets the step through, as an allow does
	t := r.When.holds(a, s, how)
	for _, exception := range r.Unless {
		if t != no {
			t = min(t, exception.holds(a, s, !how).not())
		}
	}
	return t
}

// aboutAction reports whether the rule gives the same answer for every step.
func (r *Rule) aboutAction() bool {
	for _, t := range r.When {
		if !t.Field.ofAction() {
			return false
		}
	}
	return len(r.Unless) == 0
}

// A hit is a rule that matches a step, or may. A nil rule is Grant.Otherwise.
type hit struct {
	rule   *Rule
	effect Effect
	truth  truth
}

func (g *Grant) judgeRules(j *Judgement) {
	if len(g.Rules) == 0 && g.Otherwise == Allow {
		return
	}
	var room [8]hit
	var doubt hit
	denied := false
	var doubted *action.Step
	for i := range j.Steps {
		s := &j.Steps[i]
		hits := g.hits(room[:0], &j.Action, s, i > 0)
		mildest, strictest, why := g.outcomes(hits)
		denied = denied || mildest == Deny
		for _, h := range hits {
			if h.truth == yes && h.effect != Allow && h.effect <= mildest && (h.effect == Deny || mildest != Deny) {
				j.Add(g.ruleBreach(h, s))
			}
		}
		if strictest.effect > max(mildest, doubt.effect) && strictest.effect >= Review {
			doubt, doubted = hit{strictest.rule, strictest.effect, why}, s
		}
	}
	// One unresolved word may match every rule, and that is one thing to look at.
	if doubted != nil && !denied {
		b := g.ruleBreach(doubt, doubted)
		b.Message = b.Clause + " applies to " + describe(doubted)
		if doubted.Doubt != "" {
			b.Clause, b.Message = "rules", "a rule applies ("+doubted.Doubt+")"
		}
		j.object(doubt.truth, b)
	}
}

// hits appends the rules that match s or may, and then Otherwise unless one
// surely does. On later steps it need not ask again about the whole action,
// unless the answer could hide another rule's.
func (g *Grant) hits(hits []hit, a *action.Action, s *action.Step, later bool) []hit {
	sure, plain := false, isPlain(s.Operation)
	for i := range g.Rules {
		r := &g.Rules[i]
		if r.gate.stops(s) || plain && r.gate.operations != nil && !slices.Contains(r.gate.operations, s.Operation) {
			continue
		}
		if later && !g.FirstMatch && g.Otherwise == Allow && r.aboutAction() {
			continue
		}
		if t := r.holds(a, s); t != no {
			hits = append(hits, hit{r, r.Effect, t})
			if sure = sure || t == yes; sure && g.FirstMatch {
				break
			}
		}
	}
	if !sure {
		hits = append(hits, hit{nil, g.Otherwise, yes})
	}
	return hits
}

// outcomes returns the mildest and the strictest way in which the doubts among
// hits could turn out, and the cause of doubt.
func (g *Grant) outcomes(hits []hit) (mildest Effect, strictest hit, why truth) {
	anyDoubtDecides := g.FirstMatch || hits[len(hits)-1].rule == nil
	for _, h := range hits {
		if h.truth == yes {
			mildest = max(mildest, h.effect)
		}
		if h.effect > strictest.effect {
			strictest = h
		}
	}
	for _, h := range hits {
		if h.truth == yes {
			continue
		}
		why = max(why, h.truth)
		if anyDoubtDecides {
			mildest = min(mildest, h.effect)
		}
	}
	return mildest, strictest, why
}

func (g *Grant) ruleBreach(h hit, s *action.Step) Breach {
	if h.rule == nil {
		return Breach{CheckRule, h.effect, "no_rule_allows", g, "otherwise: " + h.effect.String(), "no rule allows " + describe(s)}
	}
	return h.rule.breach(g, describe(s))
}

func (r *Rule) breach(g *Grant, what string) Breach {
	return Breach{CheckRule, r.Effect, r.ID, g, "rule " + r.ID + " (" + r.Effect.String() + ")",
		cmp.Or(r.Reason, "rule "+r.ID+" matches") + ": " + what}
}

// judgePhrase holds a prompt or a tool's result to the rules about phrases. The
// agent did not choose to meet the phrase, so the most that follows is a review.
func (s *Set) judgePhrase(j *Judgement) {
	for _, claimed := range s.candidates(nil, &j.Action) {
		j.Grant = claimed
		for g := range claimed.Lineage() {
			for _, r := range g.Rules {
				aboutPhrase := slices.ContainsFunc(r.When, func(t *Test) bool { return t.Field.kind == fieldPhrase })
				if aboutPhrase && r.Effect != Allow && r.holds(&j.Action, &action.Step{}) == yes {
					r.Effect = min(r.Effect, Review)
					j.Add(r.breach(g, j.Phrase))
				}
			}
		}
	}
}

func describe(s *action.Step) string {
	if s.Kind == action.Program {
		return s.Run.Command.String()
	}
	return s.Operation + " " + s.Target.String()
}

// MayMatch reports whether the rule may match some step of an action.
func (r *Rule) MayMatch(a *action.Action) bool {
	for i := range a.Steps {
		if r.holds(a, &a.Steps[i]) != no {
			return true
		}
	}
	return false
}
