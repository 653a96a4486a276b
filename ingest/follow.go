package ingest

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/source"
)

const (
	tick      = 100 * time.Millisecond // how often a live log is looked at
	sealEvery = time.Second            // at most, since a seal is a few kilobytes

	// A stream has no end to reach, so it has been caught up with once it is silent
	// for silentTicks, or has brought fewer than slowLines in each of slowTicks.
	silentTicks = 5
	slowLines   = 500
	slowTicks   = 40
)

// Follow is Append for logs that are still being written. It seals as it goes,
// and returns when ctx ends or no source is left that could grow. It calls find
// again and again for the current sources, and so carries on across rotation.
func Follow(ctx context.Context, log *chain.Log, find func() ([]Source, error), opts Options) (*Summary, error) {
	f := &follower{session: newSession(log.Writer, log, opts), watched: map[string]*watch{}}
	if err := f.checkHeader(); err != nil {
		return nil, err
	}
	f.group, f.ctx = errgroup.WithContext(ctx)
	f.group.Go(func() error { return f.watchAll(find) })
	if err := f.group.Wait(); err != nil {
		return nil, err
	}
	return f.finish()
}

// A follower gives each growing source a goroutine, and lets them take turns.
type follower struct {
	*session
	ctx     context.Context
	group   *errgroup.Group
	watched map[string]*watch

	// turn guards the session. A source holds it from an event to its next
	// checkpoint, so no seal covers a receipt that its cursor does not.
	turn   sync.Mutex
	sealed time.Time
	failed bool // a source stopped between the two, so nothing more may be sealed
}

func (f *follower) watchAll(find func() ([]Source, error)) error {
	for ticker := time.Tick(tick); ; {
		sources, err := find()
		if err != nil {
			return err
		}
		alive := false
		for _, src := range relate(sources) {
			if f.watched[src.Name] == nil {
				f.watched[src.Name] = new(watch)
			}
			w := f.watched[src.Name]
			if w.due(src, f.reading) && f.ctx.Err() == nil {
				f.begin(src, w)
			}
			alive = alive || src.Stat != nil || w.running.Load()
		}
		if err := f.sealIfDue(); err != nil || len(sources) > 0 && !alive {
			return err
		}
		select {
		case <-f.ctx.Done():
			return nil
		case <-ticker:
		}
	}
}

// reading reports whether a file is still being read, perhaps under an older name.
func (f *follower) reading(file fs.FileInfo) bool {
	for _, w := range f.watched {
		if seen := w.seen.Load(); w.running.Load() && seen != nil && os.SameFile(*seen, file) {
			return true
		}
	}
	return false
}

func (f *follower) sealIfDue() error {
	f.turn.Lock()
	defer f.turn.Unlock()
	if f.failed || len(f.fresh) == 0 || time.Since(f.sealed) < sealEvery {
		return nil
	}
	f.sealed = time.Now()
	return f.seal()
}

// begin starts reading a source, and waits until what it already holds has been
// read, so that old logs enter the chain in order.
func (f *follower) begin(src Source, w *watch) {
	var others sync.WaitGroup
	for _, other := range f.watched {
		others.Go(other.drain) // yesterday's last lines come before today's first
	}
	others.Wait()
	w.ends.Store(0)
	w.drained.Store(0)
	ready := make(chan struct{})
	w.running.Store(true)
	f.group.Go(func() error {
		defer w.running.Store(false)
		live := &liveFeed{follower: f, ready: sync.OnceFunc(func() { close(ready) })}
		defer live.ready()
		return live.read(src, w)
	})
	if src.Stat != nil {
		<-ready
	}
}

// A liveFeed is one source's goroutine.
type liveFeed struct {
	*follower
	ready   func()
	holding bool // the turn

	tail         *tailReader // nil for a stream
	ends         [2]int64    // tail.ends at the last two pauses
	lines        int         // read by the last pause
	slow, silent int         // pauses in a row with few new lines, and with none
}

func (l *liveFeed) hold() {
	if !l.holding {
		l.turn.Lock()
		l.holding = true
	}
}

