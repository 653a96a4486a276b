package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
)

// Echo returns what echo prints of text, before any line end. Unless decodes is set,
// as by -e, Bash leaves an escape as it is and other shells decode it.
func Echo(text string, decodes bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	read := func(d dialect) string { return formatted(d.rewrite(text, false), nil) }
	if decodes {
		return either(read(sparing), read(eager))
	}
	return either(text, read(sparing), read(eager))
}

// Printf returns what printf prints.
func Printf(format string, args []string) string {
	// A width could ask for any amount of memory.
	for _, directive := range strings.Split(format, "%")[1:] {
		if strings.IndexAny(directive, "sdb") != 0 {
			return Hole
		}
	}
	read := func(d dialect) string {
		rewritten := append([]string{}, args...) // never nil, or % would be plain text
		for i, directive := range strings.Split(format, "%")[1:] {
			if i < len(args) && directive[0] == 'b' {
				rewritten[i] = d.rewrite(args[i], false)
			}
		}
		return formatted(d.rewrite(format, true), rewritten)
	}
	if !strings.Contains(format, `\`) && !strings.Contains(format, "%b") {
		return read(eager)
	}
	return either(read(sparing), read(eager))
}

func formatted(format string, args []string) string {
	text, used, err := expand.Format(&expand.Config{}, format, args)
	if err != nil || used < len(args) {
		return Hole
	}
	return text
}

// either returns the text on which all readings agree, or an unknown one that holds each.
func either(readings ...string) string {
	if readings = slices.Compact(readings); len(readings) == 1 {
		return readings[0]
	}
	return Hole + "\n" + strings.Join(readings, "\n") + "\n" + Hole
}

// A dialect is a way to read the escapes that only some shells know, such as \x22.
type dialect bool

const eager, sparing dialect = true, false

var escape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\([0-7][0-9]{0,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{1,4}|U[[:xdigit:]]{1,8}|.)`)
})

// rewrite spells the escapes of printf's format, or else of what echo or %b is
// given, so that expand.Format reads them as d does.
func (d dialect) rewrite(text string, isFormat bool) string {
	return escape().ReplaceAllStringFunc(text, func(e string) string {
		switch c := e[1]; {
		case c == 'c' && !isFormat: // it may end the output
			return Hole
		case c == '"' || c == '\'' || c == '?':
			if !isFormat || d == sparing {
				return `\` + e
			}
		case c >= '0' && c <= '7':
			if isMisread(e) || !isFormat && c == '0' && len(e) == 5 { // shells differ on a fourth digit
				return Hole
			}
			if code, _ := octal(e); !isFormat && c != '0' && d == sparing && isSyntax(code) {
				return `\` + e
			}
		case len(e) > 2 && (c == 'x' || c == 'u' || c == 'U'):
			if code, _ := strconv.ParseUint(e[2:], 16, 32); d == sparing && isSyntax(code) { // 8 hex digits cannot fail
				return `\` + e
			}
		}
		return e
	})
}

func octal(escape string) (uint64, error) {
	return strconv.ParseUint(escape[1:min(len(escape), 4)], 8, 8)
}

// isMisread reports whether an escape is an octal one that package expand gets wrong, such as \128 or \473.
func isMisread(escape string) bool {
	_, err := octal(escape)
	return err != nil && escape[1] >= '0' && escape[1] <= '7'
}

// isSyntax reports whether a character can hide a command, or part of one, from a
// shell. To decode any other can only show more.
func isSyntax(code uint64) bool {
	return code < 0x80 && strings.ContainsRune("\"'`\\#<>;&|(){}$= \t\n", rune(code))
}
