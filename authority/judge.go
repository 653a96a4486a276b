package authority

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"receipts/authority/action"
	"receipts/event"
)

// The names of the checks.
const (
	CheckGrant        = "grant"
	CheckExpiry       = "expiry"
	CheckRevocation   = "revocation"
	CheckOperation    = "operation"
	CheckTarget       = "target"
	CheckScale        = "scale"
	CheckTotal        = "total"
	CheckIrreversible = "irreversible"
	CheckCondition    = "condition"
	CheckRule         = "rule"
	CheckGrid         = "grid"
	CheckApproval     = "approval"
	CheckPattern      = "pattern"
	CheckCoverage     = "coverage"
	CheckAuthority    = "authority"
)

// reasonUnresolved marks an action whose text does not say what it does.
const reasonUnresolved = "unresolved"

// A Breach is one clause that does not simply allow an action.
type Breach struct {
	Check   string
	Effect  Effect
	Reason  string // a code
	Grant   *Grant // that holds the clause, if any
	Clause  string
	Message string
}

// A Judgement is an action and all that its grants say of it.
type Judgement struct {
	action.Action
	Grant    *Grant // nil if it has none
	Breaches []Breach

	// Claimed is a grant that the run itself records for the action. It binds as
	// well as Grant, never in its place.
	Claimed *Grant

	charges []charge
	spent   []string // the ledger's keys for the approvals that it uses
}

// Effect returns the strictest effect of any breach.
func (j *Judgement) Effect() Effect {
	effect := Allow
	for i := range j.Breaches {
		if j.Breaches[i].Check != CheckVerdict { // a fault of the record, not of the action
			effect = max(effect, j.Breaches[i].Effect)
		}
	}
	return effect
}

// Add records a breach, unless a nearer grant has the same clause. Rules and
// reviews stay with their own grants, since each grant's approvals answer its own.
func (j *Judgement) Add(b Breach) {
	if b.Grant != nil {
		b.Reason = cmp.Or(b.Grant.Codes[b.Reason], b.Reason)
	}
	shared := b.Check != CheckRule && !b.approvable()
	if !slices.ContainsFunc(j.Breaches, func(old Breach) bool {
		return old.Check == b.Check && old.Clause == b.Clause && old.Effect == b.Effect && (shared || old.Grant == b.Grant)
	}) {
		j.Breaches = append(j.Breaches, b)
	}
}

// object records b if t is yes, and that it may apply if t is in doubt.
func (j *Judgement) object(t truth, b Breach) {
	if t != yes {
		b.Effect, b.Reason = Unknown, doubts[t].reason
		b.Message = "cannot tell whether " + b.Message + ": " + doubts[t].words
	}
	j.Add(b)
}

// Judge holds j's action to its grant and every ancestor, in all that does not
// depend on earlier actions. An agent with several grants gets the best answer
// that any one of them gives. Judge may be called from several goroutines,
// for actions of different Classifiers.
func (s *Set) Judge(j *Judgement) {
	var room [4]*Grant
	grants := s.candidates(room[:0], &j.Action)
	if len(grants) == 0 {
		j.Grant, j.Breaches, j.charges = nil, []Breach{noGrant(&j.Action)}, nil
		return
	}
	grants[0].Judge(j)
	for _, g := range grants[1:] {
		other := Judgement{Action: j.Action}
		if g.Judge(&other); other.Effect() < j.Effect() {
			*j = other
		}
	}
}

func noGrant(a *action.Action) Breach {
	if a.Agent == "" && a.Person == "" {
		return Breach{CheckGrant, Unknown, "agent_unknown", nil, "holder", "the action names no agent, so its grant is not known"}
	}
	who := cmp.Or(a.Agent, "the agent")
	if a.Person != "" {
		who += ", acting for " + a.Person + ","
	}
	return Breach{CheckGrant, Deny, "no_grant", nil, "holder", who + " holds no grant"}
}

// Judge is Set.Judge for an action that is known to claim g.
func (g *Grant) Judge(j *Judgement) {
	j.Grant, j.Breaches, j.charges = g, nil, nil
	g.judgeDelegation(j)
	charged := g.usualCharges != nil && (!j.Mutates || j.Scale().Text == "1")
	if charged && j.Mutates {
		j.charges = g.usualCharges
	}
	recurs := j.Memo != nil && g.stepsDecide && j.Phrase == ""
	passed, inTime := recurs && j.Memo.PassedBy == g, g.surelyInTime(j)
	granted := false
	for at := g; at != nil; at = at.Parent {
		if at.Flaw != nil {
			j.Add(*at.Flaw)
		}
		if !inTime {
			at.judgeTime(j)
		}
		granted = passed || (granted || at.judgeScope(j)) && at.repeatsScope
		if at.ReversibleOnly {
			at.judgeReversibility(j)
		}
		if !passed {
			at.judgeRules(j)
		}
		if at.Conditions != nil {
			at.judgeConditions(j)
		}
		if !charged {
			at.judgeLimits(j)
		}
		if at.Tools != nil && (j.Kind == event.Tool || j.Kind == event.Outcome) {
			at.judgeGrid(j)
		}
	}
	if recurs && !passed && len(j.Breaches) == 0 {
		j.Memo.PassedBy = g
	}
}

