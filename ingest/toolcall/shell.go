package toolcall

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/heredoc"
)

const (
	longestParsed = 128 << 10 // the parser recurses, so its input is bounded
	longestKept   = 1 << 20   // a receipt has a limit too
	mostEdits     = 1 << 16   // what stands for this many is past longestKept anyway
	deepestScript = 8         // of scripts quoted inside scripts
)

// Quote returns the shell command that runs argv.
func Quote(argv []string) string {
	var b strings.Builder
	for i, word := range argv {
		if i > 0 {
			b.WriteByte(' ')
		}
		if word == "" || strings.ContainsFunc(word, special) || i == 0 && (strings.Contains(word, "=") || syntax.IsKeyword(word)) {
			// Written as name='a b', the whole of a secret value is seen to be one.
			// After -c it is a script, in which the value ends at the space.
			script := i > 0 && strings.HasPrefix(argv[i-1], "-") && strings.HasSuffix(argv[i-1], "c")
			if name, value, ok := strings.Cut(word, "="); ok && i > 0 && !script && !strings.ContainsFunc(name, special) {
				b.WriteString(name + "=")
				word = value
			}
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		b.WriteString(word)
	}
	return b.String()
}

func special(r rune) bool {
	return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '+' || r > ':') && r != '_' && r != '=' && r != '@' && r != '%'
}

// AddCommand records a shell command without its here-documents.
func AddCommand(e *event.Event, command string) {
	if command = withoutDocuments(e, command); len(command) > longestKept {
		leaveOutText(e, "command", command)
		e.Set(Unresolved, "its command is longer than the limit of 1 MiB")
		command = mask.Mark
	}
	if e.Command == "" {
		e.Command = command
	} else {
		JoinCommands(e, []string{command})
	}
}

