package reachdelta

import (
	"slices"

	"receipts/policy"
)

// A subject is a class of executables that the same rules of a site cover.
type subject struct {
	binary    string
	named     bool // the class is that path alone
	endpoints pair[[]*policy.Endpoint]
	size      int // of its endpoints and clauses
	kin       int // the index of a subject that has the same endpoints, or its own
}

// subjects splits the executables that some rule of the site covers.
func (c *comparison) subjects(s *site) ([]*subject, error) {
	byName, exact := map[string]*subject{}, map[string]bool{}
	var subjects []*subject
	add := func(binary string, named bool) {
		if byName[binary] == nil {
			byName[binary], exact[binary] = &subject{binary: binary, named: named}, true
			subjects = append(subjects, byName[binary])
		}
	}
	var wild globSet
	u := executables
	for _, e := range slices.Concat(s.endpoints[after], s.endpoints[before]) {
		for _, b := range e.Rule.Binaries {
			if !isWild(b) {
				add(b.Text, true)
			} else if wild.add(b); b.Text[0] != '/' && b.Text[0] != '*' {
				u = texts // a Windows path, perhaps
			}
		}
	}
	if wild.patterns != nil {
		for _, binary := range bypassPaths {
			add(binary, true)
		}
		exact[""] = true
		members, err := c.work.members(u, &wild, nil, exact)
		if err != nil {
			return nil, err
		}
		for _, binary := range members {
			add(binary, false)
		}
	}
	for side, endpoints := range s.endpoints {
		for _, e := range endpoints {
			if err := c.cover(side, e, subjects, byName); err != nil {
				return nil, err
			}
		}
	}
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return s.size == 0 })
	findKin(subjects)
	return subjects, nil
}

// findKin holds each subject to the first whose lists start with the same endpoints.
func findKin(subjects []*subject) {
	firsts := map[pair[*policy.Endpoint]]int{}
	for i, s := range subjects {
		var heads pair[*policy.Endpoint]
		for side, endpoints := range s.endpoints {
			if len(endpoints) > 0 {
				heads[side] = endpoints[0]
			}
		}
		first, known := firsts[heads]
		if s.kin = i; !known {
			firsts[heads] = i
		} else if o := subjects[first]; slices.Equal(s.endpoints[before], o.endpoints[before]) && slices.Equal(s.endpoints[after], o.endpoints[after]) {
			s.kin = first
		}
	}
}

// cover gives an endpoint to the subjects that its rule covers.
func (c *comparison) cover(side int, e *policy.Endpoint, subjects []*subject, byName map[string]*subject) error {
	if !slices.ContainsFunc(e.Rule.Binaries, isWild) {
		subjects = nil
		for _, b := range e.Rule.Binaries {
			subjects = append(subjects, byName[b.Text])
		}
	}
	for _, s := range subjects {
		if e.Rule.Covers(s.binary) {
			s.endpoints[side] = append(s.endpoints[side], e)
			s.size += 16 + len(e.Allows) + len(e.Denies)
		}
	}
	return c.work.budget.Spend(16 * len(subjects) * len(e.Rule.Binaries))
}
