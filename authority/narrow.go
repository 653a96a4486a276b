package authority

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"time"

	"receipts/finding"
	"receipts/internal/automata"
)

const (
	clauseBudget    = 1 << 27 // bounds the work, and so the memory, of comparing a grant with one clause
	narrowingBudget = 1 << 29 // and the work of all comparisons together
	mostPairs       = 50_000
	pairCost        = 64
)

// Widenings returns a FAIL for each bound of its ancestors that g, as written,
// goes beyond, with an action that shows it; or an UNKNOWN if that cannot be
// decided. It returns nothing if g only narrows. Either way Judge holds every
// action to the ancestors as well.
func (g *Grant) Widenings() []finding.Finding {
	budget := automata.Budget(narrowingBudget)
	return g.widenings(&budget)
}

func (g *Grant) widenings(shared *automata.Budget) (findings []finding.Finding) {
	if g.Parent == nil {
		return nil
	}
	if p := g.Parent; p.Principal != "" && g.Principal != p.Principal {
		findings = append(findings, g.wider("other_principal", "acts for %s, and its parent for %s", g.Principal, p.Principal))
	}
	if p := g.Parent; g.MaxDepth != nil && p.MaxDepth != nil && *g.MaxDepth > max(0, *p.MaxDepth-(g.depth()-p.depth())) {
		findings = append(findings, g.wider("deeper_delegation", "allows %d more hand-offs, which its parent's %d do not leave room for", *g.MaxDepth, *p.MaxDepth))
	}
	pairs := g.clausePairs()
	if pairs > mostPairs || pairs > 0 && shared.Spend(pairCost*pairs) != nil {
		return append(findings, g.notDecided("its ancestors", "the grants are too large"))
	}
	stated, bounds := g.restated()
	reported := map[string]bool{}
	for _, b := range bounds {
		if reported[b.reason+b.topic] {
			continue
		}
		given := min(*shared, clauseBudget)
		left := given
		if f, wider := g.compare(stated, b, &left); wider {
			findings, reported[b.reason+b.topic] = append(findings, f), true
		}
		*shared -= given - left
	}
	return findings
}

func (g *Grant) wider(reason, format string, args ...any) finding.Finding {
	f := finding.Failed(CheckNarrowing, reason, "grant %s%s %s", g.ID, g.heldBy(), cut(fmt.Sprintf(format, args...)))
	f.Records = []string{g.ID}
	return f
}

func (g *Grant) notDecided(with, why string) finding.Finding {
	f := g.wider("not_decided", "cannot be compared with %s: %s", with, why)
	f.Status = finding.Unknown
	return f
}

// clausePairs counts the ways in which a condition or limit of g may restate an ancestor's.
func (g *Grant) clausePairs() (pairs int) {
	tests := func(g *Grant) (n int) {
		for _, c := range g.Conditions {
			n += len(c.Require)
		}
		return n
	}
	own := tests(g)
	for above := range g.Parent.Lineage() {
		pairs += own*tests(above) + len(g.Limits)*len(above.Limits)
	}
	return pairs
}

func (g *Grant) heldBy() string {
	if g.Holder == "" {
		return ""
	}
	return " of " + g.Holder
}

// A bound is one clause of an ancestor that the child does not simply inherit.
type bound struct {
	alone  Grant // a grant of that clause and no other
	owner  *Grant
	within Match // what the child says it of
	total  bool  // the clause is alone's one limit, on the run's total

	reason, topic string // one finding is enough for each pair
	words, clause string
}

// restated returns g as its author means it: under ancestors from which every
// clause that g states anew has been lifted. It also returns those clauses.
func (g *Grant) restated() (stated *Grant, bounds []bound) {
	stated = g.scopeOnly()
	last := stated
	for ancestor := range g.Parent.Lineage() {
		l := lifter{child: g, owner: ancestor, rest: ancestor.scopeOnly()}
		l.scope()
		l.rules()
		l.conditions()
		l.limits()
		// The nearest list of patterns is enough, since it is compared with the next in its turn.
		l.lifted = slices.DeleteFunc(l.lifted, func(b bound) bool {
			return (b.alone.Operations != nil || b.alone.Targets != nil) && slices.ContainsFunc(bounds, func(near bound) bool { return near.reason == b.reason })
		})
		if bounds = append(bounds, l.lifted...); g.Whole {
			break // its parent is whole too, and is compared in its turn
		}
		last.Parent, last = l.rest, l.rest
	}
	return stated, bounds
}

// scopeOnly copies g without its parent, and without what no child can restate.
func (g *Grant) scopeOnly() *Grant {
	c := *g
	c.Parent, c.Flaw, c.Revoked, c.Delegation, c.shortcuts = nil, nil, time.Time{}, Delegation{}, shortcuts{}
	return &c
}

// A lifter moves the clauses that child restates from rest, a copy of owner, to lifted.
type lifter struct {
	child, owner, rest *Grant
	lifted             []bound
}

func (l *lifter) lift(alone Grant, reason, words, clause string) *bound {
	l.lifted = append(l.lifted, bound{alone: alone, owner: l.owner, reason: reason, words: words, clause: clause})
	return &l.lifted[len(l.lifted)-1]
}

