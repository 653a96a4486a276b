package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (sh *Shell) call(call *syntax.CallExpr, input Word) Word {
	c := Command{Args: sh.words(call.Args), Input: input}
	c.Env = sh.environment(call.Assigns, len(c.Args) == 0)
	return sh.command(c)
}

// environment follows the assignments before a command, and keeps them if they last beyond it.
func (sh *Shell) environment(assigns []*syntax.Assign, last bool) (env []Word) {
	for _, a := range assigns {
		value := sh.assigned(a)
		env = append(env, Word{a.Name.Value + "=" + value.Text, value.From})
		if last {
			sh.set(a.Name.Value, value)
		}
	}
	return env
}

func (sh *Shell) assigned(a *syntax.Assign) Word {
	if a.Index != nil || a.Array != nil {
		return Word{Hole, sh.substitutions(a)}
	}
	var value Word
	if a.Value != nil {
		value = sh.whole(a.Value)
	}
	if a.Append {
		return Join([]Word{sh.get(a.Name.Value), value}, "")
	}
	return value
}

// declaration follows export, local, declare and the like.
func (sh *Shell) declaration(d *syntax.DeclClause) {
	args, env := []Word{{Text: d.Variant.Value}}, sh.environment(d.Assigns, false)
	for _, a := range d.Args {
		switch {
		case a.Name == nil:
			word := sh.whole(a.Value)
			if args = append(args, word); !strings.HasPrefix(word.Text, "-") {
				sh.forget()
			} else if strings.Contains(word.Text, "n") && d.Variant.Value != "export" {
				sh.Handler.Unresolved("it makes one variable stand for another")
			}
		case a.Naked:
			sh.substitutions(a)
			if args = append(args, Word{Text: a.Name.Value}); d.Variant.Value != "export" {
				sh.set(a.Name.Value, Word{Text: Hole})
			}
		default:
			value := sh.assigned(a)
			sh.set(a.Name.Value, value)
			args = append(args, Word{a.Name.Value + "=" + value.Text, value.From})
		}
	}
	for i, a := range d.Assigns { // whether these last depends on the shell and the builtin
		sh.set(a.Name.Value, Word{Hole, env[i].From})
	}
	sh.command(Command{Args: args, Env: env})
}

// forget is for what may have set any variable.
func (sh *Shell) forget() {
	for _, v := range sh.vars {
		sh.set(v.name, Word{Hole, v.value.From})
	}
}

func (sh *Shell) command(c Command) Word {
	c.Dir = sh.dir
	if len(c.Args) == 0 {
		return sh.Handler.Run(c)
	}
	f := sh.functions[c.Args[0].Text]
	if f == nil {
		defer sh.builtin(c)
		return sh.Handler.Run(c)
	}
	// The declaration may not have run, so the name may still be a program's.
	output := sh.Handler.Run(c)
	return then(sh.invoke(f, c.Args, c.Input), output)
}

// builtin applies what a command does to the shell itself.
func (sh *Shell) builtin(c Command) {
	name, args := c.Args[0].Text, c.Args[1:]
	switch name {
	case "command", "builtin":
		if len(args) > 0 {
			sh.builtin(Command{Args: args, Input: c.Input})
		}
	case "cd":
		sh.folders = folders{sh.destination(args), sh.dir, sh.pushed}
	case "pushd":
		if sh.folders = (folders{sh.destination(args), sh.dir, sh.dir}); len(args) != 1 || strings.IndexAny(args[0].Text, "+-") == 0 {
			sh.folders = startIn(Hole) // it turns the stack
		}
	case "popd":
		if sh.folders = (folders{sh.pushed, sh.dir, Hole}); len(args) > 0 {
			sh.folders = startIn(Hole)
		}
	case "shift":
		sh.params = nil
	case "set":
		if slices.ContainsFunc(args, func(w Word) bool { return w.Text == "--" }) || len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") {
			sh.params = nil
		}
	case "source", ".":
		sh.forget()
	case "printf":
		if len(args) > 1 && args[0].Text == "-v" {
			sh.set(args[1].Text, Word{Hole, Join(args, "").From})
		}
	case "read", "mapfile", "readarray", "getopts", "unset":
		sh.read(name, args, c.Input)
	}
}

// destination returns the folder to which cd goes.
func (sh *Shell) destination(args []Word) string {
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		args = args[1:]
	}
	switch parent, name := path.Split(sh.dir); {
	case len(args) == 0:
		return sh.get("HOME").Text
	case len(args) > 1:
		return Hole
	case args[0].Text == "-":
		return sh.get("OLDPWD").Text
	case args[0].Text == ".." && len(parent) > 1 && strings.Trim(name, ".") != "" && !strings.Contains(name, Hole):
		return parent[:len(parent)-1] // so that a loop which goes in and out ends where it began
	}
	return Resolve(sh.dir, args[0].Text)
}

func (sh *Shell) read(builtin string, args []Word, input Word) {
	names := slices.DeleteFunc(slices.Clone(args), func(w Word) bool { return !syntax.ValidName(w.Text) })
	value := Word{Hole, input.From}
	if lines := input.Fields(); builtin == "read" && len(names) == 1 && len(lines) == 1 {
		value = lines[0]
	}
	for _, name := range names {
		sh.set(name.Text, value)
	}
}
