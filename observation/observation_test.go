package observation

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"testing"

	"receipts/finding"
	"receipts/internal/files"
	"receipts/internal/testenv"
	"receipts/schemas"
)

func TestScenarios(t *testing.T) {
	// The first letter of each finding's status, in the order of checks.
	for name, want := range map[string]string{
		"bundle":                              "PPPPPPPPPUP",
		"duplicate-key":                       "FNNNNNNNNNN",
		"scenarios/closed-without-outcome":    "PPUPPUUUUUP",
		"scenarios/http-200-only":             "PPUUUUUUUUU",
		"scenarios/deployed-flag-only":        "PPUUUUUUUUU",
		"scenarios/denied-and-abstained":      "PPPPPFUUUUP",
		"scenarios/denied-but-dispatched":     "PPFPPFUUUUP",
		"scenarios/timed-out":                 "PPUPPUUUUUP",
		"scenarios/two-answers":               "PPFPPPUUUUF",
		"scenarios/exported-twice":            "PPPPPPPPPUP",
		"scenarios/ack-of-other-result":       "PPPPPPFUPUF",
		"scenarios/stored-not-restored":       "PPPPPPPUPUU",
		"scenarios/cancel-unconfirmed":        "PPUPPUUUUUU",
		"scenarios/old-green-test":            "PPUUUUUUUUU",
		"scenarios/plan-only":                 "PPUUUUUUUUP",
		"scenarios/first-and-final-snapshots": "PPUUUUUUUUP",
		"scenarios/revoked-grant":             "PPPPPFPPPUF",
		"scenarios/synthetic-called-observed": "PPPPPPPPPUF",
		"scenarios/summary-hides-attempt":     "PPUFFUUUUUF",
		"scenarios/timeout-refunded":          "PPUFFUUUUUF",
	} {
		result := check(name, testenv.Read(t, fixtures+name+".json"), fixturePolicy(t))
		got := ""
		for _, f := range result.Findings {
			got += string(f.Status[0])
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		explained(t, name, result)
	}
}

func TestFolderDataFitsItsSchema(t *testing.T) {
	scope := new(files.Scope)
	r, rejected, err := Files{Scope: scope, Open: scope.Open, Bundles: fixtures, Policy: fixtures + "policy.json"}.Report()
	if err != nil || len(rejected) != 1 || len(r.Findings) != 20*len(checks) {
		t.Fatalf("%v, rejected %v", err, rejected)
	}
	data, _ := json.Marshal(r.Data)
	if err := schemas.Validate("observations", data); err != nil {
		t.Error(err)
	}
}

var otherDigest = strings.Repeat("0", 64)

func (d *draft) digest() any { return d.get("stored")["data"].(object)["result_digest"] }

func (d *draft) assess(verdict string) object {
	r := d.add("second-opinion", 200, "support_assessment", "result_digest", d.digest(), "verdict", verdict)
	r["method"] = "INDEPENDENT_ASSESSMENT"
	return r
}

// cancel replaces the answer with a cancellation whose effects stopped.
func (d *draft) cancel() {
	d.drop("reply", "stored", "reloaded", "fact-check")
	d.frame["result"] = nil
	d.add("stop-please", 71, "cancel_request")
	d.add("stopped", 72, "effects_stopped")
	d.claim("cancelled")
}

// Each edit leaves a bundle that would pass the named check but for one stricter rule.
var stricterCases = []struct {
	check, want string
	edit        func(*draft)
}{
	{"accounting", "FAIL answer_without_charge", func(d *draft) {
		d.drop("sent", "charge", "settle")
		d.add("free", 50, "attempt", "state", abandoned, "cost", 2)
		d.frame["accounting"].(object)["summary_charged"] = nil
	}},
	{"lifecycle", "FAIL answer_without_invocation", func(d *draft) { d.get("sent")["kind"] = "not_invoked" }},
	{"lifecycle", "FAIL answer_despite_denial", func(d *draft) { d.drop("sent"); d.add("no", 1, "admission", "decision", "DENIED") }},
	{"lifecycle", "FAIL outcome_precedes_dispatch", func(d *draft) { d.get("sent")["seq"] = 75 }},
	{"lifecycle", "FAIL conflicting_record_hides_contradiction", func(d *draft) { d.add("x", 1, "effects_stopped"); d.add("x", 2, "effects_stopped") }},
	{"admission", "FAIL dispatch_precedes_admission", func(d *draft) { d.get("handbook-grant")["seq"] = 65 }},
	{"admission", "UNKNOWN unbound_denial", func(d *draft) { unbind(d.add("no", 1, "admission", "decision", "DENIED")) }},
	{"durability", "FAIL uncited_ack_disagrees", func(d *draft) { d.add("x", 200, "durable_ack", "result_digest", otherDigest, "storage_ref", "s") }},
	{"restoration", "FAIL restore_read_other_result", func(d *draft) {
		d.add("x", 200, "restore", "result_digest", otherDigest, "ack_id", "absent", "process_id", "p")
	}},
	{"support_assessment", "FAIL assessment_precedes_result", func(d *draft) { d.get("fact-check")["seq"] = 1 }},
	{claimStrength, "UNKNOWN success_over_ignored_contradiction", func(d *draft) { d.assess("CONTRADICTED")["method"] = "HTTP" }},
	{claimStrength, "UNKNOWN attempt_not_cancelled", func(d *draft) {
		d.cancel()
		d.add("x", 200, "attempt", "state", "ACTIVE", "cost", 1)["attempt_id"] = "try-2"
	}},
	{claimStrength, "FAIL abstained_projection_contradicted", func(d *draft) {
		d.get("reply")["data"].(object)["outcome"] = "ABSTAINED"
		d.add("no", 1, "admission", "decision", "DENIED")
		d.claim("abstained")
	}},
	{claimStrength, "FAIL evidence_class_overstated", func(d *draft) { d.frame["evidence_class"] = "HISTORICAL_EXECUTION" }},
	{claimStrength, "UNKNOWN plan_readiness_superseded", func(d *draft) {
		d.add("ready", 1, "plan", "mode", "PLAN_ONLY", "status", "READY_TO_ORCHESTRATE")
		d.add("not-ready", 2, "plan", "mode", "PLAN_ONLY", "status", "INCOMPLETE")
		d.claim("ready_to_orchestrate")
	}},

	// The rest keep damage to a record from turning a finding into a PASS.
	{"lifecycle", "UNKNOWN " + ineligibleContradicts, func(d *draft) { unbind(d.add("no", 1, "admission", "decision", "DENIED")) }},
	{"admission", "UNKNOWN " + ineligibleContradicts, func(d *draft) { d.get("let-in")["seq"] = 65; d.age(d.get("sent")) }},
	{"durability", "UNKNOWN " + ineligibleContradicts, func(d *draft) {
		d.age(d.add("x", 200, "durable_ack", "result_digest", otherDigest, "storage_ref", "s"))
	}},
	{"support_assessment", "UNKNOWN " + ineligibleContradicts, func(d *draft) { unbind(d.assess("UNRESOLVED")) }},
	{claimStrength, "UNKNOWN " + restsOnDoubt, func(d *draft) { unbind(d.assess("UNRESOLVED")) }},
	{"lifecycle", "UNKNOWN ineligible_rival_outcome", func(d *draft) {
		d.frame["result"] = nil
		r := d.add("x", 200, "outcome", "outcome", "FAILURE", "result_digest", nil, "process_id", "p")
		r["attempt_id"], r["binding"] = "try-2", nil
	}},
	{"restoration", "UNKNOWN unbound_restore", func(d *draft) {
		unbind(d.add("x", 200, "restore", "result_digest", d.digest(), "ack_id", "stored", "process_id", "p"))
	}},
	{claimStrength, "UNKNOWN ineligible_snapshot", func(d *draft) {
		d.age(d.add("x", 200, "legacy_snapshot", "phase", "FIRST_CYCLE", "value_digest", otherDigest))
	}},
	{claimStrength, "UNKNOWN " + ineligibleContradicts, func(d *draft) {
		d.cancel()
		d.age(d.add("x", 200, "outcome", "outcome", "ANSWER", "result_digest", otherDigest, "process_id", "p"))
	}},
}

func TestStricterRules(t *testing.T) {
	for _, c := range stricterCases {
		d := example(t)
		c.edit(d)
		result := d.check()
		if got := result.get(c.check); brief(got) != c.want || len(got.Details) == 0 {
			t.Errorf("%s is %s, want %s with its records: %v", c.check, brief(got), c.want, result.Rejection)
		}
	}
}

func TestAcknowledgementIsNotStoppedEffects(t *testing.T) {
	d := example(t)
	d.cancel()
	if result := d.check(); result.get(claimStrength).Status != finding.Pass || result.Observations.Cancellation != stopped {
		t.Errorf("with effects stopped: %+v", result.get(claimStrength))
	}
	d.get("stopped")["kind"] = "cancel_ack"
	if result := d.check(); result.get(claimStrength).Status != finding.Unknown || result.Observations.Cancellation != "ACKNOWLEDGED_EFFECTS_UNKNOWN" {
		t.Errorf("with an acknowledgement: %+v", result.get(claimStrength))
	}
}

func TestRejections(t *testing.T) {
	good := string(testenv.Read(t, fixtures+"bundle.json"))
	for _, c := range []struct{ old, new, code, want string }{
		{good, "", "json_malformed", "the file is empty"},
		{good, "[]", "shape_invalid", "must be an object"},
		{good, good[:3000], "json_malformed", "ends too soon"},
		{good, good + good, "json_malformed", "more follows"},
		{`"seq": 30`, `"seq": 30, "seq": 30`, "duplicate_key", `/records/2/seq: duplicate key "seq"`},
		{`"seq": 30`, `"seq": 30.0`, "number_not_integer", "/records/2/seq: 30.0 has a fraction"},
		{`"schema": 1`, `"schema": 1e0`, "number_not_integer", "/schema: 1e0"},
		{`"seq": 30`, `"seq": NaN`, "json_malformed", "/records/2/seq: NaN"},
		{`"seq": 30`, `"seq": true`, "shape_invalid", "/records/2/seq: must be a whole number from 0 to 1000000"},
		{`"seq": 30`, `"seq": ` + strings.Repeat("9", 500), "shape_invalid", "/records/2/seq: must be a whole number"},
		{`"seq": 30, `, ``, "shape_invalid", "/records/2/seq: is missing"},
		{`"seq": 30`, `"seq": 30, "a/b": 1`, "shape_invalid", "/records/2/a~1b: is not a key"},
		{`"seq": 30`, `"seq": ` + strings.Repeat("[", 50) + strings.Repeat("]", 50), "limit_exceeded", "nested deeper"},
		{`"seq": 30`, `"seq": [` + strings.Repeat("0,", 40_000) + "0]", "limit_exceeded", "/records/2: is longer than the limit of 64 KiB"},
		{`"schema": 1`, `"schema": [` + strings.Repeat("0,", 250_000) + "0]", "limit_exceeded", "/schema: goes past the limit of 250000 values"},
		{`"schema": 1`, `"schema": "` + strings.Repeat("a", 33<<20), "limit_exceeded", "longer than the limit of 32 MiB"},
		{`"schema": 1`, `"schema": 1, "schema": 1`, "duplicate_key", `/schema: duplicate key "schema"`},
		{`"interval": {`, `"interval": {"end": 1, `, "duplicate_key", `/interval/end: duplicate key "end"`},
		{`"SETTLED"`, `"settled"`, "shape_invalid", "/records/7/data/state: must be one of RESERVED_UNSENT, ACTIVE"},
		{`"attempt_id": "try-1"`, `"attempt_id": null`, "shape_invalid", "/records/4/attempt_id: must be the id of an attempt"},
		{`"run-recorder"`, `"recorder\n"`, "shape_invalid", "/records/0/component: must be 1 to 128 printable"},
		{`"run-recorder"`, "\"\xff\"", "json_malformed", "invalid UTF-8"},
		{"}}\n  ]", `, "x": 1}}]`, "shape_invalid", "/records/10/binding/x: is not a key"},
		{`"records": [`, `"records": [null,`, "shape_invalid", "/records/0: must be an object"},
		{`14:17:00Z`, `14:31:00Z`, "time_outside_interval", "/records/2/at"},
		{`14:17:00Z`, `14:17:60Z`, "time_unreal", "/records/2/at"},
		{`"start": "2026-03-12`, `"start": "0000-03-12`, "time_unreal", "/interval/start"},
		{`"start": "2026-03-12`, `"start": "2026-03-13`, "time_order", "/interval/end"},
	} {
		got := check("b.json", []byte(strings.Replace(good, c.old, c.new, 1)), nil).Rejection
		if got == nil || got.Code != c.code || !strings.Contains(got.Error(), c.want) || got.Line == 0 {
			t.Errorf("%.40s: got %#v, want %s and %q", c.new, got, c.code, c.want)
		}
	}
}

// Enough records for several workers, each of which meets a fault.
func TestFirstFaultOfManyRecordsIsReported(t *testing.T) {
	d := example(t)
	for len(d.records) < 2200 {
		d.records = append(d.records, maps.Clone(d.records[0]))
	}
	d.records[1090]["seq"], d.records[1110]["seq"] = -1, -1
	if got := d.check().Rejection; got == nil || got.Pointer != "/records/1090/seq" {
		t.Errorf("got %v", got)
	}
}

func TestDocsListEveryReason(t *testing.T) {
	docs := testenv.Read(t, "../docs/observe-rules.md")
	for _, reason := range slices.Sorted(maps.Keys(meanings)) {
		if !bytes.Contains(docs, []byte("`"+reason+"`")) {
			t.Errorf("%s is not in the docs", reason)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(testenv.Read(f, fixtures+"scenarios/denied-but-dispatched.json"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if check("b.json", data, nil).Rejection == nil && data[0] == '{' {
			if err := schemas.Validate("observation-bundle", data); err != nil {
				t.Error(err)
			}
		}
	})
}
