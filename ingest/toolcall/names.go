package toolcall

import (
	"strings"

	"receipts/internal/jsontree"
)

// A role is what an argument's name says that it holds.
type role int

const (
	noRole role = iota
	commandRole
	codeRole
	keysRole
	patchRole
	fileRole
	originRole
	destinationRole
	urlRole
	methodRole
	dirRole
)

func roleOf(name string) role {
	switch strings.ToLower(name) {
	case "command", "commands", "cmd", "command_line", "commandline", "shell_command", "argv":
		return commandRole
	case "code", "script":
		return codeRole
	case "chars":
		return keysRole
	case "patch", "input", "diff", "patchtext":
		return patchRole
	case "file_path", "filepath", "path", "file", "filename", "file_name", "notebook_path", "absolute_path", "relative_path",
		"target_file", "dir_path", "paths", "files", "file_paths":
		return fileRole
	case "source", "src", "source_path", "old_path":
		return originRole
	case "destination", "dest", "dst", "destination_path", "new_path":
		return destinationRole
	case "url", "uri", "urls":
		return urlRole
	case "method":
		return methodRole
	case "cwd", "workdir", "working_directory", "working_dir":
		return dirRole
	}
	return noRole
}

// A meaning is a set of things that the words of a name suggest.
type meaning uint16

const (
	readWord meaning = 1 << iota
	writeWord
	deleteWord
	moveWord
	copyWord
	patchWord
	shellWord
	runWord
)

func meaningOf(word string) meaning {
	switch word {
	case "read", "get", "view", "list", "ls", "glob", "grep", "search", "find", "cat", "stat", "tree", "open", "load", "upload", "lsp":
		return readWord
	case "write", "edit", "multiedit", "create", "update", "append", "save", "put", "replace", "insert", "mkdir", "download":
		return writeWord
	case "delete", "remove", "rm", "rmdir", "unlink":
		return deleteWord
	case "move", "rename", "mv":
		return moveWord
	case "copy", "cp":
		return copyWord
	case "patch":
		return patchWord | writeWord
	case "bash", "shell", "sh", "terminal":
		return shellWord
	case "exec", "execute", "execution", "run", "eval", "evaluate", "repl", "interpreter", "python", "js":
		return runWord
	}
	return 0
}

// suggests returns what the words of a tool's own name suggest.
func suggests(tool string) meaning { return termOf(tool).words }

// wordsOf leaves out the name of a tool's MCP server, which says nothing about one call.
func wordsOf(tool string) meaning {
	if _, name, found := strings.CutLast(tool, "__"); found {
		tool = name
	}
	var all meaning
	eachWord(tool, func(word string) { all |= meaningOf(word) })
	return all
}

func hasWord(words, wanted meaning) bool { return words&wanted != 0 }

// eachWord visits the words of a snake_case or camelCase name in lower case.
func eachWord(name string, visit func(string)) {
	lower, start := strings.ToLower(name), 0
	if len(lower) != len(name) {
		name = lower
	}
	for i := 0; i <= len(name); i++ {
		switch {
		case i == len(name) || lower[i] < 'a' || lower[i] > 'z':
			visit(lower[start:i])
			start = i + 1
		case i > start && name[i] != lower[i] && name[i-1] == lower[i-1]:
			visit(lower[start:i])
			start = i
		}
	}
}

func accessOf(tool string, args jsontree.Value) string {
	if access := editorAccess(args); access != "" {
		return access
	}
	return AccessOf(tool)
}

// AccessOf returns what a tool or operation of this name does to a file, or "".
func AccessOf(name string) string {
	switch words := suggests(name); {
	case hasWord(words, deleteWord):
		return Delete
	case hasWord(words, writeWord|moveWord):
		return Write
	case hasWord(words, readWord):
		return Read
	}
	return ""
}

// editorAccess reads the verb of a file editor that calls it "command".
func editorAccess(args jsontree.Value) string {
	if !args.Has("path") {
		return ""
	}
	switch args.Get("command").Start(len("str_replace ")) {
	case "view":
		return Read
	case "create", "str_replace", "insert", "undo_edit":
		return Write
	}
	return ""
}

// isProse reports whether an argument of this name holds a prompt, an answer or
// contents, however short. Its last word decides, as in message_id, unless that
// says nothing: content_b64 is content.
func isProse(name string) bool {
	prose := false
	eachWord(name, func(word string) {
		if word = strings.TrimSuffix(word, "s"); len(word) > 1 && !formWord(word) || word == "q" {
			prose = proseWord(word)
		}
	})
	return prose
}

// isProseIfText is a wider isProse for a string or a list. It adds rarer
// names, those that go on to say what the text is for (text_to_type, answer_given),
// and those that say only how a document is written (json).
func isProseIfText(name string) bool {
	var words []string
	eachWord(name, func(word string) {
		if word != "" {
			words = append(words, strings.TrimSuffix(word, "s"))
		}
	})
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	switch last {
	case "explanation", "rationale", "reasoning", "thinking", "phrase", "speech", "tweet", "excerpt", "quotation", "paragraph",
		"fact", "hunk", "buffer", "clipboard", "csv", "statement", "translation", "suggestion", "solution":
		return true
	case "json", "xml", "yaml", "md", "raw", "hex", "chunk", "b": // of b64
		return len(words) == 1 && name != "b"
	case "id", "name", "path", "url":
		return false
	}
	for i, word := range words[:len(words)-1] {
		next := words[i+1]
		purpose := i+2 < len(words) && (next == "to" || next == "for")
		if proseWord(word) && (purpose || next == "given" || next == "sent" || next == "used" || next == "asked" || next == "typed") {
			return true
		}
	}
	return false
}

// formWord reports whether a word says only how a text is written or which of several it is.
func formWord(word string) bool {
	switch word {
	case "raw", "plain", "hex", "utf", "encoded", "json", "xml", "yaml", "md", "template", "override", "prefix", "suffix",
		"part", "chunk", "list", "item", "before", "after", "full", "en":
		return true
	}
	return false
}

func proseWord(word string) bool {
	switch word {
	case "msg", "string", "str", "data", "input", "output", "result", "response", "reply", "replie", "completion", "utterance",
		"question", "query", "querie", "q", "description", "summary", "title", "subject", "note", "comment", "reason", "caption",
		"justification", "instruction", "plan", "thought", "task", "todo", "code", "script", "source", "patch", "diff", "edit",
		"char", "stdin", "stdout", "stderr", "payload", "pattern", "regex", "value", "old", "new", "replacement", "search", "replace",
		"line", "html", "markdown", "sql", "jql", "env", "header", "cookie", "file", "blob", "base", "byte", "arg", "argument", "request",
		"observation", "feedback", "memo", "snippet", "expression", "goal", "objective", "sentence", "transcript", "keystroke":
		return true
	}
	for _, ending := range [...]string{"content", "text", "body", "prompt", "message", "answer"} {
		if strings.HasSuffix(word, ending) && word != "context" {
			return true
		}
	}
	return false
}
