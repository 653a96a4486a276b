package openshell

import (
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
)

// cutActor splits "binary(pid) -> rest". A workload names its own binary and can
// put text in a reason, so every arrow is tried. fits says whether some text
// could be what follows the actor.
func cutActor(s string, e *event.Event, fits func(string) bool) (string, fault) {
	rest, readings := s, 0
	if fits(s) {
		readings++
	}
	for at := 0; readings < 2; {
		n := strings.Index(s[at:], "-> ")
		if n < 0 {
			break
		}
		before := trimRight(s[:at+n])
		at += n + len("-> ")
		if after := trimLeft(s[at:]); fits(after) && actor(before, e) {
			rest = after
			readings++
		}
	}
	if readings > 1 || strings.Contains(e.Binary, " -> ") || strings.Contains(e.Binary, " [") && imitatesRemark(e.Binary) {
		return "", ambiguous
	}
	return rest, sound
}

func imitatesRemark(s string) bool {
	return strings.Contains(s, " [policy:") || strings.Contains(s, " [reason:") || strings.Contains(s, " [msg:")
}

// actor reads "binary(pid)".
func actor(s string, e *event.Event) bool {
	s, closed := strings.CutSuffix(s, ")")
	open := len(strings.TrimRight(s, "0123456789")) - 1
	if !closed || open < 1 || s[open] != '(' {
		return false
	}
	pid, ok := number(s[open+1:], maxPID)
	if ok {
		e.Binary, e.PID = given(s[:open]), pid
	}
	return ok
}

