package action

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"receipts/authority/shell"
)

// Options of xargs, and of parallel. One that is not listed may change what is run.
const (
	replacing = "-I -i --replace"
	byLines   = "-L -l --max-lines"
	byCount   = byLines + " -n --max-args"
	fromFile  = "-a --arg-file"
	ending    = "-E -e --eof"

	sharedOptions = replacing + " -0 -a -d -P -p -r -t --null --arg-file --delimiter --max-procs --interactive --no-run-if-empty --verbose --help --version"
	xargsOptions  = sharedOptions + " " + byCount + " " + ending + " -J -o -R -S -s -x --exit --max-chars --open-tty --process-slot-var --show-limits"

	parallelOptions = sharedOptions + " -j -k -u -v --bar --delay --dry-run --eta --gnu --group --halt --joblog --jobs --keep-order --lb --line-buffer" +
		" --no-notice --progress --retries --tag --timeout --ungroup --will-cite"

	xargsValued = "-a -d -E -I -J -L -n -P -R -S -s -j --arg-file --delimiter --max-args --max-chars --max-procs --process-slot-var" +
		" --delay --halt --joblog --jobs --retries --timeout -e? -i? -l?"
)

// xargs describes xargs and GNU parallel, which make commands of their input.
func (c *call) xargs() string {
	args := parseLeading(c.args, xargsValued)
	replace, replaceAt := args.last(replacing)
	words, marker := args.operands, replace.value.Text
	if replaceAt >= 0 && replace.name != "-I" {
		marker = cmp.Or(marker, "{}")
	}
	c.doubtOptions(&args, marker)
	if c.name == "parallel" {
		c.parallel(&args, marker)
		return shell.Hole
	}
	insert, insertAt := args.last("-J")
	if insertAt > replaceAt { // for BSD xargs, the later of the two holds
		marker = ""
	}
	readings := c.readItems(&args, marker != "")
	if marker != "" {
		for _, lines := range readings {
			c.forEach(words, marker, slices.Concat(lines...), c.inputLeft(&args))
		}
		// For GNU xargs, a later count undoes the marker.
		if count, at := args.last(byCount); at < replaceAt || !listed(byLines, count.name) && count.value.Text == "1" {
			return shell.Hole
		}
		readings = c.readItems(&args, false)
	}
	if len(words) == 0 {
		if all := groups(&args, readings[0]); len(all) == 1 {
			return shell.Join(all[0], " ").Text
		}
		return shell.Hole
	}
	before, after := words, []word(nil)
	if insertAt >= 0 {
		if at := slices.IndexFunc(words, func(w word) bool { return w.Text == insert.value.Text }); at >= 0 {
			before, after = words[:at], words[at+1:]
		}
	}
	var printed []string
	for _, lines := range readings {
		for _, group := range groups(&args, lines) {
			if c.shell.Spend(len(words)) {
				printed = append(printed, c.runMade(slices.Concat(before, group, after), c.inputLeft(&args)))
			}
		}
	}
	if len(printed) == 1 {
		return printed[0]
	}
	return shell.Hole
}

// doubtOptions leaves the call unresolved if its options do what is not followed here.
func (c *call) doubtOptions(args *arguments, marker string) {
	known := xargsOptions
	if c.name == "parallel" {
		known = parallelOptions
	}
	end, _ := args.last(ending)
	stops := end.value.Text != "" && (strings.Contains(c.Input.Text, end.value.Text) || !shell.Literal(end.value.Text))
	if stops || !shell.Literal(marker) || slices.ContainsFunc(args.options, func(o option) bool { return !listed(known, o.name) }) {
		c.Unresolved("an option of " + c.name + " may change what it runs")
	}
}

// inputLeft returns the input of the commands made: the call's own, if the items come from elsewhere.
func (c *call) inputLeft(args *arguments) word {
	if args.has(fromFile) || c.name == "parallel" && slices.ContainsFunc(args.operands, isListStart) {
		return c.Input
	}
	return word{}
}

// runMade describes a command that the call has made.
func (c *call) runMade(words []word, input word) string {
	command := c.with(words)
	command.Input = input
	return c.inner(command)
}

// itemLines are the items of the input, line by line.
type itemLines [][]word

// readItems returns each way in which the input may be split.
func (c *call) readItems(args *arguments, wholeLines bool) []itemLines {
	if files := args.values(fromFile); len(files) > 0 || len(c.Input.Fields()) == 0 {
		c.path(Read, files...)
		unknown := itemLines{{{Text: shell.Hole, From: c.from}}}
		if len(files) > 0 && c.Input != (word{}) { // with no items, a shell runs its input
			return []itemLines{unknown, {{}}}
		}
		return []itemLines{unknown}
	}
	delimiter := "\n"
	if given, _ := args.last("-d --delimiter -0 --null"); given.value.Text != "" {
		delimiter = shell.Printf(strings.ReplaceAll(given.value.Text, "%", `\045`), nil)
	} else if args.has("-0 --null") {
		delimiter = "\x00"
	} else if c.name == "xargs" {
		return []itemLines{splitQuoted(c.Input, wholeLines)}
	}
	if !shell.Literal(delimiter) {
		return []itemLines{splitAt(c.Input, "\n"), {{{Text: shell.Hole, From: c.Input.From}}}}
	}
	// What a program lists is taken to have a line for each name, whatever really ends them.
	exact, byLine := splitAt(c.Input, delimiter), splitAt(c.Input, "\n")
	if strings.Contains(c.Input.Text, delimiter) || len(byLine) == 1 {
		return []itemLines{exact}
	}
	return []itemLines{byLine, exact}
}