func (l *liveFeed) release() {
	if l.holding {
		l.turn.Unlock()
		l.holding = false
	}
}

func (l *liveFeed) read(src Source, w *watch) error {
	defer l.release()
	file, err := src.Open()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // rotated away since it was found
	} else if err != nil {
		return err
	}
	defer file.Close()
	var r io.Reader = file
	if l.tail = w.tail(file, src); l.tail != nil {
		r = l.tail
	}
	sum := &sharedSum{state: sha256.New()}
	in, err := l.open(io.TeeReader(r, sum))
	if in == nil {
		return named(src, err)
	}
	format, err := in.format(src, l.opts.From)
	if errors.Is(err, errNoLog) {
		return nil
	} else if err != nil {
		return named(src, err)
	}
	if in.evidenceIn(format, false) != nil {
		return named(src, errFollowEvidence)
	}
	if l.tail != nil && isRotated(src, format) {
		l.tail.rotated.Store(true)
	}
	feed := l.newFeed(src, format)
	stop := make(chan struct{})
	defer close(stop)
	stats, err := format.Run(in, l.options(feed, stop))
	if l.hold(); err == nil {
		err = feed.end(in, stats, sum.String())
	}
	l.failed = l.failed || err != nil
	return feed.blame(err)
}

// rotated reports, when reading ends, whether it has reached the end of a file that will never grow.
func (l *liveFeed) rotated() bool {
	return l.tail != nil && l.tail.rotated.Load() && l.ctx.Err() == nil
}

// open waits for a source's first line. It returns nothing if following stops first.
func (l *liveFeed) open(r io.Reader) (*opened, error) {
	type result struct {
		in  *opened
		err error
	}
	done := make(chan result, 1)
	go func() {
		in, err := decode(r, true)
		done <- result{in, err}
	}()
	for slow := time.After(tick); ; {
		select {
		case r := <-done:
			return r.in, r.err
		case <-slow:
			l.ready() // an empty log must not hold up the others
		case <-l.ctx.Done():
			return nil, nil
		}
	}
}

func (l *liveFeed) options(feed *feed, stop <-chan struct{}) source.Options {
	opts := feed.options()
	opts.Sink = func(e *event.Event, d source.Delivery) error {
		l.hold()
		return feed.take(e, d)
	}
	opts.StopsAt = func(int) bool { return true } // the cursors may be read only in turn
	opts.Before = func(at *source.Progress) error {
		l.hold()
		return feed.before(at)
	}
	if feed.format.HoldsEvents {
		opts.Ended = l.rotated
	}
	opts.Pause = func(stats source.Stats) error { return l.pause(feed, stats) }
	ticks := make(chan struct{})
	opts.Tick = ticks
	go func() {
		for {
			time.Sleep(tick)
			select {
			case ticks <- struct{}{}:
			case <-stop:
				return
			}
		}
	}()
	return opts
}

// caughtUp reports, at a pause, whether all that the source held at the start has been read.
func (l *liveFeed) caughtUp(lines int) bool {
	if l.tail != nil {
		// Lines read just before the end arrive by the next pause, and those that the
		// reader holds back in case a related one follows, by the pause after.
		l.tail.drained.Store(l.ends[0])
		l.ends = [2]int64{l.ends[1], l.tail.ends.Load()}
		return l.tail.drained.Load() > 0
	}
	arrived := lines - l.lines
	l.lines, l.slow, l.silent = lines, l.slow+1, l.silent+1
	if arrived > 0 {
		l.silent = 0
	}
	if arrived >= slowLines {
		l.slow = 0
	}
	return l.silent >= silentTicks || l.slow >= slowTicks
}

func (l *liveFeed) pause(feed *feed, stats source.Stats) error {
	caughtUp := l.caughtUp(stats.Lines)
	if feed.overlap != nil && !caughtUp {
		return nil // a checkpoint would end the search for what the chain already has
	}
	if l.hold(); !l.failed {
		if err := feed.checkpoint(stats); err != nil {
			return err
		}
	}
	l.release()
	if caughtUp {
		l.ready()
	}
	if l.ctx.Err() != nil {
		return io.EOF
	}
	return nil
}
