package reachdelta

import (
	"encoding/binary"
	"fmt"
	"slices"

	"receipts/internal/automata"
	"receipts/policy"
)

// The work limit, in the steps of an automata.Budget.
const (
	stepsPerSite = 300_000_000   // for one host and port
	stepsInAll   = 1_000_000_000 // for a comparison
	stepsPerRule = 100_000       // more in all, for each endpoint, allow and deny
	stepsAtMost  = 3_000_000_000 // however many there are

	mostEntries = 50_000 // that are found before the search stops
)

// workLimit is the reason of a Doubt that it causes.
const workLimit = policy.WorkLimit

// work is what a comparison may still do, and what it need not do twice.
type work struct {
	total   automata.Budget
	budget  automata.Budget // of the task in hand
	digests map[*policy.Endpoint]grantKey
	splits  splits
}

func newWork(policies pair[*policy.Policy]) *work {
	w := &work{total: stepsInAll, digests: map[*policy.Endpoint]grantKey{}}
	for _, p := range policies {
		for _, e := range p.Endpoints() {
			w.total += automata.Budget(stepsPerRule * (1 + len(e.Allows) + len(e.Denies)))
		}
	}
	w.total = min(w.total, stepsAtMost)
	return w
}

// do runs one task within its share of the limit, so that a hard one spoils no other.
func (w *work) do(task func() error) error {
	return w.total.Lend(stepsPerSite, func(share *automata.Budget) error {
		w.budget = *share
		defer func() { *share = w.budget }()
		return task()
	})
}

// splits are the latest results of split, since many sites have the same patterns.
type splits struct {
	numbers map[*automata.Pattern]int
	classes map[string][]automata.Class
	size    int // of the two, about in words
}

const maxSplits = 1 << 20 // in size

func (s *splits) key(hints []string, lists [][]*automata.Pattern) string {
	if s.numbers == nil || s.size > maxSplits {
		*s = splits{numbers: map[*automata.Pattern]int{}, classes: map[string][]automata.Class{}}
	}
	key := fmt.Appendf(nil, "%q", hints)
	for _, patterns := range lists {
		for _, p := range patterns {
			if s.numbers[p] == 0 {
				s.numbers[p], s.size = len(s.numbers)+1, s.size+256
			}
			key = binary.AppendUvarint(key, uint64(s.numbers[p]))
		}
		key = append(key, 0)
	}
	return string(key)
}

func (s *splits) keep(key string, classes []automata.Class) {
	s.classes[key], s.size = slices.Clone(classes), s.size+len(key)
	for _, class := range classes {
		s.size += 8 + len(class.Member) + len(class.In)
	}
}
