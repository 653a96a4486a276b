package action

import (
	"path"
	"slices"
	"strings"

	"receipts/authority/shell"
)

// remove describes deleting files, with all that they hold if deep.
func (c *call) remove(deep bool, words []word) {
	for _, w := range words {
		abs, tree := c.locate(w)
		s := c.add(c.place.stepAt(Delete, abs))
		if deep || tree {
			s.descend()
		}
		inScratch := !under(c.place.root, abs) && (isScratch(abs) && isScratch(shell.Resolve(c.Dir, w.Text)) || isCache(abs))
		name, inProject := c.place.relative(abs)
		switch {
		case inProject && isHistory(name) || !inScratch && isSetting(abs) && (!inProject || !c.place.disposable(name)):
			s.Traits |= Destructive
		case !deep && !tree && !inProject && !inScratch && isAllOfAKind(abs):
			s.Maybe |= Destructive
		case strings.HasPrefix(abs, shell.Hole) && (deep || abs == shell.Hole):
			s.Maybe |= Destructive
		case !deep && !tree && (inProject || strings.HasPrefix(abs, shell.Hole) || !strings.HasSuffix(abs, "/"+shell.Star)):
		case inProject && open(name) && !system(abs) || !inProject && open(abs) && !system(abs):
			s.Maybe |= Destructive
		case inProject && c.place.disposable(name) || !inProject && inScratch:
		case !deep && inProject: // some files of the project, picked by another command
			s.Maybe |= Destructive
		default:
			s.Traits |= Destructive
		}
	}
}

func (c *call) find() string {
	words := c.args
	for len(words) > 0 && listed("-H -L -P -E", words[0].Text) {
		words = words[1:]
	}
	at := slices.IndexFunc(words, func(w word) bool { return strings.HasPrefix(w.Text, "-") || listed("! (", w.Text) })
	if at < 0 {
		at = len(words)
	}
	folders, tests := words[:at], words[at:]
	if len(folders) == 0 {
		folders = []word{{Text: "."}}
	}
	c.tree(List, true, folders...)
	var found []word
	for _, name := range foundNames(tests) {
		if !c.shell.Spend(len(folders) * stepWork) {
			break
		}
		for _, folder := range folders {
			found = append(found, word{Text: folder.Text + name})
		}
	}
	for i := 0; i < len(tests); i++ {
		switch tests[i].Text {
		case "-delete":
			if onlyEmpty := slices.ContainsFunc(tests[:i], func(w word) bool { return w.Text == "-empty" }); onlyEmpty && !negates(tests) {
				c.path(Delete, found...)
			} else {
				c.remove(true, found)
			}
		case "-exec", "-execdir", "-ok", "-okdir":
			words := tests[i+1:]
			if end := slices.IndexFunc(words, func(w word) bool { return w.Text == ";" || w.Text == "+" }); end >= 0 {
				words = words[:end]
			}
			c.forEach(words, "{}", found)
			i += len(words)
		}
	}
	if slices.ContainsFunc(tests, func(w word) bool { return listed("-exec -printf", w.Text) }) {
		return shell.Hole
	}
	return shell.Join(found, "\n").Text
}

func negates(tests []word) bool {
	return slices.ContainsFunc(tests, func(w word) bool { return listed("! -not -o -or", w.Text) })
}

// foundNames returns what find may pick under a folder: the names that it asks
// for if every alternative has one, and otherwise anything.
func foundNames(tests []word) (names []string) {
	named := false
	for i, w := range tests {
		switch {
		case listed("-name -iname", w.Text) && i+1 < len(tests) && (i == 0 || !listed("! -not", tests[i-1].Text)):
			names, named = append(names, "/"+shell.Glob(tests[i+1].Text)), true
		case w.Text == "-prune" && i+1 < len(tests) && listed("-o -or", tests[i+1].Text):
			names, named = nil, true
		case listed("-o -or", w.Text) && !named:
			return []string{below}
		case listed("-o -or", w.Text):
			named = false
		case listed("-delete -exec -execdir", w.Text) && !named: // it acts before any test
			return []string{below}
		}
	}
	if !named || len(names) == 0 {
		return []string{below}
	}
	return names
}

// isScratch reports whether a path names something in a temporary folder, and
// not all of it.
func isScratch(abs string) bool {
	for _, dir := range []string{"/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/"} {
		if name, ok := strings.CutPrefix(abs, dir); ok {
			return name != "" && !strings.HasPrefix(name, shell.Star) && !strings.HasPrefix(name, "."+shell.Star)
		}
	}
	return false
}

// isAllOfAKind reports whether a path is like *.jpg, in a known folder that is no temporary one.
func isAllOfAKind(abs string) bool {
	dir, name := path.Split(abs)
	return strings.HasPrefix(name, shell.Star+".") && !open(dir) && !isScratch(dir+"a")
}

// isCache reports whether a path names one program's cache in a home folder.
func isCache(abs string) bool {
	home := homeOf(abs)
	name, ok := strings.CutPrefix(abs[len(home):], "/.cache/")
	return ok && home != "" && shell.Known(name) != ""
}

// isSetting reports whether a path is a hidden file of a home folder, or one of its keys.
func isSetting(abs string) bool {
	home := homeOf(abs)
	name, ok := strings.CutPrefix(abs[len(home):], "/.")
	top, _, nested := strings.Cut(name, "/")
	return ok && home != "" && (!nested || listed("ssh aws gnupg kube", top))
}

// isHistory reports whether a path in the project is, or may be, part of its repository.
func isHistory(name string) bool {
	top, rest, _ := strings.Cut(name, "/")
	known := shell.Known(top)
	isGit := top == ".git" || known != "" && strings.HasPrefix(".git", known) && top == known+shell.Star
	return isGit && !strings.HasSuffix(rest, ".lock") && !strings.HasPrefix(rest, "hooks/")
}

// disposable reports whether deleting a folder of the project, with all that it
// holds, is ordinary work. Deleting the whole project is not.
func (p *place) disposable(name string) bool {
	top, rest, _ := strings.Cut(name, "/")
	everything := func(s string) bool { return strings.Trim(s, "."+shell.Star+shell.One) == "" }
	if everything(top) && everything(rest) {
		return false
	}
	return p.isProject || listed("node_modules __pycache__ .venv .pytest_cache build dist target", path.Base(name))
}
