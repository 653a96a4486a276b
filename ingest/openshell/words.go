package openshell

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"receipts/event"
)

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimLeft(s string) string {
	for s != "" && isBlank(s[0]) {
		s = s[1:]
	}
	return s
}

func trimRight(s string) string {
	for s != "" && (isBlank(s[len(s)-1]) || s[len(s)-1] == '\r' || s[len(s)-1] == '\n') {
		s = s[:len(s)-1]
	}
	return s
}

// cutWord returns the first word of s and what follows its padding.
func cutWord(s string) (word, rest string) {
	i := 0
	for i < len(s) && (s[i] > ' ' || !isBlank(s[i])) {
		i++
	}
	return s[:i], trimLeft(s[i:])
}

// cutBracket returns what the [...] at the start of s holds, without padding.
func cutBracket(s string) (inside, rest string, ok bool) {
	if !strings.HasPrefix(s, "[") {
		return "", s, false
	}
	end := strings.IndexByte(s, ']')
	if end < 0 {
		return "", s, false
	}
	return trimRight(trimLeft(s[1:end])), trimLeft(s[end+1:]), true
}

func countDigits(s string) int {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return n
}

func allDigits(s string) bool { return s != "" && countDigits(s) == len(s) }

// whole undoes the 443.0 that a data frame makes of 443.
func whole(s string) string { return strings.TrimSuffix(s, ".0") }

// number reads a count that is no greater than limit.
func number(s string, limit int) (int, bool) {
	if s = whole(s); !allDigits(s) {
		return 0, false
	}
	n, err := strconv.Atoi(s)
	return n, err == nil && n <= limit
}

const (
	maxPort = 65535
	maxPID  = 1<<31 - 1
)

// keyLength returns the length of the lower-case key that s starts with, if sep follows it.
func keyLength(s string, sep byte) int {
	n := 0
	for n < len(s) && (s[n]-'a' < 26 || n > 0 && (s[n] == '_' || s[n] == '.' || s[n]-'0' <= 9)) {
		n++
	}
	if n == len(s) || s[n] != sep {
		return 0
	}
	return n
}

// given returns s, unless it is the dash that stands for nothing.
func given(s string) string {
	if s == "-" {
		return ""
	}
	return s
}

// lower is strings.ToLower without the allocation for the usual words.
func lower(s string) string {
	switch s {
	case "OPEN", "Open":
		return "open"
	case "CLOSE", "Close":
		return "close"
	}
	return strings.ToLower(s)
}

// hostPort reads host{:port}. An IPv6 address may come without brackets, and
// then the port follows the last colon.
func hostPort(s string, e *event.Event) bool {
	if strings.IndexByte(s, '@') >= 0 { // the quicker search
		s = s[strings.LastIndexByte(s, '@')+1:]
	}
	host, port := s, ""
	if colon := strings.LastIndexByte(s, ':'); colon >= 0 {
		host, port = s[:colon], s[colon+1:]
		if strings.IndexByte(host, ':') >= 0 {
			if host = strings.Trim(host, "[]"); !isAddress(host) || !allDigits(port) {
				e.Host = strings.Trim(s, "[]")
				return isAddress(e.Host)
			}
		}
		var ok bool
		if e.Port, ok = number(port, maxPort); !ok {
			return false
		}
	}
	e.Host = host
	return host != "" && !hasAny(host, &notInHost)
}

var notInHost = [256]bool{'[': true, ']': true, '(': true, ')': true, '/': true, '\\': true, '>': true}

func hasAny(s string, set *[256]bool) bool {
	for i := range len(s) {
		if set[s[i]] {
			return true
		}
	}
	return false
}

func isAddress(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

// target reads a request's path and query.
func target(s string, e *event.Event) {
	path, query, hasQuery := strings.Cut(s, "?")
	if e.Path = path; hasQuery {
		e.Query = query
	}
}

// url reads a request's URL and returns its scheme.
func url(s string, e *event.Event) (scheme string, ok bool) {
	if n := keyLength(s, ':'); n > 0 && strings.HasPrefix(s[n:], "://") {
		scheme, s = s[:n], s[n+3:]
	}
	end := 0
	for end < len(s) && s[end] != '/' && s[end] != '?' {
		end++
	}
	target(s[end:], e)
	return scheme, end == 0 || hostPort(s[:end], e)
}

// implyPort fills in the port that a scheme stands for, if none was printed.
func implyPort(scheme string, e *event.Event) {
	if e.Port != 0 || e.Host == "" {
		return
	}
	switch scheme {
	case "http", "ws":
		e.Port = 80
	case "https", "wss":
		e.Port = 443
	default:
		return
	}
	e.Set(PortImplied, yes)
}

// isDate reports whether s starts like 2026-08-03.
func isDate(s string) bool { return len(s) >= 10 && s[4] == '-' && s[7] == '-' && countDigits(s) == 4 }

// utc returns an RFC 3339 time in UTC with all its digits, or "" if it names no zone.
func utc(s string) string {
	const seconds = len("2006-01-02T15:04:05")
	if len(s) <= seconds || !isDate(s) {
		return ""
	}
	if s[10] == 'T' && s[len(s)-1] == 'Z' {
		return s // Event.Validate checks the rest
	}
	zone := seconds
	if s[zone] == '.' {
		zone += 1 + countDigits(s[zone+1:])
	}
	t, err := time.Parse("2006-01-0215:04:05Z0700", s[:10]+s[11:seconds]+strings.Replace(s[zone:], ":", "", 1))
	if err != nil {
		return ""
	}
	return format(t, strings.TrimPrefix(s[seconds:zone], "."))
}

// unix formats whole seconds and the digits of a fraction, which a float would round.
func unix(seconds, fraction string) string {
	const lastSecond = 253402300799 // of the year 9999
	n, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || n < 0 || n > lastSecond || fraction != "" && !allDigits(fraction) {
		return ""
	}
	return format(time.Unix(n, 0), fraction)
}

func format(t time.Time, fraction string) string {
	var buffer [40]byte
	b := t.UTC().AppendFormat(buffer[:0], time.RFC3339)
	if fraction != "" {
		b = append(append(append(b[:len(b)-1], '.'), fraction...), 'Z')
	}
	return string(b)
}
