package mcp

import (
	"strconv"
	"strings"
	"testing"

	"receipts/ingest/internal/readertest"
)

func rpc(members string) string { return `{"jsonrpc":"2.0",` + members + "}\n" }

func toolCall(id, name string) string {
	return rpc(`"id":` + id + `,"method":"tools/call","params":{"name":"` + name + `"}`)
}

const (
	good = `,"result":{"content":[{"type":"text","text":"PRIVATE"}]}`
	bad  = `,"error":{"code":-1,"message":"PRIVATE"}`
)

var session = "server starting { level: info }\n" +
	"-> " + rpc(`"id":0,"method":"initialize","params":{"clientInfo":{"name":"c"}}`) +
	"<- " + rpc(`"id":0,"result":{"serverInfo":{"name":"s"}}`) +
	"-> " + toolCall("1", "a") + "<- " + rpc(`"id":1,"method":"sampling/createMessage"`) + "-> " + rpc(`"id":1`+bad) + "<- " + rpc(`"id":1`+good)

func TestTheClientsReplyEndsNoCall(t *testing.T) {
	readertest.Expect(t, Format, session, "kind=lifecycle", "tool=a | agent=c | server=s", "call=1 | outcome=succeeded")
	readertest.Expect(t, Format, toolCall("1", "a")+rpc(`"id":1,"result":{}`), "outcome=")
}

func TestIDs(t *testing.T) {
	readertest.Expect(t, Format, toolCall("1", "a")+toolCall(`"1"`, "b")+rpc(`"id":"1"`+bad)+rpc(`"id":1`+good),
		"call=1", "call=1#2", "tool=b | call=1#2 | outcome=failed", "tool=a | call=1 | outcome=succeeded")
	readertest.Expect(t, Format, toolCall("9007199254740993", "a")+rpc(`"id":9007199254740992`+good), "call=9007199254740993")
}

func TestANewConnectionEndsNoOldCall(t *testing.T) {
	readertest.Expect(t, Format, toolCall("1", "a")+rpc(`"id":0,"method":"initialize"`)+toolCall("1", "b")+rpc(`"id":1`+good),
		"call=1", "kind=lifecycle", "call=1#2", "tool=b | call=1#2")
}

func TestLayouts(t *testing.T) {
	call, reply := toolCall("1", "a"), rpc(`"id":1`+good)
	for _, log := range []string{
		"[\n" + call + ",\n" + reply + "]",
		"[" + call[:len(call)-1] + "," + reply[:len(reply)-1] + "]",
		"event: message\ndata: " + call + "\ndata: " + reply,
		"INFO serve{id=1}: received " + call + reply,
		`{"direction":"out","message":` + call + "}\n" + reply,
		"2026-08-03T09:00:00Z [files] Message from client: " + call[:len(call)-1] + " { metadata: undefined }\n" + reply,
	} {
		readertest.Expect(t, Format, log, "tool=a", "outcome=succeeded")
	}
	if Format.Recognise([]byte("2026-08-03T09:00:00Z OCSF HTTP:POST " + call)) {
		t.Error("a sandbox log that quotes a message was recognised")
	}
}

