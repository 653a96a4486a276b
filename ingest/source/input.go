package source

import (
	"crypto/sha256"
	"errors"
	"io"
	"iter"

	"receipts/ingest/mask"
	"receipts/internal/lines"
)

// An Input is a reader's view of one source.
type Input struct {
	opts    Options
	format  string
	stream  *lines.Stream[block]
	block   block // being read
	next    int   // of its lines
	line    Line
	text    string // a copy of the block's data from textAt on
	textAt  int
	moved   bool // a line has been handed out since the last tick
	onQuiet func()
	holds   func() bool
	stats   Stats
	at      Progress
	relay   *relay // once there is work for it
	unsent  int    // bytes read since the relay last sent a batch
	one     batch  // or else this takes each event
	err     error
}

// Run reads UTF-8 text in format f.
func (f Format) Run(r io.Reader, opts Options) (Stats, error) {
	in := &Input{opts: opts, format: f.Name, one: batch{identity: f.Identity, borrow: opts.Borrow}, at: Progress{mask: f.Mask, before: sha256.New()}}
	if in.at.line = &in.line; f.Mask == nil {
		in.at.mask = mask.Line
	}
	split := lines.Options{MaxLine: MaxLine, Eager: opts.Tick != nil, MostLines: 8192} // an indented document has short ones
	if f.Parse != nil {
		split.MostLines = 400 // whose events stay in a core's cache
	}
	in.stream = lines.Map(r, split, (&preparer{Format: f}).prepare)
	defer in.stream.Close()
	read := f.Read
	if read == nil {
		read = keepParsed
	}
	err := read(in)
	for err == nil && in.Next() != nil { // the digest covers lines that the reader left
		in.Skip()
	}
	if in.settle(); in.failed() {
		err = in.err // the cause of whatever the reader went on to report
	}
	return in.snapshot(), err
}

// settle waits until every event so far has reached the sink.
func (in *Input) settle() {
	if in.relay == nil {
		return
	}
	in.note(in.relay.close())
	in.relay = nil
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
	if (in.next == len(in.block.lines) || in.err != nil) && !in.nextBlock() {
		return nil
	}
	b, i, line := &in.block, in.next, &in.line
	at := b.lines[i]
	in.next, in.moved = i+1, true
	in.unsent += int(at.end - at.start)
	in.at.advance(1)
	line.Bytes = b.data[at.start:at.end]
	line.Number, line.Parsed, line.Torn = b.first+int(at.offset), at.parsed, b.torn && i+1 == len(b.lines)
	if i < len(b.events) {
		line.Event, line.content = &b.events[i], b.contents[i]
	}
	if in.opts.StopsAt != nil {
		in.mayStop()
	}
	return line
}

func (in *Input) mayStop() {
	if !in.opts.StopsAt(in.at.Lines()) {
		return
	}
	if in.settle(); in.err == nil {
		in.err = in.opts.Before(&in.at)
	}
}

// nextBlock waits for a block that has a line, and reports whether one came.
func (in *Input) nextBlock() bool {
	in.at.leave()
	for in.err == nil {
		in.block, in.next, in.text, in.textAt = block{}, 0, "", 0 // or a huge line would live on beside the next
		in.line = Line{Number: in.line.Number}
		b, err := in.stream.NextOr(in.opts.Tick)
		switch {
		case errors.Is(err, lines.ErrInterrupted):
			in.pause()
		case err != nil:
			in.err = err
		case len(b.lines) > 0:
			in.block = *b
			in.at.enter(b.digests)
			return true
		}
	}
	return false
}

// together is how many bytes of short lines share one allocation.
const together = 16 << 10

// Text returns the line last read as a string, which may be kept.
func (in *Input) Text() string {
	at := &in.block.lines[in.next-1]
	start, end := int(at.start), int(at.end)
	if start < in.textAt || end > in.textAt+len(in.text) {
		in.copyText(start, end)
	}
	return in.text[start-in.textAt : end-in.textAt]
}

func (in *Input) copyText(start, end int) {
	if end-start <= together/4 {
		end = min(start+together, len(in.block.data))
	}
	in.text, in.textAt = string(in.block.data[start:end]), start
}

// Ahead returns the text from the last n bytes of the line last read to some way
// after it, or "" if lines must be read one at a time. Text must have been called.
func (in *Input) Ahead(n int) string {
	if in.opts.StopsAt != nil || in.err != nil {
		return ""
	}
	start := int(in.block.lines[in.next-1].end) - n
	if end := in.textAt + len(in.text); end-start < together/8 && end < len(in.block.data) {
		in.copyText(start, 0)
	}
	return in.text[start-in.textAt:]
}

// Pass moves on to the line in which the text from Ahead is left with only rest,
// if that is so many line ends on. It returns the line or nil, and what is left of it.
func (in *Input) Pass(rest string, ends int) (line *Line, left int) {
	b, i, at := &in.block, in.next-1, int32(in.textAt+len(in.text)-len(rest))
	from := b.lines[i]
	for b.lines[i].end < at {
		i++
	}
	skipped := i - in.next
	if skipped < 0 || int(b.lines[i].offset-from.offset) != ends {
		return nil, 0
	}
	in.next, in.unsent = i, in.unsent+int(b.lines[i].start-from.end)
	in.at.advance(skipped)
	return in.Next(), int(b.lines[i].end - at)
}

func (in *Input) failed() bool { return in.err != nil && !errors.Is(in.err, io.EOF) }

func (in *Input) pause() {
	if !in.moved && in.onQuiet != nil {
		in.onQuiet()
	}
	in.moved = false
	if in.err == nil {
		stats := in.snapshot()
		stats.Held = stats.Held || in.holds != nil && in.holds()
		in.err = in.opts.Pause(stats)
	}
}

func (in *Input) snapshot() Stats {
	stats := in.stats
	stats.Lines, stats.Reached, stats.Digest, stats.Prior = in.at.lines, in.Number(), in.at.whole(), in.at.Digest()
	return stats
}

// OnQuiet sets what to do when a live source has been silent for a whole tick:
// emit what the reader is holding back in case a related line follows.
func (in *Input) OnQuiet(flush func()) { in.onQuiet = flush }

// HoldsWhile sets how to tell, when a live source pauses, that an event has yet to be
// given, even one that seems whole. A seal must say so, since a kill may follow it.
func (in *Input) HoldsWhile(waiting func() bool) { in.holds = waiting }

// Number returns the number of the line last read.
func (in *Input) Number() int { return in.line.Number }
