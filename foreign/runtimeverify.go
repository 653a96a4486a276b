package foreign

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
	"time"

	"receipts/event"
	"receipts/finding"
	logs "receipts/ingest/record"
	"receipts/ingest/runtimeverify"
	"receipts/ingest/toolcall"
	"receipts/internal/canon"
	"receipts/internal/jsontree"
)

var runtimeVerify = Format{
	Name: "runtimeverify-audit", Title: "RuntimeVerify audit log", Protection: HashesOnly, unit: "record",
	Recognise: byShape(func(m shape) bool {
		return m.has("record_id", "record_type") && (m.has("summary") || m.has("record_hash"))
	}),
	start:  func(s *scan) checker { return &auditChecker{s: s} },
	events: each(auditEvent),
}

// noHash is what a first receipt links to, in formats that hash a link even there.
var noHash = strings.Repeat("0", 2*sha256.Size)

type auditChecker struct {
	hashLinks
	// implied is the hash that the last record would have, if it has none. A link
	// to it shows that only its hash was taken out.
	implied string
}

// unhashed marks a record that has no hash. Its body lacks only the link.
type unhashed struct{}

func (c *auditChecker) scan(in io.Reader) (int, error) { return c.s.eachJSON(in, c.read) }

func (*auditChecker) read(v canon.Value, r *record) {
	r.whole = new(r.digest(canon.PythonASCII, v)) // the tool's hash leaves out the agent, the session and more
	id, kind := r.text(v, "record_id"), r.text(v, "record_type")
	if strings.Contains(id+kind, "|") {
		r.malformed("bad_value", `"record_id" or "record_type" holds the "|" that parts the hashed fields`)
	}
	r.body = r.body[:0]
	for _, field := range []string{id, pythonTime(v, r), kind, r.member(v, "summary", canon.String).Text} {
		r.body = append(append(r.body, field...), '|')
	}
	r.write(canon.PythonASCII, r.member(v, "details", canon.Object))
	r.body = append(r.body, '|')
	if v.Get("prev_hash").Set() {
		if r.prev = r.hexDigest(v, "prev_hash", ""); r.prev == noHash {
			r.prev = ""
		}
	}
	if !v.Get("record_hash").Set() {
		r.more, r.loose = unhashed{}, true
		r.doubt(checkLinks, "no_integrity_evidence", "the record has no hash, so there is no integrity evidence for it")
		return
	}
	r.holdsOwn(r.hexDigest(v, "record_hash", ""), sha256.Sum256(append(r.body, cmp.Or(r.prev, noHash)...)))
}

// pythonTime returns a record's time as Python's isoformat writes it, which is what is hashed.
func pythonTime(v canon.Value, r *record) string {
	stamp, zone := r.text(v, "timestamp"), "-07:00"
	t, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05", stamp)
		zone = ""
	}
	if err != nil || t.Nanosecond()%1000 != 0 {
		r.malformed("bad_value", `"timestamp" is not a time in microseconds`)
	}
	if t.Nanosecond() != 0 {
		zone = ".000000" + zone
	}
	return t.Format("2006-01-02T15:04:05" + zone)
}

func (c *auditChecker) follow(r *record) {
	if r.more != nil {
		sum := sha256.Sum256(append(r.body, cmp.Or(r.prev, c.implied, c.last, noHash)...))
		c.implied = hex.EncodeToString(sum[:])
		return
	}
	c.take(r, r.prev == c.last || r.prev != "" && r.prev == c.implied)
	c.implied = ""
}

func (c *auditChecker) finish() []finding.Finding {
	if c.count == 0 && c.s.failures[checkFormat] == nil {
		c.s.Protection = None
	}
	links := linksHold
	links.Details = []string{"a hash covers a record's id, time, type, summary and details; not its agent, session, severity or metadata"}
	return []finding.Finding{c.verdict(links)}
}

var (
	auditDecisions = map[string]string{"ALLOW": event.Allow, "REVIEW": event.Review, "BLOCK": event.Deny}
	auditOutcomes  = map[string]string{"true": event.Succeeded, "false": event.Failed}
)

// auditEvent makes a tool call of an EVENT record. The records that follow with
// its action_id, as their call, say what was decided and how it ended.
func auditEvent(v jsontree.Value) event.Event {
	details, kind := v.Get("details"), v.Str("record_type")
	e := event.Event{Kind: event.Other, Activity: strings.ToLower(kind), Call: v.Str("action_id")}
	switch kind {
	case "EVENT":
		e.Activity = ""
		if details.Has("action_type") {
			runtimeverify.DescribeStep(&e, details)
		} else {
			e.Kind, e.Tool = event.Tool, "event"
			toolcall.Describe(&e, details)
		}
	case "POLICY_DECISION":
		e.Decision, e.Rule, e.Reason = auditDecisions[details.Str("decision")], details.Str("policy_id"), details.Str("reason")
		e.Set(toolcall.Verdict, details.Str("decision"))
	case "APPROVAL_DECISION":
		e.Set(toolcall.Approved, strconv.FormatBool(details.Str("verdict") == "APPROVE"))
	case "EXECUTION_RESULT":
		e.Kind, e.Activity, e.Outcome = event.Outcome, "", auditOutcomes[details.Str("success")]
		toolcall.LeaveOut(&e, "result", details.Get("output"))
	}
	e.Time, e.Session, e.Agent = logs.Time(v.Str("timestamp")), v.Str("session_id"), v.Str("agent_id")
	if severity := v.Str("severity"); severity != "INFO" {
		e.Severity = strings.ToLower(severity)
	}
	e.Set(toolcall.System, "runtimeverify")
	keep(&e, v, "record_id", "environment")
	keep(&e, details, "request_id", "decided_by", "expiration", "decision_signal", "risk_level", "from_state", "to_state", "is_anomaly", "sprt_status", "error_type")
	return e
}
