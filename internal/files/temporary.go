package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"sync"
)

var (
	// naming is held while names are made, moved or removed, so that Abandon never
	// comes between two steps that belong together.
	naming sync.Mutex

	// temporaries holds each Target that has a temporary name and may still exist.
	temporaries = map[Target]bool{}
)

// temporary has create make something in dir, under a name that discard or Abandon removes.
func temporary(dir *os.Root, create func(name string) error) (Target, error) {
	naming.Lock()
	defer naming.Unlock()
	t := Target{dir, ".receipts-" + rand.Text() + ".tmp"}
	err := create(t.Name)
	if err == nil {
		temporaries[t] = true
	}
	return t, err
}

func temporaryFile(dir *os.Root, mode fs.FileMode) (file *os.File, t Target, err error) {
	t, err = temporary(dir, func(name string) (err error) {
		file, err = dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	return file, t, err
}

func (t Target) discard() error {
	naming.Lock()
	defer naming.Unlock()
	delete(temporaries, t)
	return t.Dir.RemoveAll(t.Name)
}

// Abandon removes every temporary file and folder, for a program that is about
// to exit without running its deferred calls. Any later write waits for that exit.
func Abandon() {
	naming.Lock()
	for t := range temporaries {
		_ = t.Dir.RemoveAll(t.Name) // there is nobody left to tell
	}
}

// A Scratch is a private file in the system's temporary folder.
type Scratch struct {
	*os.File
	Target Target
}

// NewScratch creates a Scratch, which Close removes.
func NewScratch() (*Scratch, error) {
	dir, err := os.OpenRoot(os.TempDir())
	if err != nil {
		return nil, err
	}
	file, target, err := temporaryFile(dir, 0o600)
	if err != nil {
		return nil, errors.Join(named(dir.Name(), err), dir.Close())
	}
	return &Scratch{file, target}, nil
}

// Write names the folder, which the user can change, in its errors.
func (s *Scratch) Write(b []byte) (int, error) {
	n, err := s.File.Write(b)
	if err != nil {
		err = named("the temporary folder "+s.Target.Dir.Name(), err)
	}
	return n, err
}

// Close closes the file and removes it. What it held is no longer wanted, so
// nothing is reported.
func (s *Scratch) Close() { _ = errors.Join(s.File.Close(), s.Target.discard(), s.Target.Dir.Close()) }
