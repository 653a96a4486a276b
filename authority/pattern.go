package authority

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"receipts/authority/action"
	"receipts/authority/shell"
	"receipts/ingest/mask"
	"receipts/internal/address"
	"receipts/internal/automata"
)

// A Pattern is a set of strings. It has Forms, Regexp or Range.
type Pattern struct {
	Text string // as its author wrote it

	Forms  []*automata.Pattern // it matches what any of them does
	Regexp *regexp.Regexp      // searched for; no containment can be decided on it
	Range  netip.Prefix
	Fold   bool // values are put in lower case first

	mu      sync.Mutex
	answers map[question]truth
}

// Glob compiles a pattern of a grants file. It is Python's fnmatch, so "*"
// crosses "/", except that a leading "**/" and a trailing "/**" may stand for nothing.
func Glob(text string) (*Pattern, error) {
	p := &Pattern{Text: text}
	globs := []string{text}
	if rest, ok := strings.CutPrefix(text, "**/"); ok {
		globs = append(globs, rest)
	}
	for _, glob := range globs {
		if rest, ok := strings.CutSuffix(glob, "/**"); ok {
			globs = append(globs, rest)
		}
	}
	for _, glob := range globs {
		if strings.Contains(glob, "/**/") {
			globs = append(globs, strings.ReplaceAll(glob, "/**/", "/"))
		}
	}
	for _, glob := range globs {
		form, err := automata.Fnmatch(glob)
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", text, err)
		}
		p.Forms = append(p.Forms, form)
	}
	return p, nil
}

func (p *Pattern) match(s string) bool {
	if p.Fold {
		s = strings.ToLower(s)
	}
	for _, form := range p.Forms {
		if form.Match(s) {
			return true
		}
	}
	if p.Range.IsValid() {
		addr, ok := address.Parse(s)
		return ok && p.Range.Contains(addr)
	}
	return p.Regexp != nil && p.Regexp.MatchString(s)
}

// matchAny tests a value against the test's patterns. A value may stand for many
// strings: it surely matches if all of them do, and may if some do.
func (t *Test) matchAny(v *action.Value, how stance) truth {
	if t.Field.kind == fieldEvidence && strings.Contains(v.Text, "..") {
		v = &action.Value{Text: action.CleanName(v.Text), Near: []string{v.Text}}
	}
	near := v.Near
	if how == allowing {
		near = nil
	}
	if !v.Every && (t.AsWritten || !v.Tree && !v.Loose && isPlain(v.Text)) {
		return truthOf(t.matchSpellings(v, near))
	}
	result := t.matchMany(v.Text, v, how)
	for _, others := range [][]string{v.Also, near} {
		for _, text := range others {
			result = max(result, t.matchMany(text, v, how))
		}
	}
	return result
}

// isPlain reports whether text stands for itself alone.
func isPlain(text string) bool { return shell.Literal(text) && !strings.Contains(text, mask.Mark) }

// matchSpellings reports whether a pattern matches v's text, another spelling of it, or one of near.
func (t *Test) matchSpellings(v *action.Value, near []string) bool {
	var has uint64
	if t.needs != nil {
		has = pairs(v.Text) | pairsBeyond(v.Text, v.Also) | pairsBeyond(v.Text, near)
	}
	for i, p := range t.Patterns {
		if i < len(t.needs) && t.needs[i]&^has != 0 {
			continue
		}
		if p.match(v.Text) || slices.ContainsFunc(v.Also, p.match) || slices.ContainsFunc(near, p.match) {
			return true
		}
	}
	return false
}

func (t *Test) matchMany(text string, v *action.Value, how stance) truth {
	result, known := no, endsOf(text, v.Tree && how == objecting)
	for _, p := range t.Patterns {
		result = max(result, p.matchMany(text, known, v, how))
	}
	return result
}

// prepare works out the short cuts of a test whose patterns will not change.
func (t *Test) prepare() {
	const few = 2 // patterns, which are quicker to try than to sieve
	for _, p := range t.Patterns {
		t.anything = t.anything || p.Text == "*"
		if p.Text != "" && p.Forms != nil && !strings.ContainsAny(p.Text, "*?[") && isPlain(p.Text) {
			t.words = append(t.words, p.Text)
		}
		if len(t.Patterns) > few {
			t.needs = append(t.needs, p.needs())
		}
	}
}

// pairsBeyond returns at least the pairs that others have and text has not.
func pairsBeyond(text string, others []string) (bits uint64) {
	for _, other := range others {
		if len(other) > 1 && strings.HasSuffix(text, other[1:]) { // as a path's shorter spellings do
			other = other[:2]
		}
		bits |= pairs(other)
	}
	return bits
}

// pairs hashes each pair of neighbouring bytes to one of 64 bits.
func pairs(s string) (bits uint64) {
	for i := 1; i < len(s); i++ {
		bits |= 1 << ((s[i-1]*13 + s[i]) % 64)
	}
	return bits
}

