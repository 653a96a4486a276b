package foreign

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"receipts/chain"
	"receipts/finding"
	"receipts/internal/canon"
	"receipts/internal/lines"
	"receipts/internal/tamper"
)

// Verify checks UTF-8 text in format f in one pass. Damage is a finding; an error
// means that reading failed.
func (f *Format) Verify(r io.Reader, opts Options) (*Result, error) {
	s := &scan{
		Protection: f.Protection, format: f, opts: opts, pins: chain.Pins{Expect: opts.Expect, Unit: f.Unit()},
		failures: map[string]*tamper.Problems{}, doubts: map[string]*tamper.Problems{},
	}
	s.checker = f.start(s)
	return s.end(s.checker.scan(r))
}

// A scan is the ordered pass over a file.
type scan struct {
	Result
	format  *Format
	opts    Options
	checker checker

	failures, doubts map[string]*tamper.Problems // by check
	warnings         tamper.Problems
	remarks          []string

	givenUp atomic.Bool // the file has failed, and the rest need not be read

	pins  chain.Pins
	first *run
	// loose says that no one record's hash stands for all so far, so that the
	// head has to be a running hash of our own.
	loose bool
	// partial says that a trusted head is the tool's own hash, which leaves fields out.
	partial bool
	// unsigned, if set, says what the format's signatures leave out.
	unsigned string
	// closing, if set, is what the receipts themselves show of completeness.
	closing *finding.Finding
}

// A block is a run of records, each checked alone.
type block struct{ records []record }

// parsers are shared between blocks, since each keeps the memory of its largest record.
var parsers = sync.Pool{New: func() any { return new(canon.Parser) }}

// fill reads a record from each line. It reuses the memory of the last lines'
// records, but keeps no more than these lines need.
func (b *block) fill(text lines.Block, read func(*canon.Parser, []byte, *record)) {
	parser := parsers.Get().(*canon.Parser)
	defer parsers.Put(parser)
	b.records = b.records[:0]
	for number, line := range text.Lines() {
		b.records = slices.Grow(b.records, 1)[:len(b.records)+1]
		r := &b.records[len(b.records)-1]
		if *r = (record{line: number, body: r.body[:0]}); cap(r.body) > 4*len(line) {
			r.body = nil
		}
		read(parser, line, r)
	}
	clear(b.records[len(b.records):cap(b.records)])
}

// eachJSON takes the JSON records of a file, after read has checked each alone.
func (s *scan) eachJSON(in io.Reader, read func(canon.Value, *record)) (int, error) {
	records := newFramer(in)
	err := s.eachLine(&numbered{framer: records, stop: &s.givenUp}, func(p *canon.Parser, line []byte, r *record) {
		digits, raw, _ := bytes.Cut(line, []byte{' '})
		r.line, _ = strconv.Atoi(string(digits)) // numbered wrote it
		if v, ok := r.object(p.ParseFramed(raw)); ok {
			read(v, r)
		}
	})
	return records.line, err
}

// eachLine takes a record from each line, on all cores and in constant memory.
func (s *scan) eachLine(in io.Reader, read func(*canon.Parser, []byte, *record)) error {
	stream := lines.Map(in, lines.Options{MaxLine: 2 * MaxRecord}, func(text lines.Block, b *block) {
		if !s.givenUp.Load() {
			b.fill(text, read)
		}
	})
	defer stream.Close()
	for {
		b, err := stream.Next()
		if err != nil && s.givenUp.Load() {
			return io.EOF // how far the reading had got is chance
		} else if err != nil {
			return err
		}
		for i := 0; i < len(b.records) && !s.givenUp.Load(); i++ {
			if s.take(&b.records[i]); s.hopeless() {
				s.remarks = append(s.remarks, "not checked: the rest of the file, after so many malformed records")
				s.givenUp.Store(true)
			}
		}
	}
}

// hopeless reports whether so much is malformed that checking on would tell nothing new.
func (s *scan) hopeless() bool {
	return s.failures[checkFormat] != nil && s.failures[checkFormat].Count() >= tamper.MostMalformed
}

func (s *scan) take(r *record) {
	s.Receipts++
	if r.failed(checkFormat) { // its other faults follow from that one
		r.faults = slices.DeleteFunc(r.faults, func(f finding.Finding) bool { return f.Check != checkFormat })
	} else if s.failures[checkFormat] == nil { // past a malformed record every link would seem broken
		s.checker.follow(r)
		s.sameRun(r)
	}
	s.file(r)
	s.advance(r)
}

func (s *scan) sameRun(r *record) {
	if s.first == nil {
		s.first = new(r.run)
	}
	differs := func(reason, noun, got, want string) {
		if got != want {
			r.fail(checkRun, reason, "the receipt's %s is %.100q, but the first one's is %.100q", noun, got, want)
		}
	}
	differs("run_id_mismatch", "run id", r.run.id, s.first.id)
	differs("issuer_mismatch", "issuer", r.run.issuer, s.first.issuer)
	differs("policy_mismatch", "policy digest", r.run.policy, s.first.policy)
	differs("commit_mismatch", "commit", r.run.commit, s.first.commit)
}

// file sorts a record's faults and notes.
func (s *scan) file(r *record) {
	for _, f := range r.faults {
		f.Line = r.line
		s.add(f)
	}
	for _, n := range r.notes {
		if n.warning {
			s.warnings.Add(r.line, n.reason, "%s", n.message)
		} else if !slices.Contains(s.remarks, n.message) {
			s.remarks = append(s.remarks, n.message)
		}
	}
}

func (s *scan) add(f finding.Finding) {
	all := s.failures
	if f.Status == finding.Unknown {
		all = s.doubts
	}
	if all[f.Check] == nil {
		all[f.Check] = new(tamper.Problems)
	}
	all[f.Check].Add(f.Line, f.Reasons[0], "%s", f.Message)
}

// advance moves the head past r. Wherever the format's own last hash stands for
// every record, that is the head, so one that the tool printed can be pinned.
func (s *scan) advance(r *record) {
	s.loose = s.loose || r.loose || s.failures[checkFormat] != nil || s.failures[checkLinks] != nil
	root := r.hash
	if r.whole != nil {
		root = *r.whole
	}
	if s.loose || r.whole != nil {
		root = sha256.Sum256(slices.Concat([]byte{1}, s.Head.Root[:], root[:]))
	}
	s.Head = chain.Head{Size: s.Receipts, Root: root}
	if own := (chain.Head{Size: s.Receipts, Root: r.hash}); own != s.Head && !s.loose && slices.Contains(s.opts.Expect, own) {
		s.pins.Saw(own)
		s.partial = true
		return
	}
	s.pins.Saw(s.Head)
}

// end returns the result of a file whose records stopped with err.
func (s *scan) end(line int, err error) (*Result, error) {
	r := record{line: line}
	switch long, isLong := errors.AsType[*lines.TooLongError](err); {
	case isLong:
		r.line = long.Line
		r.malformed("line_too_long", "%v", long)
	case errors.Is(err, errTooLong):
		r.malformed("line_too_long", "%v", errTooLong)
	case isDamage(err):
		r.unreadable(err)
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	s.file(&r)
	return s.result(), nil
}