func (g *Grant) judgeTime(j *Judgement) {
	if g.NotBefore.IsZero() && g.Expires.IsZero() && g.Revoked.IsZero() {
		return
	}
	when, known := j.When()
	bound := func(limit time.Time, broken bool, check, reason, key, message string) {
		if limit.IsZero() || known && !broken {
			return
		}
		b := Breach{check, Deny, reason, g, key + ": " + limit.UTC().Format(time.RFC3339Nano), message}
		if !known {
			b.Effect, b.Reason, b.Message = Unknown, "time_missing", "the action has no time, so it cannot be held to the grant's"
		}
		j.Add(b)
	}
	bound(g.NotBefore, when.Before(g.NotBefore), CheckExpiry, "not_yet_valid", "not_before", "the grant had not begun")
	bound(g.Expires, !when.Before(g.Expires), CheckExpiry, "expired", "expires", "the grant had expired")
	bound(g.Revoked, !when.Before(g.Revoked), CheckRevocation, "revoked", "revoked", "the grant had been revoked")
}

// judgeScope reports whether g surely grants the operation and target of every step.
func (g *Grant) judgeScope(j *Judgement) bool {
	granted := true
	if t, s := worstStep(g.Operations, &j.Action); t != yes {
		granted = false
		j.object(t.not(), Breach{CheckOperation, Deny, "operation_not_granted", g, g.Operations.String(), s.Operation + " is not a granted operation"})
	}
	if t, s := worstStep(g.Targets, &j.Action); t != yes {
		granted = false
		j.object(t.not(), Breach{CheckTarget, Deny, "target_not_granted", g, g.Targets.String(), s.Target.String() + " is outside the granted targets"})
	}
	return granted
}

func (g *Grant) judgeReversibility(j *Judgement) {
	if t := g.irreversible(j); t != no {
		j.object(t, Breach{CheckIrreversible, Deny, "irreversible_not_granted", g, "irreversible: false", "it cannot be undone"})
	}
}

func (g *Grant) irreversible(j *Judgement) truth {
	t := truthOf(j.Irreversible || g.Tools[j.Tool].Irreversible)
	for i := range j.Steps {
		t = max(t, hasTrait(&j.Steps[i], action.Destructive))
	}
	return t
}

// worstStep returns the step that does least well on a test that all must pass.
func worstStep(t *Test, a *action.Action) (worst truth, step *action.Step) {
	worst = yes
	for i := 0; t != nil && i < len(a.Steps); i++ {
		s := &a.Steps[i]
		if t.Field.kind == fieldOperation && s.Operation == action.Use && s.Kind != action.Resource {
			continue // what the program does with it is not known; running it is the operation
		}
		if got := t.holds(a, s, allowing); got < worst {
			worst, step = got, s
		}
	}
	return worst, step
}

func (g *Grant) judgeConditions(j *Judgement) {
	for i := range g.Conditions {
		c := &g.Conditions[i]
		if !j.Mutates && !c.OnReads {
			continue
		}
		for _, t := range c.Require {
			broken := no
			for i := range j.Steps {
				if s := &j.Steps[i]; broken != yes {
					broken = max(broken, min(c.When.holds(&j.Action, s, objecting), t.holds(&j.Action, s, allowing).not()))
				}
			}
			if broken != no {
				message := fmt.Sprintf("it breaks the condition %q", cmp.Or(c.Name, t.String()))
				j.object(broken, Breach{CheckCondition, Deny, "condition_broken", g, t.String() + reported(t.Field, &j.Action), message})
			}
		}
	}
}

// reported quotes the start of the evidence that a condition was held to.
func reported(f Field, a *action.Action) string {
	const most = 8
	values := a.Evidence(f.key)
	if f.kind != fieldEvidence || len(values) == 0 {
		return ""
	}
	var texts []string
	for _, v := range values[:min(len(values), most)] {
		texts = append(texts, v.Text)
	}
	if len(values) > most {
		texts = append(texts, "...")
	}
	return " (reported: " + strings.Join(texts, ", ") + ")"
}

func (g *Grant) judgeGrid(j *Judgement) {
	profile, declared := g.Tools[j.Tool]
	reason, is := "grid_"+profile.Effect().String(), " is "
	if !declared {
		profile, reason, is = undeclared, "undeclared_tool", " has no profile, so it counts as "
	}
	if effect := profile.Effect(); effect != Allow {
		j.Add(Breach{CheckGrid, effect, reason, g, "tools: " + profile.String(), cmp.Or(j.Tool, "the tool") + is + profile.String()})
	}
}

// MayBeIrreversible reports whether "irreversible: false" in g would object to j.
func (g *Grant) MayBeIrreversible(j *Judgement) bool { return g.irreversible(j) != no }
