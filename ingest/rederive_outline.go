package ingest

import (
	"crypto/sha256"
	"hash"
	"os"
	"slices"
	"strings"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/source"
)

// A chainOutline is what of a chain its logs decide.
type chainOutline struct {
	head     chain.Head
	streams  map[int]*stream // by source
	logs     logsRead
	formats  map[string]bool
	appended bool // something was left out because the chain had it
	held     bool // or because it was half written
	copies   bool // or, perhaps, because another log had it
	events   int
	own      int // events that come from no log
}

// A stream is the events of one source.
type stream struct {
	format  source.Format
	state   hash.Hash
	loose   []string // the hashes of the events that state leaves out
	events  int
	longest int      // the most events that one of its logs had
	logs    []string // their digests
	held    bool     // the end of the last was left out
}

func (s *stream) sum() chain.Hash {
	slices.Sort(s.loose)
	return sha256.Sum256(append(s.state.Sum(nil), strings.Join(s.loose, "")...))
}

// stitched reports whether s came from overlapping dumps, none of which had all of it.
func (s *stream) stitched() bool { return s.longest < s.events }

func (o *chainOutline) stream(id int) *stream {
	if o.streams[id] == nil {
		o.streams[id] = &stream{state: sha256.New()}
	}
	return o.streams[id]
}

// outline reads a chain. The order of the events that loose picks does not count.
func outline(file *os.File, keep, loose sieve) (*chainOutline, error) {
	o := &chainOutline{streams: map[int]*stream{}, logs: logsRead{}, formats: map[string]bool{}}
	var b []byte
	result, err := chain.Scan(file, chain.Options{Visit: func(r *chain.Receipt) error {
		switch {
		case r.Seal != nil:
			for _, s := range r.Seal.Sources {
				o.logs.add(&s)
				o.formats[s.Format] = true
				stream := o.stream(s.ID)
				stream.longest, stream.logs = max(stream.longest, s.Events), append(stream.logs, s.Digest)
				if stream.held = s.Held; stream.format.Name == "" {
					stream.format, _ = formatNamed(s.Format) // one that is not known has no copies
				}
				o.copies = o.copies || s.Merged > 0 && stream.format.Copied != nil
				o.appended, o.held = o.appended || s.Known > 0, o.held || s.Held
			}
		case r.Type != chain.TypeEvent:
		case r.Digest == "":
			o.own++
		case keep(r):
			stream := o.stream(r.Source)
			o.events++
			stream.events++
			if b = content(b[:0], &r.Event); loose != nil && loose(r) {
				sum := sha256.Sum256(b)
				stream.loose = append(stream.loose, string(sum[:]))
			} else {
				stream.state.Write(b)
			}
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	o.head = result.Head
	return o, nil
}

// content is an event without its place in the log, which blank lines and
// overlapping dumps move.
func content(b []byte, whole *event.Event) []byte {
	e := *whole
	e.Source, e.Line = 0, 0
	return e.AppendJSON(b)
}
