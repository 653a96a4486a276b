package codex

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/toolcall"
	"receipts/internal/jsontree"
)

// describeScript records what the JavaScript of an exec call asks of other
// tools, and returns how many such steps it has. It reads literal arguments and
// constants. Anything computed leaves the event unresolved.
func describeScript(e *event.Event, code jsontree.Value) (steps int) {
	toolcall.LeaveOut(e, "input", code)
	tokens, whole := tokenise(code.Text())
	s := script{tokens: tokens, constants: map[string]string{}}
	s.countBindings()
	var calls []event.Event
	for i, t := range tokens {
		switch {
		case t == word("const") && s.is(i+2, "="):
			if value, end := s.value(i+3, 0); value != "" && value[0] == '"' && s.endsStatement(end) && s.bindings[s.at(i+1).text] == 1 {
				s.constants[s.at(i+1).text] = value
			}
		case t == word("tools"):
			step, ok := s.call(i, e.Dir)
			calls, whole = append(calls, step), whole && ok
		case t.kind == nameToken && slices.Contains(indirect, t.text):
			whole = false
		}
	}
	merge(e, calls)
	if !whole {
		e.Set(toolcall.Unresolved, "its JavaScript computes a tool or its arguments")
	}
	return len(calls)
}

// indirect lists the names by which a script can reach tools without naming them.
var indirect = []string{"eval", "Function", "globalThis", "this", "constructor"}

type script struct {
	tokens    []token
	constants map[string]string // as JSON
	bindings  map[string]int    // how often each name may be given a value
}

// countBindings counts the places where a name may be declared, so that a constant
// is not mistaken for a parameter or another variable of the same name.
func (s *script) countBindings() {
	s.bindings = map[string]int{}
	depth, inCall := 0, -1 // the depth of brackets at which a tool's arguments began
	for i, t := range s.tokens {
		switch {
		case t == word("tools") && inCall < 0 && s.is(i+3, "("):
			inCall = depth
		case s.is(i, "("):
			depth++
		case s.is(i, ")"):
			if depth--; depth == inCall {
				inCall = -1
			}
		case t.kind == nameToken && inCall < 0 && (i == 0 || !s.is(i-1, ".")):
			s.bindings[t.text]++
		}
	}
}

func (s *script) endsStatement(i int) bool {
	return s.is(i, ";") || s.at(i).kind == nameToken && s.at(i) != word("in") && s.at(i) != word("instanceof")
}

func (s *script) at(i int) token {
	if i >= len(s.tokens) {
		return token{}
	}
	return s.tokens[i]
}

func (s *script) is(i int, mark string) bool { return s.at(i) == token{markToken, mark} }

// call reads tools.NAME(ARGUMENT) at a token.
func (s *script) call(i int, dir string) (step event.Event, ok bool) {
	if !s.is(i+1, ".") || s.at(i+2).kind != nameToken || !s.is(i+3, "(") {
		return step, false
	}
	step = event.Event{Tool: s.at(i + 2).text, Dir: dir}
	if s.is(i+4, ")") {
		return step, true
	}
	args, end := s.value(i+4, 0)
	if args == "" || !s.is(end, ")") && !s.is(end, ",") {
		return step, false
	}
	toolcall.Describe(&step, jsontree.Parse(args))
	return step, true
}

// value returns the literal at a token as JSON, or "", and the token after it.
func (s *script) value(i, depth int) (string, int) {
	const deepest = 16
	switch t := s.at(i); {
	case t.kind == textToken:
		return quote(t.text), i + 1
	case t.kind == nameToken && jsontree.Parse(t.text) != nil: // a number, true, false or null
		return t.text, i + 1
	case t.kind == nameToken:
		return s.constants[t.text], i + 1
	case (s.is(i, "{") || s.is(i, "[")) && depth < deepest:
		return s.members(i, depth+1)
	}
	return "", i
}

func (s *script) members(i, depth int) (string, int) {
	const longest = 8 << 20 // a constant can be named many times
	out := []byte(s.at(i).text)
	closer := string(out[0] + 2)
	for i++; !s.is(i, closer); {
		if len(out) > 1 {
			out = append(out, ',')
		}
		if closer == "}" {
			out = append(out, quote(s.at(i).text)+":"...)
			if s.is(i+1, ":") { // otherwise it is short for name: name
				i += 2
			}
		}
		var value string
		value, i = s.value(i, depth)
		if value == "" || len(out) > longest || !s.is(i, ",") && !s.is(i, closer) {
			return "", i
		}
		if out = append(out, value...); s.is(i, ",") {
			i++
		}
	}
	return string(out) + closer, i + 1
}

func quote(text string) string {
	b, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 becomes U+FFFD
	return string(b)
}

// merge gathers the steps of a script in its one event.
func merge(e *event.Event, steps []event.Event) {
	var names, commands []string
	var files []toolcall.File
	oneDir := !slices.ContainsFunc(steps, func(step event.Event) bool { return step.Dir != steps[0].Dir })
	for _, step := range steps {
		if step.Tool != "" && !slices.Contains(names, step.Tool) && len(names) < 100 {
			names = append(names, step.Tool)
		}
		if oneDir && step.Tool != "" {
			e.Dir = step.Dir
		} else if step.Command != "" && step.Dir != e.Dir {
			step.Command = "(cd " + toolcall.Quote([]string{step.Dir}) + " && {\n" + step.Command + "\n})"
		}
		if step.Command != "" {
			commands = append(commands, step.Command)
		}
		files = append(files, toolcall.Files(&step)...)
		if e.URL != "" && step.URL != "" && step.URL != e.URL {
			e.Set(toolcall.Unresolved, "it names more than one URL")
		}
		e.URL = cmp.Or(e.URL, step.URL)
		e.Set(toolcall.Unresolved, step.Fields.Get(toolcall.Unresolved))
	}
	toolcall.JoinCommands(e, commands)
	toolcall.AddFiles(e, files...)
	e.Set("tools", strings.Join(names, ","))
}
