package automata

import (
	"encoding/binary"
	"slices"
	"sync"
)

// A product runs several automata side by side, as a deterministic automaton
// that is built as far as it is used.
type product struct {
	states   []state
	owner    []int // for each state, its pattern; the required ones come first
	required int
	sink     []int32    // for each state, -1; or its pattern's first sink, if it is one
	letters  []byte     // one byte of each kind that the patterns tell apart, nicest first
	kind     [256]uint8 // each byte's index in letters
	nodes    []node
	index    map[string]int32
	in       []int // scratch
}

// A node is a set of states, and the way that it was first reached.
type node struct {
	set    string  // see appendKey
	next   []int32 // by letter; -1 where a required pattern can no longer match
	parent int32
	via    byte
}

func newProduct(within, patterns []*Pattern, budget *Budget) (*product, error) {
	all := slices.Concat(within, patterns)
	for _, p := range all {
		if err := budget.Spend(64 * len(p.automaton())); err != nil {
			return nil, err
		}
	}
	n := countStates(all)
	m := &product{required: len(within), index: map[string]int32{}, states: make([]state, 0, n), owner: make([]int, 0, n), sink: make([]int32, 0, n)}
	var start []int32
	for i, p := range all {
		states := p.automaton()
		start = append(start, int32(len(m.states)))
		m.states = appendStates(m.states, states)
		first := int32(-1)
		for q := start[i]; int(q) < len(m.states); q++ {
			m.owner, m.sink = append(m.owner, i), append(m.sink, -1)
			if m.isSink(q) {
				if first < 0 {
					first = q
				}
				m.sink[q] = first
			}
		}
	}
	m.nodes = []node{{set: string(appendKey(nil, start))}}
	m.findLetters()
	return m, nil
}

// isSink reports whether a state accepts whatever follows.
func (m *product) isSink(q int32) bool {
	return m.states[q].accept && slices.Contains(m.states[q].edges, edge{Set{}.Not(), q})
}

// settle leaves a pattern that has reached a sink in one state, since its others
// no longer matter. A union of n patterns would otherwise remember 2^n histories.
func (m *product) settle(set []int32) []int32 {
	kept := set[:0]
	for _, q := range set {
		last := len(kept) - 1
		switch {
		case last >= 0 && m.owner[kept[last]] == m.owner[q] && m.sink[kept[last]] >= 0:
		case m.sink[q] >= 0:
			for len(kept) > 0 && m.owner[kept[len(kept)-1]] == m.owner[q] {
				kept = kept[:len(kept)-1]
			}
			kept = append(kept, m.sink[q])
		default:
			kept = append(kept, q)
		}
	}
	return kept
}

// findLetters splits the bytes into kinds that no edge tells apart.
func (m *product) findLetters() {
	kinds, seen := []Set{Set{}.Not()}, map[Set]bool{}
	for _, s := range m.states {
		for _, e := range s.edges {
			if seen[e.on] {
				continue
			}
			seen[e.on] = true
			for i, kind := range kinds {
				if rest := kind.Without(e.on); rest != kind && rest != (Set{}) {
					kinds = append(kinds, kind.Without(rest))
					kinds[i] = rest
				}
			}
		}
	}
	letter := make([]int, len(kinds))
	for _, c := range byPreference() {
		i := 0
		for !kinds[i].Has(c) {
			i++
		}
		if letter[i] == 0 {
			m.letters = append(m.letters, c)
			letter[i] = len(m.letters)
		}
		m.kind[c] = uint8(letter[i] - 1)
	}
}

