package reachdelta

import (
	"slices"
	"strings"

	"receipts/internal/automata"
	"receipts/policy"
)

// network compares every site that changed, and then does so again under each
// combination of the other readings that bear on it.
func (c *comparison) network(changed changes) {
	sites := c.sites(changed)
	found := c.newFindings(c.policies, false)
	for _, s := range sites {
		for _, e := range s.all() {
			for _, u := range e.Unmodelled {
				c.doubtUnmodelled(u)
			}
		}
		c.search(s, found)
	}
	for side, entries := range found.entries() {
		for _, e := range entries {
			c.record(side, e)
		}
	}
	for subset := 1; subset < 1<<len(policy.Readings()); subset++ {
		var readings []policy.Reading
		for i, r := range policy.Readings() {
			if subset&(1<<i) != 0 {
				readings = append(readings, r)
			}
		}
		c.reread(sites, readings)
	}
}

// reread notes what is added under readings and not under the usual one.
func (c *comparison) reread(sites []*site, readings []policy.Reading) {
	sites = slices.DeleteFunc(slices.Clone(sites), func(s *site) bool {
		return slices.ContainsFunc(readings, func(r policy.Reading) bool { return !r.Affects(s.all()) })
	})
	if len(sites) == 0 {
		return
	}
	policies := c.policies
	var conditions []string
	for _, r := range readings {
		policies = pair[*policy.Policy]{r.Apply(policies[before]), r.Apply(policies[after])}
		conditions = append(conditions, r.If)
	}
	found := c.newFindings(policies, true)
	for _, s := range sites {
		c.search(s.under(policies), found)
	}
	for _, e := range found.entries()[after] {
		e.Summary += ", if " + strings.Join(conditions, ", and ")
		e.Witness, e.Before, e.After, e.Parts = nil, "", "", nil
		e.flag(VersionDependent, "", "")
		c.Notes = append(c.Notes, e)
	}
}

// A lineage is a process and its ancestors, and what their rules say of a request.
type lineage struct {
	members []*subject
	pools   pair[policy.Pool]
	effects pair[policy.Effect]
	shown   bool // one of its members differs by itself
}

// A searcher puts each request of one site to every lineage.
type searcher struct {
	*findings
	site     *site
	subjects []*subject
	targets  []target
	twins    pair[policy.Twins]

	lineages []lineage // of the request in hand, one for each pair of effects
	seen     map[pair[policy.Effect]]bool
	quiet    []bool // by kin: a subject of it showed no difference in the request in hand
	differed map[*subject]pair[bool]
}

func (c *comparison) search(s *site, found *findings) {
	if c.AddedOnly && len(s.endpoints[after]) == 0 {
		return
	}
	s = c.narrowed(*s)
	err := c.work.do(func() (err error) {
		q := &searcher{findings: found, site: s, seen: map[pair[policy.Effect]]bool{}, differed: map[*subject]pair[bool]{}}
		q.twins = pair[policy.Twins]{policy.NewTwins(s.endpoints[before]), policy.NewTwins(s.endpoints[after])}
		if q.subjects, err = c.subjects(s); err != nil {
			return err
		}
		q.quiet = make([]bool, len(q.subjects))
		q.dropBystanders()
		if q.targets, err = s.targets(&c.work.budget); err != nil {
			return err
		}
		found.enter(s)
		return c.work.probes(s, q.probe)
	})
	if err != nil {
		c.doubt(workLimit, s.all()[len(s.all())-1].Place, "%s was not fully compared: %v", policy.Address(s.host, s.ports), err)
	}
}

