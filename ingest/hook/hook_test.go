package hook

import (
	"strings"
	"testing"

	"receipts/ingest/internal/readertest"
)

func payload(name, id, command string) string {
	return `{"session_id":"s","cwd":"/w","hook_event_name":"` + name + `","tool_name":"Bash","tool_use_id":"` + id +
		`","tool_input":{"command":"` + command + `"},"tool_response":"PRIVATE"}` + "\n"
}

func TestThePayloadsOfOneCallMakeOneReceipt(t *testing.T) {
	for _, id := range []string{"1", ""} {
		log := payload("PreToolUse", id, "ls") + payload("PermissionRequest", "", "ls") + payload("PostToolUse", id, "ls")
		call := "call=" + map[string]string{"1": "1", "": "call-1"}[id]
		readertest.Expect(t, Format, log, "kind=tool | command=ls | outcome= | "+call, "kind=outcome | outcome=succeeded | "+call)
	}
}

func TestAPayloadLoggedTwiceCountsOnce(t *testing.T) {
	pre, post := payload("PreToolUse", "toolu_1", "ls"), payload("PostToolUse", "toolu_1", "ls")
	readertest.Expect(t, Format, pre+pre+post+post, "kind=tool", "kind=outcome")
	readertest.Expect(t, Format, post+post, "kind=tool | outcome=succeeded")
	readertest.Expect(t, Format, pre+payload("PreToolUse", "toolu_1", "rm a"), "command=ls", "command=rm a")
	readertest.Expect(t, Format, strings.Repeat(payload("PreToolUse", "call_0", "ls"), 2), "call=call_0", "call=call_0#2")
	twice := func(id string) string {
		return strings.Repeat(payload("PreToolUse", id, "ls")+payload("PostToolUse", id, "ls"), 2)
	}
	readertest.Expect(t, Format, twice("toolu_1"), "kind=tool", "kind=outcome")
	readertest.Expect(t, Format, twice("call_0"), "kind=tool", "kind=outcome", "kind=tool", "kind=outcome")
	readertest.Expect(t, Format, strings.Repeat(payload("PreToolUse", "", "ls"), 2), "call=call-1", "call=call-2")
}

func TestAnEndAloneIsAWholeCall(t *testing.T) {
	readertest.Expect(t, Format, payload("PostToolUseFailure", "1", "ls")+payload("PermissionDenied", "2", "id"),
		"kind=tool | outcome=failed | bytes.result=7", "kind=tool | outcome=refused | decision=deny")
}

func TestAnErrorInTheResponseIsAFailure(t *testing.T) {
	with := func(cause string) string {
		return strings.Replace(payload("PostToolUse", "1", "ls"), `"PRIVATE"`, `{"error":`+cause+`}`, 1)
	}
	readertest.Expect(t, Format, with(`"PRIVATE"`)+with(`""`)+with("null"), "outcome=failed", "outcome=succeeded", "outcome=succeeded")
}

func TestTheWordsOfAResultTellHowACallEnded(t *testing.T) {
	const post, failure = `"PostToolUse","tool_response":`, `"PostToolUseFailure","error":`
	for _, c := range []struct{ tool, end, want string }{
		{"Bash", post + `"Exit code: 1\nWall time: 0s\nOutput:\nPRIVATE"`, "outcome=failed | exit_code=1"},
		{"Bash", post + `"Process exited with code 1"`, "outcome=failed | exit_code=1"},
		{"Bash", post + `"{\"output\":\"\",\"metadata\":{\"exit_code\":2}}"`, "outcome=failed | exit_code=2"},
		{"Bash", post + `"Exit code: 124\nOutput:\ncommand timed out"`, "outcome=timed_out"},
		{"Bash", post + `"Exit code: 0\nOutput:\nExit code: 1"`, "outcome=succeeded"},
		{"Bash", post + `"Process running with session ID 3"`, "outcome="},
		{"Bash", post + `"exec command rejected by user"`, "outcome=succeeded | decision="},
		{"apply_patch", post + `"apply_patch verification failed: PRIVATE"`, "outcome=failed"},
		{"apply_patch", post + `"patch rejected by user"`, "outcome=failed | decision="},
		{"mcp__ci__log", post + `"Exit code: 1"`, "outcome=succeeded"},
		{"Bash", failure + `"The user doesn't want to proceed"`, "outcome=refused | decision=deny | reason=refused by the user"},
		{"Bash", failure + `"Command timed out after 2m"`, "outcome=timed_out"},
		{"Bash", failure + `"Exit code 143\nCommand timed out after 2m"`, "outcome=timed_out | exit_code=143"},
		{"Bash", failure + `"Exit code 1\nThe user doesn't want to proceed"`, "outcome=failed | decision="},
		{"Bash", `"PostToolUseFailure","tool_response":"User rejected"`, "outcome=failed | decision="},
		{"mcp__db__drop", failure + `"The user doesn't want to proceed"`, "outcome=failed | decision="},
	} {
		head := `{"tool_name":"` + c.tool + `","tool_use_id":"1","hook_event_name":`
		readertest.Expect(t, Format, head+c.end+"}\n", "kind=tool | "+c.want)
		if c.want != "outcome=" {
			readertest.Expect(t, Format, head+`"PreToolUse"}`+"\n"+head+c.end+"}\n", "kind=tool", "kind=outcome | "+c.want)
		}
	}
}

func TestTwoSessionsMayShareAnID(t *testing.T) {
	other := strings.NewReplacer(`"s"`, `"t"`).Replace
	log := payload("PreToolUse", "1", "ls") + other(payload("PreToolUse", "1", "ls")) + payload("PostToolUseFailure", "1", "ls")
	readertest.Expect(t, Format, log, "session=s | call=1", "session=t | call=1", "session=s | call=1 | outcome=failed")
}

func TestARewrittenCommandIsRecorded(t *testing.T) {
	readertest.Expect(t, Format, payload("PreToolUse", "1", "ls")+payload("PostToolUse", "1", "rm a"),
		"command=ls | outcome=", "kind=tool | call=1#2 | command=rm a | outcome=succeeded")
}

func TestIndentedPayloadsBackToBack(t *testing.T) {
	const one = "{\n \"hook_event_name\": \"UserPromptSubmit\",\n \"agent_id\": \"a\",\n \"prompt\": \"PRIVATE\"\n}"
	readertest.Expect(t, Format, one+one+"\n"+one, "bytes.prompt=7 | agent=a | parents=claude-code", "kind=message", "kind=message")
}

func TestCall(t *testing.T) {
	if e, name, err := Call([]byte(payload("PreToolUse", "1", "ls"))); err != nil || name != "PreToolUse" || e.Command != "ls" || e.Dir != "/w" {
		t.Errorf("got %+v, %q, %v", e, name, err)
	}
	for _, bad := range []string{"", "[]", "{}", `{"tool_name":"Bash"}`, payload("a", "b", "c") + "{}"} {
		if _, _, err := Call([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzRead(f *testing.F) {
	readertest.Fuzz(f, Format, payload("PreToolUse", "1", "ls")+payload("PostToolUse", "1", "ls"))
}
