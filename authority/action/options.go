package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
)

type word = shell.Word

// An option has its name with its dashes, as in -f and --force.
type option struct {
	name  string
	value word
}

// arguments are a command's words as getopt would read them.
type arguments struct {
	options  []option
	operands []word
}

// listed reports whether a list of names with spaces between them has one.
func listed(list, name string) bool {
	for at := 0; ; at += len(name) {
		i := strings.Index(list[at:], name)
		if i < 0 || name == "" {
			return false
		}
		if at += i; (at == 0 || list[at-1] == ' ') && (at+len(name) == len(list) || list[at+len(name)] == ' ') {
			return true
		}
	}
}

// parse reads options wherever they stand. valued lists those that take a value.
// It may end in letters such as -i?, which take one only in the same word.
func parse(words []word, valued string) (args arguments) {
	args.operands = make([]word, 0, len(words))
	for len(words) > 0 {
		var ended bool
		if words, ended = args.readOptions(words, valued); ended {
			args.operands = append(args.operands, words...)
			break
		} else if len(words) > 0 {
			args.operands, words = append(args.operands, words[0]), words[1:]
		}
	}
	return args
}

// parseLeading is parse for a program whose options end at its first operand.
func parseLeading(words []word, valued string) (args arguments) {
	args.operands, _ = args.readOptions(words, valued)
	return args
}

// readOptions reads up to an operand, or past a "--", which ends the options.
func (args *arguments) readOptions(words []word, valued string) (rest []word, ended bool) {
	for len(words) > 0 && len(words[0].Text) > 1 && words[0].Text[0] == '-' {
		w := words[0]
		if words = words[1:]; w.Text == "--" {
			return words, true
		}
		if args.options == nil {
			args.options = make([]option, 0, 4)
		}
		wantsValue := false
		if w.Text[1] == '-' || len(w.Text) > 2 && listed(valued, w.Text) {
			name, value, joined := strings.Cut(w.Text, "=")
			args.options = append(args.options, option{name, word{Text: value, From: w.From}})
			wantsValue = !joined && listed(valued, name)
		} else {
			wantsValue = args.readLetters(w, valued)
		}
		if wantsValue && len(words) > 0 {
			args.options[len(args.options)-1].value, words = words[0], words[1:]
		}
	}
	return words, false
}

// readLetters reads a word such as -xvf, and reports whether its last option
// takes the next word as its value.
func (args *arguments) readLetters(w word, valued string) bool {
	for i := 1; i < len(w.Text); i++ {
		name := w.Text[:2]
		if i > 1 {
			name = "-" + w.Text[i:i+1]
		}
		if listed(valued, name) {
			args.options = append(args.options, option{name, word{Text: w.Text[i+1:], From: w.From}})
			return i+1 == len(w.Text)
		}
		if strings.HasSuffix(valued, "?") && listed(valued, name+"?") {
			args.options = append(args.options, option{name, word{Text: w.Text[i+1:], From: w.From}})
			return false
		}
		args.options = append(args.options, option{name: name})
	}
	return false
}

// has reports whether one of the listed options is given, even cut short as getopt allows.
func (args *arguments) has(names string) bool {
	for _, o := range args.options {
		if listed(names, o.name) || len(o.name) > 2 && o.name[1] == '-' && strings.Contains(names, o.name) {
			return true
		}
	}
	return false
}

// values returns the values of the listed options.
func (args *arguments) values(names string) (values []word) {
	for _, o := range args.options {
		if listed(names, o.name) && o.value.Text != "" {
			values = append(values, o.value)
		}
	}
	return values
}

// last returns the last of the listed options to be given, and its index or -1.
func (args *arguments) last(names string) (option, int) {
	for i, o := range slices.Backward(args.options) {
		if listed(names, o.name) {
			return o, i
		}
	}
	return option{}, -1
}

// verb returns the operand at an index, or "".
func (args *arguments) verb(i int) string {
	if i < len(args.operands) {
		return args.operands[i].Text
	}
	return ""
}
