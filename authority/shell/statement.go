package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (sh *Shell) stmts(list []*syntax.Stmt, input Word) Word {
	var output Word
	for _, stmt := range list {
		output = then(output, sh.stmt(stmt, input))
	}
	return output
}

// then returns what two commands print, one after the other.
func then(first, second Word) Word {
	switch {
	case first.Text == "":
		return Word{second.Text, first.From | second.From}
	case second.Text == "" || first.Text == Hole && second.Text == Hole:
		return Word{first.Text, first.From | second.From}
	case len(first.Text) > 4096:
		return Word{Hole, first.From | second.From}
	case strings.HasSuffix(first.Text, "\n"):
		return Join([]Word{first, second}, "")
	case second.Text[0] == '\n' && !strings.HasSuffix(first.Text, `\`): // the line ends either way
		return Join([]Word{first, second}, "")
	case strings.HasSuffix(first.Text, Hole), strings.HasSuffix(first.Text, Star):
		return Join([]Word{first, second}, "\n")
	}
	// The second may go on with the first's last line, unless a filter has ended that.
	return Word{either(first.Text+second.Text, first.Text+"\n"+second.Text), first.From | second.From}
}

// unsure returns output that may or may not be printed.
func unsure(output Word) Word {
	if output.Text != "" {
		output.Text = Hole
	}
	return output
}

func (sh *Shell) stmt(s *syntax.Stmt, input Word) (output Word) {
	if !sh.Spend(commandWork / 4) {
		return Word{}
	}
	diverted := false
	for _, r := range s.Redirs {
		diverted = diverted || (r.N == nil || r.N.Value == "1") && strings.Contains(r.Op.String(), ">")
		if redirected, ok := sh.redirect(r, input); ok {
			input = redirected
		}
	}
	if s.Cmd == nil && len(s.Redirs) > 0 { // as in $(<file)
		return input
	}
	if s.Background || s.Coprocess {
		output = sh.fork(func() Word { return sh.compound(s.Cmd, input) })
	} else {
		output = sh.compound(s.Cmd, input)
	}
	if diverted {
		return unsure(output)
	}
	return output
}

// apart follows what runs in a subshell.
func (sh *Shell) apart(follow func() Word) Word {
	before := sh.state
	defer func() { sh.state = before }()
	return follow()
}

func (sh *Shell) fork(follow func() Word) Word {
	sh.forks++
	defer func() { sh.forks-- }()
	return sh.apart(follow)
}

// perhaps follows statements that may or may not run.
func (sh *Shell) perhaps(list []*syntax.Stmt, input Word) Word {
	defer sh.merge(sh.state)
	return sh.stmts(list, input)
}

// repeatedly follows statements that run any number of times.
func (sh *Shell) repeatedly(list []*syntax.Stmt, input Word) (output Word) {
	for {
		before := sh.state
		output = then(output, sh.perhaps(list, input))
		changed := slices.ContainsFunc(sh.vars, func(v variable) bool { return v.value != before.get(v.name) })
		if !changed && sh.folders == before.folders && len(sh.params) == len(before.params) || !sh.Spend(commandWork) {
			return output
		}
	}
}

func (sh *Shell) compound(command syntax.Command, input Word) (output Word) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return sh.call(c, input)
	case *syntax.BinaryCmd:
		return sh.binary(c, input)
	case *syntax.Block:
		return sh.stmts(c.Stmts, input)
	case *syntax.Subshell:
		return sh.apart(func() Word { return sh.stmts(c.Stmts, input) })
	case *syntax.IfClause:
		for branch := c; branch != nil; branch = branch.Else {
			output = then(output, unsure(sh.perhaps(slices.Concat(branch.Cond, branch.Then), input)))
		}
	case *syntax.CaseClause:
		sh.whole(c.Word)
		for _, item := range c.Items {
			sh.words(item.Patterns)
			output = then(output, unsure(sh.perhaps(item.Stmts, input)))
		}
	case *syntax.WhileClause:
		return sh.repeatedly(slices.Concat(c.Cond, c.Do), input)
	case *syntax.ForClause:
		return sh.loop(c, input)
	case *syntax.FuncDecl:
		sh.declare(c)
	case *syntax.DeclClause:
		sh.declaration(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return sh.stmt(c.Stmt, input)
		}
	case *syntax.CoprocClause:
		return sh.fork(func() Word { return sh.stmt(c.Stmt, Word{Hole, FromCommand}) })
	case nil:
	default: // tests and arithmetic
		sh.substitutions(c)
	}
	return output
}

func (sh *Shell) binary(c *syntax.BinaryCmd, input Word) Word {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		piped := sh.fork(func() Word { return sh.stmt(c.X, input) })
		if piped.Text == "" {
			piped = Word{Hole, piped.From | FromCommand}
		}
		// zsh runs the last command of a pipeline in the shell itself, and bash does not.
		sh.forks++
		defer func() { sh.forks-- }()
		return sh.perhaps([]*syntax.Stmt{c.Y}, piped)
	}
	output, stops := sh.chain(c, input)
	for _, stop := range stops {
		sh.merge(stop)
	}
	return output
}

// chain follows a run of && or of ||, in which each command sees all that the
// ones before it did. It returns the states in which the run may stop early.
func (sh *Shell) chain(c *syntax.BinaryCmd, input Word) (output Word, stops []state) {
	if left, ok := c.X.Cmd.(*syntax.BinaryCmd); ok && left.Op == c.Op && len(c.X.Redirs) == 0 && sh.Spend(commandWork) {
		output, stops = sh.chain(left, input)
	} else {
		output = sh.stmt(c.X, input)
	}
	stops = append(stops, sh.state)
	return then(output, unsure(sh.stmt(c.Y, input))), stops
}

func (sh *Shell) loop(c *syntax.ForClause, input Word) (output Word) {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		sh.substitutions(c.Loop)
		return sh.repeatedly(c.Do, input)
	}
	items := sh.words(iter.Items)
	if !iter.InPos.IsValid() {
		items = []Word{{Text: Hole}}
	}
	for _, item := range items {
		sh.set(iter.Name.Value, item)
		sh.command(Command{Env: []Word{{iter.Name.Value + "=" + item.Text, item.From}}})
		if Literal(item.Text) && len(items) == 1 {
			return sh.stmts(c.Do, input)
		}
		output = then(output, sh.repeatedly(c.Do, input))
	}
	if len(items) > 1 { // the loop may have been left at any of them
		sh.set(iter.Name.Value, Word{Hole, Join(items, "").From})
	}
	return output
}

// redirect reports a redirection, and returns the input that it gives, if any.
func (sh *Shell) redirect(r *syntax.Redirect, input Word) (Word, bool) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc == nil {
			return Word{Text: "\n"}, true
		}
		if r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`) { // a quoted delimiter
			return Word{Text: r.Hdoc.Lit()}, true
		}
		return sh.quoted(r.Hdoc.Parts), true
	case syntax.WordHdoc:
		return sh.whole(r.Word), true
	}
	reads := r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut
	for _, file := range sh.words([]*syntax.Word{r.Word}) {
		switch isCopy := r.Op == syntax.DplIn || r.Op == syntax.DplOut; {
		case isCopy && strings.Trim(file.Text, "0123456789-") == "":
		case file.Text == Pipe:
			if reads {
				input = Word{Hole, file.From}
			}
		case reads:
			input = sh.Handler.Redirect(sh.dir, file, Reads)
			if r.Op == syntax.RdrInOut {
				sh.Handler.Redirect(sh.dir, file, Appends)
			}
		case r.Op == syntax.AppOut || r.Op == syntax.AppAll:
			sh.Handler.Redirect(sh.dir, file, Appends)
		default:
			sh.Handler.Redirect(sh.dir, file, Replaces)
		}
	}
	return input, reads
}

