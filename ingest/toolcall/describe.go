package toolcall

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/internal/jsontree"
)

const (
	mostArguments = 200
	longestName   = 100  // of an argument
	longestValue  = 200  // of a string that is kept
	longestList   = 4096 // as JSON
)

// Describe fills in what a call of e.Tool touched, from its arguments: an
// object, or a string that may hold one. It does not mask. An argument named in
// said is passed over if it holds just a name, since e has that already.
func Describe(e *event.Event, args jsontree.Value, said ...string) {
	if args.Kind() == jsontree.String {
		DescribeText(e, args.Text(), said...)
		return
	}
	if rest, ok := strings.CutPrefix(e.Tool, "mcp__"); ok {
		server, _, _ := strings.Cut(rest, "__")
		e.Set(Server, server)
	}
	if args.Kind() != jsontree.Object {
		LeaveOut(e, "input", args)
		return
	}
	for name, v := range args.All() {
		if slices.Contains(said, name) && IsName(v) {
			continue
		}
		if t := termOf(name); v.Kind() != jsontree.Null && !touches(e, t, v, args) {
			keep(e, t, v, 0)
		}
	}
}

// DescribeText is Describe for arguments that came as text.
func DescribeText(e *event.Event, text string, said ...string) {
	if args := jsontree.Parse(text); args.Kind() == jsontree.Object {
		Describe(e, args, said...)
		return
	}
	switch words := suggests(e.Tool); {
	case text == "":
	case hasWord(words, patchWord):
		describePatch(e, "input", text)
	case hasWord(words, shellWord) && text[0] != '{':
		AddCommand(e, text)
	default:
		leaveOutText(e, "input", text)
		if text[0] == '{' || hasWord(words, runWord) {
			e.Set(Unresolved, "its arguments could not be read")
		}
	}
}

// touches records an argument that names a command, a file or an address.
func touches(e *event.Event, t *term, v, args jsontree.Value) bool {
	switch name := t.name; t.role {
	case commandRole:
		return command(e, name, v, args)
	case patchRole:
		if v.Kind() == jsontree.String && hasWord(suggests(e.Tool), patchWord) {
			describePatch(e, name, v.Text())
			return true
		}
	case fileRole:
		return files(e, v, accessOf(e.Tool, args))
	case originRole:
		return moved(e, v, true)
	case destinationRole:
		return moved(e, v, false)
	case urlRole:
		return address(e, v)
	case dirRole:
		if dir := v.Text(); dir != "" {
			e.Dir = within(e.Dir, dir)
			return true
		}
	case methodRole:
		if args.Has("url") && v.Len() <= len("OPTIONS") {
			e.Method = strings.ToUpper(v.Text())
			return true
		}
	case keysRole:
		if v.Len() > 1 {
			e.Set(Unresolved, "it types into a running process")
		}
	case codeRole:
		if words := suggests(e.Tool); hasWord(words, shellWord) {
			return command(e, name, v, args)
		} else if hasWord(words, runWord) {
			e.Set(Unresolved, "it runs code that was left out")
		}
	}
	return false
}

func within(base, dir string) string {
	if strings.HasPrefix(base, "/") && !strings.HasPrefix(dir, "/") && !strings.HasPrefix(dir, "~") {
		return path.Join(base, dir)
	}
	return dir
}

func command(e *event.Event, name string, v, args jsontree.Value) bool {
	switch {
	case v.Kind() == jsontree.List && name == "commands":
		lines := v.Texts()
		for i := range lines {
			lines[i] = withoutDocuments(e, lines[i])
		}
		JoinCommands(e, lines)
	case v.Kind() == jsontree.List:
		AddCommand(e, Quote(v.Texts()))
	case v.Kind() != jsontree.String:
		e.Set(Unresolved, "its command is neither text nor a list")
		return false
	case e.Tool == "SlashCommand", e.Tool == "Skill":
		slashCommand(e, name, v.Text())
	case hasWord(suggests(e.Tool), patchWord):
		describePatch(e, name, v.Text())
	case editorAccess(args) != "":
		return false // a verb of a file editor, such as "view"
	case args.Get("args").Kind() == jsontree.List:
		AddCommand(e, strings.TrimSpace(v.Text()+" "+Quote(args.Get("args").Texts())))
	default:
		AddCommand(e, v.Text())
	}
	return true
}

// slashCommand keeps the name of one of Claude Code's own commands. A prompt follows it.
func slashCommand(e *event.Event, name, text string) {
	for first := range strings.FieldsSeq(text) {
		if isName(first) {
			e.Set(Arg+name, first)
			_, text, _ = strings.Cut(text, first)
		}
		break
	}
	if text = strings.TrimSpace(text); text != "" {
		leaveOutText(e, name, text)
	}
}

func files(e *event.Event, v jsontree.Value, access string) bool {
	const longestPath = 4096
	all := make([]File, 0, 1)
	add := func(item jsontree.Value) {
		if item.Kind() == jsontree.Object {
			item = item.First("path", "file_path")
		}
		// Some tools pass a file's contents under the name "file".
		if text := item.Text(); text != "" && len(text) <= longestPath && !strings.Contains(text, "\n") {
			all = append(all, File{text, access})
		} else if text != "" {
			e.Set(Unresolved, "a file's name is too long or spans lines")
		}
	}
	if v.Kind() == jsontree.List {
		for _, item := range v.All() {
			add(item)
		}
	} else {
		add(v)
	}
	AddFiles(e, all...)
	return len(all) > 0
}

