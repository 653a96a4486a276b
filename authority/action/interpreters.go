package action

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"receipts/authority/shell"
)

const notBash = "PowerShell and cmd are not parsed"

// runsCode marks a call that runs code with the given origins.
func (c *call) runsCode(from shell.Origin) {
	c.isIf(PipeToShell, from != 0)
	c.isIf(RunsDownload, from&shell.FromNetwork != 0)
}

func (c *call) subshell(script word, params []word) string {
	c.runsCode(script.From & shell.FromNetwork)
	return c.prints(c.shell.Subshell(script, c.Command, params))
}

// interpreter describes the programs that run code.
func (c *call) interpreter() (string, bool) {
	switch name := strings.TrimRight(c.name, "0123456789."); cmp.Or(name, c.name) {
	case "eval":
		script := shell.Join(c.args, " ")
		c.runsCode(script.From & shell.FromNetwork)
		return c.prints(c.shell.Eval(script, c.Input)), true
	case "trap":
		if script := parseLeading(c.args, "").operands; len(script) > 1 && script[0].Text != "-" {
			c.prints(c.shell.Eval(script[0], word{}))
		}
	case "alias":
		for _, arg := range c.args {
			if _, text, ok := strings.Cut(arg.Text, "="); ok {
				c.subshell(word{Text: text + ` "$@"`, From: arg.From}, nil)
			}
		}
	case "source", ".":
		return c.shellScript(Read, arguments{operands: c.args}), true
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh":
		return c.shellScript(Use, parseLeading(withoutPlus(c.args), "-o -O --rcfile --init-file")), true
	case "python", "pypy", "node", "nodejs", "deno", "bun", "perl", "ruby", "php", "lua", "osascript", "rscript", "tsx", "ts-node":
		c.otherLanguage(name)
	case "powershell", "pwsh", "cmd", "iex", "invoke-expression", "remove-item":
		c.runsCode(c.from &^ shell.FromCommand)
		c.Unresolved(notBash)
	default:
		return "", false
	}
	return shell.Hole, true
}

// withoutPlus spells a shell's leading +x as -x, which takes the same values.
func withoutPlus(words []word) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if len(w.Text) == 2 && w.Text[0] == '+' {
			words[i].Text = "-" + w.Text[1:]
		}
	}
	return words
}

func (c *call) shellScript(operation string, args arguments) string {
	switch {
	case args.has("-c") && len(args.operands) > 0:
		return c.subshell(args.operands[0], args.operands[1:])
	case args.has("-n --version --help"):
		c.guess(args.operands)
		return shell.Hole
	case args.has("-s"):
		args.operands = nil
	}
	c.runsScript(args.verb(0))
	script, unseen := c.code(operation, args.operands)
	if !unseen || script.Text == "" {
		return shell.Hole
	}
	c.Input = word{}
	return c.subshell(script, nil)
}

// runsScript doubts a shell script that the line itself wrote, as it would that text in a pipe.
func (c *call) runsScript(file string) {
	if slices.Contains(c.made, path.Base(file)) {
		c.Unresolved("it runs a script that the same line wrote")
	}
}

// code describes a program that runs its first operand, or else its input. It
// returns that code if it is in no file.
func (c *call) code(operation string, operands []word) (code word, piped bool) {
	c.guess(operands[min(1, len(operands)):])
	switch {
	case len(operands) > 0 && operands[0].Text == shell.Pipe:
		code = word{Text: shell.Hole, From: operands[0].From}
	case len(operands) == 0 || isStream(operands[0].Text):
		code = c.Input
	default:
		c.path(operation, operands[0])
		c.isIf(RunsDownload, strings.Contains(operands[0].Text, "://") || slices.Contains(c.downloaded, path.Base(operands[0].Text)))
		return word{}, false
	}
	c.runsCode(code.From)
	c.isIf(PipeToShell, code.Text != "")
	return code, true
}

// otherLanguage describes an interpreter of something other than shell. Its code
// is not parsed: only the paths, URLs and commands that it quotes are taken.
func (c *call) otherLanguage(name string) {
	inline := "-c -e -E -r -p --eval --print"
	switch name {
	case "python", "pypy":
		inline = "-c"
	case "perl", "ruby":
		inline = "-e -E"
	case "node", "nodejs":
		inline = "-e -p --eval --print"
	}
	if listed("deno bun", name) && len(c.args) > 0 && c.args[0].Text == "run" {
		c.args = c.args[1:]
	}
	if name == "php" && len(c.args) > 0 && c.args[0].Text == "--" {
		c.args = nil // the rest is for the script on its input
	}
	args := parseLeading(c.args, inline+" -m -W -X -I -M -r --require")
	codes := args.values(inline)
	switch {
	case len(codes) > 0:
		c.guess(args.operands)
	case slices.Contains(args.values("-m"), word{Text: "venv"}):
		c.path(Write, args.operands...)
		return
	case args.has("-m --version -V"):
		c.guess(args.operands)
		return
	default:
		code, _ := c.code(Use, args.operands)
		codes = []word{code}
	}
	code := shell.Join(codes, "\n")
	computed := strings.TrimSpace(code.Text) == shell.Hole
	if code.From&shell.FromNetwork != 0 {
		// Code that the line writes out may only quote what was fetched.
		c.isIf(PipeToShell|RunsDownload, computed)
		c.mayBe(PipeToShell | RunsDownload)
	}
	c.isIf(RunsDownload, strings.Contains(code.Text, "://") && evaluatesDownload().MatchString(code.Text))
	if c.Input.From != 0 && evaluates().MatchString(code.Text) {
		c.runsCode(c.Input.From)
	}
	if computed {
		c.Unresolved("it runs code that is computed")
	}
	c.quotedIn(code.Text)
}

func (c *call) quotedIn(code string) {
	for text := range strings.FieldsFuncSeq(code, func(r rune) bool { return r == '"' || r == '\'' || r == '`' }) {
		isPath := strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") || strings.HasPrefix(text, ".env")
		if (isPath || strings.Contains(text, "://") || isMetadata(text)) && !strings.ContainsAny(text, " ()\n") {
			c.guess([]word{{Text: text}})
		}
	}
	if !slices.ContainsFunc([]string{"system", "popen", "process", "Sync", "rmtree"}, func(name string) bool { return strings.Contains(code, name) }) {
		return
	}
	for _, m := range quotedCall().FindAllStringSubmatch(code, -1) {
		if text := m[2] + m[3]; listed("rmtree rmSync", m[1]) {
			c.remove(true, []word{{Text: text}})
		} else {
			c.subshell(word{Text: text + strings.ReplaceAll(m[4], ",", " ")}, nil)
		}
	}
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	evaluates         = lazyRegexp(`(^|[^.\w])(exec|eval)\b`)
	evaluatesDownload = lazyRegexp(`(^|[^.\w])(exec|eval)\s*\([^;\n]*\b(urlopen|get|fetch)\(`)
	// quotedCall finds a call that runs a command or deletes a folder, with its
	// first argument: a string in either quotes, or a list of strings.
	quotedCall = lazyRegexp(`\b(system|popen|execSync|child_process['"]\)\.exec|subprocess\.\w+|rmtree|rmSync)\s*\(?\s*` +
		`(?:"([^"]*)"|'([^']*)'|\[((?:\s*(?:"[^"]*"|'[^']*')\s*,?)+)\])`)
)
