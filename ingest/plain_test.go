package ingest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/ingest"
)

// Without --append, open events get their receipts at the log's end, and a longer
// log gives them in another place.
func TestAuditEventsThatWereNotHeldAreKnownAgain(t *testing.T) {
	for _, open := range []int{2, 300} {
		var spec strings.Builder
		for i := range open {
			fmt.Fprintf(&spec, "A%d ", 100+i)
		}
		log := auditLog("U1 " + spec.String() + "U2")
		r := newRun(t)
		r.plain(log)
		for _, more := range []string{"", auditLog("U3"), auditLog("U4 A5"), strings.Repeat("----\n", 1000) + auditLog("U6")} {
			log += more
			r.appendPart(sources(log), ingest.Options{})
		}
		if got, held := r.contents(); held || len(got) != open+6 || len(slices.Compact(slices.Sorted(slices.Values(got)))) != open+6 {
			t.Errorf("%d open events: %d receipts, and held is %v", open, len(got), held)
		}
	}
}

func TestEqualUnparsedAuditLinesAreSeparate(t *testing.T) {
	part := auditLog("U1") + "x msg=audit(\n"
	checkCuts(t, part+auditLog("U2")+"x msg=audit(\n", []int{len(part)})
}
