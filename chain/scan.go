package chain

import (
	"errors"
	"io"
	"slices"

	"receipts/event"
	"receipts/finding"
	"receipts/internal/lines"
	"receipts/internal/tamper"
	"receipts/internal/text"
)

// Options say what a chain is held to. The zero value checks it only against itself.
type Options struct {
	Name   string // the path that findings point at
	Expect []Head // heads that the caller trusts; each must be a start of the chain

	RunID, Commit, Policy string // when set, must be the chain's
	Strict                bool   // fail on gap, unparsed and flagged receipts

	// Visit, if set, is called in order for each line, until damage is found. An
	// edit shows only at the next line or later, so use nothing that was visited
	// unless the Result is intact. A Receipt and its Bytes are good only during
	// the call; its strings, lists and bodies may be kept.
	Visit func(*Receipt) error

	// Borrow makes an event's strings, lists and Fields good only during the call
	// too, which spares copying them. Visit must clone what it keeps.
	Borrow bool
}

// A Result is what a chain turned out to be.
type Result struct {
	Header   Header
	Head     Head // of all the lines read
	LastGood Head // up to the last seal before any damage; zero if there is none
	Counts   Counts
	Findings []finding.Finding

	// Intact says that the chain agrees with itself and with Options.Expect.
	Intact bool
	// Pinned says that it is also exactly a head in Options.Expect, with no more.
	Pinned bool
}

// Counts are of the receipts in a chain.
type Counts struct {
	Events    int `json:"receipts"`
	Approvals int `json:"approvals"`
	Seals     int `json:"seals"`
	Gaps      int `json:"gaps"`
	Unparsed  int `json:"unparsed"`
	Flagged   int `json:"flagged"`
	SetAside  int `json:"set_aside"`                  // unsealed tails that appends moved out
	Held      int `json:"held,omitzero"`              // logs whose half-written last record no append has taken yet
	Unchecked int `json:"unchecked_sources,omitzero"` // other tools' receipts whose signatures or hashes nobody checked
}

