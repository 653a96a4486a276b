package action

import (
	"hash/maphash"
	"strings"
)

// A subject is one piece of a call's text, and what is done with it.
type subject struct {
	form            form
	operation, text string
}

type form uint8

const (
	commandLine form = iota
	fileName
	webAddress
)

// A meaning is what a subject does. Actions share its steps, which have no spare capacity.
type meaning struct {
	steps  []Step
	phrase string
	effects
	memo *Memo
}

// effects say whether some steps change anything, and whether they delete a file.
type effects struct{ mutates, deletes bool }

func effectsOf(steps []Step) (e effects) {
	for i := range steps {
		s := &steps[i]
		e.mutates = e.mutates || isMutation(s.Operation)
		e.deletes = e.deletes || s.Operation == Delete && s.Kind == Path
	}
	return e
}

// recent holds the meanings of the subjects that have come more than once.
type recent struct {
	byHash map[uint64]*remembered
	bytes  int

	seen  []uint64 // a bit for each hash met, until there are too many
	marks int
}

type remembered struct {
	subject
	dir string
	meaning
	notes Memo
}

const (
	recentBytes = 16 << 20 // roughly
	stepBytes   = 500
	seenWords   = 1 << 12
	mostMarks   = 1 << 13
)

var seed = maphash.MakeSeed()

// recall is meaningOf, but spares the work for a subject that keeps coming.
func (c *Classifier) recall(s subject) meaning {
	r, hash := &c.recent, maphash.String(seed, s.text)+c.place.hash+maphash.String(seed, s.operation)
	if known := r.byHash[hash]; known != nil && known.subject == s && known.dir == c.place.project {
		return known.meaning
	}
	if !r.metBefore(hash) {
		return c.meaningOf(s, c.room)
	}
	if r.byHash == nil || r.bytes > recentBytes {
		r.byHash, r.bytes = map[uint64]*remembered{}, 0
	}
	// An event's text may be part of a much larger string, which must not be kept.
	s.operation, s.text = strings.Clone(s.operation), strings.Clone(s.text)
	m := &remembered{subject: s, dir: c.place.project, meaning: c.meaningOf(s, new([]Step))}
	r.byHash[hash], m.memo = m, &m.notes
	r.bytes += 3*len(s.text) + len(s.operation) + len(c.place.project) + stepBytes*len(m.steps)
	return m.meaning
}

// metBefore notes a hash, and reports whether it is likely to have come lately.
func (r *recent) metBefore(hash uint64) bool {
	if r.seen == nil {
		r.seen = make([]uint64, seenWords)
	}
	word, bits := &r.seen[hash>>12%seenWords], uint64(1)<<(hash%64)|1<<(hash>>6%64)
	if *word&bits == bits {
		return true
	}
	if r.marks++; r.marks > mostMarks {
		clear(r.seen)
		r.marks = 0
	}
	*word |= bits
	return false
}
