package toolcall

import (
	"strings"

	"receipts/event"
)

const patchStart = "*** Begin Patch"

func describePatch(e *event.Event, name, patch string) {
	leaveOutText(e, name, patch)
	AddFiles(e, patchFiles(patch)...)
}

// patchFiles lists the files in a Codex patch or a unified diff.
func patchFiles(patch string) []File {
	if !strings.Contains(patch, patchStart) {
		return diffFiles(patch)
	}
	var files []File
	context := "" // how an unchanged line begins, within an update; elsewhere Codex takes an indented header
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		if !ok || context != "" && strings.HasPrefix(line, context) {
			continue
		}
		verb, path, _ := strings.Cut(header, ": ")
		if context = ""; verb == "Update File" || verb == "Move to" {
			context = line[:strings.IndexByte(line, '*')] + " "
		}
		switch verb {
		case "Add File", "Update File":
			files = append(files, File{path, Write})
		case "Delete File":
			files = append(files, File{path, Delete})
		case "Move to":
			if len(files) > 0 {
				files[len(files)-1].Access = Delete
			}
			files = append(files, File{path, Write})
		}
	}
	return files
}

// diffFiles takes a name only from a whole header, since a line of contents can
// also start with dashes.
func diffFiles(diff string) []File {
	var files []File
	var from, to string
	for line := range strings.Lines(diff) {
		if strings.HasPrefix(line, "@@") && strings.HasPrefix(from, "--- ") && strings.HasPrefix(to, "+++ ") {
			if path := diffPath(to, "b/"); path != "/dev/null" {
				files = append(files, File{path, Write})
			} else {
				files = append(files, File{diffPath(from, "a/"), Delete})
			}
		}
		from, to = to, line
	}
	return files
}

func diffPath(header, side string) string {
	path, _, _ := strings.Cut(header[len("+++ "):], "\t")
	return strings.TrimPrefix(strings.TrimSpace(path), side)
}
