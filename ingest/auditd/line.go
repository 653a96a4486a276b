package auditd

import (
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/toolcall"
)

// A line is one record: [node=HOST] type=TYPE msg=audit(TIME:SERIAL): BODY.
type line struct{ node, kind, stamp, body string }

func parseLine(text string) (l line, ok bool) {
	if rest, found := strings.CutPrefix(text, "node="); found {
		l.node, text, _ = strings.Cut(rest, " ")
	}
	if text, ok = strings.CutPrefix(text, "type="); !ok {
		return l, false
	}
	const beforeStamp = " msg=audit("
	space := strings.IndexByte(text, ' ')
	if space < 0 || !strings.HasPrefix(text[space:], beforeStamp) {
		return l, false
	}
	l.kind, text = text[:space], text[space+len(beforeStamp):]
	end := strings.IndexByte(text, ')')
	if end < 0 {
		return l, false
	}
	l.stamp, l.body = text[:end], text[end+1:]
	for l.body != "" && (l.body[0] == ':' || l.body[0] == ' ') {
		l.body = l.body[1:]
	}
	return l, true
}

// pairs yields each key with its value as written, those nested in msg='...'
// and those after the separator of the enriched format too.
func pairs(body string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		start := 0
		for i := 0; i < len(body); i++ {
			switch class[body[i]] {
			case separator:
				start = i + 1
			case equals:
				end := i + 1
				if end < len(body) && body[end] == '"' {
					end += strings.IndexByte(body[end+1:], '"') + 2 // if it is not closed, it is like any other byte
				}
				if end <= i+2 {
					for end < len(body) && class[body[end]] != separator {
						end++
					}
				}
				if !yield(body[start:i], body[i+1:end]) {
					return
				}
				i, start = end-1, end
			}
		}
	}
}

const separator, equals = 1, 2

var class = func() (table [256]uint8) {
	for c := range ' ' + 1 {
		table[c] = separator
	}
	table['\''], table['='] = separator, equals
	return table
}()

func unquote(value string) string {
	if value != "" && (value[0] == '"' || value[len(value)-1] == '"') {
		return strings.Trim(value, `"`)
	}
	return value
}

// decode returns a value that auditd quotes if it is plain, and writes in hex if not.
func decode(value string) string {
	if strings.HasPrefix(value, `"`) {
		return strings.TrimSuffix(value[1:], `"`)
	}
	if b, err := hex.DecodeString(value); err == nil || errors.Is(err, hex.ErrLength) { // a torn line may end in half a byte
		return string(b)
	}
	if value == "(null)" || value == "?" {
		return ""
	}
	return value
}

// arguments gathers an argv from EXECVE records. A long argument comes in
// pieces, a1[0] and a1[1], which may be on different lines.
type arguments struct {
	count   int // as argc says
	words   []string
	pieces  []byte // of the last word, if it comes so
	missing int    // bytes of the last word, as written, that are yet to come
	gap     bool   // some came out of turn
}

func (a *arguments) add(body string) {
	for key, value := range pairs(body) {
		if key == "argc" {
			a.count, _ = strconv.Atoi(value) // if not, the words will not add up
			a.words = slices.Grow(a.words, min(max(a.count, 0), 16))
			continue
		}
		name, sized := strings.CutSuffix(key, "_len")
		name, _, piece := strings.Cut(name, "[")
		n, err := strconv.Atoi(strings.TrimPrefix(name, "a"))
		switch {
		case err != nil || a.gap:
		case n == len(a.words) && !piece && a.missing <= 0:
			if sized {
				a.missing, _ = strconv.Atoi(value)
				value = ""
			}
			a.joinPieces()
			a.words = append(a.words, decode(value))
		case n == len(a.words)-1 && n >= 0 && !sized:
			a.pieces = append(a.pieces, decode(value)...)
			a.missing -= len(unquote(value))
		default:
			a.gap = true
		}
	}
}

func (a *arguments) joinPieces() {
	if len(a.pieces) > 0 {
		a.words[len(a.words)-1] += string(a.pieces)
		a.pieces = a.pieces[:0]
	}
}

func (a *arguments) whole() bool { return len(a.words) == a.count && a.missing <= 0 && !a.gap }

// command returns the words up to the first that is not whole. No more can be added.
func (a *arguments) command() string {
	if a.joinPieces(); a.missing > 0 {
		a.words[len(a.words)-1] = mask.Mark // half a secret would not be seen for one
	}
	return toolcall.Quote(a.words)
}

// maskLine masks a line for the digest of the source. auditd hides text in hex,
// cuts it short and splits it over lines, where no pattern would find a secret.
// So a line's text counts only in decoded form, and only if it is whole.
func maskLine(text string) string {
	l, ok := parseLine(text)
	if !ok {
		return mask.Line(text)
	}
	head := text[:len(text)-len(l.body)]
	switch l.kind {
	case "PROCTITLE", "TTY", "USER_TTY":
		return head + mask.Mark
	case "EXECVE":
		var args arguments
		if args.add(l.body); !args.whole() {
			return head + mask.Mark
		}
		return head + maskCommand(args.command())
	case "USER_CMD", "PATH", "CWD":
		for key, value := range pairs(l.body) {
			if (key == "cmd" || key == "name" || key == "cwd") && value != "" && (key == "cmd" || value[0] != '"') {
				text = strings.Replace(text, key+"="+value, key+"="+maskCommand(decode(value)), 1)
			}
		}
	}
	return mask.Line(text)
}

func maskCommand(command string) string {
	e := event.Event{Command: command}
	mask.Event(&e)
	return e.Command
}