// search visits, shortest first, the nodes where all required patterns match.
func (m *product) search(budget *Budget, visit func(in []int, member func() string) bool) error {
	var from, set []int32
	var key []byte
	for at := int32(0); int(at) < len(m.nodes); at++ {
		from = appendSet(from[:0], m.nodes[at].set)
		crowd := -4 * len(from) // edges past the few that a state usually has
		for _, q := range from {
			crowd += len(m.states[q].edges)
		}
		if in, ok := m.accepting(from); ok && !visit(in, func() string { return m.spell(at) }) {
			return nil
		}
		next := make([]int32, len(m.letters))
		var done Set
		for i, c := range m.letters {
			if done.Has(c) {
				continue
			}
			set = step(m.states, from, c, set[:0])
			cost, to := 8+len(from)+4*len(set)+4*max(0, crowd), int32(-1)
			if m.alive(set) {
				set = m.settle(set)
				key = appendKey(key[:0], set)
				var seen bool
				if to, seen = m.index[string(key)]; !seen {
					to = int32(len(m.nodes))
					m.nodes = append(m.nodes, node{set: string(key), parent: at, via: c})
					m.index[m.nodes[to].set] = to
					*budget -= 256
				}
			}
			alike := m.alike(from, c)
			for k := i; k < len(next); k++ {
				if alike.Has(m.letters[k]) {
					next[k], *budget = to, *budget-Budget(cost)
				}
			}
			if done = done.Or(alike); *budget < 0 {
				return ErrLimit
			}
		}
		m.nodes[at].next = next
	}
	return nil
}

// alike returns the bytes that no edge out of some states tells from c.
func (m *product) alike(states []int32, c byte) Set {
	var unlike Set
	for _, q := range states {
		edges := m.states[q].edges
		for i := range edges {
			var flip uint64
			if edges[i].on.Has(c) {
				flip = ^flip
			}
			for k := range unlike {
				unlike[k] |= edges[i].on[k] ^ flip
			}
		}
	}
	return unlike.Not()
}

// alive reports whether every required pattern has a state in set.
func (m *product) alive(set []int32) bool {
	found := 0
	for _, q := range set {
		if found == m.required {
			break
		}
		if m.owner[q] == found {
			found++
		}
	}
	return found == m.required
}

// accepting returns the patterns that accept in set, if all required ones do.
func (m *product) accepting(set []int32) ([]int, bool) {
	m.in = m.in[:0]
	for _, q := range set {
		if m.states[q].accept {
			m.in = append(m.in, m.owner[q]-m.required)
		}
	}
	in := slices.Compact(m.in)
	if m.required > 0 && (len(in) < m.required || in[m.required-1] != -1) {
		return nil, false
	}
	return in[m.required:], true
}

// classify is accepting for a string, after a complete search.
func (m *product) classify(s string) ([]int, bool) {
	at := int32(0)
	for i := range len(s) {
		if at = m.nodes[at].next[m.kind[s[i]]]; at < 0 {
			return nil, false
		}
	}
	return m.accepting(appendSet(nil, m.nodes[at].set))
}

func (m *product) spell(at int32) string {
	var s []byte
	for ; at != 0; at = m.nodes[at].parent {
		s = append(s, m.nodes[at].via)
	}
	slices.Reverse(s)
	return string(s)
}

// appendKey appends numbers that are in order as the steps between them, which are mostly a byte each.
func appendKey[T int | int32](key []byte, numbers []T) []byte {
	var last T
	for _, n := range numbers {
		key, last = binary.AppendUvarint(key, uint64(n-last)), n
	}
	return key
}

// appendSet appends the numbers of a key.
func appendSet(set []int32, key string) []int32 {
	var last int32
	for rest := []byte(key); len(rest) > 0; {
		step, size := binary.Uvarint(rest)
		last, rest = last+int32(step), rest[size:]
		set = append(set, last)
	}
	return set
}

// byPreference lists all bytes, starting with those that read best in a witness.
var byPreference = sync.OnceValue(func() []byte {
	const nice = "xyzabcdefghijklmnopqrstuvw1234567890-_ABCDEFGHIJKLMNOPQRSTUVWXYZ./"
	order, listed := []byte(nice), Bytes(nice)
	for i := range 256 {
		if c := byte(i + '!'); !listed.Has(c) {
			order = append(order, c)
		}
	}
	return order
})