// moved records one end of a copy or a move.
func moved(e *event.Event, v jsontree.Value, origin bool) bool {
	words := suggests(e.Tool)
	switch {
	case !hasWord(words, moveWord|copyWord):
		return false
	case !origin:
		return files(e, v, Write)
	case hasWord(words, moveWord):
		return files(e, v, Delete)
	}
	return files(e, v, Read)
}

func address(e *event.Event, v jsontree.Value) bool {
	urls := []string{v.Text()}
	if v.Kind() == jsontree.List {
		urls = v.Texts()
	}
	for _, url := range urls {
		switch {
		case isData(url):
			leaveOutText(e, "url", url)
		case len(url) > longestKept:
			leaveOutText(e, "url", url)
			e.Set(Unresolved, "its URL is longer than the limit of 1 MiB")
		case e.URL == "":
			e.URL = url
		case url != e.URL:
			e.Set(Unresolved, "it names more than one URL")
		}
	}
	return e.URL != ""
}

// isData reports whether a URL holds a file's contents. Browsers pass over blanks and controls in its scheme.
func isData(url string) bool {
	scheme, rest, _ := strings.Cut(url, ":")
	return rest != "" && strings.EqualFold("data", strings.Map(func(r rune) rune {
		if r <= ' ' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, scheme))
}

// keep records an argument if it is a number, a Boolean or a name, and its
// length if it may be prose or contents.
func keep(e *event.Event, t *term, v jsontree.Value, depth int) {
	if len(e.Fields) >= mostArguments || t.odd {
		e.Set(Bytes+"other", strconv.Itoa(v.Len()+atoi(e.Fields.Get(Bytes+"other"))))
		return
	}
	switch kind, name := v.Kind(), t.name; {
	case kind == jsontree.Null:
	case kind == jsontree.Bool, kind == jsontree.Number && IsName(v) && (name == "value" || strings.HasPrefix(name, "arg")):
		e.Set(t.arg, v.Text())
	case t.prose && (name != "pattern" || !strings.EqualFold(e.Tool, "glob")), t.proseIfText && (kind == jsontree.String || kind == jsontree.List):
		LeaveOut(e, name, v)
	case kind == jsontree.Object && depth == 0:
		for key, member := range v.All() {
			keep(e, termOf(name+"."+key), member, depth+1)
		}
	case kind == jsontree.List && v.Len() <= longestList && allNames(v):
		e.Set(t.arg, v.JSON())
	case IsName(v):
		e.Set(t.arg, v.Text())
	default:
		LeaveOut(e, name, v)
	}
}

func atoi(s string) int {
	n, _ := strconv.Atoi(s) // absent counts as 0
	return n
}

// IsName reports whether a value is short and plain enough to be no prose.
func IsName(v jsontree.Value) bool {
	kind := v.Kind()
	return kind != jsontree.List && kind != jsontree.Object && v.Len() <= longestValue && isName(v.Text())
}

func isName(text string) bool {
	if len(text) > longestValue {
		return false
	}
	for i, r := range text {
		switch r {
		case ',': // a data URL's contents follow one; data:read is a name
			if isData(text) {
				return false
			}
		case '"', '\u0085', '\u00a0': // a document in a string, or other white space
			return false
		case '<':
			if strings.HasPrefix(text[i:], "</") {
				return false
			}
		}
		if r <= ' ' || r >= 0x0E00 { // scripts without spaces hold a sentence in a few letters
			return false
		}
	}
	return true
}

// Scalars returns v as JSON with its prose masked, for values that rules test.
func Scalars(v jsontree.Value) string {
	const longestPhrase = 64 // room for "on legal hold"
	return v.Redact(func(name string, text jsontree.Value) bool {
		return termOf(name).prose && name != "value" || !IsName(text) && text.Len() > longestPhrase
	}, mask.Mark)
}

func allNames(list jsontree.Value) bool {
	for _, item := range list.All() {
		if !IsName(item) {
			return false
		}
	}
	return true
}

// LeaveOut records the length of a value that must not enter a chain, and any
// known prompt-injection phrase in it.
func LeaveOut(e *event.Event, name string, v jsontree.Value) {
	if v.Kind() == jsontree.Null {
		return
	}
	e.Set(termOf(name).bytes, strconv.Itoa(v.Len()))
	for text := range v.Strings() {
		e.Set(Phrase, PhraseIn(text))
	}
}

func leaveOutText(e *event.Event, name, text string) {
	e.Set(Bytes+name, strconv.Itoa(len(text)+atoi(e.Fields.Get(Bytes+name))))
	e.Set(Phrase, PhraseIn(text))
}

// Message returns the event of a prompt, if the role is "user", or of an answer.
func Message(who event.Event, role string, text jsontree.Value) event.Event {
	activity := "answer"
	if role == "user" {
		activity = "prompt"
	}
	who.Kind, who.Activity, who.Dir, who.Fields = KindMessage, activity, "", nil
	LeaveOut(&who, activity, text)
	return who
}
