package action

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"receipts/authority/shell"
	"receipts/event"
	"receipts/ingest/toolcall"
)

// A Classifier describes actions, and remembers the commands, files and URLs that
// it saw lately. Its zero value is ready to use, by one goroutine.
type Classifier struct {
	recent recent
	place  place
	script script
	room   *[]Step // for the steps of the action at hand
}

// Stream makes the Classifier quicker over many actions, until stop is called.
func (c *Classifier) Stream() (stop func()) { return c.script.shell.Stream() }

// Describe fills in a from its Event, and reports whether that is an action.
func (c *Classifier) Describe(a *Action) bool { return c.DescribeIn(new([]Step), a) }

// DescribeIn is Describe, but may append the steps to room, which the caller can
// use again once it has done with the actions.
func (c *Classifier) DescribeIn(room *[]Step, a *Action) bool {
	c.room, a.Steps = room, nil
	a.Phrase = a.Fields.Get(toolcall.Phrase)
	if c.place.project != a.Dir || c.place.root == "" {
		c.place = placeOf(a.Dir)
	}
	switch a.Kind {
	case event.Tool:
		c.describeCall(a)
	case event.Outcome: // it names what was touched when the log lacks its call
		if a.Command == "" && a.File == "" && a.URL == "" {
			return false
		}
		c.describeCall(a)
	case event.Process:
		if a.Command == "" || a.Activity == "terminate" {
			return false
		}
		a.take(c.recall(subject{commandLine, "", a.Command}))
	case event.Net, event.HTTP:
		if a.Host == "" && a.IP == "" {
			return false
		}
		a.add(requestSteps(&a.Event)...)
	default:
		return false
	}
	a.Irreversible = a.Irreversible || a.Fields.Get(toolcall.Reversibility) == "irreversible" || isTrue(a.Fields.Get(toolcall.Irreversible))
	return true
}

// isTrue errs towards yes, for a flag whose truth is the graver case.
func isTrue(s string) bool { return s != "" && s != "0" && !strings.EqualFold(s, "false") }

func (c *Classifier) describeCall(a *Action) {
	if a.Command != "" {
		line := c.recall(subject{commandLine, "", a.Command})
		a.take(line)
		a.Phrase = cmp.Or(a.Phrase, line.phrase)
	}
	operation, target := a.Fields.Get(toolcall.Operation), a.Fields.Get(toolcall.Target)
	search := searchOf(a.Tool)
	for _, f := range toolcall.Files(&a.Event) {
		a.take(c.recall(subject{fileName, cmp.Or(search, f.Access, operation, Use), f.Path}))
	}
	if a.URL != "" {
		a.take(c.recall(subject{webAddress, urlOperation(a), a.URL}))
	} else if a.Host != "" {
		a.add(requestSteps(&a.Event)...)
	}
	// RuntimeVerify's target only repeats the command, file or URL.
	reported := target != "" && a.Fields.Get(toolcall.System) != "runtimeverify"
	switch {
	case a.Steps == nil && target == "" && search != "":
		a.take(c.recall(subject{fileName, search, "."}))
	case a.Steps == nil || reported:
		a.add(resourceStep(cmp.Or(operation, a.Tool, shell.Hole), cmp.Or(target, "tool."+a.Tool)))
	}
	if search == Search {
		for _, glob := range a.Evidence("glob") {
			if name, ok := pickedName(glob.Text); ok {
				a.add(c.place.pathStep(Search, cmp.Or(a.File, ".")+name))
			}
		}
	}
	if len(a.Fields) > 0 {
		a.add(c.argumentSteps(a)...)
	}
	if why := doubt(a); why != "" {
		a.add(unresolvedStep(why))
	}
}

// argumentSteps describes the URLs and whole paths among a call's other arguments.
func (c *Classifier) argumentSteps(a *Action) (steps []Step) {
	const mostArguments = 10_000
	count := 0
	for name, text := range a.Fields.All() {
		if !strings.HasPrefix(name, toolcall.Arg) || !strings.Contains(text, "/") && !isMetadata(text) {
			continue
		}
		values := Values(text)
		if count += len(values); count > mostArguments || len(text) > maxJSON {
			return []Step{unresolvedStep("its arguments are more or longer than the limit")}
		}
		for _, v := range values {
			if strings.Contains(v.Text, "://") || isMetadata(v.Text) {
				steps = append(steps, c.place.urlStep(Use, v.Text))
			} else if strings.HasPrefix(v.Text, "/") || strings.HasPrefix(v.Text, "~/") || strings.HasPrefix(v.Text, "../") {
				steps = append(steps, c.place.pathStep(Use, v.Text))
			}
		}
	}
	slices.SortFunc(steps, func(x, y Step) int { return strings.Compare(x.Target.Text, y.Target.Text) })
	return steps
}

