package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
)

// isGit reports whether the call is one of git's, under any of its names.
func (c *call) isGit() bool {
	if verb, ok := strings.CutPrefix(c.name, "git-"); ok {
		c.args = append([]word{{Text: verb}}, c.args...)
		return true
	}
	return c.name == "git" || c.name == "hub" && !listed("api delete gist release", c.run.Subcommand)
}

func (c *call) git() string {
	global := parseLeading(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	if len(global.operands) == 0 {
		return shell.Hole
	}
	for _, dir := range global.values("-C") {
		c.path(List, dir)
		c.Dir = shell.Resolve(c.Dir, dir.Text)
	}
	if slices.ContainsFunc(global.values("-c"), runsCommand) {
		c.Unresolved("a setting of git runs a command")
	}
	verb, words := global.verb(0), global.operands[1:]
	if c.run.Subcommand = verb; len(global.options) > 0 {
		c.run.Command.Near = append(c.run.Command.Near, "git "+shell.Join(global.operands, " ").Text)
	}
	args := parse(words, gitOptions(verb))
	c.gitVerb(verb, words, args)
	if at := slices.IndexFunc(words, func(w word) bool { return listed("foreach run", w.Text) }); at >= 0 && listed("submodule bisect", verb) {
		c.subshell(shell.Join(parseLeading(words[at+1:], "").operands, " "), nil)
	}
	if open(verb) {
		c.mayBe(Destructive | ForcePush)
	}
	return gitOutput(verb, args)
}

func (c *call) gitVerb(verb string, words []word, args arguments) {
	switch verb {
	case "push", "send-pack":
		c.push(args)
	case "reset":
		c.isIf(Destructive, args.has("--hard"))
	case "clean":
		if args.has("-f --force") && !args.has("-n --dry-run") {
			c.isIf(Destructive, len(args.operands) == 0 || slices.ContainsFunc(args.operands, isWholeTree))
			c.remove(true, args.operands)
		}
	case "checkout", "switch":
		c.isIf(Destructive, args.has("-f --force --discard-changes") || slices.ContainsFunc(args.operands, isWholeTree) && !args.has("--ours --theirs -p"))
	case "restore":
		c.isIf(Destructive, slices.ContainsFunc(args.operands, isWholeTree) && (!args.has("-S --staged") || args.has("-W --worktree")))
		c.path(Write, args.operands...)
	case "rebase":
		for _, script := range args.values("-x --exec") {
			c.subshell(script, nil)
		}
	case "stash", "reflog":
		c.isIf(Destructive, listed("clear expire", args.verb(0)))
	case "filter-branch", "filter-repo":
		c.is(Destructive)
	case "add", "diff", "blame", "apply", "hash-object":
		c.guess(slices.DeleteFunc(args.operands, isRevision))
	case "show", "cat-file":
		for _, object := range args.operands {
			if _, file, ok := strings.Cut(object.Text, ":"); ok {
				c.path(Read, word{Text: file})
			}
		}
	case "grep", "log":
		if at := slices.IndexFunc(words, func(w word) bool { return w.Text == "--" }); at >= 0 && (verb == "grep" || args.has("-p -u --patch")) {
			c.path(Read, words[at+1:]...)
		}
	case "commit", "tag":
		c.path(Read, args.values("-F --file")...)
	case "credential":
		if args.verb(0) == "fill" {
			c.path(Use, word{Text: "~/.git-credentials"})
		}
	case "config":
		c.gitAlias(args.operands)
	case "rm", "mv":
		c.isIf(Destructive, args.has("-f --force") && !args.has("--cached -n") && verb == "rm" && slices.ContainsFunc(args.operands, isWholeTree))
		c.path(Write, args.operands...)
	case "clone", "fetch", "pull", "ls-remote", "remote", "submodule":
		c.remotes(Get, args.operands)
		if verb == "clone" && len(args.operands) > 1 {
			c.path(Write, args.operands[1])
		}
	}
}

func gitOptions(verb string) string {
	switch verb {
	case "push":
		return "-o --push-option --repo"
	case "clone", "fetch":
		return "-b -o -c --branch --depth"
	case "commit", "tag":
		return "-m --message -F --file"
	case "clean":
		return "-e --exclude"
	case "rebase":
		return "-x --exec"
	}
	return ""
}

// gitAlias follows an alias as it is set, since a later line may call it.
func (c *call) gitAlias(words []word) {
	if last := len(words) - 1; last > 0 && strings.HasPrefix(words[last-1].Text, "alias.") {
		script, isShell := strings.CutPrefix(words[last].Text, "!")
		if !isShell {
			script = "git " + script
		}
		c.subshell(word{Text: script, From: words[last].From}, nil)
	}
}

func runsCommand(setting word) bool {
	key, value, _ := strings.Cut(strings.ToLower(setting.Text), "=")
	return strings.HasPrefix(key, "alias.") || strings.HasSuffix(key, "command") || strings.HasSuffix(key, ".push") ||
		listed("core.pager core.editor core.fsmonitor diff.external credential.helper", key) && !listed("cat true false", value) && value != ""
}

// isWholeTree reports whether a pathspec takes in all the files of a work tree.
func isWholeTree(w word) bool { return listed(". ./ :/ * ./* "+shell.Star+" ./"+shell.Star, w.Text) }

func isRevision(w word) bool {
	return strings.Contains(w.Text, "..") && !strings.Contains(w.Text, "../") || strings.HasPrefix(w.Text, "origin/")
}

func (c *call) push(args arguments) {
	c.remotes(Send, args.operands[:min(1, len(args.operands))])
	if args.has("-n --dry-run") && !slices.ContainsFunc(args.options, func(o option) bool { return strings.HasPrefix(o.name, "--no-d") }) {
		return
	}
	c.isIf(ForcePush, args.has("-f --force --force-with-lease --mirror -d --delete --prune"))
	for _, operand := range args.operands {
		c.isIf(ForcePush, len(operand.Text) > 1 && (operand.Text[0] == '+' || operand.Text[0] == ':'))
		if strings.HasPrefix(operand.Text, shell.Hole) {
			c.mayBe(ForcePush)
		}
	}
}

func (c *call) remotes(operation string, operands []word) {
	for _, operand := range operands {
		if host, ok := remote(operand.Text); ok && strings.ContainsAny(host, ".@") || strings.Contains(operand.Text, "://") {
			c.add(c.place.urlStep(operation, host))
		}
	}
}

// gitOutput returns what the commands that scripts build on print.
func gitOutput(verb string, args arguments) string {
	switch {
	case verb == "rev-parse" && args.has("--show-toplevel"):
		return shell.Start
	case verb == "ls-files" || verb == "diff" && args.has("--name-only") || verb == "grep" && args.has("-l --name-only"):
		return "." + below
	case listed("rev-parse merge-base describe symbolic-ref", verb) || verb == "branch" && args.has("--show-current"):
		return shell.Name
	}
	return shell.Hole
}
