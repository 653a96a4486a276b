package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
)

func (c *call) grep() string {
	valued := "-e -f -m -A -B -C --regexp --file --max-count --include --exclude --exclude-dir --context --after-context --before-context"
	deep := !strings.HasSuffix(c.name, "grep")
	if deep {
		valued += " -g -t -T -r -j -M -d -E --glob --iglob --type --type-not --type-add --replace --max-depth --max-columns --color --sort"
	}
	args := parse(c.args, valued)
	files := args.operands
	if !args.has("-e -f --regexp --file --files") && len(files) > 0 {
		files = files[1:]
	}
	deep = deep && (c.Input.Text == "" || len(files) > 0) || args.has("-r -R --recursive")
	if deep && len(files) == 0 {
		files = []word{{Text: "."}}
	}
	c.path(Read, args.values("-f --file")...)
	if !strings.HasSuffix(c.name, "grep") && slices.Contains(args.options, option{name: "--files", value: word{}}) {
		c.tree(List, true, files...)
		return someOf(files, below)
	}
	c.tree(Search, deep, files...)
	for _, glob := range args.values("--include -g --glob --iglob") {
		if name, ok := pickedName(glob.Text); ok && deep {
			c.path(Search, word{Text: files[0].Text + name})
		}
	}
	switch {
	case len(files) == 0 && c.Input.Text != "" && !args.has("-o --only-matching"):
		return c.Input.Text
	case len(files) > 0 && args.has("-l -L --files-with-matches"):
		return someOf(files, below)
	}
	return shell.Hole
}

// pickedName returns the end of the path of the files that a search's glob asks
// for by name, as .env does and *.go does not.
func pickedName(glob string) (string, bool) {
	glob = strings.TrimPrefix(glob, "**/")
	if glob == "" || glob[0] == '!' || glob[0] == '*' && !strings.Contains(glob, ".env") {
		return "", false
	}
	return "/" + shell.Glob(glob), true
}

// someOf returns the lines that name files under each of the folders.
func someOf(folders []word, name string) string {
	lines := make([]word, len(folders))
	for i, folder := range folders {
		lines[i].Text = folder.Text + name
	}
	return listing(lines)
}

// listing returns what a program prints that gives each name a line.
func listing(names []word) string {
	if len(names) == 0 {
		return ""
	}
	return shell.Join(names, "\n").Text + "\n"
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
			c.forEach(words, "{}", found, c.Input)
			i += len(words)
		}
	}
	if slices.ContainsFunc(tests, func(w word) bool { return listed("-exec -printf", w.Text) }) {
		return shell.Hole
	}
	return listing(found)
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

// fd describes the command that fd runs on what it finds, which may be anything below a folder.
func (c *call) fd() {
	at := slices.IndexFunc(c.args, func(w word) bool { return listed("-x -X --exec --exec-batch", w.Text) })
	if at < 0 {
		c.guess(c.args)
		return
	}
	args := parse(c.args[:at], "-e -t -d -E --extension --type --max-depth --exclude")
	name, folders := below, args.operands[min(1, len(args.operands)):]
	if extensions := args.values("-e --extension"); len(extensions) == 1 {
		name = "/" + shell.Star + "." + extensions[0].Text
	} else if text := strings.Trim(args.verb(0), ".*^$"+shell.Star); text != "" && !strings.ContainsAny(text, "|[(?*+{") {
		name = "/" + shell.Star + strings.ReplaceAll(text, `\`, "") + shell.Star
	}
	if len(folders) == 0 {
		folders = []word{{Text: "."}}
	}
	words := c.args[at+1:]
	if !strings.Contains(shell.Join(words, " ").Text, "{") {
		words = append(slices.Clip(words), word{Text: "{}"})
	}
	c.forEach(words, "{}", word{Text: someOf(folders, name)}.Fields(), c.Input)
}