func (l *lifter) scope() {
	c, r := l.child, l.rest
	if r.Operations != nil && (c.Whole || c.Operations != nil) {
		l.lift(Grant{Operations: r.Operations}, "wider_operations", "allows an operation that its parent does not", r.Operations.String())
		r.Operations = nil
	}
	if r.Targets != nil && (c.Whole || c.Targets != nil) {
		l.lift(Grant{Targets: r.Targets}, "wider_targets", "allows a target that its parent does not", r.Targets.String())
		r.Targets = nil
	}
	if r.ReversibleOnly && (c.Whole || c.AsksIrreversible) {
		l.lift(Grant{ReversibleOnly: true}, "irreversible_added", "allows irreversible actions, and its parent does not", "irreversible: false")
		r.ReversibleOnly = false
	}
	if !r.Expires.IsZero() && (c.Whole || !c.Expires.IsZero()) {
		l.lift(Grant{Expires: r.Expires}, "later_expiry", "outlasts its parent's expiry", "expires: "+r.Expires.UTC().Format(time.RFC3339Nano))
		r.Expires = time.Time{}
	}
	if !r.NotBefore.IsZero() && !c.NotBefore.IsZero() {
		l.lift(Grant{NotBefore: r.NotBefore}, "earlier_start", "begins before its parent", "not_before: "+r.NotBefore.UTC().Format(time.RFC3339Nano))
		r.NotBefore = time.Time{}
	}
	if r.Tools != nil && (c.Whole || c.Tools != nil) {
		l.lift(Grant{Tools: r.Tools}, "milder_profile", "lets a tool run that its parent sends for review", "tools")
		r.Tools = nil
	}
}

// rules lifts the list of what is allowed if the child has its own. Denies and
// reviews add up, unless the child is whole.
func (l *lifter) rules() {
	c, r := l.child, l.rest
	if r.Otherwise > Audit && (c.Whole || c.Otherwise > Audit) {
		admitting := slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool { return rule.Effect > Review })
		l.lift(Grant{Rules: admitting, Otherwise: r.Otherwise}, "wider_rules", "admits what no rule of its parent allows", "otherwise: "+r.Otherwise.String())
		r.Otherwise = Allow
	}
	for _, rule := range r.Rules {
		reason, words := "deny_dropped", "admits what its parent's rules deny"
		if rule.Effect == Review {
			reason, words = "approval_dropped", "needs no approval where its parent does"
		}
		if c.Whole && (rule.Effect == Review || rule.Effect == Deny) {
			l.lift(Grant{Rules: []Rule{rule}}, reason, words, "rule "+rule.ID+": "+cmp.Or(rule.Reason, rule.Effect.String())).topic = rule.ID
		}
	}
}

// conditions lifts each test that the child puts another way for the same actions.
func (l *lifter) conditions() {
	var kept []Condition
	for _, c := range l.rest.Conditions {
		for _, t := range c.Require {
			one := Condition{c.Name, c.When, Match{t}, c.OnReads}
			i := slices.IndexFunc(l.child.Conditions, func(own Condition) bool {
				return own.When.repeats(c.When) && slices.ContainsFunc(own.Require, t.sameSense)
			})
			if i < 0 && !l.child.Whole {
				kept = append(kept, one)
				continue
			}
			b := l.lift(Grant{Conditions: []Condition{one}}, "condition_dropped", "drops or loosens a condition of its parent", t.String())
			if b.topic = t.String(); !l.child.Whole {
				b.within = l.child.Conditions[i].When
				if !l.child.Conditions[i].OnReads { // then reads stay under the parent's
					b.within = append(Match{mutation()}, b.within...)
				}
			}
		}
	}
	l.rest.Conditions = kept
}

// sameSense reports whether two tests bound the same field from the same side.
// Two lists of what is barred add up, so they never do.
func (t *Test) sameSense(u *Test) bool {
	side := map[Op]int{LessThan: 1, AtMost: 1, AtLeast: 2, MoreThan: 2}
	return t.Field == u.Field && !t.Not && !u.Not && side[t.Op] == side[u.Op]
}

// repeats reports whether m has every test of other, and so selects no more.
func (m Match) repeats(other Match) bool {
	return !slices.ContainsFunc(other, func(t *Test) bool {
		return !slices.ContainsFunc(m, func(u *Test) bool { return t.String() == u.String() })
	})
}

func (l *lifter) limits() {
	l.rest.Limits = slices.Clone(l.rest.Limits)
	for i := range l.rest.Limits {
		limit := &l.rest.Limits[i]
		l.limit(limit, "per_action", func(l *Limit) **big.Rat { return &l.PerAction })
		l.limit(limit, "per_run", func(l *Limit) **big.Rat { return &l.PerRun })
	}
	l.rest.Limits = slices.DeleteFunc(l.rest.Limits, func(l Limit) bool { return l.PerAction == nil && l.PerRun == nil })
}

// limit lifts one of a limit's two bounds, for each limit of the child that restates it.
func (l *lifter) limit(limit *Limit, key string, field func(*Limit) **big.Rat) {
	size := *field(limit)
	var selections []Match
	if l.child.Whole {
		selections = []Match{nil}
	}
	for _, own := range l.child.Limits {
		if !l.child.Whole && *field(&own) != nil && own.Currency == limit.Currency && own.When.repeats(limit.When) {
			selections = append(selections, own.When)
		}
	}
	if size == nil || selections == nil {
		return
	}
	alone := *limit
	alone.PerAction, alone.PerRun = nil, nil
	*field(&alone), *field(limit) = size, nil
	words := "goes beyond its parent's limit"
	if limit.Currency != "" {
		words = "goes beyond its parent's budget"
	}
	for _, within := range selections {
		b := l.lift(Grant{Limits: []Limit{alone}}, "wider_limit", words, key+": "+limit.quantity(size))
		b.within, b.total, b.topic = within, key == "per_run", limit.quantity(size)
	}
}
