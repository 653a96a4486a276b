package tighten

import (
	"math/big"
	"slices"
	"strings"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/authority/shell"
)

// maxOperations is the most operations that replace a wildcard, or no bound at all.
const maxOperations = 32

// A grantUse is what some actions needed of one grant.
type grantUse struct {
	grant               *authority.Grant
	operations, targets scope
	limits              []limitUse
	rules               []bool // of grant.Rules, those that allow and may have matched
	irreversible        bool
}

// A scope is the operations or targets that bind a grant.
type scope struct {
	items     []*item
	inherited bool // the grant does not write them itself
	most      int  // names to an item
}

// An item is one pattern of a scope.
type item struct {
	pattern *authority.Pattern
	test    *authority.Test
	literal bool
	used    bool
	names   []string // all that it admitted, unless open
	open    bool     // there were too many, or one was not plain
}

type limitUse struct {
	largest, run, largestRun big.Rat
	sessions                 map[string]*big.Rat // a session may go on in another file, as a sub-agent's does
	unsized                  bool
	sample                   *action.Action // the largest
}

func newGrantUse(g *authority.Grant) *grantUse {
	limits := make([]limitUse, len(g.Limits))
	for i := range limits {
		limits[i].sessions = map[string]*big.Rat{}
	}
	return &grantUse{
		grant: g, limits: limits, rules: make([]bool, len(g.Rules)),
		operations: newScope(g, "operation", maxOperations, func(g *authority.Grant) *authority.Test { return g.Operations }),
		targets:    newScope(g, "target", few, func(g *authority.Grant) *authority.Test { return g.Targets }),
	}
}

// newScope takes the nearest bound in g's lineage, or "*" if there is none.
func newScope(g *authority.Grant, name string, most int, bound func(*authority.Grant) *authority.Test) scope {
	field, _ := authority.ParseField(name) // both names are fields, and "*" is a pattern
	anything, _ := authority.Glob("*")
	patterns := []*authority.Pattern{anything}
	for ancestor := range g.Lineage() {
		if t := bound(ancestor); t != nil {
			patterns = t.Patterns
			break
		}
	}
	s := scope{inherited: bound(g) == nil, most: most}
	for _, p := range patterns {
		test := &authority.Test{Field: field, Op: authority.Matches, Patterns: []*authority.Pattern{p}}
		s.items = append(s.items, &item{pattern: p, test: test, literal: !strings.ContainsAny(p.Text, "*?[")})
	}
	return s
}

// add records an action, and reports whether it needed something new. If its steps
// have been counted, only the rest of it can.
func (u *grantUse) add(j *authority.Judgement, counted bool) (news bool) {
	a := &j.Action
	for i := 0; !counted && i < len(a.Steps); i++ {
		s := &a.Steps[i]
		if s.Operation != action.Use { // running the program is the operation
			news = u.operations.add(a, s, &action.Value{Text: s.Operation}) || news
		}
		news = u.targets.add(a, s, &s.Target) || news
	}
	for i := range u.rules {
		if r := &u.grant.Rules[i]; !u.rules[i] && r.Effect == authority.Allow && r.MayMatch(a) {
			u.rules[i], news = true, true
		}
	}
	if !u.irreversible && u.grant.MayBeIrreversible(j) {
		u.irreversible, news = true, true
	}
	for i := range u.limits {
		if size, applies := u.grant.Limits[i].Measure(j); applies {
			u.limits[i].add(size, a)
		}
	}
	return news
}

func (s *scope) add(a *action.Action, step *action.Step, v *action.Value) (news bool) {
	for _, it := range s.items {
		if it.open || it.used && it.literal {
			continue
		}
		one := !v.Tree && !v.Every && !v.Loose
		if one && slices.Contains(it.names, v.Text) || !it.test.MayAdmit(a, step) {
			continue
		}
		// The spelling that the pattern matches is the one that can replace it.
		name := v.Text
		if i := slices.IndexFunc(v.Also, it.pattern.Match); i >= 0 {
			name = v.Also[i]
		}
		if one && slices.Contains(it.names, name) {
			continue
		}
		it.used, news = true, true
		if it.open = !one || len(it.names) == s.most || !writable(name) || !it.pattern.Match(name); !it.open {
			it.names = append(it.names, strings.Clone(name))
		}
	}
	return news
}

// writable reports whether a grants file reads a name as that name alone.
func writable(name string) bool {
	return name != "" && !hidden(name) && shell.Literal(name) && !strings.ContainsAny(name, `*?[\$`) &&
		!strings.HasPrefix(name, "./") && (!strings.HasSuffix(name, "/") || strings.Contains(name, "://"))
}

func (l *limitUse) add(size *big.Rat, a *action.Action) {
	if size == nil {
		l.unsized = true
		return
	}
	if a.Session != "" {
		total := l.sessions[a.Session]
		if total == nil {
			total = new(big.Rat)
			l.sessions[strings.Clone(a.Session)] = total
		}
		if authority.AddTo(total, size); authority.Exceeds(total, &l.largestRun) {
			l.largestRun.Set(total)
		}
	}
	if authority.AddTo(&l.run, size); authority.Exceeds(size, &l.largest) {
		l.largest.Set(size)
		l.sample = keepAction(a)
	}
}

func keepAction(a *action.Action) *action.Action {
	kept := *a
	kept.Steps = slices.Clone(a.Steps)
	return &kept
}

func (u *grantUse) endRun() {
	for i := range u.limits {
		l := &u.limits[i]
		if authority.Exceeds(&l.run, &l.largestRun) {
			l.largestRun.Set(&l.run)
		}
		l.run.SetInt64(0)
	}
}

// headroom returns the first of 1, 2, 5, 10, 20, 50 and so on that is a fifth
// above what was seen, or the granted bound if that is less.
func headroom(seen, granted *big.Rat) *big.Rat {
	need := new(big.Rat).Mul(seen, big.NewRat(6, 5))
	for power := big.NewRat(1, 1); ; power.Mul(power, big.NewRat(10, 1)) {
		for _, digit := range []int64{1, 2, 5} {
			switch n := new(big.Rat).Mul(power, big.NewRat(digit, 1)); {
			case n.Cmp(granted) >= 0:
				return granted
			case n.Cmp(need) >= 0:
				return n
			}
		}
	}
}
