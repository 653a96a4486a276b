package authority

import (
	"runtime"
	"slices"
	"sync"

	"receipts/authority/action"
	"receipts/event"
	"receipts/ingest/toolcall"
)

// A Watcher is a further check that follows a run. Its methods are called in the
// run's order, one at a time.
type Watcher interface {
	// Watch is given each action, judged, settled and with its outcome, and may
	// change its Breaches. It is also given every other event, with no Steps.
	// What j points to is good only during the call.
	Watch(j *Judgement)
	// Finish may add to the result once the run has ended.
	Finish(r *Result)
}

const (
	batchEvents = 256
	batchBytes  = 256 << 10
	batchSteps  = 4096
	// lookAhead is how many batches may be held back, so that an action is settled
	// knowing how it ended. A refusal later than that counts as not recorded.
	lookAhead = 16
	mostCores = 8
)

// An Auditor holds a run to a Set of grants as its events arrive, on all cores
// and in bounded memory.
type Auditor struct {
	set      *Set
	watchers []Watcher
	claimers []Claimer

	filling *batch
	last    chan struct{} // closed once the latest batch has had its turn
	todo    chan *batch
	free    sync.Pool

	// These belong to the worker whose turn it is.
	held   []*batch
	open   map[callID]*Judgement
	ledger Ledger
	result Result
}

// A batch is judged by any worker, which then waits its turn to settle it, while
// the batch is still in its core's cache.
type batch struct {
	items      []Judgement
	steps      []action.Step // of its items
	bytes      int
	turn, next chan struct{}
}

type callID struct{ session, call string }

// NewAuditor starts an audit. The caller must call Finish.
func NewAuditor(set *Set, watchers ...Watcher) *Auditor {
	workers := min(runtime.GOMAXPROCS(0), mostCores)
	a := &Auditor{
		set: set, watchers: watchers, last: make(chan struct{}), todo: make(chan *batch, workers),
		open: map[callID]*Judgement{}, result: Result{unended: map[callID][]listing{}},
	}
	a.free.New = func() any { return new(batch) }
	close(a.last)
	for _, w := range watchers {
		if c, ok := w.(Claimer); ok {
			a.claimers = append(a.claimers, c)
		}
	}
	for range workers {
		go a.work()
	}
	return a
}

// Add takes the run's next event, which must be masked. It keeps a shallow copy.
func (a *Auditor) Add(e *event.Event, at action.Place) {
	if a.filling == nil {
		a.filling = a.free.Get().(*batch)
	}
	b := a.filling
	b.items = append(b.items, Judgement{})
	j := &b.items[len(b.items)-1]
	j.Event, j.Place = *e, at
	for _, c := range a.claimers {
		c.Claim(j)
	}
	b.bytes += len(e.Command) + len(e.File) + len(e.URL) + len(e.Path) + len(e.Reason) + len(e.Message)
	for name, value := range e.Fields.All() {
		b.bytes += len(name) + len(value)
	}
	if len(b.items) == batchEvents || b.bytes > batchBytes {
		a.flush()
	}
}

func (a *Auditor) flush() {
	if b := a.filling; b != nil {
		b.turn, b.next = a.last, make(chan struct{})
		a.filling, a.last = nil, b.next
		a.todo <- b
	}
}

// Finish ends the run and returns what was found.
func (a *Auditor) Finish() *Result {
	a.flush()
	close(a.todo)
	<-a.last
	for _, b := range a.held {
		a.settle(b)
	}
	a.result.finish(a.set)
	for _, w := range a.watchers {
		w.Finish(&a.result)
	}
	return &a.result
}

func (a *Auditor) work() {
	var classifier action.Classifier
	defer classifier.Stream()()
	for b := range a.todo {
		turn, next := b.turn, b.next
		for b != nil {
			rest := a.judge(b, &classifier)
			<-turn
			a.hold(b)
			b = rest
		}
		close(next)
	}
}

// judge judges a batch. If its actions have too many steps, it moves the rest to another.
func (a *Auditor) judge(b *batch, classifier *action.Classifier) (rest *batch) {
	steps := 0
	for i := range b.items {
		if steps > batchSteps {
			rest = a.free.Get().(*batch)
			b.items, rest.items = b.items[:i], append(rest.items, b.items[i:]...)
			break
		}
		j := &b.items[i]
		if classifier.DescribeIn(&b.steps, &j.Action) {
			a.set.judgeClaim(j)
		} else if j.Phrase != "" {
			a.set.judgePhrase(j)
		}
		steps += len(j.Steps)
	}
	return rest
}

// hold takes the run's next batch, and settles those that need wait no longer.
func (a *Auditor) hold(b *batch) {
	for i := range b.items {
		a.joinOutcome(&b.items[i])
	}
	a.held = append(a.held, b)
	for len(a.held) > lookAhead || len(a.held) > 0 && len(a.open) == 0 {
		a.settle(a.held[0])
		a.held = slices.Delete(a.held, 0, 1)
	}
}

// joinOutcome remembers a call that has not ended, or tells one how it did.
func (a *Auditor) joinOutcome(j *Judgement) {
	id := callID{j.Session, j.Call}
	switch {
	case j.Call == "":
	case j.Kind == event.Outcome:
		if call := a.open[id]; call != nil {
			call.Outcome = j.Outcome
			delete(a.open, id)
			if j.Steps != nil && onlyRepeats(&j.Event, &call.Event) {
				if *j = (Judgement{Action: action.Action{Event: j.Event, Place: j.Place, Phrase: j.Phrase}}); j.Phrase != "" {
					a.set.judgePhrase(j)
				}
			}
		}
	case j.Steps != nil && j.Outcome == "":
		a.open[id] = j
	}
}

// onlyRepeats reports whether an outcome names no command, files or URL but its call's.
func onlyRepeats(end, call *event.Event) bool {
	samePath := func(a, b toolcall.File) bool { return a.Path == b.Path }
	return (end.Command == "" || end.Command == call.Command) && (end.URL == "" || end.URL == call.URL) &&
		(end.File == "" || slices.EqualFunc(toolcall.Files(end), toolcall.Files(call), samePath))
}

func (a *Auditor) settle(b *batch) {
	for i := range b.items {
		j := &b.items[i]
		if id := (callID{j.Session, j.Call}); j.Call != "" && j.Outcome == "" && a.open[id] == j {
			delete(a.open, id)
		}
		if j.Steps != nil {
			a.ledger.settle(j)
			if !j.Blocked() {
				a.ledger.record(j)
			}
		}
		for _, w := range a.watchers {
			w.Watch(j)
		}
		a.result.add(j)
	}
	if b.bytes <= batchBytes && len(b.steps) <= batchSteps { // else it would keep much alive
		b.items, b.steps, b.bytes = b.items[:0], b.steps[:0], 0
		a.free.Put(b)
	}
}
