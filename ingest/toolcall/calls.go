package toolcall

import (
	"strconv"

	"receipts/event"
	"receipts/ingest/record"
)

// Calls pairs the calls of one source with their outcomes. It holds only those
// still open, and gives no two of them the same Session and Call. The zero
// Calls is ready to use.
type Calls struct {
	waiting map[key][]Open // by the source's own id, oldest first
	taken   map[key]bool   // by Call
	unnamed int
	reused  int
}

type key struct{ session, id string }

// An Open call is one that has not ended.
type Open struct {
	Call, Tool string
	Mark       uint64 // whatever the reader passed to Begin
}

// Name makes e a tool call. One without a Call is numbered, as in call-3. If an
// open call has its Call, it adds a number, as in 11#2.
func (c *Calls) Name(e *event.Event) {
	if e.Kind = event.Tool; e.Call == "" {
		c.unnamed++
		e.Call = "call-" + strconv.Itoa(c.unnamed)
	}
	for given := e.Call; c.taken[key{e.Session, e.Call}]; {
		c.reused++
		e.Call = given + "#" + strconv.Itoa(c.reused+1)
	}
}

// Begin is Name for a call that the source will end under id.
func (c *Calls) Begin(e *event.Event, id string, mark uint64) {
	if c.taken == nil {
		c.waiting, c.taken = map[key][]Open{}, map[key]bool{}
	}
	c.Name(e)
	k, open := key{e.Session, id}, Open{e.Call, e.Tool, mark}
	record.Detach(&k.session, &k.id, &open.Call, &open.Tool)
	c.taken[key{k.session, open.Call}] = true
	c.waiting[k] = append(c.waiting[k], open)
}

// Find returns the call that End would end.
func (c *Calls) Find(session, id string) (Open, bool) {
	if queue := c.waiting[key{session, id}]; len(queue) > 0 {
		return queue[0], true
	}
	return Open{}, false
}

// End makes e the outcome of the oldest open call with an id, if there is one.
func (c *Calls) End(e *event.Event, id string) bool {
	k := key{e.Session, id}
	queue := c.waiting[k]
	if len(queue) == 0 {
		return false
	}
	if len(queue) == 1 {
		delete(c.waiting, k)
	} else {
		record.Detach(&k.session, &k.id)
		c.waiting[k] = queue[1:]
	}
	e.Kind, e.Call, e.Tool = event.Outcome, queue[0].Call, queue[0].Tool
	delete(c.taken, key{e.Session, e.Call})
	return true
}

// Abandon gives up on the open calls: nothing later can end them.
func (c *Calls) Abandon() { clear(c.waiting) }