// netLine reads what follows the verdict of a NET event.
func netLine(s string, e *event.Event) fault {
	if first, _ := cutWord(s); e.Decision == "" && first != "" && strings.Trim(first, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return malformed // a verdict that we do not know must not pass for a host or binary
	}
	s, why := cutActor(s, e, func(s string) bool {
		where, rest := cutWord(s)
		return where != "" && (where[0] == '[' || where[0] != '/' && (rest == "" || rest[0] == '['))
	})
	if why != sound {
		return why
	}
	where, rest := cutWord(s)
	switch {
	case where == "" || where[0] == '[' && keyLength(where[1:], ':') > 0 && !strings.Contains(where, "]:"):
		rest = s
	case e.Decision == "" && rest != "" && rest[0] != '[' && strings.Trim(where, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" && strings.Contains(where, "_"):
		e.Message = s // a notice such as WEBSOCKET_MIDDLEWARE
		return sound
	case e.Binary == "" && loneActor(s, e):
		_, rest = cutRemarks(s)
	default:
		if address, protocol, _ := strings.Cut(where, "/"); protocol == "tcp" || protocol == "udp" {
			where = address
			e.Set("protocol", protocol)
		}
		if !hostPort(where, e) {
			return malformed
		}
	}
	if why := remarks(rest, e); why != sound {
		return why
	}
	return settleTraffic(e)
}

func cutRemarks(s string) (before, remarks string) {
	if i := strings.Index(s, " ["); i >= 0 {
		return trimRight(s[:i]), s[i+1:]
	}
	return s, ""
}

// loneActor reads a binary that has no destination after it.
func loneActor(s string, e *event.Event) bool {
	before, _ := cutRemarks(s)
	return !strings.Contains(before, " -> ") && actor(before, e)
}

// httpLine reads what follows the verdict of an HTTP event.
func httpLine(activity, s string, e *event.Event) fault {
	fits := func(s string) bool {
		method, _ := cutWord(s)
		return strings.EqualFold(method, activity) || activity == "OTHER" && method != "" && strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == ""
	}
	s, why := cutActor(s, e, fits)
	if why != sound {
		return why
	}
	if !fits(s) {
		return malformed
	}
	method, rest := cutWord(s)
	scheme, ok := "", method == "UNKNOWN"
	if rest != "" && rest[0] != '[' {
		s, rest = cutWord(rest)
		scheme, ok = url(s, e)
	}
	if !ok {
		return malformed
	}
	if why := remarks(rest, e); why != sound {
		return why
	}
	if method != "UNKNOWN" {
		e.Method = method
	}
	// The releases that print no engine print no port either, whatever it was.
	if e.Engine != "" || e.Rule == "" {
		implyPort(scheme, e)
	}
	return settleTraffic(e)
}

// remarks reads the brackets that end a line: [policy:R engine:E] [k:v ...
// reason:TEXT] [msg:TEXT]. A text runs to the line's last bracket.
func remarks(s string, e *event.Event) fault {
	if rest, ok := strings.CutPrefix(s, "[policy:"); ok {
		inside, rest, closed := strings.Cut(rest, "]")
		rule, engine, _ := strings.Cut(inside, " engine:")
		if !closed {
			return malformed
		}
		e.Rule, e.Engine, s = given(trimRight(rule)), given(trimRight(engine)), trimLeft(rest)
	}
	for s != "" {
		if s[0] != '[' || s[len(s)-1] != ']' {
			return malformed
		}
		for s = s[1:]; s[0] != ']'; s = trimLeft(s) {
			n := strings.IndexAny(s, ": ]")
			if n == 0 || s[n] != ':' {
				return malformed
			}
			key, value := s[:n], s[n+1:]
			switch key {
			case "reason":
				e.Reason = value[:len(value)-1]
				return sound
			case "msg":
				e.Message = value[:len(value)-1]
				return sound
			case "policy", "engine":
				return ambiguous
			}
			end := valueEnd(value)
			setOther(unescape(key), unescape(value[:end]), e)
			s = value[end:]
		}
		s = trimLeft(s[1:])
	}
	return sound
}

// valueEnd returns the end of an escaped value in text that ends with a bracket.
func valueEnd(s string) int {
	i := 0
	for ; i < len(s)-1 && s[i] != ' ' && s[i] != ']'; i++ {
		if s[i] == '\\' {
			i++
		}
	}
	return min(i, len(s)-1)
}

// maxFields bounds the named values that one line can add.
const maxFields = 64

// setOther records a value under a name that the log chose, which must not be
// one of the markers that only this package sets.
func setOther(name, value string, e *event.Event) {
	switch name {
	case PolicyLoad, PortImplied, ClosedByReload, Form:
	default:
		if len(e.Fields) < maxFields {
			e.Set(name, value)
		}
	}
}

// settleTraffic reads the request summary that a connection's or request's
// message or reason may be, and drops what only repeats the fields.
func settleTraffic(e *event.Event) fault {
	message, reason := maskIfCut(e.Message), maskIfCut(e.Reason)
	e.Message, e.Reason = "", ""
	if why, ok := summary(message, e); why != sound {
		return why
	} else if !ok && e.Decision == event.Deny && reason == "" {
		reason = message
	} else if !ok && message != reason {
		e.Message = message
	}
	if why, ok := summary(reason, e); why != sound {
		return why
	} else if !ok && reason != "" || e.Reason == "" && e.Decision == event.Deny {
		e.Reason = reason
	}
	// Only the start of a reason is the sandbox's own words.
	if e.Decision == event.Deny && e.Kind == event.Net &&
		(strings.HasPrefix(e.Reason, "L7 tunnel closed before inspection because policy changed") || strings.HasPrefix(e.Reason, "policy generation is stale")) {
		e.Decision, e.Activity = "", "close"
		e.Set(ClosedByReload, yes)
	}
	return sound
}

// maskIfCut masks truncated text before it is taken apart, since which parts
// survived the cut tells how long a secret before them was.
func maskIfCut(s string) string {
	if strings.HasSuffix(s, "...") {
		return mask.Line(s)
	}
	return s
}

// summary reads a text such as "L7_REQUEST audit GET host:443/path reason=...",
// and reports whether it is one.
func summary(s string, e *event.Event) (fault, bool) {
	if s == "" {
		return sound, false
	}
	prefix, rest := cutWord(s)
	verdict, rest := cutWord(rest)
	switch prefix {
	case "CONNECT", "CONNECT_L7", "FORWARD":
		return sound, (verdict == "allowed" || verdict == "denied") && strings.Count(rest, " ") <= 1
	case "HTTP_REQUEST":
		if strings.Contains(rest, " credentials_injected=true") {
			e.Set("credentials_injected", yes)
		}
		return sound, true
	case "JSONRPC_L7_REQUEST":
		verdict = strings.TrimPrefix(verdict, "decision=")
	case "L7_REQUEST", "FORWARD_L7", "FORWARD_GRAPHQL_L7", "GRAPHQL_L7_REQUEST", "WEBSOCKET_L7_REQUEST":
		_, rest = cutWord(rest) // the method
		_, rest = cutWord(rest) // host, port and path
	default:
		return sound, false
	}
	if decisionOf(verdict) == "" {
		return sound, false
	}
	requestDetails(rest, e)
	return refine(verdict, e), true
}

// refine holds a request's own verdict against the action printed for it, which
// is ALLOWED for a violation in audit mode too.
func refine(verdict string, e *event.Event) fault {
	decision := decisionOf(verdict)
	if e.Decision != "" && (e.Decision == event.Deny) != (decision == event.Deny) {
		return conflict
	}
	if e.Decision != event.Audit {
		e.Decision = decision
	}
	if verdict == "allow_upgrade" {
		e.Set(Upgrade, yes)
	}
	return sound
}

// requestDetails reads the GraphQL or JSON-RPC details of a request, and its reason.
func requestDetails(s string, e *event.Event) {
	if reason, ok := strings.CutPrefix(s, "reason="); ok {
		e.Reason = reason
		return
	}
	// A client names its tools, so the last reason is the sandbox's.
	end := strings.LastIndex(s, " reason=")
	complete := end >= 0 || !strings.HasSuffix(s, "...")
	if end >= 0 {
		s, e.Reason = s[:end], s[end+len(" reason="):]
	}
	if operations, ok := strings.CutPrefix(s, "graphql_ops="); ok && complete {
		e.Set(GraphQL, given(operations))
	} else if problem, ok := strings.CutPrefix(s, "graphql_error="); ok {
		e.Set("graphql_error", strings.Trim(problem, `"`))
	} else if list, ok := strings.CutPrefix(s, "rule_methods="); ok {
		// A list that was cut short is left out: part of one would pass for all of it.
		methods, tools, hasTools := strings.Cut(list, " tools=")
		if hasTools || complete {
			e.Set(RPCMethods, given(methods))
		}
		if before, _, found := strings.CutLast(tools, " http_method="); found {
			tools, complete = before, true
		}
		if tools = given(tools); complete {
			e.Set(RPCTools, tools)
			if !strings.Contains(tools, ",") {
				e.Tool = tools
			}
		}
	}
}
