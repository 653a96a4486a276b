package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"receipts/internal/files"
)

// idleAfter is how long a silent log is kept open. If it grows after that it is
// read again from its start, which an append makes harmless.
const idleAfter = time.Hour

const longestDrain = 10 * time.Second

// packedIdleAfter is the same for a compressed log, whose last lines come only at its end.
const packedIdleAfter = 3 * time.Second

var datePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{4}-\d\d-\d\d`) })

// Finder returns what Follow needs to find the logs at paths, where "-" stands
// for stdin. It leaves out the chain, which is at out.
func Finder(scope *files.Scope, paths []string, stdin io.Reader, out string) func() ([]Source, error) {
	stream := Reader("-", stdin)
	return func() (all []Source, err error) {
		for _, path := range paths {
			sources := []Source{stream}
			if path != "-" {
				if sources, err = findRotated(scope, path); err != nil {
					return nil, err
				}
			}
			all = append(all, sources...)
		}
		return Without(scope, out, all), nil
	}
}

// findRotated is Find for a log being followed. It adds the files beside a dated
// one that differ only in having a later date, and a file's having been rotated
// away is no error.
func findRotated(scope *files.Scope, path string) ([]Source, error) {
	sources, err := Find(scope, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dir, base := filepath.Dir(path), filepath.Base(path)
	series := func(name string) string { return datePattern().ReplaceAllString(name, "\x00") }
	if series(base) == base {
		return sources, nil
	}
	names, err := scope.List(dir)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name <= base || series(name) != series(base) }) {
		sources = append(sources, fileSource(scope, filepath.Join(dir, name), false))
	}
	return sources, err
}

// A watch remembers how much of a source has been read.
type watch struct {
	running atomic.Bool
	started bool
	seen    atomic.Pointer[fs.FileInfo]

	// ends counts the times that reading has found the file's end, and drained
	// those of them before which every event has been written.
	ends, drained atomic.Int64
}

// drain waits until what a followed file holds now has been written. It gives up
// on one that is too busy ever to be drained.
func (w *watch) drain() {
	deadline := time.Now().Add(longestDrain)
	next := w.ends.Load() + 2 // the first may be of a look already under way
	for w.running.Load() && w.ends.Load() > 0 && w.drained.Load() < next && time.Now().Before(deadline) {
		time.Sleep(tick / 10)
	}
}

// due reports whether the source has something that no goroutine is reading.
func (w *watch) due(src Source, reading func(fs.FileInfo) bool) bool {
	if w.running.Load() {
		return false
	}
	if src.Stat == nil {
		first := !w.started
		w.started = true
		return first
	}
	now, err := src.Stat()
	if err != nil {
		return false
	}
	seen := w.seen.Load()
	same := seen != nil && os.SameFile(*seen, now) && (*seen).Size() == now.Size() && (*seen).ModTime().Equal(now.ModTime())
	if same || reading(now) {
		return false
	}
	w.seen.Store(&now)
	return true
}

// tail makes a regular file wait at its end for more. It returns nil for a stream.
func (w *watch) tail(r io.Reader, src Source) *tailReader {
	if f, ok := r.(*os.File); ok && src.Stat != nil && isRegular(f) {
		return &tailReader{watch: w, file: f, stat: src.Stat}
	}
	return nil
}

type tailReader struct {
	*watch
	file    *os.File
	stat    func() (fs.FileInfo, error)
	offset  int64
	over    bool // nothing more will come after what the file has now
	emptied bool
	packed  bool
	rotated atomic.Bool // the file will never grow, as an idle one may
}

func (t *tailReader) Read(p []byte) (int, error) {
	for !t.emptied {
		n, err := t.file.Read(p)
		t.packed = t.packed || t.offset == 0 && (bytes.HasPrefix(p[:n], gzipMagic) || bytes.HasPrefix(p[:n], zstdMagic))
		if t.offset += int64(n); !errors.Is(err, io.EOF) || t.over {
			return n, err
		}
		open, err := t.file.Stat()
		if err != nil {
			return 0, err
		}
		named, err := t.stat()
		switch {
		case open.Size() < t.offset: // emptied, so what it has now is another log
			t.seen.Store(nil)
			t.rotated.Store(true)
			t.emptied = true
		case err != nil || !os.SameFile(open, named) || t.rotated.Load():
			time.Sleep(2 * tick) // its writer may not have noticed the rename yet
			t.rotated.Store(true)
			t.over = true
		case time.Since(open.ModTime()) > idleAfter, t.packed && time.Since(open.ModTime()).Abs() > packedIdleAfter:
			t.seen.Store(&open)
			t.over = true
		default:
			if t.offset > 0 && !t.packed {
				t.ends.Add(1)
			}
			time.Sleep(tick / 2)
		}
	}
	return 0, io.EOF
}

// A sharedSum can be read while a source's reading goroutine is still adding to it.
type sharedSum struct {
	mu    sync.Mutex
	state hash.Hash
}

func (s *sharedSum) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Write(p)
}

func (s *sharedSum) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("%x", s.state.Sum(nil))
}