// splitAt keeps empty items, which turn /{} into the root.
func splitAt(input word, delimiter string) (lines itemLines) {
	text := strings.TrimSuffix(input.Text, "\n")
	if delimiter != "\n" {
		text = strings.TrimSuffix(text, delimiter)
	}
	for item := range strings.SplitSeq(text, delimiter) {
		lines = append(lines, []word{{Text: item, From: input.From}})
	}
	return lines
}

// splitQuoted splits as xargs does by default, with quotes and backslashes.
func splitQuoted(input word, wholeLines bool) itemLines {
	lines := itemLines{nil}
	var item []byte
	var quote byte
	text, begun := input.Text+"\n", false
	for i := 0; i < len(text); i++ {
		switch c, last := text[i], &lines[len(lines)-1]; {
		case c == '\n', quote == 0 && (c == ' ' || c == '\t') && (!wholeLines || !begun):
			if begun {
				*last = append(*last, word{Text: string(item), From: input.From})
			}
			if c == '\n' && begun { // a blank at its end joins a line to the next
				lines = append(lines, nil)
			}
			item, quote, begun = item[:0], 0, false
		case !begun && (c == '\r' || c == '\v' || c == '\f'):
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, begun = c, true
		case quote == 0 && c == '\\' && i+2 < len(text):
			i++
			fallthrough
		default:
			item, begun = append(item, text[i]), true
		}
	}
	return slices.DeleteFunc(lines, func(line []word) bool { return line == nil })
}

// groups returns the items of each command that xargs may run.
func groups(args *arguments, lines itemLines) (all [][]word) {
	items := slices.Concat(lines...)
	// One item may stand for many, and a size may cut anywhere, so all together stay a reading.
	all = append(all, items)
	if !args.has(byCount + " -s --max-chars") {
		return all
	}
	count, _ := args.last(byCount)
	n, _ := strconv.Atoi(count.value.Text) // if unknown, one at a time
	if listed(byLines, count.name) {
		for some := range slices.Chunk(lines, max(1, n)) {
			all = append(all, slices.Concat(some...))
		}
	} else {
		all = slices.AppendSeq(all, slices.Chunk(items, max(1, n)))
	}
	if len(all) == 2 {
		return all[:1]
	}
	return all
}

// derived matches what parallel replaces with a part of an item's path, one list's item, or what Perl makes of it.
var derived = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{([./]{1,2}|-?\d+[./]{0,2}|\d*=.*=)\}`)
})

// parallel gives each item to a shell. Whether it is quoted there depends on where it stands.
func (c *call) parallel(args *arguments, marker string) {
	words, items := args.operands, []word(nil)
	if at := slices.IndexFunc(words, isListStart); at >= 0 {
		c.path(Read, args.values(fromFile)...)
		words, items = words[:at], c.combinations(words[at+1:])
	} else {
		items = slices.Concat(slices.Concat(c.readItems(args, true)...)...)
	}
	script, marker := shell.Join(words, " "), cmp.Or(marker, "{}")
	if !strings.ContainsAny(script.Text, `'"\`) { // a hole leaves the whole script unresolved, and a variable just its word
		for _, part := range [...]string{"{.}", "{/}", "{/.}"} {
			script.Text = strings.ReplaceAll(script.Text, part, "${PARALLEL_ITEM}")
		}
	}
	if script.Text = derived().ReplaceAllLiteralString(script.Text, shell.Hole); !strings.Contains(script.Text, marker) {
		script.Text += " " + marker
	}
	for _, item := range items {
		if len(words) > 0 && strings.ContainsAny(item.Text, " \t\n") {
			items = append(items, word{Text: "'" + strings.ReplaceAll(item.Text, "'", `'\''`) + "'", From: item.From})
		}
	}
	c.forEach([]word{{Text: "sh"}, {Text: "-c"}, script}, marker, items, c.inputLeft(args))
}

func isListStart(w word) bool { return w.Text == ":::" || w.Text == ":::+" }

// combinations returns the items of parallel's lists, and each choice of one from every list.
func (c *call) combinations(lists []word) []word {
	at := slices.IndexFunc(lists, isListStart)
	if at < 0 && len(lists) == 0 {
		return []word{{}}
	} else if at < 0 {
		return slices.Clip(lists)
	}
	rest := c.combinations(lists[at+1:])
	all := slices.Concat(lists[:at], rest)
	for _, first := range lists[:at] {
		for _, others := range rest {
			if !c.shell.Spend(stepWork + len(first.Text) + len(others.Text)) {
				return nil
			}
			all = append(all, shell.Join([]word{first, others}, " "))
		}
	}
	return all
}

// forEach describes a command once for each item, which takes the place of a marker.
func (c *call) forEach(words []word, marker string, items []word, input word) {
	for _, item := range items {
		filled := slices.Clone(words)
		for i, w := range filled {
			if n := strings.Count(w.Text, marker); !c.shell.Spend(1 + n*len(item.Text)) {
				return
			} else if n > 0 {
				filled[i] = word{Text: strings.ReplaceAll(w.Text, marker, item.Text), From: w.From | item.From}
			}
		}
		c.runMade(filled, input)
	}
}