// probe judges one request for each subject alone, and then for each set of them.
// Sets are as many as 2^n, but their effects are few, and one set shows each.
func (q *searcher) probe(r *policy.Request) error {
	if len(q.order) >= mostEntries {
		q.work.budget, q.work.total = 0, 0
		return automata.ErrLimit
	}
	question := policy.Ask(r)
	q.lineages = q.lineages[:0]
	clear(q.seen)
	clear(q.quiet)
	for i, s := range q.subjects {
		if q.quiet[s.kin] {
			q.work.budget -= 8
			continue
		}
		if err := q.work.budget.Spend(2*s.size + 64*len(q.targets)); err != nil {
			return err
		}
		l := lineage{members: q.subjects[i : i+1 : i+1]}
		l.pools = pair[policy.Pool]{question.Pool(s.endpoints[before]), question.Pool(s.endpoints[after])}
		l.shown = q.judge(r, &question, &l)
		if q.quiet[s.kin] = !l.shown; len(q.subjects) > 1 && q.isNew(&l) {
			q.lineages = append(q.lineages, l)
		}
	}
	q.thin()
	singles := len(q.lineages)
	for at := 0; at < len(q.lineages) && singles > 1; at++ {
		if err := q.work.budget.Spend(1024 + 64*singles); err != nil {
			return err
		}
		for i := range singles {
			l, single := q.lineages[at], &q.lineages[i]
			l.pools[before].Join(&single.pools[before])
			l.pools[after].Join(&single.pools[after])
			if q.isNew(&l) {
				l.members, l.shown = slices.Concat(l.members, single.members), l.shown || single.shown
				q.judge(r, &question, &l)
				q.lineages = append(q.lineages, l)
			}
		}
	}
	return nil
}

func (q *searcher) isNew(l *lineage) bool {
	l.effects = pair[policy.Effect]{l.pools[before].Effect(q.twins[before]), l.pools[after].Effect(q.twins[after])}
	known := q.seen[l.effects]
	q.seen[l.effects] = true
	return !known
}

// thin keeps two of the lineages that differ only in having an inspector of their
// own. One shows what such an inspector does alone, and two what several do.
func (q *searcher) thin() {
	if len(q.lineages) <= 2 {
		return
	}
	users, kinds := map[*policy.Endpoint]int{}, map[pair[policy.Effect]]int{}
	for _, l := range q.lineages {
		for side, effect := range l.effects {
			if _, only := effect.Anonymous(q.twins[side]); only != nil {
				users[only]++
			}
		}
	}
	q.lineages = slices.DeleteFunc(q.lineages, func(l lineage) bool {
		kind := l.effects
		for side := range kind {
			var only *policy.Endpoint
			if kind[side], only = kind[side].Anonymous(q.twins[side]); users[only] > 1 {
				return false
			}
		}
		kinds[kind]++
		return kinds[kind] > 2
	})
}

// judge reports whether the policies differ for a lineage at any address.
func (q *searcher) judge(r *policy.Request, question *policy.Question, l *lineage) (differs bool) {
	for _, t := range q.targets {
		answers := pair[policy.Answer]{question.Answer(l.pools[before], t.Destination), question.Answer(l.pools[after], t.Destination)}
		side := int(bit(answers[after].Decision.Reaches()))
		if answers[1-side].Decision.Reaches() == answers[side].Decision.Reaches() || q.AddedOnly && side == before {
			continue
		}
		if d := (&difference{side, q.site, l.members, t, r, answers}); !q.redundant(d, question, l.shown) {
			q.add(d)
		}
		differs = true
	}
	return differs
}

// redundant reports whether a difference follows from a simpler one that was
// found. It also remembers which subjects have differed.
func (q *searcher) redundant(d *difference, question *policy.Question, shown bool) bool {
	if len(d.members) == 1 {
		differed := q.differed[d.members[0]]
		bareConnection := differed[d.side] && d.request.Method == "" && !d.request.Raw
		differed[d.side] = true
		q.differed[d.members[0]] = differed
		return bareConnection
	}
	return shown && slices.ContainsFunc(d.members, func(s *subject) bool {
		alone := func(side int) policy.Answer {
			return question.Answer(question.Pool(s.endpoints[side]), d.target.Destination)
		}
		// A relative's deny that is lost is a risk of its own.
		refused := alone(1 - d.side)
		return alone(d.side).Decision.Reaches() && !refused.Decision.Reaches() &&
			(byWrittenDeny(refused) || d.side == before || d.cause() != byDeny || d.granted().Decision != policy.Allow)
	})
}
