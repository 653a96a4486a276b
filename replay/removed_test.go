package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/ingest"
	"receipts/policy"
	"receipts/reachdelta"
)

// byManyKeys is a rule under which an unlogged query of /x has more readings than replay tries.
func byManyKeys() string {
	var keys []string
	for i := range 16 {
		keys = append(keys, fmt.Sprintf("k%d: a", i))
	}
	return rule("a", "rules: [{allow: {method: GET, path: /**}}, {allow: {method: GET, path: /x, query: {"+strings.Join(keys, ", ")+"}}}]")
}

func TestTheWorkLimitIsUnknown(t *testing.T) {
	g := replayed(t, byManyKeys(), opens("/bin/a")+sends("GET", "/x", "l7")).Groups[0]
	if g.Outcome != Unknown || !slices.Equal(g.Reasons, []string{WorkLimit}) {
		t.Errorf("%+v", g)
	}
}

func TestReachIsUnusedOnlyIfAllWasTried(t *testing.T) {
	const lost = "watch stream lagged; dropped 9 messages\n"
	before := load(t, byManyKeys()+"  spare: {binaries: [/bin/a], endpoints: [{host: b.example.com, port: 443}]}\n")
	after := load(t, byManyKeys())
	for _, c := range []struct {
		log             string
		unused, limited bool
	}{
		{sends("GET", "/y", "l7"), true, false},
		{sends("GET", "/y", "l7") + lost, false, false},
		{sends("GET", "/x", "l7"), false, true},
	} {
		run := ingest.Reader("run", strings.NewReader(opens("/bin/a")+c.log))
		traffic, err := Read([]ingest.Source{run}, Options{Policies: []*policy.Policy{before, after}})
		if err != nil {
			t.Fatal(err)
		}
		removed := reachdelta.Compare(before, after, reachdelta.Options{}).Removed
		f := markUsed(removed, traffic, before, after)[0]
		if used := removed[0].Used; (used != nil) != c.unused || used != nil && *used || slices.Contains(f.Reasons, WorkLimit) != c.limited {
			t.Errorf("used is %v, with %+v, after\n%s", used, f, c.log)
		}
	}
}
