package codex

import (
	"strings"
	"testing"

	"receipts/ingest/internal/readertest"
)

const meta = `{"type":"session_meta","payload":{"id":"s","cwd":"/w"}}` + "\n"

func item(members string) string { return `{"type":"response_item","payload":{` + members + "}}\n" }

func function(id, name, args string) string {
	return item(`"type":"function_call","call_id":"` + id + `","name":"` + name + `","arguments":` + quote(args))
}

func exec(code string) string {
	return item(`"type":"custom_tool_call","call_id":"1","name":"exec","input":` + quote(code))
}

func output(id, value string) string {
	return item(`"type":"function_call_output","call_id":"` + id + `","output":` + value)
}

func TestOutcomes(t *testing.T) {
	for value, want := range map[string]string{
		`"Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1 PRIVATE"`:                   "outcome=succeeded | exit_code=0",
		`"Exit code: 2\nWall time: 1 seconds\nOutput:\nexec command rejected by user"`:                             "outcome=failed | exit_code=2 | decision=",
		`"Exit code: 124\nWall time: 9 seconds\nOutput:\ncommand timed out after 9 ms"`:                            "outcome=timed_out",
		`"{\"output\":\"PRIVATE\",\"metadata\":{\"exit_code\":1}}"`:                                                "outcome=failed | exit_code=1",
		`"exec command rejected by user"`:                                                                          "outcome=refused | decision=deny | reason=refused by the user",
		quote("exec_command failed for `ls`: CreateProcess { message: \"Rejected(\\\"rejected by user\\\")\" }"):   "outcome=refused",
		quote("exec_command failed for `echo Rejected(`: SandboxDenied"):                                           "outcome=failed",
		quote("Command: ls " + strings.Repeat("a ", 400) + "\nChunk ID: 1\nProcess exited with code 2\nOutput:\n"): "outcome=failed | exit_code=2",
		`"aborted by user after 2s"`: "outcome=failed",
	} {
		readertest.Expect(t, Format, meta+function("1", "shell", `{"command":["ls","a b"]}`)+output("1", value),
			"kind=lifecycle", "kind=tool | command=ls 'a b' | cwd=/w | session=s | agent=codex", "kind=outcome | call=1 | "+want)
	}
}

var polling = meta + function("1", "exec_command", `{"cmd":"make"}`) + output("1", `"Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"`) +
	function("2", "write_stdin", `{"session_id":7,"chars":""}`) + output("2", `"Chunk ID: 2\nProcess exited with code 3\nOutput:\n"`)

func TestALongCommandEndsInThePollThatSeesItEnd(t *testing.T) {
	readertest.Expect(t, Format, polling, "kind=lifecycle", "command=make", "tool=write_stdin | unresolved=", "call=1 | outcome=failed | exit_code=3", "call=2")
}

func TestScripts(t *testing.T) {
	const computed = "unresolved=its JavaScript computes a tool or its arguments"
	for code, want := range map[string]string{
		`await tools.exec_command({cmd: 'echo \'a\'\x21', n: 1,}) // tools.x(`:          "command=echo 'a'! | unresolved=",
		"tools.exec_command({cmd:`ls`}); tools.exec_command({cmd:'id',workdir:'/x'})":   "command=ls\n(cd /x && {\nid\n}) | cwd=/w | unresolved=",
		`const cmd = "ls"; await tools.exec_command({cmd, workdir: "sub"})`:             "command=ls | cwd=/w/sub | unresolved=",
		`const p = "*** Begin Patch\n*** Add File: a\n+PRIVATE"; tools.apply_patch(p);`: "file=a | access=write | unresolved=",
		`text("tools.exec_command({cmd: 'ls'})")`:                                       "command= | unresolved=",
		`tools.exec_command({cmd: "ls" + more})`:                                        "command= | " + computed,
		"tools.exec_command({cmd: `ls ${more}`})":                                       computed,
		`tools.exec_command({cmd: "ls", ...more})`:                                      computed,
		`const cmd = "ls" + more; tools.exec_command({cmd})`:                            computed,
		`const c = "ls"; ["id"].map(c => tools.exec_command({cmd: c}))`:                 computed,
		`const t = tools; t.exec_command({cmd: "ls"})`:                                  computed,
		`/"/; tools.exec_command({cmd: 'ls'}); /"/`:                                     computed,
		"`${tools.exec_command({cmd: 'ls'})}`":                                          computed,
		`tools.exec_command({cmd:"echo '"}); tools.exec_command({cmd:"id; echo '"})`:    "unresolved=one of its commands does not parse",
	} {
		t.Run(code, func(t *testing.T) { readertest.Expect(t, Format, meta+exec(code), "kind=lifecycle", want) })
	}
}

func TestAScriptOfSeveralStepsIsNotRefusedAsAWhole(t *testing.T) {
	const step = `await tools.exec_command({cmd: "ls"});`
	end := output("1", `[{"text":"Script failed\n"},{"text":"Script error:\nexec command rejected by user"}]`)
	readertest.Expect(t, Format, exec(step)+end+exec(step+step)+end, "kind=tool", "outcome=refused", "kind=tool", "outcome=failed")
}

func TestAnMCPErrorIsTakenFromItsReport(t *testing.T) {
	const report = `{"type":"event_msg","payload":{"type":"mcp_tool_call_end","call_id":"1","result":{"Ok":{"isError":true}}}}` + "\n"
	readertest.Expect(t, Format, function("1", "mcp__a__b", "{}")+report+output("1", `"no"`), "server=a", "call=1 | outcome=failed")
}

func TestAFailureThatOnlyTheReportShowsIsKept(t *testing.T) {
	for members, want := range map[string]string{
		`"type":"exec_command_end","exit_code":0`:                      "outcome=succeeded",
		`"type":"exec_command_end","exit_code":1`:                      "outcome=failed",
		`"type":"patch_apply_end","success":false`:                     "outcome=failed",
		`"type":"patch_apply_end","success":false,"status":"declined"`: "outcome=refused | decision=deny",
	} {
		report := `{"type":"event_msg","payload":{"call_id":"1",` + members + "}}\n"
		readertest.Expect(t, Format, function("1", "x", "{}")+report+output("1", `"PRIVATE"`), "kind=tool", want)
	}
}

func TestASubAgentJoinsItsParentsSession(t *testing.T) {
	const child = `{"type":"session_meta","payload":{"id":"c","source":{"subagent":{"thread_spawn":{"parent_thread_id":"s","depth":1}}}}}` + "\n"
	readertest.Expect(t, Format, child+meta+function("1", "x", "{}"), "agent=c", "agent=c", "session=s | agent=c | parents=codex")
}

func FuzzRead(f *testing.F) { readertest.Fuzz(f, Format, polling+exec(`tools.a({b: ["\u{41}", 1]})`)) }

func FuzzScript(f *testing.F) {
	f.Add("const a = 'x'; /* c */ tools.exec_command({cmd: a, b: [`\\u{41}`]})")
	f.Fuzz(func(t *testing.T, code string) {
		if events, _, _ := readertest.Read(t, Format, exec(code)); len(events) != 1 {
			t.Errorf("one script gave %+v", events)
		}
	})
}
