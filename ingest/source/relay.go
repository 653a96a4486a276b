package source

import (
	"slices"
	"sync/atomic"

	"receipts/event"
)

const (
	batchEvents = 256
	batchBytes  = 256 << 10 // of the source, whose lines the events may keep alive
	hugeBytes   = 4 << 20   // lines this long are let go before the next is read
	batches     = 8
)

// A pending event has yet to reach the sink.
type pending struct {
	event.Event
	raw     bool // it still needs masking and a digest
	reached int  // see Delivery
}

// A relay finishes events on another core, in order, while the reader goes on.
type relay struct {
	batch      []pending
	full, free chan []pending
	done       chan struct{}
	err        atomic.Pointer[error]
}

func newRelay(finish func(*pending) error) *relay {
	r := &relay{full: make(chan []pending, batches), free: make(chan []pending, batches), done: make(chan struct{})}
	for range batches - 1 {
		r.free <- nil
	}
	go func() {
		defer close(r.done)
		for batch := range r.full {
			for i := 0; i < len(batch) && r.err.Load() == nil; i++ {
				if err := finish(&batch[i]); err != nil {
					r.fail(err)
				}
			}
			clear(batch)
			r.free <- batch[:0]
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

// place returns where the next event goes. The caller then calls filled.
func (r *relay) place() *pending {
	r.batch = slices.Grow(r.batch, 1)[:len(r.batch)+1]
	return &r.batch[len(r.batch)-1]
}

// filled may send the batch on. read counts the bytes of the source that went into it.
func (r *relay) filled(read *int) error {
	if len(r.batch) == batchEvents || *read >= batchBytes {
		r.full <- r.batch
		if *read >= hugeBytes {
			r.drain()
		}
		r.batch, *read = <-r.free, 0
	}
	return r.failure()
}

// drain waits until every batch is free.
func (r *relay) drain() {
	var all [batches][]pending
	for i := range all {
		all[i] = <-r.free
	}
	for _, batch := range all {
		r.free <- batch
	}
}

// close waits for every event to reach the sink.
func (r *relay) close() error {
	r.full <- r.batch
	close(r.full)
	<-r.done
	return r.failure()
}
