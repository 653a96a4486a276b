package authority

import (
	"slices"
	"strings"

	"receipts/authority/action"
	"receipts/authority/shell"
	"receipts/ingest/mask"
	"receipts/internal/automata"
)

// matchMany matches one spelling of a value that stands for many strings.
func (t *Test) matchMany(text string, v *action.Value, how stance) truth {
	tree := v.Tree && how == objecting
	result, known, asked := no, endsOf(text, tree), 0
	for _, p := range t.Patterns {
		var q question
		switch {
		case v.Every && p.Forms != nil:
			q = question{text: text, every: true, covers: how == allowing}
		case p.Match(text):
			if how == objecting || p.takesAll(text, v) {
				return yes
			}
			result = max(result, doubtOf(v))
			continue
		case p.Forms == nil && (v.Open() || v.Every):
			result = max(result, doubtOf(v))
			continue
		case result != no && !v.Every || !p.mayHave(known):
			continue
		default:
			q = question{text: text, tree: tree}
		}
		if asked++; asked > mostQuestions {
			result = max(result, doubtOf(v))
		} else if answer := p.ask(q); q.every {
			result = max(result, answer)
		} else if answer != no {
			result = max(result, doubtOf(v))
		}
	}
	return result
}

// takesAll reports whether a pattern that matches text matches all that it stands for.
func (p *Pattern) takesAll(text string, v *action.Value) bool {
	// A star takes in a mark with all that it stands for; "?" and a class do not.
	exact := shell.Literal(text) || p.Forms == nil || !strings.ContainsAny(p.Text, "?[") || p.ask(question{text: text, covers: true}) == yes
	return exact && (!v.Loose || strings.Trim(p.Text, "*") == "")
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
	mostQuestions  = 1000 // about one value, in one test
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
