package toolcall

import (
	"slices"
	"strings"

	"receipts/event"
	"receipts/internal/jsontree"
)

// How a Codex output says that its call goes on. The handle follows.
const (
	RunningProcess = "Process running with session ID "
	RunningScript  = "Script running with cell ID "
)

// CodexOutput sets the outcome from an output, which has no flag for it, or returns
// the handle of a call that is still running. It goes by the lines that Codex
// puts above what a command printed, so that a command cannot pose as refused.
// A script of several steps is never refused: the earlier ones may have run.
func CodexOutput(e *event.Event, output jsontree.Value, oneStep bool) (handle string) {
	first, last := outputParts(output)
	text := first.Start(headerBytes)
	e.Outcome = event.Succeeded
	if output.Str("success") == "false" || startsWithAny(text, codexFailures...) {
		e.Outcome = event.Failed
	}
	if strings.HasPrefix(text, "Script failed") {
		if cause, ok := strings.CutPrefix(last.Text(), "Script error:\n"); ok && oneStep {
			CodexRefusal(e, cause)
		}
	} else if startsWithAny(text, "exec_command failed", "exec command failed") {
		CodexRefusal(e, first.Text())
	} else {
		CodexRefusal(e, text)
	}
	return codexExit(e, first, text)
}

// CodexExit is the part of CodexOutput that reads how a command ended. It never gives a refusal.
func CodexExit(e *event.Event, output jsontree.Value) (handle string) {
	return codexExit(e, output, output.Start(headerBytes))
}

func codexExit(e *event.Event, first jsontree.Value, text string) (handle string) {
	if strings.HasPrefix(text, `{"output"`) || strings.HasPrefix(text, `{"metadata"`) {
		wrapped := jsontree.Parse(first.Text())
		SetExit(e, wrapped.Get("metadata").Str("exit_code"))
		codexTimeout(e, wrapped.Get("output").Start(headerBytes))
		return ""
	}
	if strings.HasPrefix(text, "Command: ") {
		text = first.Text() // a command of any length comes before the exit code
	}
	if startsWithAny(text, "Chunk ID:", "Exit code:", "Wall time", "Process ", "Script ", "Command: ") {
		return codexHeader(e, text)
	}
	return ""
}

const headerBytes = 600

var codexFailures = []string{"Script failed", "Script terminated", "exec_command failed", "exec command failed", "write_stdin failed",
	"apply_patch verification failed", "failed ", "execution error", "unsupported ", "aborted", "err: ", "tool call error"}

// outputParts returns the first and the last text of an output, whatever its shape.
func outputParts(output jsontree.Value) (first, last jsontree.Value) {
	switch output.Kind() {
	case jsontree.List:
		for _, part := range output.All() {
			if last = part.Get("text"); first == nil {
				first = last
			}
		}
		return first, last
	case jsontree.Object:
		output = output.First("text", "content", "output")
	}
	return output, output
}

func codexHeader(e *event.Event, text string) (handle string) {
	head, printed, _ := strings.Cut(text, "Output:\n")
	for line := range strings.SplitSeq(head, "\n") {
		if code, ok := strings.CutPrefix(line, "Process exited with code "); ok {
			SetExit(e, code)
		} else if code, ok := strings.CutPrefix(line, "Exit code: "); ok {
			SetExit(e, code)
		} else if startsWithAny(line, RunningProcess, RunningScript) {
			return line
		} else if strings.HasPrefix(line, "aborted by user") {
			e.Outcome, e.Reason = event.Failed, "interrupted"
		}
	}
	codexTimeout(e, printed)
	return ""
}

func codexTimeout(e *event.Event, printed string) {
	if e.Outcome == event.Failed && strings.HasPrefix(printed, "command timed out") {
		e.Outcome = event.TimedOut
	}
}

// CodexRefusal records a refusal if a text begins with Codex's words for one.
func CodexRefusal(e *event.Event, text string) {
	if startsWithAny(text, "exec_command failed", "exec command failed") {
		// The command is quoted before the cause.
		if _, message, found := strings.CutLast(text, `CreateProcess { message: "`); found {
			text = message
		}
	}
	if !startsWithAny(text, "exec command rejected", "patch rejected", "rejected by user", "Rejected(", "approval policy is",
		"user rejected", "user cancelled MCP") {
		return
	}
	SetOutcome(e, event.Refused)
	if e.Reason = "refused by the approval policy"; strings.Contains(text, "rejected by user") || strings.HasPrefix(text, "user ") {
		e.Reason = "refused by the user"
	}
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(text, p) })
}
