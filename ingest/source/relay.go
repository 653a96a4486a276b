package source

import (
	"sync/atomic"

	"receipts/event"
)

const (
	batchEvents = 256
	batchBytes  = 256 << 10 // of the source, whose lines the events may keep alive
	hugeBytes   = 4 << 20   // lines this long are let go before the next is read
	batches     = 8
)

// A relay takes events to the sink on another core, in order, while the reader goes on.
type relay struct {
	filling    *batch
	full, free chan *batch
	done       chan struct{}
	err        atomic.Pointer[error]
}

// newRelay starts a relay whose batches are copies of an empty one.
func newRelay(like batch, sink func(*event.Event, Delivery) error) *relay {
	r := &relay{full: make(chan *batch, batches), free: make(chan *batch, batches), done: make(chan struct{})}
	for range batches {
		r.free <- new(like)
	}
	r.filling = <-r.free
	go func() {
		defer close(r.done)
		for b := range r.full {
			if r.failure() != nil {
				*b = batch{}
			} else if err := b.empty(sink); err != nil {
				r.fail(err)
			}
			r.free <- b
		}
	}()
	return r
}

func (r *relay) fail(err error) { r.err.Store(&err) }

// failure returns the sink's error, if it has had one so far.
func (r *relay) failure() error {
	if err := r.err.Load(); err != nil {
		return *err
	}
	return nil
}

// filled may send the batch on. read counts the bytes of the source that went into it.
func (r *relay) filled(read *int) error {
	if len(r.filling.events) == batchEvents || *read >= batchBytes {
		if len(r.full) >= batches/2 {
			r.filling.finishAll() // the other core is behind
		}
		r.full <- r.filling
		if *read >= hugeBytes {
			r.drain()
		}
		r.filling, *read = <-r.free, 0
	}
	return r.failure()
}

// drain waits until every batch is free.
func (r *relay) drain() {
	var all [batches]*batch
	for i := range all {
		all[i] = <-r.free
	}
	for _, b := range all {
		r.free <- b
	}
}

// close waits for every event to reach the sink.
func (r *relay) close() error {
	r.full <- r.filling
	close(r.full)
	<-r.done
	return r.failure()
}
