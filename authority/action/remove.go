package action

import (
	"path"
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

// overwrite describes writing files. If what they held is lost, that is as grave
// as deleting them, but they may not have existed.
func (c *call) overwrite(lost bool, words ...word) {
	for _, w := range words {
		steps := c.path(Write, w)
		if abs, _ := c.locate(w); lost && len(steps) > 0 && isSetting(abs) {
			steps[0].Maybe |= Destructive
		}
	}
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
