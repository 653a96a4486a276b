package observation

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"receipts/internal/canon"
	"receipts/internal/strictjson"
)

// A record holds the fields that some rule reads.
type record struct {
	content
	*details

	line int      // of its time
	rank int      // of its id among all
	of   *attempt // for the kinds that name one

	bound, unbound               bool // neither: it is bound to another run
	stale, colliding, conflicted bool
}

// content is all that a record says. It is equal for records that differ only in
// spacing, escapes and key order.
type content struct {
	id, kind, attempt        string
	component, class, method string
	artifact                 string
	binding, data            string // canonical JSON; empty for null
	seq, at                  int64
}

// details are the fields of a record's data.
type details struct {
	says    string // the field that saysField names
	digest  string // result_digest or value_digest
	ref     string // ack_id or grant_id
	process string
	python  string
	number  int64 // an attempt's cost, or a transport's status
	flag    bool  // handles_only or deployed
}

// saysField is, for each kind that has one, the field of data that holds its verdict.
var saysField = map[string]string{
	"attempt": "state", "outcome": "outcome", "support_assessment": "verdict",
	"admission": "decision", "source_grant": "decision", "generation": "generation",
	"cleanup": "status", "plan": "status", "legacy_snapshot": "phase", "runtime_observation": "tree",
}

func newDetails(kind string, data canon.Value) *details {
	return &details{
		says:    data.Str(saysField[kind]),
		digest:  cmp.Or(data.Str("result_digest"), data.Str("value_digest")),
		ref:     cmp.Or(data.Str("ack_id"), data.Str("grant_id")),
		process: data.Str("process_id"),
		python:  data.Str("python"),
		number:  cmp.Or(integer(data.Get("cost")), integer(data.Get("status"))),
		flag:    data.Get("handles_only").True() || data.Get("deployed").True(),
	}
}

// A recordReader checks records on all cores while the next ones are being read.
type recordReader struct {
	batches []*batch
	work    errgroup.Group
	faulty  atomic.Bool // later records no longer matter
}

// A batch is a run of records, up to the first that has a fault.
type batch struct {
	records []record
	fault   error
}

// A desk is the memory that one batch is worked on in.
type desk struct {
	text   []byte
	pieces []piece
	parser canon.Parser
	shapes shapes
}

var desks = sync.Pool{New: func() any { return &desk{text: make([]byte, 0, 2*batchSize), shapes: shapes{}} }}

const (
	batchSize = 128 << 10
	maxRecord = 64 << 10 // bytes; a valid record takes under 20 KB, however it is escaped
)

func (rr *recordReader) read(in *strictjson.Stream) error {
	rr.work.SetLimit(runtime.GOMAXPROCS(0))
	d, count := desks.Get().(*desk), 0
	defer func() { rr.start(d) }()
	return each(in, ']', func() error {
		text, line, err := in.Next()
		switch count++; {
		case err != nil:
			return err
		case count > MaxRecords:
			return reject("limit_exceeded", "/records", "has more than the limit of %d records", MaxRecords).on(line)
		case len(text) > maxRecord:
			return inRecord(count-1, reject("limit_exceeded", "", "is longer than the limit of %d KiB", maxRecord>>10).on(line))
		}
		d.text = append(d.text, text...)
		if d.pieces = append(d.pieces, piece{d.text[len(d.text)-len(text):], line}); len(d.text) >= batchSize {
			rr.start(d)
			d = desks.Get().(*desk)
		}
		return nil
	})
}

func (rr *recordReader) start(d *desk) {
	if rr.faulty.Load() {
		d.release()
		return
	}
	b := new(batch)
	rr.batches = append(rr.batches, b)
	rr.work.Go(func() error {
		defer d.release()
		b.records = make([]record, len(d.pieces))
		for i, p := range d.pieces {
			if b.fault = p.locate(d.parse(p, &b.records[i])); b.fault != nil {
				b.records = b.records[:i]
				rr.faulty.Store(true)
				break
			}
		}
		return nil
	})
}

func (d *desk) release() {
	d.text, d.pieces = d.text[:0], d.pieces[:0]
	desks.Put(d)
}

func (d *desk) parse(p piece, r *record) error {
	v, err := p.parse(&d.parser)
	if err != nil {
		return err
	}
	s, err := d.shapes.check(v)
	if err != nil {
		return err
	}
	at, err := parseTime(s.text("at"), "/at")
	r.content = content{
		id: s.text("id"), kind: s.text("kind"), attempt: s.text("attempt_id"),
		component: s.text("component"), class: s.text("evidence_class"), method: s.text("method"),
		artifact: s.text("artifact_digest"), binding: s.text("binding"), data: s.text("data"),
		seq: integer(v.Get("seq")), at: at.Unix(),
	}
	data := s.members["data"].current
	if data.details == nil {
		data.details = newDetails(r.kind, data.value)
	}
	before, _, _ := bytes.Cut(p.text, []byte(s.text("at")))
	r.details, r.line = data.details, p.line+bytes.Count(before, []byte("\n"))
	return err
}

// placeIn relates the records to their bundle's frame, or returns the first fault among them.
func (rr *recordReader) placeIn(frame *Frame) (records set, err error) {
	binding, err := canon.From(frame.Binding())
	if err != nil {
		return nil, err
	}
	own := canonical(binding)
	for _, b := range rr.batches {
		for i := range b.records {
			r := &b.records[i]
			at := time.Unix(r.at, 0).UTC()
			if at.Before(frame.Interval.Start) || at.After(frame.Interval.End) {
				return nil, inRecord(len(records), reject("time_outside_interval", "/at", "%s is outside the bundle's interval", at.Format(time.RFC3339)).on(r.line))
			}
			r.bound, r.unbound, r.stale = r.binding == own, r.binding == "", frame.Stale(at)
			records = append(records, r)
		}
		if b.fault != nil {
			return nil, inRecord(len(records), b.fault)
		}
	}
	return records, nil
}

func inRecord(i int, err error) error { return within("records", within(fmt.Sprint(i), err)) }