// needs returns bits that the pairs of every match have, which rules out most
// patterns of a long list at one step each.
func (p *Pattern) needs() uint64 {
	if p.Fold || p.Regexp != nil || p.Range.IsValid() {
		return 0
	}
	bits := ^uint64(0)
	for _, form := range p.Forms {
		prefix, inner, suffix := form.Literals()
		bits &= pairs(prefix) | pairs(inner) | pairs(suffix)
	}
	return bits
}

// matchMany is match for one spelling of a value that stands for many strings.
func (p *Pattern) matchMany(text string, known ends, v *action.Value, how stance) truth {
	if v.Every && p.Forms != nil {
		return p.ask(question{text: text, every: true, covers: how == allowing})
	}
	if p.match(text) {
		// A star takes in a mark with all that it stands for; "?" and a class do not.
		exact := shell.Literal(text) || p.Forms == nil || !strings.ContainsAny(p.Text, "?[") || p.ask(question{text: text, covers: true}) == yes
		if how == objecting || exact && (!v.Loose || strings.Trim(p.Text, "*") == "") {
			return yes
		}
		return doubtOf(v)
	}
	tree := v.Tree && how == objecting
	if p.Forms == nil && (v.Open() || v.Every) || p.mayHave(known) && p.ask(question{text: text, tree: tree}) != no {
		return doubtOf(v)
	}
	return no
}

// ends is the text that all the strings of a value start and end with.
type ends struct{ start, end string }

func endsOf(text string, tree bool) ends {
	text = strings.ReplaceAll(text, mask.Mark, shell.Hole)
	e := ends{shell.Known(text), text}
	for !shell.Literal(e.end) {
		e.end = e.end[len(shell.Known(e.end))+len(shell.Hole):]
	}
	if tree {
		if e.end = ""; text == "." {
			e.start = ""
		}
	}
	return e
}

// mayHave is a quick test that is false only if no match has these ends.
func (p *Pattern) mayHave(e ends) bool {
	return p.Fold || slices.ContainsFunc(p.Forms, func(form *automata.Pattern) bool {
		prefix, _, suffix := form.Literals()
		return (strings.HasPrefix(e.start, prefix) || strings.HasPrefix(prefix, e.start)) &&
			(strings.HasSuffix(e.end, suffix) || strings.HasSuffix(suffix, e.end))
	})
}

// A question is whether a pattern shares a string with a value, or covers it.
type question struct {
	text                string
	every, tree, covers bool
}

const (
	mostAnswers    = 1024
	questionBudget = 1 << 20
)

func (p *Pattern) ask(q question) truth {
	if len(q.text) > automata.MaxGlob {
		return unresolved
	}
	p.mu.Lock()
	answer, ok := p.answers[q]
	p.mu.Unlock()
	if ok {
		return answer
	}
	answer = p.answer(q)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answers == nil || len(p.answers) >= mostAnswers {
		p.answers = map[question]truth{}
	}
	q.text = strings.Clone(q.text)
	p.answers[q] = answer
	return answer
}

func (p *Pattern) answer(q question) truth {
	text := strings.ReplaceAll(q.text, mask.Mark, shell.Hole)
	if p.Fold {
		text = strings.ToLower(text)
	}
	value, err := valuePattern(text, q)
	if err != nil {
		return unresolved
	}
	budget := automata.Budget(questionBudget)
	var found bool
	if q.covers {
		_, found, err = automata.Outside(value, p.Forms, &budget)
	} else {
		_, found, err = automata.Common([]*automata.Pattern{value, automata.Union(p.Forms...)}, &budget)
	}
	if err != nil {
		return unresolved
	}
	return truthOf(found != q.covers)
}

// valuePattern returns the strings that a value with marks stands for.
func valuePattern(text string, q question) (*automata.Pattern, error) {
	if q.every {
		return automata.Fnmatch(strings.ReplaceAll(text, shell.Hole, "*"))
	}
	anyByte := func(except string) automata.Expr { return automata.OneOf(automata.Bytes(except).Not()) }
	if q.tree && text == "." {
		return automata.Compile(automata.Seq(anyByte("/~"), automata.Anything())), nil
	}
	var parts []automata.Expr
	for i, r := range text {
		first := anyByte("/")
		if i == 0 {
			first = anyByte("/.~")
		} else if text[i-1] == '/' { // a shell's wildcard does not match a leading dot
			first = anyByte("/.")
		}
		switch string(r) {
		case shell.Hole:
			parts = append(parts, automata.Anything())
		case shell.One:
			parts = append(parts, first)
		case shell.Star:
			run := automata.Seq(first, automata.Repeat(anyByte("/")))
			if (i == 0 || text[i-1] == '/') && strings.HasPrefix(text[i:], shell.Star+".") {
				parts = append(parts, run)
			} else {
				parts = append(parts, automata.Alt(run, automata.Text("")))
			}
		default:
			parts = append(parts, automata.Text(string(r)))
		}
	}
	if q.tree {
		below := automata.Seq(automata.Text("/"), automata.Anything())
		if text == "/" {
			below = automata.Anything()
		}
		parts = append(parts, automata.Alt(below, automata.Text("")))
	}
	return automata.Compile(automata.Seq(parts...)), nil
}
