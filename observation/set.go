package observation

import (
	"cmp"
	"iter"
	"slices"
)

// A set is records in order of seq, then id.
type set []*record

// A test says something about one record.
type test func(*record) bool

// The tests that say how far a record counts.
func kept(r *record) bool     { return !r.conflicted }
func bound(r *record) bool    { return r.bound }
func unbound(r *record) bool  { return r.unbound }
func foreign(r *record) bool  { return !r.bound && !r.unbound }
func stale(r *record) bool    { return r.stale }
func eligible(r *record) bool { return r.bound && !r.stale && !r.colliding && !r.conflicted }

// possible is a record that may be about this run. One that is possible and not
// eligible can support no PASS, but it can stand in the way of one.
func possible(r *record) bool { return !foreign(r) }

func conflicted(r *record) bool { return r.conflicted }

func not(t test) test { return func(r *record) bool { return !t(r) } }

func says(words ...string) test {
	return func(r *record) bool { return slices.Contains(words, r.says) }
}

func by(methods ...string) test {
	return func(r *record) bool { return slices.Contains(methods, r.method) }
}

func (r *record) meets(tests []test) bool {
	for _, t := range tests {
		if !t(r) {
			return false
		}
	}
	return true
}

// where returns the records that meet every test. It asks once of each, in order.
func (s set) where(tests ...test) set {
	n := 0
	for n < len(s) && s[n].meets(tests) {
		n++
	}
	found := s[:n:n] // as often as not that is all, and nothing is copied
	for _, r := range s[min(n+1, len(s)):] {
		if r.meets(tests) {
			found = append(found, r)
		}
	}
	return found
}

// first returns the earliest record that meets every test, or nil.
func (s set) first(tests ...test) *record {
	for _, r := range s {
		if r.meets(tests) {
			return r
		}
	}
	return nil
}

// last returns the latest record that meets every test, or nil.
func (s set) last(tests ...test) *record {
	for _, r := range slices.Backward(s) {
		if r.meets(tests) {
			return r
		}
	}
	return nil
}

func (s set) has(tests ...test) bool { return s.first(tests...) != nil }

func (s set) ids() []string {
	ids := make([]string, len(s))
	for i, r := range s {
		ids[i] = r.id
	}
	return ids
}

// words returns the distinct things that the records say, sorted.
func (s set) words() []string {
	var words []string
	for _, r := range s {
		words = append(words, r.says)
	}
	return sorted(words)
}

// sortedBy returns the records in order of a key, and otherwise as they were. Keys
// are gathered first, so that sorting does not visit records all over the memory.
func sortedBy[K cmp.Ordered](s set, key func(*record) K) set {
	type keyed struct {
		key K
		at  int
	}
	keys := make([]keyed, len(s))
	for i, r := range s {
		keys[i] = keyed{key(r), i}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.key, b.key), a.at-b.at) })
	ordered := make(set, len(s))
	for i, k := range keys {
		ordered[i] = s[k.at]
	}
	return ordered
}

// runs yields each stretch of records that have the same key.
func (s set) runs(key func(*record) string) iter.Seq[set] {
	return func(yield func(set) bool) {
		for start, end := 0, 1; start < len(s); end++ {
			if end == len(s) || key(s[end]) != key(s[start]) {
				if !yield(s[start:end:end]) {
					return
				}
				start = end
			}
		}
	}
}

// distinct drops each record that says exactly what an earlier one does.
func (s set) distinct() set {
	if len(s) == 1 {
		return s
	}
	seen := map[content]bool{}
	return s.where(func(r *record) bool {
		repeat := seen[r.content]
		seen[r.content] = true
		return !repeat
	})
}

// both returns the records of a and b if each has some, and otherwise none.
func both(a, b set) set {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	return slices.Concat(a, b)
}

// before reports whether both records exist and a comes strictly first.
func before(a, b *record) bool { return a != nil && b != nil && a.seq < b.seq }

// sorted sorts a list in place and drops its repeats.
func sorted(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
