package tighten

import (
	"hash/maphash"
	"math/big"
	"slices"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/replay"
)

// A census is an authority.Watcher that credits each action to its grant, to
// every ancestor of that grant, and to their holders and principal.
type census struct {
	evidence   *replay.Evidence
	window     replay.Window
	uses       map[*authority.Grant]*grantUse
	identities []*Identity
	named      map[string]*Identity
	credits    map[actor]*credit
	latest     *credit // most actions follow one of the same actor

	samples            []*action.Action // that the proposal must still allow
	sampled            map[uint64]bool
	seed               maphash.Seed
	undecided, outside int
	unattributed       int // actions that no grant is known to cover
}

type actor struct {
	grant         *authority.Grant
	agent, person string
}

// A credit is everything that an actor's actions count towards.
type credit struct {
	actor
	uses       []*grantUse
	identities []*Identity
}

func newCensus(set *authority.Set, evidence *replay.Evidence, w replay.Window) *census {
	c := &census{
		evidence: evidence, window: w, uses: map[*authority.Grant]*grantUse{}, named: map[string]*Identity{}, credits: map[actor]*credit{},
		sampled: map[uint64]bool{}, seed: maphash.MakeSeed(),
	}
	for _, g := range set.Grants {
		c.uses[g] = newGrantUse(g)
		for _, id := range c.owners(g) {
			id.uses = append(id.uses, c.uses[g])
		}
	}
	return c
}

const personSuffix = " (session root)"

// owners returns the identities that a grant names.
func (c *census) owners(g *authority.Grant) (ids []*Identity) {
	person := g.Parent == nil && g.Principal != ""
	if g.Holder != "" {
		ids = append(ids, c.identity(g.Holder, "agent"))
	} else if !person {
		ids = append(ids, c.identity("any agent", "agent"))
	}
	if person {
		ids = append(ids, c.identity(g.Principal+personSuffix, "person"))
	}
	return ids
}

func (c *census) identity(name, kind string) *Identity {
	if c.named[name] == nil {
		c.named[name] = &Identity{Identity: name, Kind: kind, LargestChange: number{new(big.Rat)}, sessions: map[string]bool{}}
		c.identities = append(c.identities, c.named[name])
	}
	return c.named[name]
}

func (c *census) credit(a actor) *credit {
	if c.latest == nil || c.latest.actor != a {
		if c.latest = c.credits[a]; c.latest == nil {
			c.latest = c.newCredit(a)
		}
	}
	return c.latest
}

func (c *census) newCredit(a actor) *credit {
	to := &credit{actor: a}
	root := a.grant
	for g := range a.grant.Lineage() {
		root, to.uses = g, append(to.uses, c.uses[g])
		for _, id := range c.owners(g) {
			if !slices.Contains(to.identities, id) {
				to.identities = append(to.identities, id)
			}
		}
	}
	// A grant for anyone is also broken down by who used it.
	if a.agent != "" && a.grant.Holder == "" {
		c.addGuest(to, a.agent, "agent", a.grant)
	}
	if a.person != "" && root.Principal == "" {
		c.addGuest(to, a.person+personSuffix, "person", root)
	}
	if len(c.credits) < 10*maxGuests {
		c.credits[a] = to
	}
	return to
}

func (c *census) addGuest(to *credit, name, kind string, g *authority.Grant) {
	if known := c.named[name]; known == nil && len(c.named) >= len(c.uses)+maxGuests || known != nil && !known.guest {
		return
	}
	id := c.identity(name, kind)
	i := slices.IndexFunc(id.uses, func(u *grantUse) bool { return u.grant == g })
	if id.guest = true; i < 0 {
		i, id.uses = len(id.uses), append(id.uses, newGrantUse(g))
	}
	to.uses, to.identities = append(to.uses, id.uses[i]), append(to.identities, id)
}

// Watch counts one action. It is use if it was not blocked and is not known to
// break its grant.
func (c *census) Watch(j *authority.Judgement) {
	if j.Steps == nil {
		return
	}
	inside, timed := c.window.Holds(&j.Event)
	if !inside {
		return
	}
	session := c.evidence.Count(j.Input, &j.Event, timed)
	effect := j.Effect()
	if effect == authority.Deny && !j.Blocked() {
		c.outside++
	}
	if j.Grant == nil {
		if effect != authority.Deny {
			c.unattributed++
		}
		return
	}
	to, used := c.credit(actor{j.Grant, j.Agent, j.Person}), !j.Blocked() && effect != authority.Deny
	counted := j.Memo != nil && j.Memo.Watched == to // its steps were, in an earlier action
	for _, id := range to.identities {
		id.see(j, session, used, counted)
	}
	if !used {
		return
	}
	if effect > authority.Audit {
		c.undecided++
	}
	news := false
	for _, u := range to.uses {
		news = u.add(j, counted) || news
	}
	if j.Memo != nil && !counted {
		j.Memo.Watched = to
	}
	if !counted && c.unlikeSamples(j) || news {
		c.samples = append(c.samples, keepAction(&j.Action))
	}
}

// maxKinds bounds the memory that the proof takes.
const maxKinds = 2000

// unlikeSamples reports whether an action is the first to do these things to these
// targets under its grant, while there is room for another.
func (c *census) unlikeSamples(j *authority.Judgement) bool {
	if len(c.sampled) == maxKinds {
		return false
	}
	kind := maphash.String(c.seed, j.Grant.ID)
	for i := range j.Steps {
		kind = (kind*31+maphash.String(c.seed, j.Steps[i].Operation))*31 + maphash.String(c.seed, j.Steps[i].Target.Text)
	}
	if c.sampled[kind] {
		return false
	}
	c.sampled[kind] = true
	return true
}

// Finish ends a run.
func (c *census) Finish(*authority.Result) {
	for _, id := range c.identities {
		for _, u := range id.uses {
			u.endRun()
		}
	}
}
