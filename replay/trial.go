package replay

import (
	"slices"
	"strings"

	"receipts/policy"
)

// What an answer can depend on that the log does not say.
const (
	BinariesDisagree = "binaries_disagree"
	BinaryUnknown    = "binary_unknown"
	AncestorsUnknown = "ancestors_unknown"
	QueryUnknown     = "query_unknown"
	BodyUnknown      = "body_unknown"
	AddressUnknown   = "address_unknown"
	PortUnknown      = "port_unknown"
	RequestUnknown   = "request_unknown" // its method, path or upgrade
	MaskedValue      = "masked_value"
	Unmodelled       = "unmodelled_field"
	WorkLimit        = policy.WorkLimit
)

// A Trial is some Requests that the policies treat alike, and each way in which
// what the log left out could be filled in.
type Trial struct {
	Requests []*Request
	Cases    []Case
	Partial  bool // there were too many ways to try them all

	doubts []string // what changes whether the first policy lets them through
}

// A Case is one complete request, and each policy's answer to it.
type Case struct {
	policy.Request
	Answers [2]policy.Answer
	Senders []Sender // those of the Requests' that it stands for

	// Supposed says that it has ancestors that the log neither shows nor rules
	// out. Alone is then the first policy's decision without them.
	Supposed bool
	Alone    policy.Decision
}

// Verdict returns what the first policy does with the Requests, and a Case that
// shows it. If that depends on something unknown it returns doubts instead.
// Where only allow and audit are possible, it is Allow.
func (t *Trial) Verdict() (_ *Case, doubts []string) {
	var shown *Case
	doubts = slices.Clone(t.doubts)
	for i := range t.Cases {
		c := &t.Cases[i]
		if shown == nil || c.Answers[0].Decision == policy.Allow && shown.Answers[0].Decision != policy.Allow {
			shown = c
		}
		if c.Answers[0].Unsure != nil {
			doubts = append(doubts, Unmodelled)
		}
	}
	if t.Partial {
		doubts = append(doubts, WorkLimit)
	}
	if slices.Sort(doubts); doubts != nil {
		return nil, slices.Compact(doubts)
	}
	return shown, nil
}

// explain writes doubts for a person.
func explain(doubts []string) string {
	words := map[string]string{
		BinariesDisagree: "which of the binaries that opened the connection sent it",
		BinaryUnknown:    "a binary that the run does not name",
		AncestorsUnknown: "ancestors, which the log does not show",
		QueryUnknown:     "a query that the log does not show",
		BodyUnknown:      "a body that the log does not show",
		AddressUnknown:   "the host's address, which the log does not show",
		PortUnknown:      "a port that the log does not show",
		RequestUnknown:   "a method, path or upgrade that the log does not show",
		MaskedValue:      "a masked value",
		Unmodelled:       "a field of the policy that is not modelled",
		WorkLimit:        "more cases than the work limit",
	}
	parts := make([]string, len(doubts))
	for i, d := range doubts {
		parts[i] = words[d]
	}
	return "depends on " + strings.Join(parts, ", and on ")
}
