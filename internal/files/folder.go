package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Folder is being written under a temporary name. Commit puts it in place;
// Close, which callers defer, discards it otherwise.
type Folder struct {
	Occupied bool // Commit would replace a folder that has something in it

	target, temp Target
	path         string
}

// CreateFolder starts a Folder for path, which must be absent, or a folder that
// holds no input. The caller decides whether an Occupied one may go.
func (s *Scope) CreateFolder(path string) (*Folder, error) {
	if _, err := s.local(path); err != nil {
		return nil, err
	}
	path = filepath.Clean(path)
	if name := filepath.Base(path); name == "." || !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s: name a folder to make", path)
	}
	dir, err := s.openDir(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	f := &Folder{target: Target{dir, filepath.Base(path)}, path: path}
	if err = s.survey(f); err == nil {
		f.temp, err = temporary(dir, func(name string) error { return dir.Mkdir(name, 0o755) })
	}
	if err != nil {
		return nil, errors.Join(named(path, err), dir.Close())
	}
	return f, nil
}

func (s *Scope) survey(f *Folder) error {
	info, err := f.target.Dir.Lstat(f.target.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("is a file or a symbolic link, not a folder")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return fs.WalkDir(f.target.Dir.FS(), f.target.Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == f.target.Name {
			return err
		}
		f.Occupied = true
		info, err := entry.Info()
		if err == nil && slices.ContainsFunc(s.inputs, func(in fs.FileInfo) bool { return os.SameFile(in, info) }) {
			return errors.New("holds an input, and is never replaced")
		}
		return err
	})
}

// Add writes one file, named with forward slashes.
func (f *Folder) Add(name string, content io.Reader) error {
	file, err := f.create(filepath.Join(f.temp.Name, filepath.FromSlash(name)))
	if err == nil {
		_, err = io.Copy(file, content)
		err = cmp.Or(err, file.Sync(), file.Close())
	}
	return named(filepath.Join(f.path, name), err)
}

func (f *Folder) create(path string) (*os.File, error) {
	naming.Lock()
	defer naming.Unlock()
	if err := f.temp.Dir.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return f.temp.Dir.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
}

// Commit makes the folder durable and gives it its name. The one that it replaces
// takes the temporary name, for Close to remove.
func (f *Folder) Commit() error {
	dir := f.target.Dir
	err := fs.WalkDir(dir.FS(), f.temp.Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return syncDir(dir, name)
	})
	if err != nil {
		return named(f.path, err)
	}
	return publish(dir, f.path, func() error { return named(f.path, swap(dir, f.temp.Name, f.target.Name)) })
}

// Close removes whichever folder has the temporary name.
func (f *Folder) Close() error {
	return errors.Join(f.temp.discard(), f.target.Dir.Close())
}
