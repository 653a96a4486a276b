package tighten

import (
	"slices"
	"strings"

	"receipts/policy"
	"receipts/replay"
)

// manyPatterns is how many path patterns one method gets before siblings are folded.
const manyPatterns = 16

// patternLimit returns how many one method of one host gets before they are cut
// short. They share a budget, since OpenShell takes policies of up to 256 KiB.
func patternLimit(requests []*replay.Request) int {
	const budget, least, most = 4000, 4, 64
	methods := map[[2]string]bool{}
	for i, r := range requests {
		if i == 0 || r.Flow != requests[i-1].Flow {
			methods[[2]string{r.Host, r.Method}] = true
		}
	}
	return min(max(budget/max(len(methods), 1), least), most)
}

// canonicalPath returns a request's first path as a policy sees it, or "" if it is not known.
func canonicalPath(r *replay.Request) string {
	if r.Shape == "" {
		return ""
	}
	canonical, _ := policy.CanonicalPath(r.FirstPath())
	return canonical
}

// globOf returns a glob for all of a request's paths, or "" if they are not known.
// Every id becomes "*", or with exact only those that were seen to vary.
func globOf(r *replay.Request, exact bool) string {
	if r.Shape == "" {
		return ""
	}
	path := r.FirstPath()
	if !exact && literal(path) == path && !hidden(path) && canonicalPath(r) == path {
		return r.Shape
	}
	return globLike(path, r.Slashes, func(segment int) bool { return !exact || r.Varies(segment) })
}

// globLike returns a glob for a logged path, with "*" for what is masked and for
// the ids that are open. With slashes, a mask may hide several segments.
func globLike(path string, slashes bool, open func(segment int) bool) string {
	canonical, _ := policy.CanonicalPath(path)
	segments := strings.Split(canonical, "/")
	for i, segment := range segments {
		switch {
		case hidden(segment) && slashes:
			return strings.Join(append(segments[:i], "**"), "/")
		// Segments are numbered as they were logged, which tidying changes.
		case hidden(segment), replay.IsID(segment) && (canonical != path || open(i)):
			segments[i] = "*"
		default:
			segments[i] = literal(segment)
		}
	}
	return strings.Join(segments, "/")
}

// literal writes part of a canonical path so that it is neither a glob nor,
// to policy.Load, an unfilled placeholder.
func literal(s string) string {
	if !strings.Contains(s, "*") && !strings.Contains(s, "$(") && !strings.Contains(s, "__") {
		return s
	}
	s = strings.ReplaceAll(strings.ReplaceAll(s, "*", "[*]"), "$(", "$[(]")
	if s != strings.ToLower(s) {
		s = strings.ReplaceAll(s, "__", "_[_]")
	}
	return s
}

// generalise returns globs that cover the given ones: the same if there are few;
// else with many siblings as "*"; else cut short with "**". fits says whether a
// wider glob may be used.
func generalise(globs []string, limit int, fits func(glob string) bool) []string {
	globs = sortedSet(globs)
	deepest := 0
	for _, glob := range globs {
		deepest = max(deepest, strings.Count(glob, "/"))
	}
	for depth := 1; depth < deepest && len(globs) > manyPatterns; depth++ {
		globs = foldSiblings(globs, depth, fits)
	}
	for depth := deepest - 1; depth >= 0 && len(globs) > limit; depth-- {
		globs = widen(globs, fits, func(glob string) (parent, rest string) {
			parent, _, _ = splitAt(glob, depth)
			return parent, "**"
		})
	}
	return globs
}

// splitAt cuts a glob around its segment at a depth, counted from 0 after the
// first slash. The parent ends in a slash, or is empty if there is no such segment.
func splitAt(glob string, depth int) (parent, name, below string) {
	for i := range len(glob) {
		if glob[i] != '/' {
			continue
		}
		if depth--; depth < 0 {
			name, _, _ = strings.Cut(glob[i+1:], "/")
			return glob[:i+1], name, glob[i+1+len(name):]
		}
	}
	return "", "", ""
}

// foldSiblings makes a segment "*" where it has more than a few names under one
// parent. The globs are sorted, so those under one parent are side by side.
func foldSiblings(globs []string, depth int, fits func(string) bool) []string {
	crowded := map[string]bool{}
	var last string
	var names []string
	for _, glob := range globs {
		parent, name, _ := splitAt(glob, depth)
		if parent != last {
			last, names = parent, names[:0]
		}
		if parent != "" && len(names) <= few && !slices.Contains(names, name) {
			if names = append(names, name); len(names) > few {
				crowded[parent] = true
			}
		}
	}
	if len(crowded) == 0 {
		return globs
	}
	return widen(globs, fits, func(glob string) (parent, rest string) {
		if parent, name, below := splitAt(glob, depth); name != "**" && crowded[parent] {
			return parent, "*" + below
		}
		return "", ""
	})
}

// widen replaces each glob that has a wider one, which is a parent and a rest, if that fits.
func widen(globs []string, fits func(string) bool, wider func(glob string) (parent, rest string)) []string {
	var wide, last string // the latest wider glob, and its parent
	var ok bool
	for i, glob := range globs {
		parent, rest := wider(glob)
		if parent == "" {
			continue
		}
		if parent != last || rest != wide[len(last):] {
			wide, last = parent+rest, parent
			ok = fits(wide)
		}
		if ok {
			globs[i] = wide
		}
	}
	return sortedSet(slices.Compact(globs))
}
