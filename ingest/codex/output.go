package codex

import (
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// How an output says that its call goes on. The handle follows.
const (
	runningProcess = "Process running with session ID "
	runningScript  = "Script running with cell ID "
)

// judge sets the outcome from an output, which has no flag for it, or returns
// the handle of a call that is still running. It goes by the lines that Codex
// puts above what a command printed, so that a command cannot pose as refused.
// A script of several steps is never refused: the earlier ones may have run.
func judge(e *event.Event, output jsontree.Value, oneStep bool) (handle string) {
	first, last := parts(output)
	text := first.Start(headerBytes)
	e.Outcome = event.Succeeded
	if strings.HasPrefix(text, `{"output"`) || strings.HasPrefix(text, `{"metadata"`) {
		wrapped := jsontree.Parse(first.Text())
		toolcall.SetExit(e, wrapped.Get("metadata").Str("exit_code"))
		timeout(e, wrapped.Get("output").Start(headerBytes))
		return ""
	}
	if output.Str("success") == "false" || startsWithAny(text, failures...) {
		e.Outcome = event.Failed
	}
	if strings.HasPrefix(text, "Script failed") {
		if cause, ok := strings.CutPrefix(last.Text(), "Script error:\n"); ok && oneStep {
			refusal(e, cause)
		}
	} else if startsWithAny(text, "exec_command failed", "exec command failed") {
		refusal(e, first.Text())
	} else {
		refusal(e, text)
	}
	if strings.HasPrefix(text, "Command: ") {
		text = first.Text() // a command of any length comes before the exit code
	}
	if startsWithAny(text, "Chunk ID:", "Exit code:", "Wall time", "Process ", "Script ", "Command: ") {
		return header(e, text)
	}
	return ""
}

const headerBytes = 600

var failures = []string{"Script failed", "Script terminated", "exec_command failed", "exec command failed", "write_stdin failed",
	"apply_patch verification failed", "failed ", "execution error", "unsupported ", "aborted", "err: ", "tool call error"}

// parts returns the first and the last text of an output, whatever its shape.
func parts(output jsontree.Value) (first, last jsontree.Value) {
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

func header(e *event.Event, text string) (handle string) {
	head, printed, _ := strings.Cut(text, "Output:\n")
	for line := range strings.SplitSeq(head, "\n") {
		if code, ok := strings.CutPrefix(line, "Process exited with code "); ok {
			toolcall.SetExit(e, code)
		} else if code, ok := strings.CutPrefix(line, "Exit code: "); ok {
			toolcall.SetExit(e, code)
		} else if startsWithAny(line, runningProcess, runningScript) {
			return line
		} else if strings.HasPrefix(line, "aborted by user") {
			e.Outcome, e.Reason = event.Failed, "interrupted"
		}
	}
	timeout(e, printed)
	return ""
}

func timeout(e *event.Event, printed string) {
	if e.Outcome == event.Failed && strings.HasPrefix(printed, "command timed out") {
		e.Outcome = event.TimedOut
	}
}

func refusal(e *event.Event, text string) {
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
	toolcall.SetOutcome(e, event.Refused)
	if e.Reason = "refused by the approval policy"; strings.Contains(text, "rejected by user") || strings.HasPrefix(text, "user ") {
		e.Reason = "refused by the user"
	}
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(text, p) })
}
