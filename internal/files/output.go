package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A Target is a checked place to write: a name in an open folder.
type Target struct {
	Dir  *os.Root
	Name string
}

// Target checks that path can be written: its folder exists, and it is absent or
// a regular file that was not read as an input. The caller closes Dir.
func (s *Scope) Target(path string) (Target, error) {
	if _, err := s.local(path); err != nil {
		return Target{}, err
	}
	dir, err := s.openDir(filepath.Dir(path))
	if err != nil {
		return Target{}, fmt.Errorf("cannot write %s: %w", path, err)
	}
	t := Target{dir, filepath.Base(path)}
	if err := s.writable(t, true); err != nil {
		return Target{}, errors.Join(named(path, err), dir.Close())
	}
	return t, nil
}

func (s *Scope) writable(t Target, force bool) error {
	info, err := t.Dir.Lstat(t.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return errors.New("is a symbolic link, which is never followed for output")
	case !info.Mode().IsRegular():
		return errors.New("is not a regular file")
	case slices.ContainsFunc(s.inputs, func(in fs.FileInfo) bool { return os.SameFile(in, info) }):
		return errors.New("is also an input, and is never replaced")
	case force:
		return nil
	}
	return replaceable(t)
}

// replaceable refuses the two kinds of file that cannot be made again.
func replaceable(t Target) error {
	f, err := t.Dir.Open(t.Name)
	if err != nil {
		return err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 512))
	head = bytes.ReplaceAll(head, []byte{0}, nil) // so that UTF-16 is recognised too
	first, _, _ := bytes.Cut(bytes.TrimLeft(head, "\xef\xbb\xbf\xff\xfe \t\r\n"), []byte("\n"))
	switch {
	case bytes.Contains(first, []byte(`"prev"`)):
		return errors.New("holds a receipt chain; pass --force to replace it")
	case bytes.HasSuffix(bytes.TrimSpace(first), []byte(" KEY-----")):
		return errors.New("holds a key; pass --force to replace it")
	}
	return err
}

// An Output is a file being written under a temporary name. Commit puts it in
// place; Close, which callers defer, discards it otherwise.
type Output struct {
	*os.File
	scope  *Scope
	target Target
	path   string
	temp   Target
	force  bool

	unsynced int            // bytes written since the last early sync began
	syncing  errgroup.Group // runs one early sync at a time, and keeps its error
}

// syncEvery is how much is written before the disk is told to start on it, so
// that Commit does not wait for all of a large file.
const syncEvery = 16 << 20

// Create starts an Output for path. Only with force may it replace a chain or key.
func (s *Scope) Create(path string, mode fs.FileMode, force bool) (*Output, error) {
	t, err := s.Target(path)
	if err != nil {
		return nil, err
	}
	o := &Output{scope: s, target: t, path: path, force: force}
	o.syncing.SetLimit(1)
	if err = s.writable(t, force); err == nil {
		o.File, o.temp, err = temporaryFile(t.Dir, mode)
	}
	if err != nil {
		return nil, errors.Join(named(path, err), t.Dir.Close())
	}
	return o, nil
}

// Write names the real path, not the temporary one, in its errors.
func (o *Output) Write(b []byte) (int, error) {
	n, err := o.File.Write(b)
	if o.unsynced += n; o.unsynced >= syncEvery && o.syncing.TryGo(o.Sync) {
		o.unsynced = 0
	}
	return n, named(o.path, err)
}

// Commit makes the file durable and gives it its name.
func (o *Output) Commit() error { return o.commit(o.rename) }

// CommitWith is Commit for a file that belongs with another in its folder, such as
// its signature. If either cannot be put in place, neither is. The other goes
// first, so even a kill never replaces o alone.
func (o *Output) CommitWith(other *Output) error {
	if err := other.finish(); err != nil {
		return err
	}
	return o.commit(func() error {
		if err := other.swap(); err != nil {
			return err
		}
		if err := o.rename(); err != nil {
			return errors.Join(err, other.swap())
		}
		return nil
	})
}

func (o *Output) commit(place func() error) error {
	if err := o.finish(); err != nil {
		return err
	}
	return publish(o.target.Dir, o.path, place)
}

// finish checks the target again, since more inputs may have been opened since Create.
func (o *Output) finish() error {
	return named(o.path, cmp.Or(o.syncing.Wait(), o.Sync(), o.File.Close(), o.scope.writable(o.target, o.force)))
}

func (o *Output) rename() error {
	return named(o.path, o.target.Dir.Rename(o.temp.Name, o.target.Name))
}

func (o *Output) swap() error { return named(o.path, swap(o.target.Dir, o.temp.Name, o.target.Name)) }

// Close removes whichever file has the temporary name.
func (o *Output) Close() error {
	_ = o.File.Close() // Commit has closed it, or its content is being thrown away
	return errors.Join(o.temp.discard(), o.target.Dir.Close())
}

// Stage is Create for content that is at hand.
func (s *Scope) Stage(path string, data []byte, mode fs.FileMode, force bool) (*Output, error) {
	o, err := s.Create(path, mode, force)
	if err != nil {
		return nil, err
	}
	if _, err := o.Write(data); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// WriteFile writes data to path through an Output.
func (s *Scope) WriteFile(path string, data []byte, mode fs.FileMode, force bool) error {
	o, err := s.Stage(path, data, mode, force)
	if err != nil {
		return err
	}
	defer o.Close()
	return o.Commit()
}

// publish has place give path its name in dir, with no interrupt midway, and makes that last.
func publish(dir *os.Root, path string, place func() error) error {
	naming.Lock()
	err := place()
	naming.Unlock()
	if err != nil {
		return err
	}
	if err := SyncDir(dir); err != nil {
		return named(path+" was written, but may not survive a power cut", err)
	}
	return nil
}

// SyncDir makes a new name in dir survive a power cut.
func SyncDir(dir *os.Root) error { return syncDir(dir, ".") }

func syncDir(root *os.Root, name string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be opened for flushing there
	}
	f, err := root.Open(name)
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}
