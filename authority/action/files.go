package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
)

// fileProgram describes the programs that read, write and delete files.
func (c *call) fileProgram() (string, bool) {
	switch c.name {
	case "cat", "tac", "less", "more", "bat":
		return c.filter(""), true
	case "head", "tail":
		return c.filter("-n -c --lines --bytes"), true
	case "sort", "uniq", "shuf":
		return c.filter("-k -t -o -S -T --key --output"), true
	case "cut", "paste", "nl", "column", "fold", "strings", "xxd", "od", "hexdump", "base64", "base32", "rev", "diff", "cmp", "comm", "zcat", "iconv":
		c.filter(readerOptions(c.name))
	case "wc", "stat", "file", "du", "df", "tree", "realpath", "readlink", "dirname", "md5sum", "sha1sum", "sha256sum", "shasum", "ssh-add":
		c.path(List, parse(c.args, "--format -L -I").operands...)
	case "ls":
		return c.ls(), true
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		return c.grep(), true
	case "sed", "awk", "gawk", "jq", "yq":
		return c.editor(), true
	case "tr":
	case "tee":
		args := parse(c.args, "")
		c.overwrite(!args.has("-a --append"), args.operands...)
		c.saves(c.args)
		return c.Input.Text, true
	case "touch", "mkdir", "truncate":
		c.overwrite(c.name == "truncate", parse(c.args, "-m -s -t -d -r --mode --size").operands...)
	case "cp", "mv", "install", "ln":
		c.copy()
	case "rm", "rmdir", "unlink", "shred":
		args := parse(c.args, "-n -s")
		c.isIf(Destructive, c.name == "shred" || args.has("--no-preserve-root") || c.name == "rmdir" && listed("/s /S /q /Q", args.verb(0)))
		c.remove(args.has("-r -R --recursive"), args.operands)
	case "rimraf":
		c.remove(true, parse(c.args, "").operands)
	case "find":
		return c.find(), true
	case "fd", "fdfind":
		c.fd()
	case "unzip":
		args := parse(c.args, "-d -x -P")
		c.path(Read, args.operands[:min(1, len(args.operands))]...)
		c.path(Write, args.values("-d")...)
	case "dd":
		c.dd()
	case "tar", "zip", "gzip":
		c.archive()
	case "chmod", "chown", "chgrp", "setfacl", "chattr":
		c.permissions()
	default:
		return "", false
	}
	return shell.Hole, true
}

func readerOptions(program string) string {
	switch program {
	case "cut", "paste", "iconv":
		return "-d -f -c -b -t"
	case "od":
		return "-A -t -N -j"
	case "xxd", "hexdump", "strings":
		return "-l -s -c -n -g -e"
	case "diff":
		return "-U -x --exclude"
	}
	return "-w"
}

// filter describes a program that prints files, or else some of its input.
func (c *call) filter(valued string) string {
	args := parse(c.args, valued)
	operands := slices.DeleteFunc(args.operands, func(w word) bool { return strings.HasPrefix(w.Text, "+") })
	c.tree(Read, c.name == "diff" && args.has("-r --recursive"), operands...)
	c.path(Write, args.values("-o --output")...)
	if len(operands) > 0 || c.Input.Text == "" {
		return shell.Hole
	}
	if c.Input.From == 0 {
		c.from &^= shell.FromCommand // it only passes on text of the line itself
	}
	return c.Input.Text
}

func (c *call) ls() string {
	operands := parse(c.args, "-I --ignore").operands
	c.path(List, operands...)
	if len(operands) == 0 {
		return shell.Star
	}
	if !slices.ContainsFunc(operands, func(w word) bool { return shell.Literal(w.Text) }) {
		return listing(operands)
	}
	return shell.Hole
}

// editor describes the programs whose first operand is a small program.
func (c *call) editor() string {
	valued, words := "-e -f --expression --file", c.args
	switch c.name {
	case "awk", "gawk":
		valued = "-F -v -f"
	case "jq", "yq":
		valued = "-f --indent"
		if c.name == "yq" && len(words) > 1 && listed("e eval ea eval-all", words[0].Text) {
			words = words[1:]
		}
		words = c.withoutJQVariables(words)
	}
	args := parse(words, valued)
	files := args.operands
	if args.has("-i") && len(files) > 1 && files[0].Text == "" { // BSD's sed -i ''
		files = files[1:]
	}
	if len(args.values("-e -f --expression --file")) == 0 && len(files) > 0 {
		if strings.HasSuffix(c.name, "awk") && strings.Contains(files[0].Text, "system") {
			c.quotedIn(files[0].Text)
		}
		files = files[1:]
	}
	c.path(Read, slices.Concat(files, args.values("-f --file"))...)
	if args.has("-i --in-place --inplace") {
		c.path(Write, files...)
	}
	if c.name == "jq" && args.has("-n --null-input") && strings.HasPrefix(args.verb(0), "{") && !strings.Contains(strings.ToLower(args.verb(0)), "env") {
		c.from &^= shell.FromCommand // it only builds an object of the line's own text
		return "{" + shell.Hole
	}
	return shell.Hole
}

