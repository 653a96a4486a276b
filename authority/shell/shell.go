// Package shell follows a line of bash without running it, and tells a Handler
// of every command that it may run. It keeps track of variables, loops, functions
// and the current folder where the text fixes them, and leaves a Hole where not.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"receipts/internal/heredoc"
)

// The limits on one line. Past any of them it is unresolved.
const (
	maxLine      = 64 << 10 // bytes of a line or of a word
	maxNesting   = 200      // of brackets, since the parser recurses
	maxDepth     = 32       // of scripts and functions inside others
	maxVariables = 256
	maxWork      = 1 << 20 // about a byte of the words that it expands to
	commandWork  = 200
)

// A Command is a program with its arguments, expanded and unquoted.
type Command struct {
	Args  []Word
	Env   []Word // the assignments before it, as NAME=value
	Input Word   // what it is piped or redirected; empty if nothing is
	Dir   string
}

// A Handler knows what programs do.
type Handler interface {
	// Run is given each command, and returns what it prints. One with no Args
	// only sets variables.
	Run(c Command) Word
	// Redirect is given each file that a redirection opens, and returns its contents.
	Redirect(dir string, file Word, how Opening) Word
	// Unresolved is told when the line may run something that Run was not given.
	Unresolved(why string)
	// ForkBomb is told of a function that starts copies of itself.
	ForkBomb()
}

// An Opening is what a redirection does to its file.
type Opening uint8

// The openings.
const (
	Reads Opening = iota
	Appends
	Replaces
)

// A Shell can follow one line after another, in one goroutine.
type Shell struct {
	Handler Handler

	parser *syntax.Parser
	prompt *prompt
	state
	functions map[string]*function
	work      int
	depth     int
	forks     int // how many pipelines and background jobs enclose this point
}

// state is what a subshell cannot change for its parent. Its slices are never
// written to, so a copy of it is a snapshot.
type state struct {
	vars   []variable
	params []Word // $0 onwards; nil when they are not known
	folders
}

// folders are the current one, and those to which "cd -" and popd return.
type folders struct{ dir, previous, pushed string }

func startIn(dir string) folders { return folders{dir, Hole, Hole} }

type variable struct {
	name  string
	value Word
}

// Follow goes through one line.
func (sh *Shell) Follow(line string) {
	sh.state, sh.functions, sh.work = state{folders: startIn(Start)}, nil, 0
	sh.Eval(Word{Text: line}, Word{})
	sh.runUncalled()
	if sh.work > maxWork {
		sh.Handler.Unresolved("it expands to more than the limit")
	}
}

// Subshell follows a script in a new shell, which starts as c does and has the
// given parameters from $0 on.
func (sh *Shell) Subshell(script Word, c Command, params []Word) Word {
	outer := sh.state
	defer func() { sh.state = outer }()
	sh.state = state{folders: startIn(c.Dir), params: params}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair.Text, "=")
		sh.set(name, Word{value, pair.From})
	}
	return sh.Eval(script, c.Input)
}

// Eval follows a script in the current shell.
func (sh *Shell) Eval(script, input Word) Word {
	why := ""
	switch text := script.Text; {
	case strings.Contains(text, Hole) && sh.depth > 0:
		// What is known of it is still worth following.
		if sh.Handler.Unresolved("it runs a script that is computed"); strings.Trim(text, Hole+" \n") == "" {
			return Word{Hole, FromCommand}
		}
	case len(text) > maxLine || nesting(text) > maxNesting || sh.depth >= maxDepth:
		why = "it is longer or nested more deeply than the limit"
	}
	if why == "" && sh.Spend(len(script.Text)) {
		sh.depth++
		defer func() { sh.depth-- }()
		if isPlain(script.Text) {
			return sh.command(Command{Args: Word{Text: script.Text}.Fields(), Input: input})
		}
		stmts, err := sh.parse(script.Text)
		if err == nil {
			if strings.Contains(script.Text, "<<") && heredoc.Doubtful(&syntax.File{Stmts: stmts}) {
				sh.Handler.Unresolved("it is not certain where a here-document ends")
			}
			return sh.stmts(stmts, input)
		}
		why = "it does not parse as bash"
	}
	if why != "" {
		sh.Handler.Unresolved(why)
	}
	return Word{Hole, FromCommand}
}

