package toolcall

import (
	"strings"

	"receipts/event"
	"receipts/internal/jsontree"
)

// ClaudeError tells a refusal from an error by the words that Claude Code puts
// first. A command's own output comes after "Exit code", so it cannot pose as one.
func ClaudeError(e *event.Event, content jsontree.Value) {
	text := strings.TrimPrefix(strings.TrimPrefix(opening(content), "<tool_use_error>"), "Error: ")
	starts := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	first, rest, _ := strings.Cut(text, "\n")
	e.Outcome = event.Failed
	switch {
	case starts("Exit code "):
		if code := first[len("Exit code "):]; code != "0" {
			SetExit(e, code)
		}
		if strings.HasPrefix(rest, "Command timed out") {
			e.Outcome = event.TimedOut
		}
	case starts("Command timed out"):
		e.Outcome = event.TimedOut
	case starts("[Request interrupted by user"):
		e.Reason = "interrupted"
	case starts("The user doesn't want to "), starts("The user doesn’t want to "), starts("User rejected"):
		SetOutcome(e, event.Refused)
		e.Reason = "refused by the user"
	case starts("Permission to use "), starts("Permission for this "), starts("Claude requested permissions to"),
		starts("This command requires approval"), starts("PreToolUse:"), starts("Hook PreToolUse:"):
		SetOutcome(e, event.Refused)
		e.Reason = "refused by a permission rule or a hook"
	}
}

// opening returns the first words of a result.
func opening(content jsontree.Value) string {
	const enough = 300
	for _, block := range content.All() {
		return block.Get("text").Start(enough)
	}
	return content.Start(enough)
}
