// Package heredoc tells when the shell parser may take commands for the text of a here-document.
package heredoc

import (
	"iter"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Any reports whether node has a here-document.
func Any(node syntax.Node) bool {
	for range documents(node) {
		return true
	}
	return false
}

// Unclosed reports whether a here-document in node has no closing word. The parser
// lets it take the rest of the text, which may have been commands.
func Unclosed(node syntax.Node) bool {
	for r := range documents(node) {
		if !r.ClosePos.IsValid() {
			return true
		}
	}
	return false
}

// Doubtful reports whether a shell may end a here-document in node sooner than the parser did.
func Doubtful(node syntax.Node) bool {
	for r, outer := range documents(node) {
		nested := within(outer, r.Pos())
		if !r.ClosePos.IsValid() || nested && !within(outer, r.ClosePos) || endsSooner(r, nested) {
			return true
		}
	}
	return false
}

// documents yields each here-document, with the last substitution so far that is inside no other.
func documents(node syntax.Node) iter.Seq2[*syntax.Redirect, syntax.Node] {
	return func(yield func(*syntax.Redirect, syntax.Node) bool) {
		var outer syntax.Node
		for n := range syntax.Preorder(node) {
			switch n := n.(type) {
			case *syntax.CmdSubst, *syntax.ProcSubst:
				if !within(outer, n.Pos()) {
					outer = n
				}
			case *syntax.Redirect:
				if (n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc) && !yield(n, outer) {
					return
				}
			}
		}
	}
}

func within(n syntax.Node, pos syntax.Pos) bool {
	return n != nil && pos.After(n.Pos()) && n.End().After(pos)
}

// endsSooner looks for the closing word as Bash does: in lines that a backslash
// joins, and within a substitution at the start of a line that has a ")".
func endsSooner(r *syntax.Redirect, nested bool) bool {
	var closer strings.Builder
	for n := range syntax.Preorder(r.Word) {
		switch n := n.(type) {
		case *syntax.Lit:
			closer.WriteString(strings.ReplaceAll(n.Value, `\`, ""))
		case *syntax.SglQuoted:
			if n.Dollar && strings.Contains(n.Value, `\`) { // the parser does not decode it
				return true
			}
			closer.WriteString(n.Value)
		}
	}
	for line := range strings.Lines(strings.ReplaceAll(body(r), "\\\n", "")) {
		if r.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		if rest, ok := strings.CutPrefix(line, closer.String()); ok && (rest == "\n" || nested && strings.Contains(rest, ")")) {
			return true
		}
	}
	return false
}

// body returns a here-document's text with ")" for each expansion, which may hold one.
func body(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var b strings.Builder
	for _, part := range r.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			b.WriteString(lit.Value)
		} else {
			b.WriteByte(')')
		}
	}
	return b.String()
}
