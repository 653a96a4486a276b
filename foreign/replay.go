package foreign

import (
	"time"

	"receipts/event"
	"receipts/finding"
	"receipts/internal/canon"
)

// A replay is one of agent-authority's decisions, to be made again.
type replay struct {
	*event.Event
	request canon.Value
	at      time.Time
}

func (o *Options) replays() bool { return o.Replay != nil && o.Mission != nil && o.Requests != nil }

// replay compares a recorded decision with a fresh one. The mission decides first;
// the daemon's state can then refuse a request, or approve one.
func (o *Options) replay(e *event.Event, request string, r *record) {
	p := replay{Event: e, request: tree(request), at: instant(e.Time)}
	fresh, why := o.Replay(e)
	switch approves := fresh == event.Review && e.Decision == event.Allow && p.request.Str("approval_id") != ""; {
	case e.Decision == event.Deny && (fresh == event.Deny || p.lacksKey() || o.State.explainsDenial(p)):
	case fresh == "":
		r.doubt(checkReplay, "undecided", "the evidence does not settle the decision: %s", why)
	case e.Decision == event.Deny:
		r.doubt(checkReplay, "needs_state", "it was denied (%.120s), which %s", e.Reason, o.State.silence())
	case approves && o.State == nil:
		r.doubt(checkReplay, "needs_state", "it was allowed by an approval, which %s", o.State.silence())
	case approves:
		o.State.holdToApproval(p, r)
	case fresh != e.Decision:
		r.fail(checkReplay, "decision_mismatch", "it records %s for %.80s, but the mission gives %s: %s", e.Decision, e.Tool, fresh, why)
	}
	if o.State != nil && e.Decision != event.Deny {
		o.State.holdToHistory(p, r)
	}
}

// lacksKey reports whether a request was denied for want of an idempotency key, and has none.
func (p replay) lacksKey() bool {
	return p.Fields.Get(FieldCode) == "idempotency_key_required" && p.request.Str("idempotency_key") == ""
}

// instant reads an RFC 3339 time. It is zero if there is none.
func instant(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}

func (s *scan) replayed() finding.Finding {
	if !s.opts.replays() && s.failures[checkReplay] == nil {
		return finding.Finding{Check: checkReplay, Status: finding.NotApplicable, Reasons: []string{"no_mission"},
			Message: "only a replay shows a false decision, and that needs --mission and --requests"}
	}
	if s.opts.State == nil {
		return s.verdict(finding.Passed(checkReplay, "the mission gives each recorded decision again; without --state, a revocation or spent budget would go unseen"))
	}
	return s.verdict(finding.Passed(checkReplay, "the mission and the daemon's state give each recorded decision again"))
}
