package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Pipe is the word that <(command) expands to.
const Pipe = "/dev/fd/63"

// maxBraces is the most words that one word's braces are expanded to.
const maxBraces = 64

// words expands words to the fields that a program is given.
func (sh *Shell) words(words []*syntax.Word) []Word {
	fields := make([]Word, 0, len(words))
	for _, w := range words {
		if !slices.ContainsFunc(w.Parts, hasBrace) {
			fields = sh.fields(fields, w.Parts)
			continue
		}
		if !sh.Spend(braceWork(w)) {
			break
		}
		for _, parts := range braces(w) {
			fields = sh.fields(fields, parts)
		}
	}
	return fields
}

func hasBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

// braceWork is about what a word's braces cost to expand, which grows as the square of their number.
func braceWork(w *syntax.Word) int {
	pieces := len(w.Parts)
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			pieces += strings.Count(lit.Value, "{")
		}
	}
	return min(pieces*pieces, maxWork) * maxBraces
}

// braces expands {a,b}. Of too many words it returns one that stands for them all.
func braces(original *syntax.Word) (all [][]syntax.WordPart) {
	w := &syntax.Word{Parts: slices.Clone(original.Parts)}
	if !syntax.SplitBraces(w) {
		return [][]syntax.WordPart{original.Parts}
	}
	for each, err := range expand.BracesSeq(nil, w) {
		if err == nil && len(all) < maxBraces {
			all = append(all, each.Parts)
			continue
		}
		parts := slices.Clone(w.Parts)
		for i, part := range parts {
			if b, ok := part.(*syntax.BraceExp); ok && b.Sequence {
				parts[i] = &syntax.Lit{Value: Name}
			} else if ok {
				parts[i] = &syntax.Lit{Value: Hole}
			}
		}
		return [][]syntax.WordPart{parts}
	}
	return all
}

// fields appends the fields of one word.
func (sh *Shell) fields(fields []Word, parts []syntax.WordPart) []Word {
	var current Word
	started := false
	add := func(w Word) {
		if sh.Spend(len(current.Text) + len(w.Text)) {
			current, started = Word{current.Text + w.Text, current.From | w.From}, true
		}
	}
	end := func() {
		if started {
			fields = append(fields, current)
		}
		current, started = Word{}, false
	}
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if strings.Contains(current.Text, "://") {
				add(Word{Text: Glob("://" + p.Value)[len("://"):]})
			} else {
				add(Word{Text: Glob(p.Value)})
			}
		case *syntax.ParamExp, *syntax.CmdSubst:
			value := sh.part(part)
			if sh.get("IFS").Text != " " {
				value.Text = Hole
			}
			spaced := strings.ReplaceAll(strings.ReplaceAll(value.Text, "\t", " "), "\n", " ")
			for i, piece := range strings.Split(spaced, " ") {
				if i > 0 {
					end()
				}
				if piece != "" {
					add(Word{Glob(piece), value.From})
				}
			}
		default:
			if all := sh.allParams(part); all != nil && len(parts) == 1 && sh.Spend(len(all)*commandWork) {
				return append(fields, all[1:]...)
			}
			add(sh.part(part))
		}
	}
	end()
	return fields
}

// allParams returns the parameters from $0 on, if part is "$@" and they are known.
func (sh *Shell) allParams(part syntax.WordPart) []Word {
	if q, ok := part.(*syntax.DblQuoted); ok && len(q.Parts) == 1 && len(sh.params) > 0 {
		if p, ok := q.Parts[0].(*syntax.ParamExp); ok && isSimple(p) && p.Param.Value == "@" {
			return sh.params
		}
	}
	return nil
}

// whole expands a word that is not split, such as the value of an assignment.
func (sh *Shell) whole(w *syntax.Word) Word {
	pieces := make([]Word, len(w.Parts))
	for i, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			pieces[i].Text = Glob(lit.Value)
		} else {
			pieces[i] = sh.part(part)
		}
	}
	return sh.concat(pieces)
}

// quoted expands what stands in double quotes or in a here-document.
func (sh *Shell) quoted(parts []syntax.WordPart) Word {
	pieces := make([]Word, len(parts))
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); !ok {
			pieces[i] = sh.part(part)
		} else if pieces[i].Text = lit.Value; strings.Contains(lit.Value, `\`) {
			pieces[i].Text = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", `\"`, `"`).Replace(lit.Value)
		}
	}
	return sh.concat(pieces)
}

func (sh *Shell) concat(pieces []Word) Word {
	w := Join(pieces, "")
	sh.Spend(len(w.Text))
	return w
}

func (sh *Shell) part(part syntax.WordPart) Word {
	switch p := part.(type) {
	case *syntax.SglQuoted:
		if !p.Dollar {
			return Word{Text: p.Value}
		}
		text, err := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{p}})
		if err != nil || slices.ContainsFunc(escape().FindAllString(p.Value, -1), isMisread) {
			text = Hole
		}
		return Word{Text: text}
	case *syntax.DblQuoted:
		return sh.quoted(p.Parts)
	case *syntax.ParamExp:
		return sh.parameter(p)
	case *syntax.CmdSubst:
		output := sh.apart(func() Word { return sh.stmts(p.Stmts, Word{}) })
		return Word{strings.TrimRight(strings.ReplaceAll(output.Text, "\x00", ""), "\n"), output.From} // shells drop a NUL
	case *syntax.ProcSubst:
		var input Word
		if p.Op == syntax.CmdOut {
			input = Word{Hole, FromCommand}
		}
		return Word{Pipe, FromCommand | sh.fork(func() Word { return sh.stmts(p.Stmts, input) }).From}
	case *syntax.ArithmExp:
		return Word{Name, sh.substitutions(p)}
	}
	return Word{Hole, sh.substitutions(part)}
}

func isSimple(p *syntax.ParamExp) bool { return p.Exp == nil && isWhole(p) }

// isWhole reports whether p starts from all of a variable's value.
func isWhole(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && !p.Width && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Names == 0
}

func (sh *Shell) parameter(p *syntax.ParamExp) Word {
	if p.Param == nil {
		return Word{Hole, sh.substitutions(p)}
	}
	value := sh.get(p.Param.Value)
	if isSimple(p) {
		return value
	}
	value.From |= sh.substitutions(p)
	if p.Length {
		return Word{Text: Name}
	}
	if p.Exp != nil {
		switch op := p.Exp.Op; {
		case op == syntax.OtherParamOps && p.Exp.Word != nil && p.Exp.Word.Lit() == "P":
			sh.Handler.Unresolved("it expands a variable as a prompt, which may run commands")
		case (op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull) && value.Text == "":
			sh.set(p.Param.Value, Word{Hole, value.From})
		}
	}
	if isWhole(p) && value.Text != "" {
		switch p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
			return value
		}
	}
	return Word{Hole, value.From}
}

// substitutions follows the commands inside a node whose value is not needed.
func (sh *Shell) substitutions(node syntax.Node) (from Origin) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			from |= sh.part(n.(syntax.WordPart)).From
			return false
		case *syntax.ExtGlob:
			if strings.ContainsAny(n.Pattern.Value, "$`") {
				sh.Handler.Unresolved("it expands inside an extended glob")
			}
		}
		return true
	})
	return from
}
