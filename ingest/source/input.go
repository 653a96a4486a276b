package source

import (
	"crypto/sha256"
	"errors"
	"io"
	"iter"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/lines"
)

// An Input is a reader's view of one source.
type Input struct {
	opts    Options
	format  string
	stream  *lines.Stream[block]
	ahead   []Line
	moved   bool // a line has been handed out since the last tick
	onQuiet func()
	stats   Stats
	at      Progress
	relay   *relay // once there is work for it
	one     pending
	err     error

	// For finish alone, and away from the rest so that two cores share no cache line.
	_                [64]byte
	identity         func(*event.Event)
	bare             event.Event
	content, scratch []byte
}

// Run reads UTF-8 text in format f.
func (f Format) Run(r io.Reader, opts Options) (Stats, error) {
	if f.Mask == nil {
		f.Mask = mask.Line
	}
	in := &Input{opts: opts, format: f.Name, identity: f.Identity, at: Progress{mask: f.Mask, before: sha256.New()}}
	in.stream = lines.Map(r, lines.Options{MaxLine: MaxLine, Eager: opts.Tick != nil}, (&preparer{Format: f}).prepare)
	defer in.stream.Close()
	read := f.Read
	if read == nil {
		read = keepParsed
	}
	err := read(in)
	for err == nil && in.Next() != nil { // the digest covers lines that the reader left
		in.Skip()
	}
	if in.relay != nil {
		if late := in.relay.close(); late != nil {
			in.err = late
		}
	}
	if in.failed() {
		err = in.err // the cause of whatever the reader went on to report
	}
	return in.snapshot(), err
}

// Lines yields the lines not yet read. It stops early on an error, which Run reports.
func (in *Input) Lines() iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		for line := in.Next(); line != nil && yield(line); line = in.Next() {
			continue
		}
	}
}

// Next returns the next line, or nil where Lines would stop.
func (in *Input) Next() *Line {
	for len(in.ahead) == 0 && in.err == nil {
		in.ahead, in.at.line = nil, nil // or a huge line would live on beside the next
		b, err := in.stream.NextOr(in.opts.Tick)
		switch {
		case errors.Is(err, lines.ErrInterrupted):
			in.pause()
		case err != nil:
			in.err = err
		default:
			in.ahead = b.lines
		}
	}
	if in.err != nil {
		return nil
	}
	line := &in.ahead[0]
	in.ahead = in.ahead[1:]
	in.stats.Reached, in.moved = line.Number, true
	in.stats.Lines++
	if in.relay != nil {
		in.relay.bytes += len(line.Bytes)
	}
	if in.at.advance(line); in.opts.Before != nil {
		in.err = in.opts.Before(&in.at)
	}
	return line
}

func (in *Input) failed() bool { return in.err != nil && !errors.Is(in.err, io.EOF) }

func (in *Input) pause() {
	if !in.moved && in.onQuiet != nil {
		in.onQuiet()
	}
	in.moved = false
	if in.err == nil {
		in.err = in.opts.Pause(in.snapshot())
	}
}

func (in *Input) snapshot() Stats {
	stats := in.stats
	stats.Digest, stats.Prior = in.at.through(*in.at.digest()), in.at.Digest()
	return stats
}

// OnQuiet sets what to do when a live source has been silent for a whole tick:
// emit what the reader is holding back in case a related line follows.
func (in *Input) OnQuiet(flush func()) { in.onQuiet = flush }

// Number returns the number of the line last read.
func (in *Input) Number() int { return in.stats.Reached }
