package replay

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"receipts/ingest/mask"
	"receipts/internal/automata"
	"receipts/policy"
)

// What a mask.Mark may stand for in each place.
var (
	labelBytes   = automata.Bytes("abcdefghijklmnopqrstuvwxyz0123456789-_")
	nameBytes    = labelBytes.Without(automata.Bytes("-")).Or(automata.Range('A', 'Z'))
	toolBytes    = nameBytes.Or(automata.Bytes("-."))
	segmentBytes = toolBytes.Or(automata.Bytes("~!$&'()*+,=:@"))
	textBytes    = automata.Range(' ', '~')
	fileBytes    = textBytes.Without(automata.Bytes("/"))
)

// unmask returns one string for each way in which globs can treat a text whose
// marks stand for one or more bytes of a set.
func (h *hearing) unmask(text string, set automata.Set, globs []policy.Glob, within ...*automata.Pattern) (members []string) {
	if !masked(text) {
		return []string{text}
	}
	var parts []automata.Expr
	for i, known := range strings.Split(text, mask.Mark) {
		if i > 0 {
			parts = append(parts, automata.OneOf(set), automata.Repeat(automata.OneOf(set)))
		}
		parts = append(parts, automata.Text(known))
	}
	plain := strings.ReplaceAll(text, mask.Mark, "unknown")
	start, _, _ := strings.Cut(text, mask.Mark)
	possible := slices.DeleteFunc(patterns(globs), func(p *automata.Pattern) bool { return start != "" && !p.MayStart(start) })
	classes, err := automata.Split(append(within, automata.Compile(automata.Seq(parts...))), possible, []string{plain}, &h.budget)
	if h.trial.Partial = h.trial.Partial || err != nil; len(classes) == 0 {
		return []string{plain}
	}
	for _, class := range classes {
		members = append(members, class.Member)
	}
	return members
}

// fill calls try with each message that r may have been, as far as s can tell.
func (h *hearing) fill(s *site, r *Request, try func(policy.Request)) {
	q := policy.Request{Host: s.host, Port: s.port, MCPVersion: r.MCPVersion}
	if r.Method == "" {
		try(q)
		return
	}
	lines, reason := h.lines(s, r, q)
	h.vary(reason, len(lines), func(i int) {
		upgrades := []bool{r.Upgrade == Yes}
		if r.Upgrade == NotRecorded && s.speaks(policy.WebSocket) {
			upgrades = append(upgrades, true)
		}
		queries := h.queries(s, &lines[i], r.Query)
		h.vary(RequestUnknown, len(upgrades), func(u int) {
			h.vary(QueryUnknown, len(queries), func(k int) {
				q := lines[i]
				q.Path, q.Upgrade = q.Path+queries[k], upgrades[u]
				bodies := h.bodies(s, r, q)
				h.vary(BodyUnknown, len(bodies), func(b int) { try(bodies[b]) })
			})
		})
	})
}

// lines fills in the method and path, and says why there may be several.
func (h *hearing) lines(s *site, r *Request, q policy.Request) (lines []policy.Request, reason string) {
	methods, reason := []string{r.Method}, MaskedValue
	if masked(r.Method) {
		methods, reason = []string{"GET", "HEAD", "POST", "OTHER"}, RequestUnknown
		for _, m := range s.matchers {
			if m.Kind == policy.OnRequest && m.Method != "*" && m.Method != "" && !slices.Contains(methods, m.Method) {
				methods = append(methods, m.Method)
			}
		}
	}
	var paths []string
	for _, path := range s.telling(r) {
		if r.Shape == "" {
			reason = RequestUnknown
		}
		hidden := segmentBytes
		if path == mask.Mark || r.Slashes {
			hidden = hidden.Or(automata.Bytes("/"))
		}
		if canonical, ok := policy.CanonicalPath(path); ok && masked(canonical) {
			path = canonical
		}
		paths = append(paths, h.unmask(path, hidden, s.paths, policy.CanonicalPaths())...)
	}
	for _, q.Method = range methods {
		for _, q.Path = range paths {
			lines = append(lines, q)
		}
	}
	return lines, reason
}

func (s *site) speaks(protocols ...string) bool {
	return slices.ContainsFunc(s.all, func(e *policy.Endpoint) bool { return slices.Contains(protocols, e.Protocol) })
}

// queries returns the queries worth trying, each with its "?". A repeated value
// can lose an allow or meet a deny, but so can leaving it out or sending it alone,
// so one value for each key is enough.
func (h *hearing) queries(s *site, q *policy.Request, logged string) []string {
	var asking []*policy.Matcher
	values := map[string][]policy.Glob{}
	for _, m := range s.matchers {
		if m.Query == nil {
			continue
		}
		// A message may be judged as the upgrade that it followed: see decide.
		path, _ := policy.CanonicalPath(q.Path)
		if m.MatchesLine(q.Method, path) || q.Method == policy.WebSocketText && m.MatchesLine(http.MethodGet, path) {
			asking = append(asking, m)
			for _, p := range m.Query {
				values[p.Key] = append(values[p.Key], p.Values...)
			}
		}
	}
	if asking == nil {
		return []string{""}
	}
	if keys, whole := queryKeys(logged); whole {
		return h.combine(keys, values, asking)
	}
	queries := []string{""}
	for _, m := range asking {
		var keys []string
		for _, p := range m.Query {
			keys = append(keys, p.Key)
		}
		queries = append(queries, h.combine(keys, values, asking)...)
	}
	return queries
}

// queryKeys returns the keys of a logged query, if each is readable and there once.
func queryKeys(query string) (keys []string, whole bool) {
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		key, err := url.QueryUnescape(name)
		if err != nil || key == "" || masked(key) || slices.Contains(keys, key) {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}

// affordable cuts a list of ways short if it is past the limits.
func (h *hearing) affordable[T any](ways []T) []T {
	if h.budget.Spend(len(ways)*stepsPerWay) != nil || len(ways) > maxCases {
		h.trial.Partial = true
		return ways[:1]
	}
	return ways
}

// A way is the start of a query, and which matchers it has met so far, a flag for each.
type way struct{ query, met string }

// combine returns a query with these keys for each set of asking that one can meet.
func (h *hearing) combine(keys []string, values map[string][]policy.Glob, asking []*policy.Matcher) (queries []string) {
	ways := []way{{"?", strings.Repeat("+", len(asking))}}
	for _, key := range keys {
		if values[key] == nil {
			continue
		}
		var longer []way
		seen := map[string]bool{}
		for _, value := range append(h.unmask(mask.Mark, textBytes, values[key]), "") {
			for i := 0; i < len(ways) && h.budget.Spend(stepsPerMatcher*len(asking)) == nil; i++ {
				if met := ways[i].meets(asking, key, value); !seen[met] {
					seen[met], longer = true, append(longer, way{ways[i].query + "&" + url.QueryEscape(key) + "=" + url.QueryEscape(value), met})
				}
			}
		}
		if longer == nil {
			longer = ways // the budget is spent, which affordable notes
		}
		ways = h.affordable(longer)
	}
	for _, w := range ways {
		queries = append(queries, w.query)
	}
	return queries
}

// meets returns w.met as it is with one more parameter.
func (w way) meets(asking []*policy.Matcher, key, value string) string {
	refuses := func(p policy.Parameter) bool { return p.Key == key && !p.Match(value) }
	met := make([]byte, 0, len(asking))
	for i, m := range asking {
		met = appendFlag(met, w.met[i] == '+' && !slices.ContainsFunc(m.Query, refuses))
	}
	return string(met)
}
