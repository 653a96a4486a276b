package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/ingest"
)

func TestRunsFoldIntoDistinctRequests(t *testing.T) {
	const n = 12000 // more than a host keeps waiting
	var long strings.Builder
	for i := range n {
		long.WriteString(sends("GET", fmt.Sprintf("/orgs/7/%s/%d", []string{"teams", "users"}[i%2], i), "l7"))
	}
	traffic, err := Read([]ingest.Source{
		ingest.Reader("a", strings.NewReader(opens("/bin/a")+sends("GET", "/orgs/7/users/1", "l7"))),
		ingest.Reader("b", strings.NewReader(opens("/bin/a")+long.String())),
	}, Options{})
	if err != nil || len(traffic.Requests) != 3 {
		t.Fatalf("%v %v", traffic.Requests, err)
	}
	users := traffic.Requests[1]
	if users.Shape != "/orgs/*/users/*" || users.Count != 1+n/2 || len(users.Paths()) != maxPaths || !users.More || users.Varies(2) || !users.Varies(4) {
		t.Errorf("%+v", users)
	}
	if want := []Receipt{{"a", 2}, {"b", 3}, {"b", 5}}; len(users.Receipts()) != maxReceipts || !slices.Equal(users.Receipts()[:3], want) {
		t.Errorf("receipts %v", users.Receipts())
	}
}

func TestWhatMiddlewareRefusedDidNotGoThrough(t *testing.T) {
	post := sends("POST", "/x", "l7")
	refuses := func(path string) string {
		return strings.Replace(sends("POST", path, "middleware"), "ALLOWED", "DENIED", 1)
	}
	for log, want := range map[string]int{
		post + refuses("/x"):                 0,
		post + post + refuses("/x"):          1,
		post + refuses("/y"):                 1,
		post + refuses("/x") + refuses("/x"): 0,
	} {
		r := replayed(t, rule("a", "access: read-only"), opens("/bin/a")+log)
		if r.Counts[WouldBeDenied] != want || r.Counts[WouldBeDenied]+r.Counts[StillDenied]+r.Counts[StillAllowed] != r.Events {
			t.Errorf("%v of %d events in\n%s", r.Counts, r.Events, log)
		}
	}
}

func TestConnectionsWithoutRequestsAreNamed(t *testing.T) {
	rules := rule("a", "access: read-only")
	if got := replayed(t, rules, opens("/bin/a")).Unseen; !slices.Equal(got, []string{"a.example.com:443"}) {
		t.Errorf("a connection alone: %v", got)
	}
	if got := replayed(t, rules, opens("/bin/a")+sends("GET", "/x", "l7")).Unseen; got != nil {
		t.Errorf("with a request: %v", got)
	}
}