// Scan verifies a chain in one pass, on all cores and in constant memory. Damage
// is a finding; an error means that reading or Visit failed. Given an *os.File
// that a writer holds, it reads up to the last seal.
func Scan(r io.Reader, opts Options) (*Result, error) {
	s := &scan{opts: opts, pins: Pins{Expect: opts.Expect, Unit: "line"}, held: map[int]int{}}
	r, live, err := snapshot(r)
	if err != nil {
		return nil, err
	}
	s.live = live
	stream := lines.Map(text.NewReader(r), lines.Options{MaxLine: MaxLine}, opts.decodeBlock)
	defer stream.Close()
	for {
		b, err := stream.Next()
		if long, ok := errors.AsType[*lines.TooLongError](err); ok {
			s.format.Add(long.Line, "line_too_long", "%v", err)
			s.stopped = true
		} else if err == nil {
			err = s.takeBlock(b)
		}
		if s.stopped || errors.Is(err, io.EOF) {
			return s.result(), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Notable reports whether r is a gap, unparsed or flagged: what Options.Strict fails on.
func (r *Receipt) Notable() bool {
	return r.Kind == event.Gap || r.Kind == event.Unparsed || len(r.Flags) > 0
}

// A scan is the ordered pass over a chain.
type scan struct {
	opts    Options
	live    bool // a writer holds the file, and has lines after those read
	stopped bool // the format has failed, and the rest was not read

	tree     tree
	links    tamper.Links
	format   tamper.Problems
	seals    tamper.Problems
	notable  tamper.Problems
	pins     Pins
	header   *Header
	policies []string    // named by seals
	held     map[int]int // the line of the seal that last left a source's last line out
	counts   Counts
	lastGood Head
	tailLine int // of the first line after the last seal; 0 if there is none
	tailSize int
}

func (s *scan) damaged() bool { return s.format.Count()+s.seals.Count() > 0 || s.links.Broken() }

func (s *scan) takeBlock(b *block) error {
	for i := range b.entries {
		if i == 1 && s.takeSubtrees(b.entries[1:], b.subtrees) {
			break
		}
		e := &b.entries[i]
		if s.tailSize++; s.tailLine == 0 {
			s.tailLine = e.Line
		}
		s.links.Take(&e.Link)
		var r *Receipt
		switch {
		case e.err != nil:
			s.format.Add(e.Line, e.err.Reason, "%s", e.err.Cause)
		case e.receipt < 0:
			s.counts.Events++
		default:
			r = &b.receipts[e.receipt]
			s.takeBody(r)
		}
		if e.err != nil && s.format.Count() >= tamper.MostMalformed {
			s.stopped = true
			return nil
		}
		s.tree.add((*Hash)(&e.Hash))
		for _, head := range s.opts.Expect {
			if head.Size == s.tree.size {
				s.pins.Saw(s.tree.head())
			}
		}
		if r == nil || s.damaged() {
			continue
		}
		if r.Seal != nil {
			s.lastGood = s.tree.head()
		}
		if s.opts.Visit != nil {
			if err := s.opts.Visit(r); err != nil {
				return err
			}
		}
	}
	if s.opts.Borrow && b.First == 1 {
		clear(b.Data) // so that a string kept by mistake shows on the smallest chain
	}
	return nil
}

// takeSubtrees takes a block's plain events all at once, if the chain is sound so far
// and no expected head ends among them.
func (s *scan) takeSubtrees(entries []entry, roots []Hash) bool {
	first, end := s.tree.size, s.tree.size+len(entries)
	if len(roots) == 0 || s.damaged() || entries[0].Seq != first ||
		slices.ContainsFunc(s.opts.Expect, func(h Head) bool { return first < h.Size && h.Size <= end }) {
		return false
	}
	for i := range roots {
		s.tree.addSubtree(&roots[i], nextSubtree(s.tree.size, end-s.tree.size))
	}
	s.links.SkipTo(&entries[len(entries)-1].Link)
	s.counts.Events += len(entries)
	s.tailSize += len(entries)
	return true
}

func (s *scan) takeBody(r *Receipt) {
	switch r.Type {
	case TypeEvent:
		s.takeEvent(r)
	case TypeOpen:
		if s.header == nil {
			s.header = r.Header
		}
	case TypeApproval:
		s.counts.Approvals++
	case TypeSeal:
		s.takeSeal(r)
	}
}

func (s *scan) takeEvent(r *Receipt) {
	s.counts.Events++
	switch r.Kind {
	case event.Gap:
		s.counts.Gaps++
		s.notable.Add(r.FileLine, "gap", "receipt %d says that the log lost lines", r.Seq)
	case event.Unparsed:
		s.counts.Unparsed++
		s.notable.Add(r.FileLine, "unparsed", "receipt %d stands for a line that could not be understood", r.Seq)
	}
	if len(r.Flags) > 0 {
		s.counts.Flagged++
		s.notable.Add(r.FileLine, "flagged", "receipt %d is flagged %.80s", r.Seq, r.Flags[0])
	}
}

func (s *scan) takeSeal(r *Receipt) {
	seal := r.Seal
	s.counts.Seals++
	s.tailLine, s.tailSize = 0, 0
	if seal.SetAside != nil {
		s.counts.SetAside++
	}
	for _, source := range seal.Sources {
		if delete(s.held, source.ID); source.Held || source.Torn {
			s.held[source.ID] = r.FileLine
		}
		if source.Evidence == SignaturesUnchecked || source.Evidence == Unprotected {
			s.counts.Unchecked++
			s.notable.Add(r.FileLine, source.Evidence, "source %d was sealed without being fully verified", source.ID)
		}
	}
	if seal.Policy != "" && !slices.Contains(s.policies, seal.Policy) && len(s.policies) < tamper.MostProblems {
		s.policies = append(s.policies, seal.Policy)
	}
	switch {
	case s.damaged(): // every later root differs, which would say nothing new
	case seal.Size != s.tree.size || seal.Root != s.tree.head().Root:
		s.seals.Add(r.FileLine, "seal_mismatch", "the seal does not match the %d lines before it", s.tree.size)
	case !slices.Equal(seal.Frontier, s.tree.frontier):
		s.seals.Add(r.FileLine, "seal_mismatch", "the seal's frontier does not match the lines before it")
	}
}
