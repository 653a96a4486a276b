package tighten

import (
	"slices"
	"strings"
	"testing"

	"receipts/authority"
	"receipts/authority/action"
	"receipts/event"
	"receipts/finding"
	"receipts/ingest"
	"receipts/internal/yamlfile"
	"receipts/replay"
)

// The proof stands behind the cuts, so it is given a wrong one.
func TestACutThatBreaksTrafficIsNotMade(t *testing.T) {
	data := []byte("version: 1\nnetwork_policies:\n  r: {binaries: [/bin/a, /bin/b], endpoints: [{host: a.example.com, port: 443}]}\n")
	s := Subject{Data: data, Written: load(t, data)}
	v := prover{Subject: s, before: s.Written, document: newDocument(s.Written.Root, data), traffic: read(t, []byte(opens("/bin/a")), "", s.Written).Requests}
	at := path{"network_policies", "r", "binaries"}
	p := &Proposal{Unused: []*Permission{{edits: remove(at.to(0))}, {edits: remove(at.to(1))}}}
	if v.settle(p); p.Unused[0].Applied || !p.Unused[1].Applied || !strings.Contains(string(p.YAML), "[/bin/a]") {
		t.Errorf("%+v\n%s", p.Unused[0], p.YAML)
	}
}

func TestGrantsThatLoseAnActionAreRefused(t *testing.T) {
	grants := func(rules string) *authority.Set {
		set, err := authority.Load("grants.yaml", []byte("version: 1\ngrants: [{id: g, "+rules+"}]"))
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	set := grants("operations: [read, write]")
	c := newCensus(set, new(replay.Evidence), replay.Window{})
	auditor := authority.NewAuditor(set, c)
	for _, call := range [][2]string{{"read", "x"}, {"write", "y"}, {"read", "y"}} { // the last needs nothing new
		auditor.Add(&event.Event{Kind: event.Tool, Tool: "t", Fields: event.FieldsOf(map[string]string{"operation": call[0], "target": call[1]})}, action.Place{})
	}
	auditor.Finish()
	proof := trimmer{census: c, set: set}
	if err := proof.stillAllowed(grants("otherwise: allow, rules: [{effect: deny, when: {operation: read, target: y}}]")); err == nil {
		t.Error("the loss of the last action went unseen")
	}
}

func TestEachPartOfTheProofRefuses(t *testing.T) {
	const rest = "host: a.example.com, port: 443, protocol: rest"
	rules, r := "version: 1\nnetwork_policies:\n  r: {binaries: [/bin/a], endpoints: [{", path{"network_policies", "r"}
	identityOff := "CONFIG:CONFIGURED [INFO] mode [require_binary_identity:false]\n"
	var byKeys, query string // with more readings than replay tries
	for key := range strings.SplitSeq("abcdefghijklmnop", "") {
		byKeys, query = byKeys+"{allow: {method: GET, path: /x, query: {"+key+": x}}}, ", query+"&"+key+"=x"
	}
	for _, c := range []struct {
		policy, log string
		edits       []edit
		want        string
	}{
		{rules + rest + ", access: full}]}\nfilesystem_policy: {read_only: [/srv, /data]}", "", remove(path{"filesystem_policy", "read_only", 0}), "logs cannot speak for"},
		{rules + rest + ", access: full, novelty: 1}]}", "", remove(r.to("endpoints", 0, "novelty")), "could not prove"},
		{rules + rest + ", access: full}]}", sends("POST /x"), replace(r.to("endpoints", 0, "access"), yamlfile.Word("read-only")), "no longer be allowed"}, // only audit mode would pass it
		{rules + rest + ", rules: [" + byKeys + "]}]}", sends("GET /x?" + query[1:]), nil, "could not try every reading"},
		{rules + "host: a.example.com, port: 443}]}\n  s: {binaries: [], endpoints: [{" + rest + ", enforcement: enforce, access: read-only}]}", identityOff + opens("/bin/b"), remove(path{"network_policies", "s"}), "reach would be added"},
	} {
		data := []byte(c.policy)
		s := Subject{Data: data, Written: load(t, data)}
		traffic := read(t, []byte(opens("/bin/a")+c.log), "", s.Written)
		v := prover{Subject: s, before: s.Written, document: newDocument(s.Written.Root, data), traffic: traffic.Requests, anyProcess: traffic.Identity() != "on"}
		if _, err := v.prove(c.edits); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v for\n%s", c.want, err, data)
		}
	}
}

func TestDoubtsAreUnknown(t *testing.T) {
	check := func(reason string, p *Proposal, err error) {
		t.Helper()
		if err != nil || !slices.ContainsFunc(p.Findings(), func(f finding.Finding) bool {
			return f.Status == finding.Unknown && slices.Contains(f.Reasons, reason)
		}) {
			t.Errorf("want %s, got %v %v", reason, err, p.Findings())
		}
	}
	masked := sends("GET /u/Zx81kQp0LmN7vB3tYw9RsD2f")
	p, err := Draft(read(t, []byte(opens("/bin/a")+sends("GET /u/1")+sends("GET /u/2")+strings.Replace(masked, "ALLOWED", "DENIED", 1)), ""), replay.Window{}, false)
	check("denied_traffic_overlaps", p, err)
	call := strings.NewReader(`{"kind":"tool","tool":"t","fields":{"operation":"read","target":"x"}}`)
	p, err = Grants("grants.yaml", []byte("version: 1\ngrants: [{id: a, holder: a}, {id: b, holder: b}]"), []ingest.Source{ingest.Reader("run", call)}, "", replay.Window{})
	check("agent_unknown", p, err)
}