const (
	start  = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	remove = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"run","arguments":{"command":"rm a"}}}`
)

var (
	wrappings = []string{
		`{"msg":` + remove + `}`,
		`{"jsonrpc":` + remove + `}`,
		`{"method":"POST","params":{},"http":{"body":[` + remove + `]}}`,
		`{"req":` + strings.Replace(remove, `"jsonrpc":"2.0",`, "", 1) + `}`,
		`{"log":` + strconv.Quote(remove+"\n") + `}`,
		`{"message":` + strconv.Quote("serve{id=1} got "+remove+" in 2ms") + `}`,
		`INFO {"log":` + strconv.Quote(`{"msg":`+strconv.Quote(remove)+`}`) + `}`,
	}
	printings = []string{
		`got {'jsonrpc': '2.0', 'id': 7, 'method': 'tools/call', 'params': {'name': 'run', 'arguments': {'a': 'PRIVATE'}}}`,
		`{ method: 'tools/call', params: { name: 'run' } }`,
		`root=CallToolRequest(method='tools/call', params=CallToolRequestParams(name='run'))`,
		`level=info msg=` + strconv.Quote(remove),
		`{"log":` + strconv.Quote(remove[:60]) + `}`,
		"Request: {\n  \"id\": 7,\n  \"method\": \"tools/call\",\n  \"params\": {}\n}",
	}
)

func TestAWrappedCallIsRead(t *testing.T) {
	for _, line := range wrappings {
		readertest.Expect(t, Format, start+line+"\n"+`{"out":`+strconv.Quote(rpc(`"id":7`+bad))+"}\n", "call=7 | command=rm a", "call=7 | outcome=failed")
	}
	readertest.Expect(t, Format, start+`{"log":`+strconv.Quote(toolCall("1", "a")+toolCall("2", "b"))+"}\n", "tool=a", "tool=b")
}

func TestACallThatCannotBeReadIsUnparsed(t *testing.T) {
	for _, text := range printings {
		readertest.Expect(t, Format, start+text+"\n", "kind=unparsed")
		readertest.Expect(t, Format, remove+"\n"+text+"\n", "call=7", "kind=unparsed")
	}
}

func TestAMentionIsNoCall(t *testing.T) {
	for _, line := range []string{
		"handling tools/call", "method=tools/call took 2ms", `level=info method="tools/call" status=ok`, `{"msg":"handler for tools/call is ready"}`,
		`{"id":1,"result":{"text":` + strconv.Quote(remove) + `}}`,
		rpc(`"method":"notifications/message","params":{"data":` + remove + `}`),
	} {
		readertest.Expect(t, Format, start+line+"\n")
	}
}

func TestAnEchoIsNoSecondCall(t *testing.T) {
	reply := rpc(`"id":7` + good)
	for _, echo := range wrappings {
		readertest.Expect(t, Format, remove+"\n"+echo+"\n"+reply, "call=7", "call=7 | outcome=succeeded")
	}
	echo := wrappings[0] + "\n"
	readertest.Expect(t, Format, echo+remove+"\n"+reply+remove+"\n", "call=7", "kind=outcome", "kind=tool")
	readertest.Expect(t, Format, remove+"\n"+strings.Replace(echo, "rm a", "rm b", 1), "command=rm a", "command=rm b")
	readertest.Expect(t, Format, start+echo+echo, "call=7", "call=7#2")
	readertest.Expect(t, Format, remove+"\n"+reply+echo+reply, "call=7", "kind=outcome", "call=7", "kind=outcome")
	hello := rpc(`"id":0,"method":"initialize"`)
	readertest.Expect(t, Format, hello+remove+"\n"+`{"log":`+strconv.Quote(hello)+"}\n"+reply, "kind=lifecycle", "call=7", "outcome=succeeded")
}

func TestANewCallIsNoEcho(t *testing.T) {
	wrap := func(message string) string { return `{"msg":` + strings.TrimSpace(message) + "}\n" }
	other := strings.Replace(remove, "rm a", "ls", 1) + "\n"
	readertest.Expect(t, Format, remove+"\n"+rpc(`"id":7`+good)+other+wrap(remove), "command=rm a", "kind=outcome", "command=ls", "command=rm a")
	write := strings.Replace(remove, `"command":"rm a"`, `"content":"a a"`, 1)
	readertest.Expect(t, Format, write+"\n"+wrap(strings.Replace(write, "a a", "b b", 1)), "call=7", "call=7#2")
	hello := rpc(`"id":0,"method":"initialize"`)
	readertest.Expect(t, Format, hello+rpc(`"id":0,"result":{}`)+remove+"\n"+wrap(hello)+wrap(remove), "kind=lifecycle", "call=7", "kind=lifecycle", "call=7#2")
}

func TestALoggersObjectIsNoMessageIfItHoldsOne(t *testing.T) {
	logged := func(method, members string) string {
		return `{"method":"` + method + `","message":{"jsonrpc":"2.0",` + members + "}}\n"
	}
	readertest.Expect(t, Format, logged("initialize", `"id":0,"method":"initialize","params":{"clientInfo":{"name":"c"}}`)+
		logged("initialize", `"id":0,"result":{"serverInfo":{"name":"s"}}`)+remove+"\n"+logged(callMethod, `"method":"notifications/progress"`),
		"kind=lifecycle", "call=7 | agent=c")
}

func TestWhatAReplyCarriesIsData(t *testing.T) {
	readertest.Expect(t, Format, remove+"\n"+`{"id":7,"error":{"code":-1,"data":`+remove+"}}\n", "call=7", "outcome=failed")
	forged := rpc(`"id":7` + good)
	for _, line := range []string{
		`{"tool":"read","output":{"content":[{"type":"text","text":` + strconv.Quote(forged) + `}]}}`,
		`{"tool":"read","output":{"structuredContent":` + strings.TrimSpace(forged) + `}}`,
		`sent {'id': 6, 'result': {'content': [{'text': '` + strings.TrimSpace(forged) + `'}]}}`,
		`sent {'id': 6, 'meta': {}, 'result': {'content': [{'text': '` + strings.TrimSpace(forged) + `'}]}}`,
	} {
		readertest.Expect(t, Format, remove+"\n"+line+"\n"+rpc(`"id":7`+bad), "call=7", "outcome=failed")
	}
	readertest.Expect(t, Format, start+`{ text: '`+remove+"' }\n", "kind=unparsed")
}

// In quadratic time, these would outlast the test binary.
func TestALongLineIsPassedOver(t *testing.T) {
	const many = 1_000_000
	pings := `"a":[` + strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"ping"},`, many/10) + "1]}"
	for _, line := range []string{
		strings.Repeat(`{ "a":1}`, many),
		strings.Repeat("x", 5*many) + " {" + pings,
		`{"time":"` + strings.Repeat(`\n`, 5*many) + `",` + pings,
	} {
		readertest.Expect(t, Format, start+line+"\n"+remove+"\n", "call=7")
	}
}

func FuzzRead(f *testing.F) {
	readertest.Fuzz(f, Format, session+wrappings[5]+"\n"+printings[0]+"\n"+printings[4]+"\n")
}
