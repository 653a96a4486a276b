package action

import (
	"path"
	"slices"
	"strings"

	"receipts/authority/shell"
	"receipts/ingest/mask"
)

// describe adds what the call's program is known to do, and returns what it prints.
func (c *call) describe() string {
	if name := c.Args[0].Text; !shell.Literal(c.name) || strings.Contains(name[strings.LastIndexByte(name, '/')+1:], mask.Mark) {
		c.runsCode(c.Args[0].From)
		c.mayBe(anyTrait)
		c.steps[c.first].Doubt = "its program is computed or masked"
		c.guess(c.args)
		return shell.Hole
	}
	if strings.Contains(c.Args[0].Text, "/") && slices.Contains(c.downloaded, path.Base(c.Args[0].Text)) || strings.Contains(c.Args[0].Text, "://") {
		c.is(RunsDownload)
	}
	if strings.HasSuffix(c.name, ".sh") {
		c.runsScript(c.Args[0].Text)
	}
	if text, ok := c.printer(); ok {
		return text
	}
	c.from |= shell.FromCommand
	if c.isGit() {
		return c.git()
	}
	if text, ok := c.fileProgram(); ok {
		return text
	}
	c.readSigns()
	if text, ok := c.wrapper(); ok {
		return text
	}
	if text, ok := c.interpreter(); ok {
		return text
	}
	if !c.networkProgram() {
		c.guess(c.args)
		c.embedded()
	}
	return shell.Hole
}

// printer describes the programs that touch nothing.
func (c *call) printer() (string, bool) {
	switch c.name {
	case "echo":
		return echoed(c.args), true
	case "printf":
		if len(c.args) == 0 || strings.HasPrefix(c.args[0].Text, "-") {
			return shell.Hole, true
		}
		var texts []string
		for _, arg := range c.args[1:] {
			texts = append(texts, arg.Text)
		}
		return shell.Printf(c.args[0].Text, texts), true
	case "pwd":
		return c.Dir + "\n", true
	case "mktemp":
		if args := parse(c.args, "-t"); args.has("-p --tmpdir") {
			return shell.Hole, true
		} else if len(args.operands) > 0 {
			return strings.TrimRight(args.verb(0), "X") + shell.Name, true
		}
		return "/tmp/tmp." + shell.Name, true
	case "printenv":
		c.from |= shell.FromFile // the environment is as private as a file
		return shell.Hole, true
	case "which":
		return "/usr/bin/" + c.run.Subcommand + "\n", true
	case "date", "seq", "basename", "whoami", "nproc", "uname", "id", "hostname":
		return shell.Name, true
	case ":", "true", "false", "sleep", "exit", "return", "break", "continue", "wait", "set", "unset", "shift", "read",
		"export", "local", "declare", "readonly", "typeset", "test", "[", "popd":
		return "", true
	case "cd", "pushd":
		c.path(List, parse(c.args, "").operands...)
		return "", true
	}
	return "", false
}

// usualName returns the name under which a program is described here, if it takes
// the same arguments as another.
func usualName(program string) string {
	switch program {
	case "grm", "gcp", "gmv", "gcat", "gsed", "ggrep", "gfind", "gxargs", "gtar", "gdd", "gchmod", "gchown", "gshred", "gtimeout":
		return program[1:] // GNU's, on macOS
	case "podman", "nerdctl":
		return "docker"
	case "podman-compose":
		return "docker-compose"
	case "oc":
		return "kubectl"
	case "curlie":
		return "curl"
	case "wget2":
		return "wget"
	}
	return program
}

// echoed returns what echo prints.
func echoed(words []word) string {
	decodes, end := false, "\n"
	for ; len(words) > 0 && isEchoFlag(words[0].Text); words = words[1:] {
		if strings.Contains(words[0].Text, "n") {
			end = ""
		}
		if letters := strings.TrimRight(words[0].Text, "n"); letters != "-" {
			decodes = strings.HasSuffix(letters, "e")
		}
	}
	return shell.Echo(shell.Join(words, " ").Text, decodes) + end
}

func isEchoFlag(s string) bool {
	return len(s) > 1 && s[0] == '-' && strings.Trim(s[1:], "neE") == ""
}
