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

// byManyKeys returns a rule, and a request that has more readings under it than replay tries.
func byManyKeys() (rules, request string) {
	allows, query := "{allow: {method: GET, path: /**}}", ""
	for i := range 16 {
		allows += fmt.Sprintf(", {allow: {method: GET, path: /x, query: {k%d: a}}}", i)
		query += fmt.Sprintf("&k%d=a", i)
	}
	return rule("a", "rules: ["+allows+"]"), sends("GET", "/x?"+query[1:], "l7")
}

func TestTheWorkLimitIsUnknown(t *testing.T) {
	rules, hard := byManyKeys()
	g := replayed(t, rules, opens("/bin/a")+hard).Groups[0]
	if g.Outcome != Unknown || !slices.Equal(g.Reasons, []string{WorkLimit}) {
		t.Errorf("%+v", g)
	}
}

func TestWhatCannotMatterIsNotTried(t *testing.T) {
	allows, keys, log := "{allow: {method: GET, path: /**}}", "q: a", opens("/bin/a")
	for i := range 400 {
		allows += fmt.Sprintf(", {allow: {method: POST, path: /*/*/w%d/*/x%[1]d}}", i)
		log += sends("GET", fmt.Sprintf("/orgs/acme/w%d/Zx81kQp0LmN7vB3tYw9RsD2f", i), "l7")
	}
	for i := range 12 {
		keys += fmt.Sprintf(", k%d: a", i)
	}
	allows += ", {allow: {method: GET, path: /search, query: {" + keys + "}}}"
	if r := replayed(t, rule("a", "rules: ["+allows+"]"), log+sends("GET", "/search", "l7")); r.Counts[StillAllowed] != r.Events {
		t.Errorf("%v", r.Counts)
	}
}

func TestReachIsUnusedOnlyIfAllWasTried(t *testing.T) {
	const lost = "watch stream lagged; dropped 9 messages\n"
	rules, hard := byManyKeys()
	before := load(t, rules+"  spare: {binaries: [/bin/a], endpoints: [{host: b.example.com, port: 443}]}\n")
	after := load(t, rules)
	for _, c := range []struct {
		log             string
		unused, limited bool
	}{
		{sends("GET", "/y", "l7"), true, false},
		{sends("GET", "/y", "l7") + lost, false, false},
		{hard, false, true},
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
