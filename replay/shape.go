package replay

import (
	"slices"
	"strings"

	"receipts/ingest/mask"
	"receipts/policy"
)

// IsID reports whether a segment of a path names one thing among many: a number,
// date, UUID, hash, ticket such as OPS-12, or long word with digits in it. A
// version such as v1 and a name such as oauth2 do not.
func IsID(segment string) bool {
	var digits, hex, upper, letters, changes int
	wasDigit := false
	for i := range len(segment) {
		c := segment[i]
		isDigit := '0' <= c && c <= '9'
		switch lower := c | 0x20; {
		case isDigit:
			digits++
		case 'a' <= lower && lower <= 'z':
			if letters++; lower <= 'f' {
				hex++
			}
			if c != lower {
				upper++
			}
		case c != '-' && c != '_':
			return false
		}
		if i > 0 && isDigit != wasDigit {
			changes++
		}
		wasDigit = isDigit
	}
	switch {
	case digits == 0:
		return false
	case letters == 0, letters == hex && len(segment) >= 7:
		return true
	case upper == letters && wasDigit && changes == 1 && strings.Contains(segment, "-"):
		return true
	}
	return len(segment) >= 8 && (changes >= 4 || digits >= 5)
}

// appendShape appends a path with one byte in the place of each id.
func appendShape(b []byte, path string, id byte) (_ []byte, hasID bool) {
	copied, start, digits := 0, 0, 0
	for i := 0; i <= len(path); i++ {
		if i < len(path) && path[i] != '/' {
			if path[i]-'0' <= 9 {
				digits++
			}
			continue
		}
		if digits > 0 && (digits == i-start || IsID(path[start:i])) {
			b, copied, hasID = append(append(b, path[copied:start]...), id), i, true
		}
		start, digits = i+1, 0
	}
	return append(b, path[copied:]...), hasID
}

// appendKey appends a path's shape, a separator, and whatever else sets it apart.
func appendKey(key []byte, path string, sharp []policy.Glob) []byte {
	key, hasID := appendShape(key, path, '*')
	if key = append(key, separator...); !hasID {
		return key
	}
	if key = append(key, '#'); strings.Contains(path, "*") { // which stars are ids?
		key, _ = appendShape(key, path, separator[0])
	}
	switch {
	case sharp == nil:
		return key
	case masked(path):
		return append(key, path...)
	}
	return appendMatches(key, sharp, path)
}

func masked(s string) bool { return strings.Contains(s, mask.Mark) }

// pathGlobs returns every pattern that endpoints hold a path to.
func pathGlobs(endpoints []*policy.Endpoint) (globs []policy.Glob) {
	seen := map[string]bool{"": true, "**": true, "/**": true}
	for _, e := range endpoints {
		if e.Route.Text != "" {
			globs = append(globs, e.Route, e.Scope)
		}
		for _, m := range slices.Concat(e.Allows, e.Denies) {
			if m.Kind == policy.OnRequest && !seen[m.Path.Text] {
				seen[m.Path.Text], globs = true, append(globs, m.Path)
			}
		}
	}
	return globs
}

// sharpGlobs returns the patterns for a host that might match one id and not another.
func sharpGlobs(policies []*policy.Policy, host string) (sharp []policy.Glob) {
	for _, p := range policies {
		endpoints := p.OnHost(host)
		if masked(host) {
			endpoints = p.Endpoints()
		}
		sharp = append(sharp, slices.DeleteFunc(pathGlobs(endpoints), func(g policy.Glob) bool { return !seesIDs(g) })...)
	}
	return sharp
}

// seesIDs reports whether a pattern might match one id and not another.
func seesIDs(g policy.Glob) bool {
	for segment := range strings.SplitSeq(g.Text, "/") {
		if segment != "*" && segment != "**" && (IsID(segment) || strings.ContainsAny(segment, `*?[{\`)) {
			return true
		}
	}
	return false
}

// appendMatches appends which of globs match a path.
func appendMatches(b []byte, globs []policy.Glob, path string) []byte {
	canonical, ok := policy.CanonicalPath(path)
	if !ok {
		return append(b, '!')
	}
	for i, g := range globs {
		if g.Match(canonical) {
			b = appendInt(append(b, '='), i)
		}
	}
	return appendFlag(b, policy.HasEncodedSlash(canonical))
}
