package ingest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"

	"receipts/event"
	"receipts/ingest/openshell"
)

// mostCandidates bounds the JSON events kept in view while a text log is read.
const mostCandidates = 4096

// OpenShell can write each event to a text log and to a JSON log. When both are
// given, the text log is read beside a second pass over the JSON one, and an event
// that both hold is left to the JSON log, which alone shows audit-mode violations.

// splitForms returns the sources in the order to read them, and the OCSF JSON
// logs among them. Those come last, so that whatever a growing one shows in the
// second pass is sure to be there when it is ingested.
func splitForms(sources []Source, from string) (ordered, jsonLogs []Source) {
	hasText := false
	for _, src := range sources {
		isOpenShell, isJSON := true, false // all that can be assumed of a stream
		if len(sources) > 1 {
			isOpenShell, isJSON = form(src, from)
		}
		if isJSON {
			jsonLogs = append(jsonLogs, src)
		} else {
			ordered, hasText = append(ordered, src), hasText || isOpenShell
		}
	}
	if !hasText {
		return sources, nil
	}
	return append(ordered, jsonLogs...), jsonLogs
}

// form looks at the start of a file. An error is left for the real read to report.
func form(src Source, from string) (isOpenShell, isJSON bool) {
	in, err := peek(src)
	if err != nil {
		return errors.Is(err, errReadOnce), false
	}
	defer in.Close()
	if format, err := in.format(src, from); err != nil || format.Name != openshell.Format.Name {
		return false, false
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(in.head), []byte{'\n'})
	var e event.Event
	return true, bytes.HasPrefix(first, []byte("{")) && openshell.Format.Parse(string(first), &e) && openshell.IsJSON(&e)
}

// A twinLog is the second pass over a JSON log.
type twinLog struct {
	next func() (event.Event, bool)
	stop func()
	view []timed
}

type timed struct {
	event.Event
	at int64 // nanoseconds
}

func openTwinLog(src Source) *twinLog {
	t := new(twinLog)
	t.next, t.stop = iter.Pull(func(yield func(event.Event) bool) {
		// An error ends the merging early, and then fails the log's own ingestion.
		_, _ = Events(src, openshell.Format.Name, func(_ int, e *event.Event) error {
			if !yield(*e) {
				return io.ErrClosedPipe
			}
			return nil
		})
	})
	return t
}

// claim reports whether the log has an unclaimed twin of e. Without a time to go
// by, nothing is a twin.
func (t *twinLog) claim(e *event.Event) bool {
	when, ok := e.When()
	if !ok {
		return false
	}
	early, late := when.Add(-openshell.MaxSkew).UnixNano(), when.Add(openshell.MaxSkew).UnixNano()
	for {
		for len(t.view) > 0 && t.view[0].at < early {
			t.view = t.view[1:]
		}
		if n := len(t.view); n == mostCandidates || n > 0 && t.view[n-1].at > late {
			break
		}
		other, ok := t.next()
		if !ok {
			break
		}
		if at, ok := other.When(); ok {
			t.view = append(t.view, timed{other, at.UnixNano()})
		}
	}
	for i := range t.view {
		if other := &t.view[i].Event; (e.Session == "" || e.Session == other.Session) && openshell.Twin(e, other) {
			copy(t.view[1:], t.view[:i]) // the twin is near the front, so this moves little
			t.view = t.view[1:]
			return true
		}
	}
	return false
}

// hasTwin reports whether one of the JSON logs holds e.
func (f *feed) hasTwin(e *event.Event) bool {
	return len(f.twins) > 0 && !openshell.IsJSON(e) && slices.ContainsFunc(f.twins, func(t *twinLog) bool { return t.claim(e) })
}
