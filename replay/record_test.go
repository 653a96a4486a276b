package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"receipts/ingest"
	"receipts/ingest/openshell"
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

// The text of a chain's events is wiped once they have been visited.
func TestNothingBorrowedIsKept(t *testing.T) {
	log := `{"kind":"config","session":"s","time":"2026-08-03T09:00:00Z","message":"Policy reloaded","fields":{"` + openshell.PolicyLoad + `":"true","` + openshell.PolicyHash + `":"abc123"}}
{"kind":"net","session":"s","time":"2026-08-03T09:00:01Z","decision":"allow","binary":"/bin/z","ancestors":["/bin/a"],"host":"a.example.com","ip":"1.2.3.4","port":443}
{"kind":"http","decision":"allow","host":"a.example.com","port":443,"method":"POST","path":"/mcp","query":"q=","engine":"l7-mcp","fields":{"rpc_methods":"tools/call","tools":"read"}}
{"kind":"http","decision":"deny","host":"a.example.com","port":443,"method":"POST","path":"/g","engine":"middleware","reason":"MCP protocol version 1","fields":{"` + openshell.GraphQL + `":"type=query"}}
`
	var chain strings.Builder
	if _, err := ingest.Write(&chain, []ingest.Source{ingest.Reader("run", strings.NewReader(log))}, ingest.Options{}); err != nil {
		t.Fatal(err)
	}
	kept := func(text string) string {
		traffic, err := Read([]ingest.Source{ingest.Reader("run", strings.NewReader(text))}, Options{})
		if err != nil || len(traffic.Requests) != 3 || len(traffic.Reloads) != 1 {
			t.Fatalf("%+v %v", traffic, err)
		}
		s := fmt.Sprintln(traffic.First, string(traffic.Last), traffic.sessions["s"], traffic.Reloads[0].Time, traffic.Reloads[0].Hash)
		for _, r := range traffic.Requests {
			s += fmt.Sprintln(r.Message, r.Host, r.Decision, r.Guard, r.Senders.List, r.Shape, r.Paths())
		}
		return s
	}
	if got, want := kept(chain.String()), kept(log); got != want {
		t.Errorf("from the chain:\n%q\nfrom the log:\n%q", got, want)
	}
}
