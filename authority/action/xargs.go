package action

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"receipts/authority/shell"
)

// xargs describes xargs and GNU parallel, which make commands of their input.
func (c *call) xargs() string {
	args := parseLeading(c.args, "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs")
	words, marker := args.operands, ""
	if markers := args.values("-I -J --replace"); len(markers) > 0 {
		marker = markers[0].Text
	} else if args.has("-i --replace") || c.name == "parallel" && strings.Contains(c.run.Command.Text, "{}") {
		marker = "{}"
	}
	readings := c.readItems(&args, marker != "" && !args.has("-J"))
	if at := slices.IndexFunc(words, func(w word) bool { return w.Text == ":::" }); at >= 0 {
		words, readings = words[:at], []itemLines{{words[at+1:]}}
	}
	c.Input = word{}
	if len(words) == 0 && c.name == "xargs" {
		return shell.Join(slices.Concat(readings[0]...), " ").Text
	}
	var printed []string
	for _, lines := range readings {
		switch items := slices.Concat(lines...); {
		case c.name == "parallel":
			c.parallel(words, marker, items)
		case marker != "":
			c.forEach(words, marker, items)
		default:
			for _, group := range groups(&args, lines) {
				if c.shell.Spend(len(words)) {
					printed = append(printed, c.inner(c.with(slices.Concat(words, group))))
				}
			}
		}
	}
	if len(printed) == 1 {
		return printed[0]
	}
	return shell.Hole
}

// itemLines are the items of the input, line by line.
type itemLines [][]word

// readItems returns each way in which the input may be split.
func (c *call) readItems(args *arguments, wholeLines bool) []itemLines {
	if files := args.values("-a --arg-file"); len(files) > 0 || len(c.Input.Fields()) == 0 {
		c.path(Read, files...)
		return []itemLines{{{{Text: shell.Hole, From: c.from}}}}
	}
	delimiter := "\n"
	if given := args.values("-d --delimiter"); len(given) > 0 {
		delimiter = shell.Printf(strings.ReplaceAll(given[len(given)-1].Text, "%", `\045`), nil)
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

func splitAt(input word, delimiter string) (lines itemLines) {
	for item := range strings.SplitSeq(strings.TrimSuffix(input.Text, "\n"), delimiter) {
		if item != "" {
			lines = append(lines, []word{{Text: item, From: input.From}})
		}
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
			if item, quote, begun = item[:0], 0, false; c == '\n' && len(*last) > 0 {
				lines = append(lines, nil)
			}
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
	return lines[:len(lines)-1]
}

// groups returns the items of each command that xargs may run.
func groups(args *arguments, lines itemLines) (all [][]word) {
	items := slices.Concat(lines...)
	// One item may stand for many, and a size may cut anywhere, so all together stay a reading.
	all = append(all, items)
	if !args.has("-n -L -l -s --max-args --max-lines --max-chars") {
		return all
	}
	count := func(names string) int {
		n, _ := strconv.Atoi(shell.Join(args.values(names), "").Text) // if unknown, one at a time
		return max(1, n)
	}
	if args.has("-L -l --max-lines") {
		for some := range slices.Chunk(lines, count("-L --max-lines")) {
			all = append(all, slices.Concat(some...))
		}
	} else {
		all = slices.AppendSeq(all, slices.Chunk(items, count("-n --max-args")))
	}
	if len(all) == 2 {
		return all[:1]
	}
	return all
}

// parallel gives each item to a shell. Whether it is quoted there depends on where it stands.
func (c *call) parallel(words []word, marker string, items []word) {
	script := shell.Join(words, " ")
	if marker == "" {
		script.Text += " {}"
	}
	both := slices.Clone(items)
	for _, item := range items {
		if len(words) > 0 && strings.ContainsAny(item.Text, " \t\n") {
			both = append(both, word{Text: "'" + strings.ReplaceAll(item.Text, "'", `'\''`) + "'", From: item.From})
		}
	}
	if slices.ContainsFunc(items, func(w word) bool { return w.Text == ":::" }) { // one from each list
		both = append(both, shell.Join(items, " "))
	}
	c.forEach([]word{{Text: "sh"}, {Text: "-c"}, script}, cmp.Or(marker, "{}"), both)
}

// forEach describes a command once for each item, which takes the place of a marker.
func (c *call) forEach(words []word, marker string, items []word) {
	for _, item := range items {
		filled := slices.Clone(words)
		for i, w := range filled {
			if n := strings.Count(w.Text, marker); !c.shell.Spend(1 + n*len(item.Text)) {
				return
			} else if n > 0 {
				filled[i] = word{Text: strings.ReplaceAll(w.Text, marker, item.Text), From: w.From | item.From}
			}
		}
		c.inner(c.with(filled))
	}
}