type function struct {
	body            *syntax.Stmt
	called, running bool
	forks           int // when it was entered
}

func (sh *Shell) declare(f *syntax.FuncDecl) {
	if sh.functions == nil {
		sh.functions = map[string]*function{}
	}
	if f.Name == nil {
		sh.Handler.Unresolved("it declares a function with no name")
		return
	}
	// Which of two declarations holds may hang on a condition, so follow both.
	if old := sh.functions[f.Name.Value]; old != nil && old.body != f.Body && !old.running {
		sh.apart(func() Word { return sh.invoke(old, nil, Word{}) })
	}
	sh.functions[f.Name.Value] = &function{body: f.Body}
}

func (sh *Shell) invoke(f *function, params []Word, input Word) Word {
	switch {
	case f.running && sh.forks > f.forks:
		sh.Handler.ForkBomb()
	case f.running || sh.depth >= maxDepth:
		sh.Handler.Unresolved("a function calls itself, or calls are nested past the limit")
	default:
		before := sh.state
		f.called, f.running, f.forks, sh.params = true, true, sh.forks, params
		sh.depth++
		defer func() {
			f.running, sh.params = false, before.params
			sh.depth--
			sh.merge(before) // its variables may have been local
		}()
		return sh.stmt(f.body, input)
	}
	return Word{Hole, FromCommand}
}

// runUncalled follows the functions that the line only declares, since a later
// line of the same shell may call them.
func (sh *Shell) runUncalled() {
	if len(sh.functions) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(sh.functions)) {
		if f := sh.functions[name]; !f.called {
			sh.invoke(f, nil, Word{})
		}
	}
}