// JoinCommands adds commands that have been through AddCommand, one a line.
func JoinCommands(e *event.Event, commands []string) {
	if e.Command != "" {
		commands = append([]string{e.Command}, commands...)
	}
	e.Command = strings.Join(commands, "\n")
	// An open quote or a last backslash in one must not hide the next.
	if len(commands) > 1 && slices.ContainsFunc(commands, func(c string) bool { return parse(c) == nil || strings.HasSuffix(c, `\`) }) {
		e.Set(Unresolved, "one of its commands does not parse")
	}
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

func parse(command string) *syntax.File {
	if len(command) > longestParsed {
		return nil
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(command), "")
	if err != nil || heredoc.Unclosed(file) {
		return nil
	}
	return file
}

func mayHoldDocument(s string) bool {
	return strings.Contains(s, "<<") && (strings.Contains(s, "\n") || strings.Contains(s, `\n`)) || strings.Contains(s, patchStart)
}

// An edit replaces part of a command.
type edit struct {
	from, to int
	text     string
}

// A cutter takes the here-documents out of one command.
type cutter struct {
	e       event.Event // a copy, since the caller's would have to live on the heap
	command string
	depth   int
	scripts map[*syntax.Word]bool // the words that a shell runs, as after sh -c
	edits   []edit
}

func withoutDocuments(e *event.Event, command string) string {
	return cutDocuments(e, command, 0, true)
}

// cutDocuments is withoutDocuments for a text that is known to be a shell script, or only may be one.
func cutDocuments(e *event.Event, command string, depth int, isScript bool) string {
	if !mayHoldDocument(command) {
		return command
	}
	c := &cutter{e: *e, command: command, depth: depth, scripts: map[*syntax.Word]bool{}}
	if file := parse(command); file != nil && depth < deepestScript {
		syntax.Walk(file, c.visit)
		if heredoc.Doubtful(file) {
			c.e.Set(Unresolved, "a here-document was cut that may have ended sooner")
		}
	} else {
		c.guess(0, len(command), isScript)
	}
	*e = c.e
	slices.SortStableFunc(c.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, ed := range c.edits {
		if ed.from >= done { // not inside something that has gone
			out.WriteString(command[done:ed.from])
			out.WriteString(ed.text)
			done = ed.to
		}
	}
	return out.String() + command[done:]
}

func (c *cutter) span(n syntax.Node) (from, to int) {
	to = min(int(n.End().Offset()), len(c.command))
	return min(int(n.Pos().Offset()), to), to
}

func (c *cutter) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.CallExpr:
		for i, shell := 2, false; i < len(n.Args); i++ {
			shell = shell || isShell(n.Args[i-2].Lit()) // its other options may come between
			if flag := n.Args[i-1].Lit(); shell && strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c") {
				c.scripts[n.Args[i]] = true
			}
		}
	case *syntax.Redirect:
		if n.Hdoc != nil {
			c.document(n.Hdoc)
			return false
		}
	case *syntax.Word:
		from, to := c.span(n)
		if source := c.command[from:to]; mayHoldDocument(source) {
			c.script(n, from, to)
		}
	}
	return true
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh"}, path.Base(program))
}

// leaveOut returns what stands for a text: a masked word, so that whatever
// depends on the text is unknown, and its length.
func (c *cutter) leaveOut(text string) string {
	leaveOutText(&c.e, "heredoc", text)
	if strings.HasPrefix(strings.TrimSpace(text), patchStart) {
		AddFiles(&c.e, patchFiles(text)...)
	}
	return mask.Mark + " " + strconv.Itoa(len(text)) + " bytes left out"
}

// document cuts a body but keeps the commands that the shell runs to expand it.
func (c *cutter) document(body *syntax.Word) {
	from, to := c.span(body)
	to = from + strings.LastIndexByte(c.command[from:to], '\n') + 1 // the span takes in the closing word
	if to == from {
		return
	}
	text := c.leaveOut(c.command[from:to])
	syntax.Walk(body, func(n syntax.Node) bool {
		_, runs := n.(*syntax.CmdSubst)
		if runs {
			start, end := c.span(n)
			text += " " + cutDocuments(&c.e, c.command[start:end], c.depth+1, false)
		}
		return !runs
	})
	c.edits = append(c.edits, edit{from, to, text + "\n"})
}

// script handles a word that may be a script itself, as in sh -c '...'.
func (c *cutter) script(word *syntax.Word, from, to int) {
	value, ok := literal(word.Parts, false)
	switch {
	case !ok:
		c.expandingScript(word, value)
	case strings.HasPrefix(strings.TrimSpace(value), patchStart):
		c.edits = append(c.edits, edit{from, to, "'" + c.leaveOut(value) + "'"})
	default:
		if cut := cutDocuments(&c.e, value, c.depth+1, c.scripts[word]); cut != value {
			c.edits = append(c.edits, edit{from, to, Quote([]string{cut})})
		}
	}
}

// expandingScript handles a script whose text is known only when it runs, given its outline from literal.
func (c *cutter) expandingScript(word *syntax.Word, outline string) {
	opens := false
	syntax.Walk(word, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Lit:
			opens = opens || strings.Contains(n.Value, "<<")
		case *syntax.SglQuoted:
			opens = opens || strings.Contains(n.Value, "<<")
		case *syntax.CmdSubst:
			return false // the parser sees its here-documents
		}
		return true
	})
	if !opens {
		return
	}
	from, to := c.span(word)
	switch word.Parts[len(word.Parts)-1].(type) {
	case *syntax.DblQuoted, *syntax.SglQuoted:
		to-- // the closing quote stays, so that later commands still parse
	}
	c.guess(from, to, c.scripts[word] && !lacksDocuments(outline))
}

// lacksDocuments reports whether a script surely has none, so that any << in it is something else.
func lacksDocuments(script string) bool {
	file := parse(script)
	return file != nil && !heredoc.Any(file)
}

// literal returns the value of a word, and whether nothing in it expands. A letter stands for each part that does.
func literal(parts []syntax.WordPart, quoted bool) (string, bool) {
	var b strings.Builder
	fixed := true
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i, s := 0, part.Value; i < len(s); i++ {
				if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
					i++
				}
				b.WriteByte(s[i])
			}
		case *syntax.SglQuoted:
			if !part.Dollar {
				b.WriteString(part.Value)
			} else if value, err := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}}); err == nil {
				b.WriteString(value)
			} else {
				fixed = false
			}
		case *syntax.DblQuoted:
			value, ok := literal(part.Parts, true)
			fixed = fixed && ok
			b.WriteString(value)
		default:
			fixed = false
			b.WriteByte('x')
		}
	}
	return b.String(), fixed
}

var opener = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^<])<<-?[ \t]*['"\\]*([\w.-]+|[!@#$%*+:~][\w!@#$%*+:~]*)`)
})

// guess cuts by the look of the text where the parser cannot help. That may
// take commands with it, so the event says that it is unresolved. A body with
// no closing word is cut only if open is set: elsewhere << is likelier a shift.
func (c *cutter) guess(from, to int, open bool) {
	var closers []string // of the bodies that follow the last command, in order
	start, at := 0, from
	indent, last := "\t", map[string]int{} // a shell reads on past a closing word that has spaces before it
	if !open {
		indent = " \t"
		end := from
		for line := range strings.Lines(c.command[from:to]) {
			last[closingWord(line, indent)] = end
			end += len(line)
		}
	}
	cut := func(end int) {
		c.edits = append(c.edits, edit{start, end, c.leaveOut(c.command[start:end]) + "\n"})
		c.e.Set(Unresolved, "a here-document was cut from a command that could not be parsed")
	}
	for line := range strings.Lines(c.command[from:to]) {
		if len(c.edits) >= mostEdits {
			start = at
			cut(to)
			return
		}
		if len(closers) > 0 && closingWord(line, indent) == closers[0] {
			cut(at)
			closers, start = closers[1:], at+len(line)
		} else if len(closers) == 0 && strings.Contains(line, "<<") {
			const mostOpened = 16 // as in Bash
			for _, m := range opener().FindAllStringSubmatch(line, mostOpened) {
				if open || last[m[1]] > at { // a shift must not hide the documents after it
					closers, start = append(closers, m[1]), at+len(line)
				}
			}
		}
		at += len(line)
	}
	if len(closers) > 0 && open && start < to {
		cut(to)
	}
}

func closingWord(line, indent string) string {
	return strings.TrimRight(strings.TrimLeft(line, indent), "\r\n'\")")
}
