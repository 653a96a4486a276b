package chain

import (
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"receipts/event"
	"receipts/internal/hexsum"
)

const (
	flushSize = 256 << 10

	// Bounds on the cursors that a seal carries from earlier writes.
	mostCursors      = 1024
	cursorsPerSource = 4
)

// A Writer adds lines to a chain: Open, then receipts, then Seal. It buffers, so
// nothing is sure to be written before Seal returns.
type Writer struct {
	// Totals are carried from seal to seal, for callers that keep running sums.
	Totals map[string]string

	out     io.Writer
	sync    func() error // makes what was written durable; nil if the caller sees to that
	buf     []byte
	written int64 // bytes before buf
	tree    tree
	last    Hash

	header   *Header
	policy   string // for the next seal
	setAside *SetAside
	cursors  []Source
}

// NewWriter starts a chain on w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: w} }

// Header returns the chain's first line, or nil before it has one.
func (w *Writer) Header() *Header { return w.header }

// Head returns the head of the lines so far.
func (w *Writer) Head() Head { return w.tree.head() }

// Size returns the number of lines so far, which is the next one's seq.
func (w *Writer) Size() int { return w.tree.size }

// Cursors returns the sources that the last seal remembers, newest first.
func (w *Writer) Cursors() []Source { return w.cursors }

// Open writes the first line of a new chain. On a chain that has one, it refuses
// another run id or commit, and has the next seal record another policy.
func (w *Writer) Open(h Header) error {
	switch have := w.header; {
	case have == nil:
		h.Format = Format
		if err := w.appendBody(TypeOpen, &h); err != nil {
			return err
		}
		w.header = &h
	case h.RunID != "" && h.RunID != have.RunID:
		return fmt.Errorf("the chain belongs to run %q, not %q; start a new chain for another run", have.RunID, h.RunID)
	case h.Commit != "" && h.Commit != have.Commit:
		return fmt.Errorf("the chain was opened with commit %q, not %q; start a new chain for another commit", have.Commit, h.Commit)
	case h.Policy != have.Policy:
		w.policy = h.Policy
	}
	return nil
}

var errNotOpen = errors.New("the chain has no open line yet")

// Event adds an event, which must already be masked.
func (w *Writer) Event(e *event.Event) error {
	if err := e.Validate(); err != nil {
		return err
	}
	return w.addEvent(e.AppendJSON)
}

// EncodedEvent is Event for one that is known to be valid and has a Line and a
// Digest, given its JSON without those and its Source.
func (w *Writer) EncodedEvent(e *event.Event, content []byte) error {
	return w.addEvent(func(b []byte) []byte {
		if b = append(b, content[:len(content)-1]...); e.Source != 0 {
			b = strconv.AppendInt(append(b, `,"source":`...), int64(e.Source), 10)
		}
		b = strconv.AppendInt(append(b, `,"line":`...), int64(e.Line), 10)
		return append(append(append(b, beforeDigest...), e.Digest...), afterDigest...)
	})
}

func (w *Writer) addEvent(appendJSON func([]byte) []byte) error {
	if w.header == nil {
		return errNotOpen
	}
	start := len(w.buf)
	b := strconv.AppendInt(append(w.buf, beforeSeq...), int64(w.tree.size), 10)
	b = hexsum.Append(append(b, beforePrev...), (*[sha256.Size]byte)(&w.last))
	b = append(b, afterPrev...)
	brace := len(b) - 1
	w.buf = appendJSON(b[:brace])
	w.buf[brace] = ',' // the event's members join the link's
	return w.endLine(start)
}

// Approval adds an approval or rejection.
func (w *Writer) Approval(a Approval) error { return w.appendBody(TypeApproval, &a) }

// Seal ends a write that read the given sources, and returns the new head.
func (w *Writer) Seal(sources ...Source) (Head, error) {
	seal := Seal{
		Size: w.tree.size, Root: w.tree.head().Root, Frontier: w.tree.frontier,
		Policy: w.policy, SetAside: w.setAside, Sources: sources, Cursors: carry(sources, w.cursors), Totals: w.Totals,
	}
	// Receipts reach the disk before their seal does, so that no power cut can
	// leave a seal over a hole.
	if w.sync != nil {
		if err := w.commit(); err != nil {
			return Head{}, err
		}
	}
	if err := w.appendBody(TypeSeal, &seal); err != nil {
		return Head{}, err
	}
	if err := w.commit(); err != nil {
		return Head{}, err
	}
	w.setAside, w.cursors = nil, seal.remembered()
	return w.tree.head(), nil
}

func (s *Seal) remembered() []Source {
	all := slices.Clone(s.Sources)
	slices.Reverse(all)
	return append(all, s.Cursors...)
}

// carry picks the earlier sources that a seal goes on remembering.
func carry(fresh, earlier []Source) []Source {
	var kept []Source
	perSource := map[int]int{}
	for _, s := range fresh {
		perSource[s.ID]++
	}
	for _, s := range earlier {
		if perSource[s.ID]++; perSource[s.ID] <= cursorsPerSource && len(kept) < mostCursors {
			kept = append(kept, s)
		}
	}
	return kept
}

func (w *Writer) appendBody[T any](kind string, body *T) error {
	if w.header == nil && kind != TypeOpen {
		return errNotOpen
	}
	line, err := json.Marshal(withBody[T]{Link{w.tree.size, w.last.String(), kind}, body}, json.Deterministic(true))
	if err == nil {
		_, err = Parse(line) // never write what Scan would refuse
	}
	if err != nil {
		return fmt.Errorf("cannot write the %s line: %w", kind, err)
	}
	start := len(w.buf)
	w.buf = append(w.buf, line...)
	return w.endLine(start)
}

// endLine takes the line that starts at w.buf[start] into the chain.
func (w *Writer) endLine(start int) error {
	if len(w.buf)-start >= MaxLine {
		w.buf = w.buf[:start]
		return fmt.Errorf("receipt %d would be longer than the limit of %d MiB", w.tree.size, MaxLine>>20)
	}
	w.last.setLeaf(w.buf, start, len(w.buf))
	w.tree.add(&w.last)
	if w.buf = append(w.buf, '\n'); len(w.buf) >= flushSize {
		return w.flush()
	}
	return nil
}

func (w *Writer) flush() error {
	if _, err := w.out.Write(w.buf); err != nil {
		return err
	}
	w.written += int64(len(w.buf))
	w.buf = w.buf[:0]
	return nil
}

func (w *Writer) commit() error {
	if err := w.flush(); err != nil || w.sync == nil {
		return err
	}
	return w.sync()
}
