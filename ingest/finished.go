package ingest

import (
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"receipts/chain"
	"receipts/event"
	"receipts/ingest/source"
)

// An append holds back what a longer log might change. Of a log that will grow no
// more it must hold back nothing, or that would never get a receipt.

var rotatedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.log(\.\d+|-\d{8,})(\.gz|\.zst)?$`) })

// isRotated reports whether src has a name that rotation gives an old log. A format
// that holds back only a torn line needs no such guess.
func isRotated(src Source, format source.Format) bool {
	return format.HoldsEvents && rotatedName().MatchString(filepath.Base(src.Name))
}

// logsRead has the digests of the logs that seals record, and of each whether it was
// ever read with nothing held back.
type logsRead map[string]bool

func (l logsRead) add(s *chain.Source) { l[s.Digest] = l[s.Digest] || !s.Held }

func (l logsRead) has(digest string) bool {
	_, known := l[digest]
	return known
}

func (l logsRead) whole(digest string) bool { return l[digest] }

// markFinished returns the logs, with a mark on each of which the chain held
// nothing back, though it did of another log or of a shorter copy.
func (o *chainOutline) markFinished(logs []Source, from string) []Source {
	if !o.held {
		return logs
	}
	logs = slices.Clone(logs)
	for i, log := range logs {
		if !readOnce(log) {
			reading, err := BorrowEvents(log, from, func(int, *event.Event) error { return nil })
			logs[i].finished = err == nil && o.logs.whole(reading.sealed) // an error comes again when it is ingested
		}
	}
	return logs
}
