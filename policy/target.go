package policy

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"receipts/internal/automata"
)

const (
	maxPath      = 4096
	maxToolName  = 128
	encodedSlash = "%2F"
	alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

var (
	pathBytes   = automata.Bytes(alphanumeric + "-._~!$&'()*+,=:@") // never encoded in a canonical path
	methodBytes = automata.Bytes(alphanumeric + "!#$%&'*+-.^_`|~")
	toolBytes   = automata.Bytes(alphanumeric + "_.-")

	hostGlobBytes = automata.Bytes(alphanumeric + "_.-*?[]!^{},")
)

func madeOf(s string, set *automata.Set) bool {
	for i := range len(s) {
		if !set.Has(s[i]) {
			return false
		}
	}
	return s != ""
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// CanonicalPath returns the form of a request's path that rules are matched
// against, or false if OpenShell rejects the path. An encoded slash stays encoded.
func CanonicalPath(path string) (string, bool) {
	rest, rooted := strings.CutPrefix(path, "/")
	if !rooted || len(path) > maxPath {
		return "", false
	}
	if isTidy(path) {
		return path, true
	}
	out := make([]byte, 0, 128)
	var starts []int // of the segments in out
	for more := true; more; {
		var raw string
		raw, rest, more = strings.Cut(rest, "/")
		segment, ok := canonicalSegment(raw)
		if !ok || segment == ".." && len(starts) == 0 {
			return "", false
		}
		switch segment {
		case "..":
			out, starts = out[:starts[len(starts)-1]], starts[:len(starts)-1]
			fallthrough
		case "", ".":
			if !more {
				out = append(out, '/')
			}
		default:
			starts = append(starts, len(out))
			out = append(append(out, '/'), segment...)
		}
	}
	return string(out), true
}

// isTidy reports whether a path has nothing to encode and no segment that is empty
// or starts with a dot, as most have not.
func isTidy(path string) bool {
	for i := 1; i < len(path); i++ {
		if c := path[i]; c != '/' && !pathBytes.Has(c) || path[i-1] == '/' && (c == '/' || c == '.') {
			return false
		}
	}
	return true
}

func canonicalSegment(raw string) (string, bool) {
	if raw == "" || madeOf(raw, &pathBytes) {
		return raw, true
	}
	decoded, err := url.PathUnescape(raw)
	if err != nil || strings.ContainsFunc(decoded, isControl) || strings.ContainsFunc(raw, func(r rune) bool { return r == '#' || r > '~' }) {
		return "", false
	}
	decoded, _, _ = strings.Cut(decoded, ";")
	var out []byte
	for _, c := range []byte(decoded) {
		if pathBytes.Has(c) {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out), true
}

// CanonicalPaths matches the strings that CanonicalPath can return, at any length.
var CanonicalPaths = sync.OnceValue(func() *automata.Pattern {
	const start, slash, dot, dots, name, percent = 0, 1, 2, 3, 4, 5
	one := automata.Bytes
	moves := []automata.Move{{From: start, On: one("/"), To: slash}, {From: name, On: one("/"), To: slash}}
	for from := slash; from <= name; from++ {
		moves = append(moves,
			automata.Move{From: from, On: one("."), To: min(from+1, name)},
			automata.Move{From: from, On: pathBytes.Without(one(".")), To: name},
			automata.Move{From: from, On: one("%"), To: percent})
	}
	// After "%" and a first digit comes a state for each set of second digits.
	const hex = "0123456789ABCDEF"
	states := map[automata.Set]int{}
	for high := 2; high < 16; high++ {
		var lows automata.Set
		for low := range 16 {
			if c := byte(high<<4 | low); !pathBytes.Has(c) && c != ';' && c != 0x7f {
				lows = lows.Or(one(hex[low : low+1]))
			}
		}
		if states[lows] == 0 {
			states[lows] = percent + 1 + len(states)
			moves = append(moves, automata.Move{From: states[lows], On: lows, To: name})
		}
		moves = append(moves, automata.Move{From: percent, On: one(hex[high : high+1]), To: states[lows]})
	}
	return automata.Machine([]int{slash, name}, moves...)
})

// HasEncodedSlash reports whether a path needs allow_encoded_slash.
func HasEncodedSlash(path string) bool {
	return strings.Contains(path, "%") && (strings.Contains(path, encodedSlash) || strings.Contains(path, "%2f"))
}

// EncodedSlashes matches the canonical paths that need allow_encoded_slash.
var EncodedSlashes = sync.OnceValue(func() *automata.Pattern {
	return automata.Compile(automata.Seq(automata.Anything(), automata.Text(encodedSlash), automata.Anything()))
})

// StrictToolNames matches the MCP tool names that are accepted by default.
var StrictToolNames = sync.OnceValue(func() *automata.Pattern {
	var moves []automata.Move
	var accepting []int
	for length := range maxToolName {
		moves = append(moves, automata.Move{From: length, On: toolBytes, To: length + 1})
		accepting = append(accepting, length+1)
	}
	return automata.Machine(accepting, moves...)
})

// parseQuery differs from url.ParseQuery in that ";" is an ordinary character.
func parseQuery(query string) (map[string][]string, bool) {
	if query == "" {
		return nil, true
	}
	values := map[string][]string{}
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		rawKey, rawValue, _ := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(rawKey)
		value, valueErr := url.QueryUnescape(rawValue)
		if keyErr != nil || valueErr != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, false
		}
		values[key] = append(values[key], value)
	}
	return values, !strings.ContainsFunc(query, func(r rune) bool { return r == '#' || isControl(r) })
}