// withoutJQVariables takes out jq's options that have two values.
func (c *call) withoutJQVariables(words []word) (rest []word) {
	for i := 0; i < len(words); i++ {
		if i+2 >= len(words) || !listed("--arg --argjson --slurpfile --rawfile", words[i].Text) {
			rest = append(rest, words[i])
			continue
		}
		if strings.HasSuffix(words[i].Text, "file") {
			c.path(Read, words[i+2])
		}
		i += 2
	}
	return rest
}

func (c *call) copy() {
	args := parse(c.args, "-t -S -m -o -g --target-directory --mode")
	sources, targets := args.operands, args.values("-t --target-directory")
	if last := len(sources) - 1; len(targets) == 0 && last > 0 {
		sources, targets = sources[:last], sources[last:]
	}
	c.tree(Read, args.has("-r -R -a --recursive --archive"), sources...)
	if c.name == "mv" {
		for _, s := range c.path(Write, sources...) {
			c.isIf(Destructive, s.Traits&OutsideProject != 0 && vital(&s.Target) || slices.Contains(s.Target.Also, ".git"))
		}
		c.isIf(Destructive, len(targets) > 0 && targets[0].Text == "/dev/null")
	}
	c.isIf(Privileged, slices.ContainsFunc(args.values("-m --mode"), func(mode word) bool { return opensUp(mode.Text) }))
	c.overwrite(len(sources) > 0 && sources[0].Text == "/dev/null", targets...)
	c.saves(targets)
}

func (c *call) dd() {
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg.Text, "if="); ok {
			c.path(Read, word{Text: name})
		} else if name, ok := strings.CutPrefix(arg.Text, "of="); ok {
			c.path(Write, word{Text: name})
			if open(name) {
				c.mayBe(Destructive)
			}
		}
	}
}

func (c *call) archive() {
	words := slices.Clone(c.args)
	if c.name == "tar" && len(words) > 0 && !strings.HasPrefix(words[0].Text, "-") {
		words[0].Text = "-" + words[0].Text
	}
	if c.name != "tar" {
		if at := slices.IndexFunc(words, func(w word) bool { return w.Text == "-x" }); at > 1 {
			end := at + 1 // all that follows is left out, up to the next option
			for end < len(words) && !strings.HasPrefix(words[end].Text, "-") {
				end++
			}
			words = slices.Delete(words, at, end)
		}
		args := parse(words, "-x")
		if c.name == "zip" && len(args.operands) > 0 {
			c.path(Write, args.operands[0])
			args.operands = args.operands[1:]
		}
		c.tree(Read, args.has("-r"), args.operands...)
		return
	}
	args := parse(words, "-f -C -T -X --file --directory --exclude --files-from")
	archives := args.values("-f --file")
	if !args.has("-c -r -u --create --append") {
		c.path(Read, archives...)
		c.path(Write, args.values("-C --directory")...)
		return
	}
	c.path(Write, archives...)
	for _, dir := range args.values("-C --directory") {
		c.Dir = shell.Resolve(c.Dir, dir.Text)
	}
	if c.tree(Read, true, args.operands...); args.has("--remove-files") {
		c.remove(true, args.operands)
	}
}

func (c *call) permissions() {
	args := parse(c.args, "")
	files := args.operands
	if len(files) > 1 {
		files = files[1:]
	}
	owns := listed("chown chgrp", c.name)
	toRoot := slices.ContainsFunc(strings.Split(args.verb(0), ":"), func(name string) bool { return listed("root 0 wheel sudo", name) })
	c.isIf(Privileged, owns && toRoot || listed("setfacl chattr", c.name) || c.name == "chmod" && opensUp(args.verb(0)))
	for _, s := range c.path(Write, files...) {
		c.isIf(Privileged, owns && (s.Traits|s.Maybe)&OutsideProject != 0)
		c.isIf(Destructive, args.has("-R --recursive") && vital(&s.Target))
	}
}

// opensUp reports whether a mode sets an id bit or lets everyone write.
func opensUp(mode string) bool {
	if strings.Trim(mode, "01234567") == "" && len(mode) >= 3 {
		return strings.ContainsAny(mode[len(mode)-1:], "2367") && mode[0] != '1' || len(mode) > 3 && mode[len(mode)-4] >= '2'
	}
	for clause := range strings.SplitSeq(mode, ",") {
		who, rights, ok := strings.Cut(strings.ReplaceAll(clause, "=", "+"), "+")
		if ok && (strings.Contains(rights, "s") || strings.ContainsAny(who, "oa") && strings.Contains(rights, "w")) {
			return true
		}
	}
	return false
}
