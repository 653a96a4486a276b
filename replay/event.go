package replay

import (
	"cmp"
	"net/http"
	"net/netip"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/openshell"
	"receipts/policy"
)

// This file says what the fields of an event mean as a request.

func messageOf(e *event.Event) Message {
	m := Message{Method: strings.ToUpper(e.Method)}
	switch {
	case e.Kind == event.Net && e.Engine == "l7-websocket":
		m.Method = policy.WebSocketText
	case e.Kind == event.HTTP && m.Method == "" && e.Decision != event.Deny:
		m.Method = mask.Mark
	case m.Method == "" || m.Method == http.MethodConnect:
		return Message{}
	}
	switch m.Query = e.Query; e.Engine {
	case "l7-graphql":
		m.Protocol = policy.GraphQL
	case "l7-mcp":
		m.Protocol = policy.MCP
	case "l7-jsonrpc":
		m.Protocol = policy.JSONRPC
	}
	if len(e.Fields) > 0 {
		m.Slashes = e.Fields.Get(mask.Slashes) != ""
		m.Operations, m.Calls, m.Tools = e.Fields.Get(openshell.GraphQL), e.Fields.Get(openshell.RPCMethods), e.Fields.Get(openshell.RPCTools)
	}
	if version, ok := strings.CutPrefix(e.Reason, "MCP protocol version "); ok {
		m.MCPVersion, _, _ = strings.Cut(version, " ")
	}
	switch {
	case m.Method != http.MethodGet:
	case e.Engine == "l7-websocket" || e.Fields.Get(openshell.Upgrade) != "":
		m.Upgrade = Yes
	case e.Decision != event.Allow || !strings.HasPrefix(e.Engine, "l7"):
		m.Upgrade = NotRecorded // only the rules' own allow says so
	}
	return m
}

// pathOf returns a mask.Mark alone if the log does not give the path.
func pathOf(e *event.Event, method string) string {
	if method == "" {
		return ""
	}
	path := e.Path
	if strings.IndexByte(path, '[') >= 0 {
		path = strings.ReplaceAll(path, "[CREDENTIAL]", mask.Mark) // OpenShell prints this where it put one
	}
	if strings.IndexByte(path, separator[0]) >= 0 {
		path = strings.ReplaceAll(path, separator, "\uFFFD")
	}
	return cmp.Or(path, mask.Mark)
}

func senderOf(e *event.Event) Sender {
	s := Sender{Binary: e.Binary, Ancestors: e.Ancestors, Port: e.Port}
	s.Traced = e.Binary != "" && (e.Ancestors != nil || e.Fields.Get(openshell.Form) == "json")
	for _, ancestor := range e.Ancestors {
		s.Traced = s.Traced && !masked(ancestor)
	}
	// Policy DNS answers with addresses that stand for no real peer.
	if e.IP != "" && !strings.HasPrefix(e.IP, "198.18.") && !strings.HasPrefix(e.IP, "198.19.") && !strings.HasPrefix(e.IP, "fd23:6f70:656e:") {
		if _, err := netip.ParseAddr(e.IP); err == nil {
			s.IP = e.IP
		}
	}
	return s
}

// guardOf names what refused an event, if that was not the policy's rules.
func guardOf(e *event.Event) string {
	switch {
	case e.Decision != event.Deny, e.Engine == "", e.Engine == "opa":
		return ""
	case e.Engine == "l7" && e.Kind == event.Net, e.Fields.Get("graphql_error") != "":
		return "parser"
	case strings.HasPrefix(e.Engine, "l7"):
		return ""
	}
	return e.Engine
}

func hostOf(e *event.Event) string {
	host := cmp.Or(e.Host, e.IP, mask.Mark)
	if lower := strings.ToLower(host); lower != host {
		return strings.ReplaceAll(lower, strings.ToLower(mask.Mark), mask.Mark)
	}
	return host
}
