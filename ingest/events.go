package ingest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest/otel"
	"receipts/ingest/source"
	"receipts/report"
)

// A Reading is what Events made of one source.
type Reading struct {
	Input  report.Input
	Format string        // "chain", a log format's name, or "" for a file in a folder that is neither
	Events int           // how many it has, counting any copies that were not visited
	Chain  *chain.Result // set if the source was a chain
	Held   bool          // the end of a log gave no event, since it may be half written

	refused []finding.Finding // of another tool's receipts that did not verify
	sealed  string            // a log's digest, as a seal has it
	borrow  bool
}

// Damage returns the findings that make the visited events unfit for use.
func (r Reading) Damage() []finding.Finding {
	if r.Chain == nil {
		return slices.DeleteFunc(slices.Clone(r.refused), func(f finding.Finding) bool { return f.Status != finding.Overall(r.refused) || f.Advisory })
	}
	return r.Chain.Damage()
}

// Events visits the events of a log, or of a chain, which it verifies on the way:
// callers must report Reading.Damage. A chain and its log give the same events.
// For a log, seq is what the event's would be in a chain of that log alone. An
// Event is good only during the call; its strings, lists and Fields may be kept.
func Events(src Source, from string, visit func(seq int, e *event.Event) error) (Reading, error) {
	return readEvents(src, from, visit, false)
}

// BorrowEvents is a faster Events, for a visit that clones whatever it keeps: an
// Event's strings, lists and Fields too are good only during the call.
func BorrowEvents(src Source, from string, visit func(seq int, e *event.Event) error) (Reading, error) {
	return readEvents(src, from, visit, true)
}

func readEvents(src Source, from string, visit func(int, *event.Event) error, borrow bool) (Reading, error) {
	file, err := src.Open()
	if err != nil {
		return Reading{}, err
	}
	defer file.Close()
	r := Reading{Input: report.Input{Path: src.Name}, borrow: borrow}
	if err := r.read(file, src, from, visit); err != nil {
		return r, named(src, err)
	}
	return r, nil
}

func (r *Reading) read(file io.Reader, src Source, from string, visit func(int, *event.Event) error) error {
	sum := sha256.New()
	tee := &optionalTee{file, sum}
	in, err := decode(tee, false)
	if err != nil {
		return err
	}
	if from == "" && (chain.Recognise(in.head) || src.Found && cutToNothing(src.Name, in.head)) {
		tee.to = io.Discard // a chain is known by its root
		if f, ok := file.(*os.File); ok && !in.packed && isRegular(f) {
			return r.readChain(f, visit) // so that a live writer is noticed
		}
		return r.readChain(in, visit)
	}
	format, err := in.format(src, from)
	if errors.Is(err, errNoLog) {
		return nil
	} else if err != nil {
		return err
	}
	r.Format = format.Name
	text := &checked{Reader: in, format: format}
	if format.Name != otel.Format.Name { // an audit checks warrants itself, and goes on
		text, err = in.check(src, format)
	}
	defer text.close()
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		r.refused, r.Input.Digest = refused.Findings, fmt.Sprintf("%x", sum.Sum(nil))
		return nil
	} else if err != nil {
		return err
	}
	stats, err := text.format.Run(text, source.Options{Folder: src.folder, Borrow: r.borrow, Sink: func(e *event.Event, _ source.Delivery) error {
		if r.Events++; src.seen != nil {
			if copied, _ := src.seen.take(e, &text.format, src.serial); copied {
				return nil
			}
		}
		return visit(r.Events, e)
	}})
	if err == nil && r.Events == 0 && !src.Found {
		err = fmt.Errorf("%w: %s", ErrNoEvents, whyEmpty(in.head, stats))
	}
	r.Input.Digest, r.sealed, r.Held = fmt.Sprintf("%x", sum.Sum(nil)), stats.Digest, stats.Torn
	return err
}

func (r *Reading) readChain(in io.Reader, visit func(int, *event.Event) error) (err error) {
	r.Format = "chain"
	r.Chain, err = chain.Scan(in, chain.Options{Name: r.Input.Path, Borrow: r.borrow, Visit: func(receipt *chain.Receipt) error {
		if receipt.Type != chain.TypeEvent {
			return nil
		}
		r.Events++
		return visit(receipt.Seq, &receipt.Event)
	}})
	if err == nil {
		r.Input.Digest, r.Held = r.Chain.Head.Root.String(), r.Chain.Counts.Held > 0
	}
	return err
}

// cutToNothing reports whether a file is named like a chain and is blank. To pass
// over it would let anyone drop a run from a folder unseen.
func cutToNothing(name string, head []byte) bool {
	return strings.EqualFold(filepath.Ext(name), ".jsonl") && len(head) < headSize && len(bytes.TrimSpace(head)) == 0
}

func isRegular(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// An optionalTee is an io.TeeReader whose copy can be called off.
type optionalTee struct {
	from io.Reader
	to   io.Writer
}

func (t *optionalTee) Read(p []byte) (int, error) { return io.TeeReader(t.from, t.to).Read(p) }
