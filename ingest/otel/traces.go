package otel

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/ingest/toolcall"
)

// A span is written when it ends, so a tool's comes before those of the agents
// above it. traces holds each event back until they have all come.
type traces struct {
	in      *source.Input
	nodes   record.Recent[spanKey, node]
	waiting map[spanKey][]*held // by the missing span
	count   int                 // spans so far
}

const (
	deepestSpan = 256
	patience    = record.Remembered / 4 // spans; an event waits one to two times this
)

type spanKey struct{ trace, id string }

// A node is what a span tells those below it.
type node struct {
	parent, agent, person, session string
	hash                           uint64 // of the whole span
}

type held struct {
	event.Event
	trace  string
	agents []string // nearest first
	depth  int
	order  int
}

// repeats reports whether a span has been exported twice.
func (t *traces) repeats(s *Span, n node) bool {
	known, ok := t.nodes.Get(spanKey{s.Trace, s.ID})
	return ok && s.ID != "" && known.hash == n.hash
}

// add notes a span and its event, if it has one, and emits all that it completes.
func (t *traces) add(s *Span, n node, e *event.Event) {
	key := spanKey{s.Trace, s.ID}
	record.Detach(&key.trace, &key.id, &n.parent, &n.agent, &n.person, &n.session)
	t.nodes.Put(key, n)
	t.count++
	below := t.waiting[key]
	delete(t.waiting, key)
	if e != nil {
		e.Line = t.in.Number()
		below = append(below, &held{Event: *e, trace: key.trace, order: t.count})
	}
	ready := below[:0]
	for _, h := range below {
		if missing := t.climb(h, n); missing == "" {
			ready = append(ready, h)
		} else {
			if h.order == t.count {
				h.EditText(func(_, text string) string { return strings.Clone(text) }) // let go of its line
			}
			above := spanKey{h.trace, missing}
			t.waiting[above] = append(t.waiting[above], h)
		}
	}
	t.emit(ready)
	if t.count%patience == 0 {
		t.giveUp(t.count - patience)
	}
}

// climb goes up from a span, and returns the id of the first that is missing.
func (t *traces) climb(h *held, n node) (missing string) {
	for ; h.depth < deepestSpan; h.depth++ {
		if n.agent != "" && (h.agents == nil || h.agents[len(h.agents)-1] != n.agent) {
			h.agents = append(h.agents, n.agent)
		}
		h.Person, h.Session = cmp.Or(h.Person, n.person), cmp.Or(h.Session, n.session)
		if n.parent == "" {
			return ""
		}
		above, ok := t.nodes.Get(spanKey{h.trace, n.parent})
		if !ok {
			h.depth++
			return n.parent
		}
		n = above
	}
	h.Set(toolcall.Ancestry, "incomplete") // a loop, most likely
	return ""
}

// flush emits all that is still waiting.
func (t *traces) flush() { t.giveUp(t.count) }

// giveUp emits the events that have waited since the span of a given number.
func (t *traces) giveUp(since int) {
	var late []*held
	for key, all := range t.waiting {
		t.waiting[key] = slices.DeleteFunc(all, func(h *held) bool {
			if h.order <= since {
				h.Set(toolcall.Ancestry, "incomplete")
				late = append(late, h)
			}
			return h.order <= since
		})
	}
	maps.DeleteFunc(t.waiting, func(_ spanKey, all []*held) bool { return len(all) == 0 })
	t.emit(late)
}

// emit writes warrants from the root down, then calls in the order they began.
func (t *traces) emit(ready []*held) {
	rank := func(h *held) int {
		if h.Kind == toolcall.KindWarrant {
			return h.depth
		}
		return deepestSpan + 1
	}
	slices.SortFunc(ready, func(a, b *held) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)),
			strings.Compare(strings.TrimSuffix(a.Time, "Z"), strings.TrimSuffix(b.Time, "Z")), cmp.Compare(a.order, b.order))
	})
	for _, h := range ready {
		if h.Session = cmp.Or(h.Session, h.trace); h.agents != nil {
			h.Agent, h.Parents = h.agents[0], h.agents[1:]
			slices.Reverse(h.Parents)
		}
		t.in.Emit(h.Event)
	}
}

// unplaced clears what the spans above an event tell of it. They may come after
// an append, which must not make a second receipt.
func unplaced(e *event.Event) {
	e.Session, e.Person, e.Agent, e.Parents = "", "", "", nil
	if e.Fields.Get(toolcall.Ancestry) != "" {
		e.Fields = slices.Clone(e.Fields)
		e.Fields.Delete(toolcall.Ancestry)
	}
}

// earlier yields what giveUp may have made of an event: it has the nearest of its
// agents, and may lack the person and the session.
func earlier(e event.Event) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		less := e
		less.Agent, less.Parents, less.Fields = "", nil, slices.Clone(e.Fields)
		less.Set(toolcall.Ancestry, "incomplete")
		for from := len(e.Parents) + 1; from >= 0; from-- {
			if from <= len(e.Parents) {
				less.Agent, less.Parents = e.Agent, e.Parents[from:]
			}
			for _, less.Session = range []string{e.Fields.Get("trace"), e.Session} {
				for _, less.Person = range []string{"", e.Person} {
					if !yield(less) {
						return
					}
				}
			}
		}
	}
}
