// Package ingest turns logs into Events and writes them to a chain. Each format
// has a sub-package, and ingest/mask takes the secrets out.
package ingest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"receipts/chain"
	"receipts/ingest/openshell"
	"receipts/ingest/source"
)

// Options say how logs are read and what the chain says of the run.
type Options struct {
	From string // a format's name; by default each source's is recognised

	// Header names the run. A new chain's RunID defaults to one derived from its
	// first event.
	Header chain.Header

	// Finished tells Append that the logs will not grow, so that it holds nothing back.
	Finished bool

	// NoFileDigests leaves SourceSummary.Digest empty, which saves hashing each file.
	NoFileDigests bool

	// Reading, if set, is told each source's format before Write or Append reads it.
	Reading func(format string)
}

// Write makes a new chain of the sources. The same sources give the same bytes.
func Write(w io.Writer, sources []Source, opts Options) (*Summary, error) {
	return newSession(chain.NewWriter(w), nil, opts).run(sources)
}

// Append adds to a chain what is new in the sources. It skips a source's first
// events only if they are, in order, the last events of a source read before.
func Append(log *chain.Log, sources []Source, opts Options) (*Summary, error) {
	return newSession(log.Writer, log, opts).run(sources)
}

// A session is one command's work on a chain.
type session struct {
	w    *chain.Writer
	log  *chain.Log // nil when writing a stream
	opts Options

	keepAll bool // skip nothing that an earlier source had
	growing bool // leave a half-written last line or event for the next append

	summary Summary
	fresh   []chain.Source // read since the last seal
	earlier cursors        // empty with keepAll
	nextID  int
	feeds   atomic.Int32
	written *written // nil if copies are kept
	empty   []string // why each source that had no event had none
}

func newSession(w *chain.Writer, log *chain.Log, opts Options) *session {
	s := &session{w: w, log: log, opts: opts, keepAll: log == nil, growing: log != nil && !opts.Finished, written: new(written)}
	if log != nil {
		s.summary.SetAside = log.SetAside
	}
	s.loadCursors()
	return s
}

func (s *session) loadCursors() {
	s.earlier = cursors{}
	for _, cursor := range slices.Backward(s.w.Cursors()) {
		s.earlier.add(cursor)
		s.nextID = max(s.nextID, cursor.ID+1)
	}
}

// checkHeader refuses another run's chain before any log is read.
func (s *session) checkHeader() error {
	if s.w.Header() == nil {
		return nil
	}
	return s.w.Open(s.opts.Header)
}

func (s *session) run(sources []Source) (*Summary, error) {
	if err := s.checkHeader(); err != nil {
		return nil, err
	}
	sources, jsonLogs := splitForms(relate(sources), s.opts.From)
	for i, src := range sources {
		if i == len(sources)-len(jsonLogs) {
			jsonLogs = nil
		}
		if err := s.read(src, jsonLogs); err != nil {
			return nil, err
		}
	}
	return s.finish()
}

func (s *session) finish() (*Summary, error) {
	if len(s.empty) == len(s.summary.Sources) {
		return nil, s.noEvents()
	}
	if err := s.seal(); err != nil {
		return nil, err
	}
	s.summary.RunID, s.summary.Head = s.w.Header().RunID, s.w.Head()
	return &s.summary, nil
}

// ErrNoEvents marks input in which nothing was an event.
var ErrNoEvents = errors.New("no events found")

func (s *session) noEvents() error {
	if len(s.empty) == 0 {
		return fmt.Errorf("%w: there is no log among the files", ErrNoEvents)
	}
	return fmt.Errorf("%w in %s", ErrNoEvents, strings.Join(s.empty[:min(len(s.empty), 5)], "\nnor in "))
}

// seal ends a write, unless it brought nothing new.
func (s *session) seal() (err error) {
	if len(s.fresh) == 0 {
		return nil
	}
	if s.log == nil {
		_, err = s.w.Seal(s.fresh...)
		return err
	}
	_, err = s.log.Seal(s.fresh...)
	s.fresh = nil
	s.loadCursors()
	return err
}

// read takes one whole source into the chain, less the events that jsonLogs also hold.
func (s *session) read(src Source, jsonLogs []Source) error {
	file, err := src.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	r := io.TeeReader(file, sum)
	if s.opts.NoFileDigests {
		r = file
	}
	in, err := decode(r, false)
	if err != nil {
		return named(src, err)
	}
	format, err := in.format(src, s.opts.From)
	if errors.Is(err, errNoLog) {
		s.summary.Ignored = append(s.summary.Ignored, src.Name)
		return nil
	} else if err != nil {
		return named(src, err)
	}
	text, err := in.check(src, format)
	defer text.close()
	if err != nil {
		return named(src, err)
	}
	if s.opts.Reading != nil {
		s.opts.Reading(format.Name)
	}
	f := s.newFeed(src, format)
	f.evidence, s.summary.Findings = text.evidence, append(s.summary.Findings, text.findings...)
	for _, log := range jsonLogs {
		if format.Name == openshell.Format.Name {
			twins := openTwinLog(log)
			defer twins.stop()
			f.twins = append(f.twins, twins)
		}
	}
	opts := f.options()
	opts.Growing = opts.Growing && !src.finished && !isRotated(src, format)
	stats, err := text.format.Run(text, opts)
	if err != nil {
		return f.blame(err)
	}
	return f.end(in, stats, fmt.Sprintf("%x", sum.Sum(nil)))
}

// end records a source that has been read.
func (f *feed) end(in *opened, stats source.Stats, fileDigest string) error {
	if err := f.checkpoint(stats); err != nil {
		return err
	}
	if f.events == 0 {
		f.empty = append(f.empty, f.src.Name+": "+whyEmpty(in.head, stats))
	}
	f.tally.Lines, f.tally.Skipped, f.tally.Merged = stats.Lines, stats.Skipped, f.tally.Merged+stats.Merged
	if stats.Held || stats.Torn {
		f.tally.Held = 1
	}
	if f.opts.NoFileDigests {
		fileDigest = ""
	}
	f.summary.add(SourceSummary{Path: f.src.Name, Format: f.format.Name, Evidence: f.evidence, Digest: fileDigest, Tally: f.tally})
	return nil
}
