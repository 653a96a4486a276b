package observation

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"testing"

	"receipts/finding"
	"receipts/internal/testenv"
)

const fixtures = "../fixtures/observation/"

type object = map[string]any

// A draft is a bundle that a test edits.
type draft struct {
	frame   object
	records []object
	policy  *Policy
}

func parseDraft(t testing.TB, data []byte, policy *Policy) *draft {
	t.Helper()
	d := &draft{policy: policy}
	if err := json.Unmarshal(data, &d.frame); err != nil {
		t.Fatal(err)
	}
	for _, r := range d.frame["records"].([]any) {
		d.records = append(d.records, r.(object))
	}
	return d
}

func fixturePolicy(t testing.TB) *Policy {
	t.Helper()
	policy, err := ReadPolicy(bytes.NewReader(testenv.Read(t, fixtures+"policy.json")))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

// example is the fixture in which all but the runtime passes.
func example(t testing.TB) *draft {
	return parseDraft(t, testenv.Read(t, fixtures+"bundle.json"), fixturePolicy(t))
}

func (d *draft) bytes() []byte {
	frame := maps.Clone(d.frame)
	frame["records"] = d.records
	b, err := json.Marshal(frame)
	if err != nil {
		panic(err)
	}
	return b
}

func check(path string, bundle []byte, policy *Policy) Result {
	result, err := Check(path, bytes.NewReader(bundle), policy)
	if err != nil {
		panic(err)
	}
	return result
}

func (d *draft) check() Result { return check("bundle.json", d.bytes(), d.policy) }

func (d *draft) get(id string) object {
	return d.records[slices.IndexFunc(d.records, func(r object) bool { return r["id"] == id })]
}

func (d *draft) drop(ids ...string) {
	d.records = slices.DeleteFunc(d.records, func(r object) bool { return slices.Contains(ids, r["id"].(string)) })
}

// add appends a fresh, bound record of attempt try-1. data is names and values in turn.
func (d *draft) add(id string, seq int, kind string, data ...any) object {
	r := maps.Clone(d.records[0])
	fields := object{}
	for i := 0; i < len(data); i += 2 {
		fields[data[i].(string)] = data[i+1]
	}
	r["id"], r["seq"], r["kind"], r["attempt_id"], r["data"] = id, seq, kind, "try-1", fields
	d.records = append(d.records, r)
	return r
}

// claim makes a status the only claim.
func (d *draft) claim(status string) {
	d.frame["claims"] = object{
		"ui_status": status, "durable": false, "restored": false, "current_admission": false,
		"current_runtime": false, "deployed": false, "budget_compliant": nil, "projection_record": nil,
	}
}

func (d *draft) age(r object) { r["at"] = d.frame["interval"].(object)["start"] }

func (r Result) get(check string) finding.Finding { return r.Findings[slices.Index(checks, check)] }

// brief is a finding's status and reasons.
func brief(f finding.Finding) string { return string(f.Status) + " " + strings.Join(f.Reasons, ",") }
