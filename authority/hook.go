package authority

import (
	"encoding/json/v2"
	"fmt"
	"io"

	"receipts/event"
	"receipts/ingest/hook"
	"receipts/internal/text"
	"receipts/report"
)

const preToolUse = "PreToolUse"

// ParseHook reads what Claude Code gives a PreToolUse hook.
func ParseHook(payload []byte) (event.Event, error) {
	payload, err := text.Decode(payload)
	if err != nil {
		return event.Event{}, err
	}
	call, name, err := hook.Call(payload)
	if name != preToolUse && name != "" {
		return call, fmt.Errorf("the hook payload is for %q; install check for %s only", name, preToolUse)
	}
	return call, err
}

// WriteHook writes the answer of a PreToolUse hook that exits with 0. For an
// action that is allowed it writes nothing: "allow" would skip the prompt that
// the user's own settings may ask for.
func (d *Decision) WriteHook(w io.Writer) error {
	type output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	}
	answer := output{preToolUse, "deny", "receipts: " + report.Plain(d.why())}
	switch d.Decision {
	case event.Allow, event.Audit:
		return nil
	case event.Review:
		answer.Decision = "ask"
	}
	b, err := json.Marshal(map[string]output{"hookSpecificOutput": answer})
	if err != nil {
		return err
	}
	_, err = w.Write(append(b, '\n'))
	return err
}
