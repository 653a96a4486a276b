package mcp

import (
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

func FuzzRead(f *testing.F) { readertest.Fuzz(f, Format, session) }
