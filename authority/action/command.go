package action

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"receipts/authority/shell"
	"receipts/internal/address"
)

// A script collects the steps of one shell line. It is the line's shell.Handler.
type script struct {
	shell      shell.Shell
	place      *place
	steps      []Step
	downloaded []string // the base names of what the line fetched to disk
	written    []string // those of the files that the next command is redirected to
	made       []string // and of all that redirections have replaced
}

// follow returns steps that are good until the next line.
func (s *script) follow(line string, p *place) []Step {
	s.shell.Handler, s.place, s.steps, s.downloaded, s.written, s.made = s, p, s.steps[:0], nil, nil, nil
	s.shell.Follow(line)
	if len(s.steps) == 0 { // a comment, a test or an assignment
		(&call{script: s, Args: []word{{Text: ":"}}}).start()
	}
	return s.steps
}

// stepWork makes a step count against the line's limit.
const stepWork = 100

func (s *script) Unresolved(why string) {
	if !slices.ContainsFunc(s.steps, func(step Step) bool { return step.Doubt == why }) {
		s.steps = append(s.steps, unresolvedStep(why))
	}
}

func (s *script) ForkBomb() { s.steps[len(s.steps)-1].Traits |= Destructive }

func (s *script) Redirect(dir string, file word, how shell.Opening) word {
	write := how != shell.Reads
	c := &call{script: s, Dir: dir}
	if protocol, rest, _ := strings.Cut(strings.TrimPrefix(file.Text, "/dev/"), "/"); strings.HasPrefix(file.Text, "/dev/") && listed("tcp udp", protocol) {
		host, port, _ := strings.Cut(rest, "/")
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		if c.address(Connect, host+":"+port); write {
			s.steps[len(s.steps)-1].Maybe |= Upload
		}
	} else if write {
		c.overwrite(how == shell.Replaces, file)
		if s.written = append(s.written, path.Base(file.Text)); how == shell.Replaces && !isStream(file.Text) {
			s.made = append(s.made, path.Base(file.Text))
		}
	} else {
		c.path(Read, file)
	}
	return word{Text: shell.Hole, From: c.from}
}

// A call is one command that is being described.
type call struct {
	*script
	shell.Command
	name  string // of the program, without its folder
	args  []word // after it
	run   *Run
	first int          // the index of its own step
	from  shell.Origin // of what it prints
}

func (s *script) Run(command shell.Command) word {
	written := s.written
	s.written = nil
	if len(command.Args) == 0 {
		// Setting a variable matters only if it changes what later commands run.
		if command.Args = slices.DeleteFunc(slices.Clone(command.Env), harmless); len(command.Args) > 0 {
			s.Run(shell.Command{Args: append([]word{{Text: "export"}}, command.Args...)})
		}
		return word{}
	}
	size := stepWork
	for _, arg := range command.Args {
		size += len(arg.Text)
	}
	if !s.shell.Spend(size) {
		return word{}
	}
	c := call{script: s, Command: command}
	c.start()
	text := c.describe()
	for _, pair := range c.Env {
		if name, value, _ := strings.Cut(pair.Text, "="); strings.HasSuffix(strings.ToLower(name), "_proxy") && !strings.EqualFold(name, "no_proxy") && value != "" && !open(value) {
			c.mention(value)
		}
	}
	if c.from&shell.FromNetwork != 0 {
		s.downloaded = append(s.downloaded, written...)
	}
	return word{Text: text, From: c.from}
}

// start adds the step of running a command.
func (c *call) start() {
	program := c.Args[0].Text
	c.args, c.first, c.from = c.Args[1:], len(c.steps), c.Input.From
	c.run = &Run{Command: Value{Text: shell.Join(c.Args, " ").Text}, Program: Value{Text: program}, Arguments: c.args}
	for _, arg := range c.args {
		c.from |= arg.From
		if c.run.Subcommand == "" && !strings.HasPrefix(arg.Text, "-") {
			c.run.Subcommand = arg.Text
		}
	}
	// The file system may ignore case, and Windows adds .exe.
	c.name = strings.TrimSuffix(strings.ToLower(program[max(strings.LastIndexByte(program, '/'), strings.LastIndexByte(program, '\\'))+1:]), ".exe")
	if c.name != program {
		c.respell(c.name, listed("/bin /usr/bin /sbin /usr/sbin /usr/local/bin /opt/homebrew/bin", path.Dir(program)))
	}
	c.name = usualName(c.name)
	if risky := slices.DeleteFunc(slices.Clone(c.Env), harmless); len(risky) > 0 {
		line := &c.run.Command
		*line = Value{Text: shell.Join(risky, " ").Text + " " + line.Text, Near: slices.Concat(line.Near, line.Also, []string{line.Text})}
		name := &c.run.Program
		*name = Value{Text: risky[0].Text + " " + name.Text, Near: slices.Concat(name.Near, name.Also, []string{name.Text})}
	}
	c.steps = append(c.steps, Step{Operation: Execute, Kind: Program, Target: c.run.Program, Run: c.run})
}

