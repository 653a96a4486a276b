// Package files is the one way that receipts opens and writes files. It confines
// paths to a folder when asked, and replaces a file whole or not at all.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Scope resolves paths and remembers which files were read, so that no output
// replaces an input. The zero Scope uses paths as typed. It is safe for
// concurrent use.
type Scope struct {
	root  *os.Root // nil when not confined
	bases []string // the root's absolute path, as given and with links resolved

	mu     sync.Mutex
	inputs []fs.FileInfo
}

// Confined returns a Scope whose paths cannot leave dir.
func Confined(dir string) (*Scope, error) { return new(Scope).Under(dir) }

// Under returns a Scope confined to the folder dir of s. Use it for paths that
// were read out of a file.
func (s *Scope) Under(dir string) (*Scope, error) {
	root, err := s.openDir(dir)
	if err != nil {
		return nil, err
	}
	abs, err := filepath.Abs(root.Name())
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(abs)
	if err != nil {
		return nil, named(dir, err)
	}
	return &Scope{root: root, bases: []string{abs, resolved}}, nil
}

// Close releases a confined Scope's folder.
func (s *Scope) Close() error {
	if s.root == nil {
		return nil
	}
	return s.root.Close()
}

func (s *Scope) openDir(dir string) (*os.Root, error) {
	name, err := s.local(dir)
	if err != nil {
		return nil, err
	}
	open := os.OpenRoot
	if s.root != nil {
		open = s.root.OpenRoot
	}
	root, err := open(name)
	return root, named(dir, err)
}

// local returns path relative to the root, or the reason to refuse it. These
// checks give the messages; os.Root holds the line even if the tree changes
// between the check and the open.
func (s *Scope) local(path string) (string, error) {
	if path == "" {
		return "", errors.New("a path is empty")
	}
	if s.root == nil {
		return path, nil
	}
	refuse := func(why string) (string, error) {
		return "", fmt.Errorf("%s: %w: %s", path, ErrRefused, why)
	}
	if strings.ContainsFunc(path, unicode.IsControl) {
		return refuse("it has a control character")
	}
	if slices.Contains(strings.Split(strings.ReplaceAll(path, `\`, "/"), "/"), "..") {
		return refuse(`it has a ".." component`)
	}
	name := filepath.Clean(path)
	for _, base := range s.bases {
		if rel, err := filepath.Rel(base, name); err == nil && filepath.IsLocal(rel) {
			name = rel
		}
	}
	if !filepath.IsLocal(name) {
		return refuse("it is outside " + s.root.Name())
	}
	for part := name; part != "."; part = filepath.Dir(part) {
		info, err := s.root.Lstat(part)
		switch {
		case err != nil: // left for the open to report, or yet to be created
		case info.Mode()&fs.ModeSymlink != 0:
			return refuse(part + " is a symbolic link")
		case !info.IsDir() && !info.Mode().IsRegular():
			return refuse(part + " is not a regular file")
		}
	}
	return name, nil
}

// ErrRefused marks a path that a confined Scope will not touch.
var ErrRefused = errors.New("path refused")

// Stat describes the file or folder at path.
func (s *Scope) Stat(path string) (fs.FileInfo, error) {
	name, err := s.local(path)
	if err != nil {
		return nil, err
	}
	stat := os.Stat
	if s.root != nil {
		stat = s.root.Stat
	}
	info, err := stat(name)
	return info, named(path, err)
}

// Open opens a file for reading and records it as an input.
func (s *Scope) Open(path string) (*os.File, error) {
	name, err := s.local(path)
	if err != nil {
		return nil, err
	}
	open := os.Open
	if s.root != nil {
		open = s.root.Open
	}
	f, err := open(name)
	if err != nil {
		return nil, named(path, err)
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("is a folder, not a file")
	}
	if err != nil {
		return nil, errors.Join(named(path, err), f.Close())
	}
	s.Protect(info)
	return f, nil
}

// Protect records a file as an input.
func (s *Scope) Protect(info fs.FileInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inputs = append(s.inputs, info)
}

// ReadFile reads a whole file of at most limit bytes.
func (s *Scope) ReadFile(path string, limit int64) ([]byte, error) {
	f, err := s.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, path, limit)
}

// ReadAll reads r, which errors call name, refusing more than limit bytes.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	b, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(b)) > limit {
		return nil, TooLarge(name, limit)
	}
	return b, named(name, err)
}

// TooLarge is the error for a file of more than limit bytes.
func TooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", name, limit>>20)
}

// List returns the names in dir, in order.
func (s *Scope) List(dir string) ([]string, error) {
	root, err := s.openDir(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := fs.Glob(root.FS(), "*")
	return names, named(dir, err)
}

// Walk lists everything below dir that is not a folder, in name order, as paths
// that start with dir. It lists a symbolic link and does not follow it.
func (s *Scope) Walk(dir string) ([]string, error) {
	root, err := s.openDir(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var paths []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return named(path, err)
	})
	return paths, err
}

// named puts the path as the user typed it in front of the system's cause.
func named(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