// doubt says why a call may do more than its event shows.
func doubt(a *Action) string {
	switch {
	case a.Fields.Get(toolcall.Unresolved) != "":
		return a.Fields.Get(toolcall.Unresolved)
	case a.Tool == "PowerShell":
		return notBash
	case a.Command == "" && a.File == "" && listed("Bash bash shell shell_command exec_command execute_bash run_shell_command", a.Tool):
		return "its command was not recorded"
	case a.File == "" && listed("Read Write Edit MultiEdit NotebookEdit", a.Tool):
		return "its file was not recorded"
	case a.URL == "" && a.Tool == "WebFetch":
		return "its URL was not recorded"
	}
	return ""
}

// searchOf returns the operation of a tool that looks through a folder, the
// project's by default, or "" for any other tool.
func searchOf(tool string) string {
	switch tool {
	case "Glob", "LS":
		return List
	case "Grep":
		return Search
	}
	return ""
}

// take gives an action all that one more of its subjects means.
func (a *Action) take(m meaning) {
	if a.Steps == nil {
		a.Steps, a.Memo = m.steps, m.memo
	} else {
		a.Steps, a.Memo = append(a.Steps, m.steps...), nil
	}
	a.Mutates, a.Irreversible = a.Mutates || m.mutates, a.Irreversible || m.deletes
}

func (a *Action) add(steps ...Step) {
	if len(steps) > 0 {
		a.take(meaning{steps: steps, effects: effectsOf(steps)})
	}
}

// meaningOf describes a subject afresh, and appends its steps to room.
func (c *Classifier) meaningOf(s subject, room *[]Step) (m meaning) {
	before := len(*room)
	switch s.form {
	case commandLine:
		*room, m.phrase = append(*room, c.script.follow(s.text, &c.place)...), toolcall.PhraseIn(s.text)
	case webAddress:
		*room = append(*room, c.place.urlStep(s.operation, s.text))
	case fileName:
		if *room = append(*room, c.place.pathStep(s.operation, s.text)); s.operation == Search {
			(*room)[before].descend()
		}
	}
	m.steps = slices.Clip((*room)[before:])
	m.effects = effectsOf(m.steps)
	return m
}

func resourceStep(operation, target string) Step {
	target = CleanName(target)
	return Step{Operation: operation, Target: Value{Text: target, Every: strings.ContainsAny(target, "*?[")}}
}

// unresolvedStep stands for a command that could be anything.
func unresolvedStep(why string) Step {
	anything := Value{Text: shell.Hole}
	return Step{Operation: Execute, Kind: Program, Target: anything, Maybe: anyTrait, Doubt: why,
		Run: &Run{Command: anything, Program: anything, Subcommand: shell.Hole, Arguments: []word{{Text: shell.Hole}}}}
}

func urlOperation(a *Action) string {
	if operation := a.Fields.Get(toolcall.Operation); a.Method == "" && operation != "" && a.Fields.Get(toolcall.System) == "" {
		return operation
	}
	return operationOf(cmp.Or(a.Method, "GET"))
}

func operationOf(method string) string {
	switch strings.ToUpper(method) {
	case "":
		return Connect
	case "GET", "HEAD", "OPTIONS":
		return Get
	case "DELETE":
		return Delete
	}
	return Send
}

// requestSteps describes a connection or request that a sandbox recorded.
func requestSteps(e *event.Event) []Step {
	host := cmp.Or(e.Host, e.IP)
	if e.Port != 0 {
		host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(e.Port))
	}
	s := addressStep(operationOf(e.Method), host+e.Path)
	if e.IP != "" && e.Host != "" {
		resolved := addressStep(Connect, e.IP)
		s.Traits |= resolved.Traits
		s.Host.Near = []string{resolved.Host.Text}
	}
	return []Step{s}
}
