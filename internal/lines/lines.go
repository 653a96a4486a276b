// Package lines works on the lines of a stream on all cores, in bounded memory,
// and hands back the results in order.
package lines

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	blockSize = 128 << 10 // small enough to stay in a core's cache between stages
	mostLines = 2048      // see Options.MostLines
	inFlight  = 8 << 20   // bytes read ahead, so that huge lines come one at a time
	mostCores = 8         // beyond this the ordered stage is the limit
)

// A Block is a run of whole lines. Only a stream's last line may lack its end.
type Block struct {
	Data  []byte
	First int // the number of its first line, from 1
}

// Lines yields each line that is not blank, without its LF or CRLF, and its number.
func (b Block) Lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for number, rest := b.First, b.Data; len(rest) > 0; number++ {
			line := rest
			if end := bytes.IndexByte(rest, '\n'); end >= 0 {
				line, rest = rest[:end], rest[end+1:]
			} else {
				rest = nil
			}
			if line = Trim(line); line != nil && !yield(number, line) {
				return
			}
		}
	}
}

// Trim drops the CR of a line that has lost its LF. It returns nil for a blank line.
func Trim(line []byte) []byte {
	for i := len(line) - 1; i >= 0; i-- { // from the end, since lines are often indented
		if c := line[i]; c != ' ' && c != '\t' && c != '\r' {
			if last := len(line) - 1; line[last] == '\r' {
				return line[:last]
			}
			return line
		}
	}
	return nil
}

// A TooLongError reports a line past Options.MaxLine.
type TooLongError struct{ Line, Limit int }

func (e *TooLongError) Error() string {
	return fmt.Sprintf("line %d is longer than the limit of %d MiB", e.Line, e.Limit>>20)
}

// Options say how a stream is read.
type Options struct {
	MaxLine int  // in bytes
	Eager   bool // pass lines on as they arrive, not when a block is full

	// MostLines, if set, bounds the lines in a block in place of the default, since
	// the result for a line can be far larger than it.
	MostLines int
}

// A Stream gives one T for each Block, in order.
type Stream[T any] struct {
	ordered chan *job[T]
	free    chan *job[T]
	budget  *semaphore.Weighted
	current *job[T]
	stop    context.CancelFunc

	turn sync.Mutex // guards the two below
	in   splitter
	err  error // set before ordered is closed
}

type job[T any] struct {
	Block
	result T
	done   chan struct{}
}

func (j *job[T]) weight() int64 { return int64(min(len(j.Data), inFlight)) }

// Map reads r and calls work on its blocks concurrently. The T that work fills
// is reused, so that it can keep its buffers. The caller must Close the Stream.
func Map[T any](r io.Reader, opts Options, work func(Block, *T)) *Stream[T] {
	opts.MostLines = cmp.Or(opts.MostLines, mostLines)
	workers := min(runtime.GOMAXPROCS(0), mostCores)
	jobs := 2*workers + 4
	ctx, stop := context.WithCancel(context.Background())
	s := &Stream[T]{
		ordered: make(chan *job[T], jobs),
		free:    make(chan *job[T], jobs),
		budget:  semaphore.NewWeighted(inFlight),
		stop:    stop,
	}
	for range jobs {
		s.free <- &job[T]{done: make(chan struct{}, 1)}
	}
	s.in = splitter{r: r, opts: opts, next: 1, size: blockSize}
	for range workers {
		go func() {
			for j := s.read(ctx); j != nil; j = s.read(ctx) {
				work(j.Block, &j.result)
				j.done <- struct{}{}
				runtime.Gosched() // or the ordered stage would wait until no job is free
			}
		}()
	}
	return s
}

// read returns the next block, already in its place in the order, or nil at the
// end. Workers take turns to read, so that a block is in the cache of its core.
func (s *Stream[T]) read(ctx context.Context) *job[T] {
	s.takeTurn()
	defer s.turn.Unlock()
	if s.err != nil {
		return nil
	}
	j, err := s.fill(ctx)
	if j != nil {
		s.ordered <- j
	}
	if s.err = err; err != nil {
		close(s.ordered)
	}
	return j
}

// takeTurn tries for a while before it sleeps, since to wake takes longer than to read a block.
func (s *Stream[T]) takeTurn() {
	for range 200 {
		if s.turn.TryLock() {
			return
		}
		runtime.Gosched()
	}
	s.turn.Lock()
}

// fill returns a job with data, an error, or both.
func (s *Stream[T]) fill(ctx context.Context) (*job[T], error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case j := <-s.free:
		err := s.in.fill(&j.Block)
		if len(j.Data) == 0 {
			return nil, err
		}
		if stopped := s.budget.Acquire(ctx, j.weight()); stopped != nil {
			return nil, stopped
		}
		return j, err
	}
}

// Next returns the next result, or io.EOF after the last. The result and its
// Block's bytes are good until the following call.
func (s *Stream[T]) Next() (*T, error) { return s.NextOr(nil) }

// ErrInterrupted is what NextOr returns when it gives up waiting.
var ErrInterrupted = errors.New("interrupted")

// NextOr is Next, but gives up if interrupt is ready before more input is.
func (s *Stream[T]) NextOr(interrupt <-chan struct{}) (*T, error) {
	if j := s.current; j != nil {
		s.budget.Release(j.weight())
		if cap(j.Data) > inFlight {
			*j = job[T]{done: j.done} // let go of a huge line's memory
		}
		s.current = nil
		s.free <- j
	}
	if len(s.ordered) > 0 {
		interrupt = nil
	}
	select {
	case <-interrupt:
		return nil, ErrInterrupted
	case j, ok := <-s.ordered:
		if !ok {
			return nil, s.err
		}
		<-j.done
		s.current = j
		return &j.result, nil
	}
}

// Close stops the reading.
func (s *Stream[T]) Close() { s.stop() }

// A splitter cuts a stream into Blocks at line ends.
type splitter struct {
	r     io.Reader
	opts  Options
	carry []byte // read, and not in the last block
	next  int
	size  int   // to read for a block: less while lines are short, or most would be carried
	err   error // from r, due once carry has no whole line
}

// fill reads the next block. It returns a block with data, an error, or both.
func (s *splitter) fill(b *Block) error {
	data := append(slices.Grow(b.Data[:0], blockSize), s.carry...)
	ended := bytes.IndexByte(data, '\n') >= 0 // it has a whole line
	for s.err == nil && (!ended || len(data) < s.size && !s.opts.Eager) {
		if len(data) == cap(data) {
			data = slices.Grow(data, min(len(data), s.opts.MaxLine+1-len(data))+1)
		}
		var n int
		had := len(data)
		n, s.err = s.r.Read(data[had:min(cap(data), had+s.size)])
		if data = data[:had+n]; ended {
			continue
		}
		var first []byte
		if first, _, ended = bytes.Cut(data[had:], []byte{'\n'}); had+len(first) > s.opts.MaxLine {
			b.Data = nil
			return &TooLongError{s.next, s.opts.MaxLine}
		}
	}
	whole, count, err := bytes.LastIndexByte(data, '\n')+1, bytes.Count(data, []byte{'\n'}), s.err
	most := s.opts.MostLines
	s.size = min(blockSize, (whole+1)/(count+1)*(most*3/4)+most)
	if count > most {
		whole, count, err = 0, most, nil
		for range count {
			whole += bytes.IndexByte(data[whole:], '\n') + 1
		}
	} else if errors.Is(err, io.EOF) {
		whole = len(data)
	}
	s.carry = append(s.carry[:0], data[whole:]...)
	*b = Block{data[:whole], s.next}
	s.next += count
	return err
}
