package toolcall

import (
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/record"
)

// Calls pairs the calls of one source with their outcomes. It holds only those
// still open, and gives no two of them the same Session and Call. The zero
// Calls is ready to use.
type Calls struct {
	waiting map[key][]Open // by the source's own id, oldest first
	taken   map[key]bool   // by Call

	// Most calls end before the next begins, so the latest is in neither map.
	latest    Open
	latestKey key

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
		e.Call = Numbered("call-", c.unnamed)
	}
	for given := e.Call; c.taken[key{e.Session, e.Call}] || c.latest.Call == e.Call && c.latestKey.session == e.Session; {
		c.reused++
		e.Call = given + "#" + strconv.Itoa(c.reused+1)
	}
}

// Numbered returns the id of a call that its source gives none.
func Numbered(prefix string, n int) string {
	return string(strconv.AppendInt(append(make([]byte, 0, 32), prefix...), int64(n), 10))
}

// NeverRecurs reports whether an id is from Anthropic's API, which gives none out twice. Other providers do.
func NeverRecurs(id string) bool { return strings.HasPrefix(id, "toolu_") }

// Begin is Name for a call that the source will end under id.
func (c *Calls) Begin(e *event.Event, id string, mark uint64) {
	c.Name(e)
	c.fileLatest()
	c.latestKey, c.latest = key{e.Session, id}, Open{e.Call, e.Tool, mark}
	record.Detach(&c.latestKey.session, &c.latestKey.id, &c.latest.Call, &c.latest.Tool)
}

// fileLatest moves the latest call, if it is still open, into the maps.
func (c *Calls) fileLatest() {
	if c.latest.Call == "" {
		return
	}
	if c.taken == nil {
		c.waiting, c.taken = map[key][]Open{}, map[key]bool{}
	}
	c.taken[key{c.latestKey.session, c.latest.Call}] = true
	c.waiting[c.latestKey], c.latest = append(c.waiting[c.latestKey], c.latest), Open{}
}

// Find returns the call that End would end.
func (c *Calls) Find(session, id string) (Open, bool) {
	k := key{session, id}
	if queue := c.waiting[k]; len(queue) > 0 {
		return queue[0], true
	}
	if c.latest.Call != "" && c.latestKey == k {
		return c.latest, true
	}
	return Open{}, false
}

// End makes e the outcome of the oldest open call with an id, if there is one.
func (c *Calls) End(e *event.Event, id string) bool {
	open, ok := c.Find(e.Session, id)
	if !ok {
		return false
	}
	e.Kind, e.Call, e.Tool = event.Outcome, open.Call, open.Tool
	if open.Call == c.latest.Call && e.Session == c.latestKey.session {
		c.latest = Open{}
		return true
	}
	delete(c.taken, key{e.Session, e.Call})
	k := key{e.Session, id}
	if rest := c.waiting[k][1:]; len(rest) == 0 {
		delete(c.waiting, k)
	} else {
		record.Detach(&k.session, &k.id)
		c.waiting[k] = rest
	}
	return true
}

// Abandon gives up on the open calls: nothing later can end them.
func (c *Calls) Abandon() {
	c.fileLatest()
	clear(c.waiting)
}
