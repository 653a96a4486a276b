package claude

import (
	"strings"
	"testing"

	"receipts/ingest/internal/readertest"
)

func use(id, command string) string {
	return `{"type":"assistant","sessionId":"s","cwd":"/w","timestamp":"2026-01-02T03:04:05.678Z","message":{"content":[` +
		`{"type":"tool_use","id":"` + id + `","name":"Bash","input":{"command":"` + command + `"}}]}}` + "\n"
}

func result(id, rest string) string {
	return `{"type":"user","sessionId":"s","message":{"content":[{"type":"tool_result","tool_use_id":"` + id + `",` + rest + `}]}}` + "\n"
}

var transcript = `{"type":"something-new"}` + "\n" +
	`{"type":"user","sessionId":"s","uuid":"u","message":{"content":"PRIVATE"}}` + "\n" +
	use("toolu_1", "ls") + use("toolu_2", "make") + use("toolu_3", "rm a") + use("toolu_4", "sleep 9") +
	result("toolu_3", `"is_error":true,"content":"The user doesn't want to proceed. PRIVATE"`) +
	result("toolu_2", `"is_error":true,"content":"Exit code 2\nThe user doesn't want to proceed"`) +
	result("toolu_1", `"content":[{"type":"text","text":"PRIVATE"}]`)

func TestCallsPairWithResultsInAnyOrder(t *testing.T) {
	readertest.Expect(t, Format, transcript,
		"kind=message | activity=prompt | bytes.prompt=7",
		"kind=tool | tool=Bash | call=toolu_1 | command=ls | cwd=/w | session=s | agent=claude-code | parents= | time=2026-01-02T03:04:05.678Z",
		"call=toolu_2", "call=toolu_3", "call=toolu_4 | outcome=",
		"kind=outcome | call=toolu_3 | outcome=refused | decision=deny",
		"kind=outcome | call=toolu_2 | outcome=failed | exit_code=2 | decision=",
		"kind=outcome | call=toolu_1 | outcome=succeeded")
}

func TestAToolsErrorAboutAUserIsNoRefusal(t *testing.T) {
	readertest.Expect(t, Format, use("toolu_1", "ls")+result("toolu_1", `"is_error":true,"content":"The user doesn't exist"`),
		"kind=tool", "outcome=failed | decision=")
}

func TestCallsThatTheAPIRunsAreRead(t *testing.T) {
	const (
		bash  = `"type":"server_tool_use","name":"bash_code_execution","input":{"command":"rm a"}`
		ended = `"type":"bash_code_execution_tool_result","content":`
	)
	for _, c := range []struct{ use, result, call, outcome string }{
		{bash, ended + `{"stdout":"PRIVATE","return_code":2}`, "command=rm a | unresolved=", "outcome=failed | exit_code=2"},
		{bash, ended + `{"error_code":"execution_time_exceeded"}`, "command=rm a", "outcome=timed_out"},
		{`"type":"server_tool_use","name":"code_execution","input":{"code":"PRIVATE"}`, `"type":"code_execution_tool_result","content":{"return_code":0}`,
			"unresolved=it runs code that was left out", "outcome=succeeded"},
		{`"type":"server_tool_use","name":"web_search","input":{"query":"PRIVATE"}`, `"type":"web_search_tool_result","content":[{"title":"PRIVATE"}]`,
			"tool=web_search", "outcome=succeeded"},
		{`"type":"server_tool_use","name":"web_fetch","input":{"url":"https://a.example/"}`, `"type":"web_fetch_tool_result","content":{"error_code":"unavailable"}`,
			"url=https://a.example/", "outcome=failed"},
		{`"type":"mcp_tool_use","name":"drop","server_name":"db","input":{}`, `"type":"mcp_tool_result","is_error":true,"content":"User rejected"`,
			"tool=mcp__db__drop | server=db", "outcome=failed | decision="},
	} {
		line := `{"type":"assistant","sessionId":"s","message":{"content":[{"id":"1",` + c.use + `},{"tool_use_id":"1",` + c.result + "}]}}\n"
		readertest.Expect(t, Format, line, "kind=tool | call=1 | "+c.call, "kind=outcome | call=1 | "+c.outcome)
	}
}

func TestRepeatedLinesCountOnceButHideNothing(t *testing.T) {
	once := use("toolu_1", "ls") + result("toolu_1", `"content":""`)
	readertest.Expect(t, Format, once+once+use("toolu_1", "rm a"), "command=ls", "kind=outcome", "command=rm a")
}

func TestASubAgentIsUnderItsParent(t *testing.T) {
	readertest.Expect(t, Format, `{"isSidechain":true,"agentId":"a1",`+use("toolu_1", "ls")[1:], "agent=a1 | parents=claude-code")
}

func TestAStreamedSubAgentIsUnderTheAgentThatCalledIt(t *testing.T) {
	by := func(call, line string) string { return `{"parent_tool_use_id":"` + call + `",` + line[1:] }
	start := func(id string) string { return strings.Replace(use(id, ""), "Bash", "Task", 1) }
	readertest.Expect(t, Format, start("a")+by("a", start("b"))+by("b", start("c"))+by("c", use("d", "ls"))+by("e", start("e")),
		"parents=", "agent=a | parents=claude-code", "agent=b | parents=claude-code,a", "agent=c | parents=claude-code,a,b",
		"agent=e | parents=claude-code")
}

func TestDamageCostsOneLine(t *testing.T) {
	line := use("toolu_1", "ls")
	for cut := 1; cut < len(line)-1; cut++ {
		readertest.Expect(t, Format, line[:cut]+"\n"+use("toolu_2", "id")+line[:cut], "kind=unparsed", "command=id")
	}
}

func TestAHugeFirstLineIsRecognised(t *testing.T) {
	if !Format.Recognise([]byte(`{"parentUuid":null,"message":{"content":"` + strings.Repeat("x", 1<<20))) {
		t.Error("not recognised")
	}
}

func FuzzRead(f *testing.F) { readertest.Fuzz(f, Format, transcript) }
