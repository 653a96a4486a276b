package ingest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"receipts/foreign"
	"receipts/ingest/source"
	"receipts/internal/files"
)

// A Source is one log to read.
type Source struct {
	Name string
	Open func() (io.ReadCloser, error)

	// Stat describes the file that Name stands for now. It is nil for a stream.
	Stat func() (fs.FileInfo, error)

	// Found says that it was met in a folder and not named, so it may be no log.
	Found bool

	// Trust is what it is verified with, if it is another tool's receipts.
	Trust foreign.Options

	folder   *source.Folder // see relate
	seen     *written       // see Together
	serial   int            // among those that share seen
	finished bool           // see markFinished
}

// named puts the source's name in front of an error.
func named(src Source, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", src.Name, err)
}

// Reader makes a Source of text that can be read once.
func Reader(name string, r io.Reader) Source {
	used := false
	return Source{Name: name, Open: func() (io.ReadCloser, error) {
		if used {
			return nil, errors.New(name + ": can be read only once")
		}
		used = true
		return io.NopCloser(r), nil
	}}
}

func fileSource(scope *files.Scope, name string, found bool) Source {
	return Source{
		Name: name, Found: found,
		Open: func() (io.ReadCloser, error) { return scope.Open(name) },
		Stat: func() (fs.FileInfo, error) { return scope.Stat(name) },
	}
}

// Find makes Sources of the files at path: the file itself, or the regular
// files below a folder, those nearer the top first.
func Find(scope *files.Scope, path string) ([]Source, error) {
	info, err := scope.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []Source{fileSource(scope, path, false)}, nil
	}
	names, err := scope.Walk(path)
	if err != nil {
		return nil, err
	}
	depth := func(name string) int { return strings.Count(name, string(filepath.Separator)) }
	slices.SortStableFunc(names, func(a, b string) int { return depth(a) - depth(b) })
	var sources []Source
	for _, name := range names {
		if base := filepath.Base(name); strings.HasPrefix(base, ".receipts-") || strings.Contains(base, ".unsealed") {
			continue // our own temporary and set-aside files
		}
		if filepath.Base(filepath.Dir(name)) == "tool-results" {
			continue // what an agent's commands printed, which may look like any log
		}
		info, err := scope.Stat(name)
		if err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			sources = append(sources, fileSource(scope, name, true))
		}
	}
	return relate(sources), nil
}

// relate returns the sources, with each regular file knowing those from its folder.
func relate(sources []Source) []Source {
	sources, folders := slices.Clone(sources), map[string]*source.Folder{}
	for i, src := range sources {
		if src.Stat == nil {
			continue
		}
		dir, name := filepath.Split(filepath.Clean(src.Name))
		if folders[dir] == nil {
			folders[dir] = new(source.Folder)
		}
		sources[i].folder = folders[dir]
		folders[dir].Files = append(folders[dir].Files, source.File{Name: name, Open: func() (io.ReadCloser, error) { return peek(src) }})
	}
	return sources
}

// Without drops the file at path, an output, from the sources that were found in a folder.
func Without(scope *files.Scope, path string, sources []Source) []Source {
	output, err := scope.Stat(path)
	if err != nil {
		return sources
	}
	return slices.DeleteFunc(sources, func(s Source) bool {
		if !s.Found {
			return false
		}
		found, err := s.Stat()
		return err == nil && os.SameFile(found, output)
	})
}

// namedLikeLog decides for a file in a folder that no format recognises: app.log,
// events.jsonl and app.log.2.gz are logs; notes.txt and meta.json are not.
func namedLikeLog(name string) bool {
	parts := strings.Split(strings.ToLower(filepath.Base(name)), ".")
	return slices.ContainsFunc(parts[1:], func(part string) bool {
		extension, _, _ := strings.Cut(part, "-") // logrotate's app.log-20260803
		return extension == "log" || extension == "jsonl" || extension == "ndjson"
	})
}
