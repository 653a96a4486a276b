package replay

import (
	"fmt"
	"slices"
	"strings"

	"receipts/ingest"
	"receipts/report"
)

// maxReceipts is how many a Request or a Group names.
const maxReceipts = 10

// A Receipt is where an event is recorded. In a log, Seq is the number that it
// would have in a chain of that log alone.
type Receipt struct {
	Path string `json:"path"`
	Seq  int    `json:"seq"`
}

// String writes a receipt as PATH#SEQ.
func (r Receipt) String() string { return fmt.Sprintf("%s#%d", r.Path, r.Seq) }

// A position is a Receipt as one number: the index of its path in runNames, and
// then seqBits of its Seq.
type position int64

const seqBits = 40

// runNames are those of all the runs, in order.
type runNames []string

func namesOf(sources []ingest.Source) (names runNames) {
	for _, src := range sources {
		names = append(names, src.Name)
	}
	slices.Sort(names)
	return names
}

// start returns the position of a run's receipt 0.
func (names runNames) start(name string) position {
	i, _ := slices.BinarySearch(names, name)
	return position(i) << seqBits
}

func (names runNames) receipts(positions []position) []Receipt {
	receipts := make([]Receipt, len(positions))
	for i, at := range positions {
		receipts[i] = Receipt{names[at>>seqBits], int(at & (1<<seqBits - 1))}
	}
	return receipts
}

// earliest adds b to a, which it may change, and keeps maxReceipts. Both are in order.
func earliest(a, b []position) []position {
	for _, at := range b {
		if len(a) == maxReceipts && a[maxReceipts-1] <= at {
			break
		}
		i, _ := slices.BinarySearch(a, at)
		a = slices.Insert(a[:min(len(a), maxReceipts-1)], i, at)
	}
	return a
}

// Numbers writes receipts for a person: "receipts 4, 9 and 12 more". The files
// are named if there are several runs.
func Numbers(receipts []Receipt, count, runs int) string {
	var parts []string
	for i, r := range receipts {
		if runs > 1 && (i == 0 || r.Path != receipts[i-1].Path) {
			parts = append(parts, fmt.Sprintf("%s #%d", r.Path, r.Seq))
		} else {
			parts = append(parts, fmt.Sprint(r.Seq))
		}
	}
	_, noun, _ := strings.Cut(report.Count(count, "receipt"), " ")
	s := noun + " " + strings.Join(parts, ", ")
	if count > len(receipts) {
		s += fmt.Sprintf(" and %d more", count-len(receipts))
	}
	return s
}