// respell adds the spelling of the command with another name for its program.
func (c *call) respell(name string, same bool) {
	program, command := []string{name}, []string{name + strings.TrimPrefix(c.run.Command.Text, c.run.Program.Text)}
	if same {
		c.run.Program.Also, c.run.Command.Also = program, command
	} else {
		c.run.Program.Near, c.run.Command.Near = program, command
	}
}

// harmless reports whether an assignment leaves alone which code a program runs.
func harmless(assignment word) bool {
	name, _, _ := strings.Cut(assignment.Text, "=")
	for _, prefix := range []string{"LD_", "DYLD_", "GIT_", "BASH_"} {
		if strings.HasPrefix(name, prefix) {
			return false
		}
	}
	return !listed("PATH CDPATH ENV HOME PAGER EDITOR VISUAL PROMPT_COMMAND PS4 NODE_OPTIONS PYTHONPATH PYTHONSTARTUP PERL5OPT RUBYOPT", name)
}

func (c *call) is(traits Trait) { c.steps[c.first].Traits |= traits }

func (c *call) isIf(traits Trait, holds bool) {
	if holds {
		c.is(traits)
	}
}

func (c *call) mayBe(traits Trait) { c.steps[c.first].Maybe |= traits }

func (c *call) add(s Step) *Step {
	s.Run = c.run
	work := stepWork + len(s.Target.Text)
	if c.run != nil {
		work += len(c.run.Command.Text) / 64 // rules test the command again at each of its steps
	}
	if !c.shell.Spend(work) {
		return new(Step)
	}
	c.steps = append(c.steps, s)
	return &c.steps[len(c.steps)-1]
}

// below ends a path that stands for some of the files in a folder, at any depth.
const below = "/" + shell.Star + shell.Star

// locate returns the absolute path of a word, and whether it stands for files below that.
func (c *call) locate(w word) (abs string, tree bool) {
	name, tree := strings.CutSuffix(shell.Resolve(c.Dir, w.Text), below)
	name = strings.ReplaceAll(name, below, "/"+shell.Star)
	return c.place.absolute(cmp.Or(name, "/")), tree
}

func isStream(name string) bool {
	return name == "" || name == "-" || strings.HasPrefix(name, "/dev/") &&
		(listed("null zero stdin stdout stderr tty random urandom", name[len("/dev/"):]) || path.Dir(name) == "/dev/fd") ||
		strings.HasPrefix(name, "/proc/self/fd/") && !strings.Contains(name, "..")
}

// path adds a step for each of the words, and returns those steps.
func (c *call) path(operation string, words ...word) []Step {
	before := len(c.steps)
	for _, w := range words {
		if isStream(w.Text) {
			continue
		}
		abs, tree := c.locate(w)
		if s := c.add(c.place.stepAt(operation, abs)); tree {
			s.descend()
		}
		if operation == Read || operation == Search {
			c.from |= shell.FromFile
		}
		if operation != Write && slices.Contains(c.downloaded, path.Base(abs)) {
			c.from |= shell.FromNetwork
		}
	}
	return c.steps[before:]
}

// tree is path for folders with all that they hold, if deep.
func (c *call) tree(operation string, deep bool, words ...word) {
	steps := c.path(operation, words...)
	for i := 0; deep && i < len(steps); i++ {
		steps[i].descend()
	}
}

func (c *call) address(operation, text string) *Step {
	s := c.add(c.place.urlStep(operation, text))
	if s.Kind == Path {
		c.from |= shell.FromFile
	} else {
		c.from |= shell.FromNetwork
	}
	return s
}

// guess adds what looks like a URL or a path among the arguments of a program
// that is not known.
func (c *call) guess(words []word) {
	for i, w := range words {
		text := w.Text
		if name, value, ok := strings.Cut(text, "="); ok && !strings.Contains(name, "/") {
			text = value
		}
		switch {
		case strings.HasPrefix(text, "-") || strings.ContainsAny(text, " \t\n") && !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "~"):
		case strings.Contains(text, "://") || isMetadata(text):
			c.mention(text)
		case strings.HasPrefix(w.Text, "--env-file=") || i > 0 && words[i-1].Text == "--env-file": // the program keeps it to itself
			c.path(List, word{Text: text})
		case strings.HasPrefix(text, "~") || strings.HasPrefix(text, "id_") || strings.ContainsAny(text, "/.") && strings.Trim(text, "0123456789.v") != "" || text == "." || text == "..":
			c.path(Use, word{Text: strings.TrimPrefix(text, "@")})
		}
	}
}

// mention adds an address that a program may or may not reach.
func (c *call) mention(text string) {
	if s := c.add(c.place.urlStep(Use, text)); strings.HasPrefix(text, "http") && s.Traits&LocalAddress == 0 {
		c.from |= shell.FromNetwork
	}
}

func isMetadata(text string) bool {
	host, _, _ := strings.Cut(text, "/")
	if !strings.ContainsAny(host, ".:") {
		return false
	}
	if strings.Count(host, ":") == 1 {
		host, _, _ = strings.Cut(host, ":")
	}
	return address.IsMetadata(host)
}
