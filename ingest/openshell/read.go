package openshell

import (
	"bytes"
	"strings"

	"receipts/event"
	"receipts/ingest/source"
	"receipts/internal/jsontree"
)

const (
	window          = 8       // how many lines later an event's other form may come
	maxContinuation = 1 << 20 // bytes in one record that spans lines
)

// A held event waits in case its other form follows.
type held struct {
	line    source.Line
	event   event.Event // line.Event, which is good for longer
	count   int         // of lines read when it came
	printed string      // the time before a JSON record, if not the record's own
	json    bool
	paired  bool // it has met its twin
	dropped bool // and is the text one
}

type reader struct {
	in    *source.Input
	count int

	ring       [window + 1]held
	first, end int // the events held, by their number since the start

	// A record that spans lines: text whose brackets are open, or pretty-printed JSON.
	text     []byte
	textLine int
	depth    int
	document bool
	joined   int // lines in text after the first
}

func read(in *source.Input) error {
	r := &reader{in: in}
	in.OnQuiet(func() {
		if !r.document {
			r.flush()
		}
	})
	for line := range in.Lines() {
		r.count++
		if !r.continues(line) {
			r.finish()
			r.start(line)
		}
		if r.textLine == 0 || r.document {
			r.release(r.count - window + 1)
		}
	}
	if r.document && r.in.Hold() {
		r.document = false // the rest of it may be on its way
	}
	r.flush()
	return nil
}

func (r *reader) flush() {
	r.finish()
	r.release(r.count + 1)
}

// release passes on the events that came before a count of lines.
func (r *reader) release(before int) {
	for ; r.first < r.end && r.at(r.first).count < before; r.first++ {
		if h := r.at(r.first); !h.dropped {
			r.in.Keep(&h.line)
		}
	}
}

func (r *reader) at(n int) *held { return &r.ring[n%len(r.ring)] }

// start handles a line that continues no other.
func (r *reader) start(line *source.Line) {
	if line.Parsed && line.Torn && looksCut(string(line.Bytes)) && r.in.Hold() {
		return
	}
	if line.Parsed {
		r.hold(line)
		if kind := line.Event.Kind; !r.at(r.end-1).json && (kind == event.Config || kind == event.Other || kind == event.Unparsed) {
			r.text, r.textLine = append(r.text[:0], line.Bytes...), line.Number
			r.depth = bytes.Count(r.text, []byte("[")) - bytes.Count(r.text, []byte("]"))
		}
		return
	}
	switch trimmed := bytes.TrimSpace(line.Bytes); {
	case string(trimmed) == "{" || string(trimmed) == "[{":
		r.text, r.textLine, r.depth, r.document = append(r.text[:0], '{'), line.Number, 1, true
	case bytes.HasPrefix(trimmed, []byte("[{")):
		r.list(string(trimmed), line.Number)
	default:
		r.in.Skip()
	}
}

func (r *reader) hold(line *source.Line) {
	r.release(r.count - window)
	h := r.at(r.end)
	h.line, h.count, h.json, h.paired, h.dropped, h.printed = *line, r.count, IsJSON(line.Event), false, false, ""
	h.event, h.line.Event = *line.Event, &h.event
	h.line.Bytes = nil
	if h.json && line.Bytes[0] != '{' {
		h.printed = unwrap(string(line.Bytes[:min(len(line.Bytes), 256)])).time
	}
	for n := r.first; n < r.end; n++ {
		text, json := r.at(n), h
		if text.json == json.json || text.paired {
			continue
		}
		if text.json {
			text, json = json, text
		}
		a, b := text.line.Event, json.line.Event
		if alike(a, b) && (near(a.Time, b.Time) || json.printed != "" && near(a.Time, json.printed)) {
			text.paired, json.paired, text.dropped = true, true, true
			r.in.MergeTwin(a, b)
			break
		}
	}
	r.end++
}

// continues adds a line to the record that is open, if it belongs there.
func (r *reader) continues(line *source.Line) bool {
	if r.textLine == 0 || len(r.text)+len(line.Bytes) > maxContinuation {
		return false
	}
	if r.document {
		return r.continuesDocument(line)
	}
	if line.Parsed || unwrap(tidy(string(line.Bytes))).wrapped {
		return false
	}
	indented := isBlank(line.Bytes[0]) && !isBlank(r.text[0]) && r.at(r.end-1).line.Event.Kind == event.Config
	if r.depth <= 0 && !indented {
		return false
	}
	r.text = append(append(r.text, '\n'), line.Bytes...)
	r.depth += bytes.Count(line.Bytes, []byte("[")) - bytes.Count(line.Bytes, []byte("]"))
	r.joined++
	r.in.Skip()
	return true
}

func (r *reader) continuesDocument(line *source.Line) bool {
	// A record of its own starts in the first column, and ends one that was cut short.
	if line.Parsed && !isBlank(line.Bytes[0]) {
		return false
	}
	r.in.Skip()
	inString, escaped := false, false
	for _, c := range line.Bytes {
		r.text = append(r.text, c)
		switch {
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case c == '{' && r.depth == 0: // "}, {" between two records
			r.text, r.textLine, r.depth, r.document = append(r.text[:0], c), line.Number, 1, true
		case c == '{':
			r.depth++
		case c == '}' && r.depth > 0:
			if r.depth--; r.depth == 0 {
				r.finish()
			}
		}
	}
	r.text = append(r.text, '\n')
	return true
}

// finish turns the open record, if it spans lines, into an event.
func (r *reader) finish() {
	e := event.Event{Line: r.textLine}
	switch {
	case r.document:
		r.object(jsontree.Parse(string(r.text)), r.textLine)
	case r.joined > 0 && !r.at(r.end-1).dropped && parse(string(r.text), &e):
		r.at(r.end - 1).dropped = true // its first line alone
		e.Line = r.textLine
		r.emit(e)
	}
	r.textLine, r.depth, r.joined, r.document = 0, 0, 0, false
}

// list handles a line that is a whole JSON list.
func (r *reader) list(s string, line int) {
	v := jsontree.Parse(strings.TrimSuffix(s, ","))
	if v == nil {
		r.emit(event.Event{Kind: event.Unparsed, Reason: string(badJSON), Line: line})
	}
	for _, item := range v.All() {
		r.object(item, line)
	}
}

// object handles JSON that is not on a line of its own. Such a document is an
// event only if it says what kind, or what was decided.
func (r *reader) object(v jsontree.Value, line int) {
	var e event.Event
	why := badJSON
	if v != nil {
		why = record(v, &e)
	}
	if why != sound {
		e = unparsed(e.Time, why)
	}
	if e.Kind == "" || e.Kind == event.Other && e.Decision == "" && e.Fields.Get("class") == "" {
		r.in.Skip()
		return
	}
	e.Line = line
	r.emit(e)
}

// emit passes on an event that no single line holds, after those before it.
func (r *reader) emit(e event.Event) {
	r.release(r.count + 1)
	r.in.Emit(e)
}
