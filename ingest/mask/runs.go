package mask

import "receipts/internal/words"

// Most of a JSON record is word for word that of an earlier one. A run is such
// text, from just after one key to just after a later one, in which nothing was
// hidden and nothing outside it had a say. It is passed over when it comes again
// in the same context. That changes no result.
//
// A run is found by its first bytes. It is learnt as long as may be, and cut back
// to what stays the same whenever a later record departs from it.
type run struct {
	held, offered uint8 // tags, as in a memo.Table
	from, to      context
	text          []byte
}

const (
	runBits    = 9
	runStart   = 16 // the bytes that find it
	longestRun = 1 << 10
)

// A lesson is a run that is being learnt.
type lesson struct {
	run         *run // nil if there is none
	end, limit  int
	spans, work int // the scanner's, at its start
}

// pastRuns steps over the known runs at i, which is just after a key, and updates c.
func (m *scanner) pastRuns(i int, c *context, l *lesson) int {
	if r := l.run; r != nil {
		if i <= l.limit && len(m.spans) == l.spans && m.work == l.work {
			r.text, r.to, l.end = append(r.text, m.s[l.end:i]...), *c, i
		} else {
			l.run = nil
		}
	}
	for len(m.s)-i >= 2*runStart && m.depth == 0 && m.work < freeWork {
		rest := m.s[i:]
		hash := (words.At(rest, 0)*31 + words.At(rest, 8) + uint64(c.depth)) * 0x9e3779b97f4a7c15 >> (64 - runBits - 8)
		r, tag, limit := &m.memos.runs[hash>>8], uint8(hash), longestRun
		switch size := len(r.text); {
		case r.held != tag || r.from != *c:
			if r.offered != tag {
				r.offered = tag // times and ids must not push out what comes again
				return i
			}
		case size == 0: // what follows these bytes keeps changing
			r.offered = 0
			return i
		case size <= len(rest) && string(r.text) == rest[:size]:
			i, *c, r.offered, l.run = i+size, r.to, 0, nil
			continue
		default:
			for limit = 0; limit < len(rest) && rest[limit] == r.text[limit]; {
				limit++
			}
		}
		if l.run == nil {
			r.held, r.from, r.text = tag, *c, r.text[:0]
			*l = lesson{r, i, i + limit, len(m.spans), m.work}
		}
		break
	}
	return i
}
