package foreign

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"io"
	"strings"
	"sync"

	"receipts/event"
	"receipts/finding"
	"receipts/foreign/warrant"
	"receipts/ingest/otel"
	"receipts/ingest/source"
	"receipts/internal/strictjson"
	"receipts/report"
)

// Segurai is a file of spans that holds warrants. Its events are those of any spans.
var Segurai = Format{
	Name: "segurai", unit: "span", Title: "segurai warrant spans", Protection: Signed,
	Recognise: func(head []byte) bool {
		return bytes.Contains(head, []byte(`"warrant.id"`)) && otel.Format.Recognise(head)
	},
	start: func(s *scan) checker {
		c := &seguraiChecker{s: s, keys: map[string]*Key{}}
		var trusted []ed25519.PublicKey
		for _, key := range s.opts.Keys {
			c.keys[warrant.KeyID(key.PublicKey)], trusted = &key, append(trusted, key.PublicKey)
		}
		c.sessions = newSessions(s, trusted)
		return c
	},
	events: func(*Options) func(*source.Input) error { return otel.Format.Read },
}

type seguraiChecker struct {
	s        *scan
	keys     map[string]*Key // by the name that warrants use
	sessions *sessions
	scratch  []byte
	kept     strings.Builder
	actions  int
}

func (c *seguraiChecker) scan(in io.Reader) (int, error) {
	// The span reader takes JSON as logs hold it, so a strict one reads along.
	along, copied := io.Pipe()
	var strict sync.WaitGroup
	var line int
	var fault error
	strict.Go(func() {
		line, fault = strictJSON(along)
		_, _ = io.Copy(io.Discard, along) // a pipe fails only when it is closed
	})
	spans := source.Format{Mask: func(string) string { return "" }, Read: func(in *source.Input) error {
		return otel.Spans(in, func(span *otel.Span) { c.take(span, in.Number()) })
	}}
	var damage *event.Event
	_, err := spans.Run(io.TeeReader(in, copied), source.Options{Sink: func(e *event.Event, _ source.Delivery) error {
		if damage == nil {
			damage = new(*e)
		}
		return nil
	}})
	_ = copied.Close() // never fails
	if strict.Wait(); damage != nil && errors.Is(fault, io.EOF) {
		c.s.add(finding.Failed(checkFormat, "bad_json", "%s", damage.Reason).At("", damage.Line))
	}
	return line, cmp.Or(err, fault)
}

// strictJSON returns the first fault in a stream of JSON and its line, or io.EOF.
func strictJSON(r io.Reader) (line int, err error) {
	const spanDepth = 6 // an object this deep in OTLP is one span
	dec := strictjson.NewStream(r, MaxRecord)
	for err == nil {
		if dec.PeekKind() == '{' && dec.StackDepth() >= spanDepth {
			_, err = dec.ReadValue()
		} else {
			_, err = dec.ReadToken()
		}
	}
	if fault, ok := errors.AsType[*strictjson.Error](dec.Explain(err)); ok {
		return fault.Line, err
	}
	return dec.Line(), tooLong(err)
}

func (c *seguraiChecker) take(span *otel.Span, line int) {
	r := record{line: line, loose: true}
	c.scratch = span.AppendJSON(c.scratch[:0])
	r.hash = sha256.Sum256(c.scratch)
	if name := span.Repeated(); name != "" {
		r.malformed("duplicate_key", "the attribute %.80q appears twice", name)
	}
	if id := span.Attr("warrant.id"); warrant.In(span.Attr) {
		w, err := warrant.Parse(func(name string) string { return c.hold(span.Attr(name)) })
		if w.Line = line; err != nil {
			r.malformed("bad_value", "%.200v", err)
		} else {
			c.sessions.add(w)
		}
		if key := c.keys[w.KeyID]; key != nil {
			r.within(key, w.IssuedAt)
		}
	} else if id != "" || span.Attr("warrant.action.id") != "" {
		c.actions++
		c.sessions.claim(id, line)
	}
	c.s.take(&r)
}

// hold copies text out of its span, into memory that a few warrants share.
func (c *seguraiChecker) hold(text string) string {
	if c.kept.Cap()-c.kept.Len() < len(text) {
		c.kept.Reset()
		c.kept.Grow(max(len(text), 2<<10))
	}
	c.kept.WriteString(text)
	return c.kept.String()[c.kept.Len()-len(text):]
}

func (*seguraiChecker) follow(*record) {}

func (c *seguraiChecker) finish() []finding.Finding {
	s := c.s
	warrants := c.sessions.finish()
	if warrants == 0 {
		s.add(finding.Failed(checkSignature, "signature_missing", "no span holds a signed warrant"))
	}
	s.unsigned = "; that covers " + report.Count(warrants, "warrant") + " and not " + report.Count(c.actions, "action") + ", which the format does not sign"
	findings := []finding.Finding{s.verdict(finding.Passed(checkLinks, "each warrant follows from its parent, and each action names one")), s.signature()}
	if s.opts.Narrowing != nil {
		if s.failures[checkLinks] != nil {
			s.add(finding.Undecided(checkNarrowing, "not_checked", "a warrant whose link is broken cannot be compared with its parent"))
		}
		findings = append(findings, s.verdict(finding.Passed(checkNarrowing, "no warrant allows more than its parent, or for longer")))
	}
	return findings
}