// Spend counts work, and reports whether the line is still within its limit.
func (sh *Shell) Spend(work int) bool {
	sh.work += work
	return sh.work <= maxWork
}

// isPlain reports whether a line is only words and spaces, as most are.
func isPlain(line string) bool {
	for i := range len(line) {
		if c := line[i]; (c|0x20 < 'a' || c|0x20 > 'z') && (c < '+' || c > ':') && c != ' ' && c != '_' && c != '=' && c != '@' {
			return false
		}
	}
	first, _, _ := strings.Cut(line, " ")
	switch first {
	case "", "let", "export", "declare", "local", "readonly", "typeset", "nameref", "elif":
		return false
	}
	return !strings.Contains(first, "=") && !syntax.IsKeyword(first)
}

func nesting(text string) (deepest int) {
	depth := 0
	for i := 0; len(text) > maxNesting && i < len(text); i++ {
		switch text[i] {
		case '(', '{', '[':
			depth++
			deepest = max(deepest, depth)
		case ')', '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

func (s *state) get(name string) Word {
	for _, v := range s.vars {
		if v.name == name {
			return v.value
		}
	}
	switch name {
	case "HOME":
		return Word{Text: "~"}
	case "PWD":
		return Word{Text: s.dir}
	case "CLAUDE_PROJECT_DIR":
		return Word{Text: Start}
	case "OLDPWD":
		return Word{Text: s.previous}
	case "SHELL":
		return Word{Text: "/bin/sh"}
	case "TMPDIR":
		return Word{Text: "/tmp"}
	case "IFS":
		return Word{Text: " "}
	case "$", "?", "!", "#", "RANDOM", "SECONDS", "USER", "UID":
		return Word{Text: Name}
	}
	if len(name) == 1 && name[0] >= '0' && name[0] <= '9' && int(name[0]-'0') < len(s.params) {
		return s.params[name[0]-'0']
	}
	return Word{Text: Hole}
}

func (sh *Shell) set(name string, value Word) {
	if !sh.Spend(len(sh.vars)) || len(sh.vars) >= maxVariables {
		sh.work = maxWork + 1
		return
	}
	if strings.Contains(value.Text, "[$(") || strings.Contains(value.Text, "[`") {
		sh.Handler.Unresolved("a variable holds a command that arithmetic on it would run")
	}
	others := slices.DeleteFunc(slices.Clone(sh.vars), func(v variable) bool { return v.name == name })
	sh.vars = append(others, variable{name, value})
}

// merge leaves known only what is the same in the current state and another.
func (sh *Shell) merge(other state) {
	sh.Spend(len(sh.vars) * len(other.vars))
	for _, vars := range [][]variable{sh.vars, other.vars} {
		for _, v := range vars {
			if ours, theirs := sh.get(v.name), other.get(v.name); ours != theirs {
				sh.set(v.name, Word{Hole, ours.From | theirs.From})
			}
		}
	}
	sh.folders = folders{agreed(sh.dir, other.dir), agreed(sh.previous, other.previous), agreed(sh.pushed, other.pushed)}
	if !slices.Equal(sh.params, other.params) {
		sh.params = nil
	}
}

func agreed(a, b string) string {
	if a != b {
		return Hole
	}
	return a
}

// Resolve returns a path that is relative to dir as one that is not.
func Resolve(dir, path string) string {
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") || strings.HasPrefix(path, Hole) || len(path) > 2 && path[1] == ':' {
		return path
	}
	if len(dir) > maxLine {
		dir = Hole
	}
	return dir + "/" + path
}
