package chain

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"sync"
	"time"

	"receipts/internal/files"
	"receipts/internal/lines"
)

// lockWait is how long a writer waits for another to finish.
const lockWait = 30 * time.Second

// A Log is a chain on disk, locked for appending. Opening it reads the first
// line and the last seal only, so it takes the same time however long the chain is.
type Log struct {
	*Writer

	// SetAside is what opening the Log moved out of the chain, if anything.
	SetAside *SetAside

	dir     *os.Root
	name    string
	file    *os.File
	created bool

	change sync.Mutex // held while the file changes, and for good by Abandon
	sealed int64      // bytes up to the end of the last seal
	dirty  bool       // the file has bytes of ours after that
	closed bool
}

// OpenLog locks the chain called name in dir, creating it if need be. Lines that
// a crashed writer left after the last seal are moved to a file beside it. The
// caller must Close the Log, which drops whatever it has not sealed.
func OpenLog(dir *os.Root, name string) (*Log, error) {
	l := &Log{dir: dir, name: name}
	if err := l.lock(); err != nil {
		return nil, err
	}
	l.Writer = NewWriter(logFile{l})
	l.sync = l.file.Sync
	if err := l.resume(); err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	return l, nil
}

// logFile writes at the Writer's position, which Rewind can move back.
type logFile struct{ *Log }

func (f logFile) Write(b []byte) (int, error) {
	f.change.Lock()
	defer f.change.Unlock()
	f.dirty = true
	return f.file.WriteAt(b, f.written)
}

func (l *Log) lock() error {
	deadline := time.Now().Add(lockWait)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		if locked, err := l.tryLock(); locked || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("another writer has held its lock for %v", lockWait)
}

func (l *Log) tryLock() (bool, error) {
	_, err := l.dir.Lstat(l.name)
	l.created = errors.Is(err, fs.ErrNotExist)
	if l.file, err = l.dir.OpenFile(l.name, os.O_RDWR|os.O_CREATE, 0o644); err != nil {
		return false, err
	}
	locked, err := tryLock(l.file, true)
	if locked {
		// The writer before may have removed or replaced the file while it held the lock.
		opened, err1 := l.file.Stat()
		named, err2 := l.dir.Lstat(l.name)
		if err1 == nil && err2 == nil && os.SameFile(opened, named) {
			return true, nil
		}
	}
	return false, errors.Join(err, l.file.Close())
}

// resume picks up from the last seal.
func (l *Log) resume() error {
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	header, err := readHeader(io.NewSectionReader(l.file, 0, min(info.Size(), MaxLine)))
	if err != nil {
		return err
	}
	last, end, err := lastSeal(l.file, info.Size())
	if err != nil {
		return err
	}
	if last != nil {
		if err := l.adopt(header, last, end); err != nil {
			return err
		}
	}
	l.written, l.sealed = end, end
	return l.setTailAside(info.Size())
}

// readHeader returns nil for a file that is empty or was torn in its first line.
func readHeader(r io.Reader) (*Header, error) {
	start := fmt.Appendf(nil, `{"seq":0,"prev":"%s"`, Hash{})
	for in := bufio.NewReader(r); ; {
		raw, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line := lines.Trim(bytes.TrimSuffix(bytes.TrimPrefix(raw, []byte("\ufeff")), []byte("\n")))
		if err != nil && (bytes.HasPrefix(start, line) || bytes.HasPrefix(line, start)) {
			return nil, nil
		}
		if line == nil {
			continue
		}
		first, err := Parse(line)
		if err != nil || first.Header == nil {
			return nil, errors.New("it does not start as a UTF-8 receipt chain does, so nothing was appended")
		}
		return first.Header, nil
	}
}

// adopt continues from a seal, if it agrees with itself and with the line before.
func (l *Log) adopt(header *Header, last *Receipt, end int64) error {
	seal := last.Seal
	l.tree = tree{seal.Size, seal.Frontier}
	sound := header != nil && seal.Size == last.Seq && len(seal.Frontier) == bits.OnesCount(uint(seal.Size)) && l.tree.head().Root == seal.Root
	back := backReader{file: l.file, start: end}
	back.line() // the seal
	before, _ := back.line()
	if back.err != nil {
		return back.err
	}
	if !sound || last.Prev != LeafHash(bytes.TrimPrefix(before, []byte("\ufeff"))).String() {
		return errors.New("its last seal is damaged, so nothing was appended; 'receipts verify' says more")
	}
	l.tree.add(&last.Hash)
	l.last, l.header, l.cursors, l.Totals = last.Hash, header, seal.remembered(), seal.Totals
	var final [1]byte
	if _, err := l.file.ReadAt(final[:], end-1); err != nil {
		return err
	}
	if final[0] != '\n' {
		l.buf = append(l.buf, '\n')
	}
	return nil
}

// setTailAside moves what follows the last seal out of the chain.
func (l *Log) setTailAside(size int64) error {
	tail := backReader{file: l.file, start: size}
	if line, end := tail.line(); line == nil || end <= l.sealed {
		return errors.Join(tail.err, l.truncate(size)) // at most blank lines
	}
	aside, err := l.copyTail(size)
	if err != nil {
		return fmt.Errorf("cannot set its unsealed tail aside: %w", err)
	}
	l.setAside = aside
	if l.header != nil {
		// The seal that records the move goes over the tail before the rest is cut,
		// so that no crash leaves a clean chain that does not mention it.
		if _, err := l.Seal(); err != nil {
			return err
		}
	}
	return l.truncate(size)
}

func (l *Log) truncate(size int64) error {
	if size <= l.sealed {
		return nil
	}
	return l.file.Truncate(l.sealed)
}

func (l *Log) copyTail(size int64) (*SetAside, error) {
	temp := l.name + ".unsealed.tmp" // ours alone, under the lock
	_ = l.dir.Remove(temp)           // there only if the last attempt was killed
	out, err := l.dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	n, err := io.Copy(io.MultiWriter(out, sum), io.NewSectionReader(l.file, l.sealed, size-l.sealed))
	aside := &SetAside{n, Hash(sum.Sum(nil))}
	if err = errors.Join(err, out.Sync(), out.Close()); err == nil {
		err = l.dir.Rename(temp, aside.File(l.name))
	}
	if err != nil {
		return nil, errors.Join(err, l.dir.Remove(temp))
	}
	l.SetAside = aside
	return aside, files.SyncDir(l.dir)
}

// File returns where the lines went, given the path of their chain.
func (s *SetAside) File(chain string) string {
	return fmt.Sprintf("%s.unsealed-%.16s", chain, s.Digest)
}

// Seal is Writer.Seal, and returns once the chain is on the disk.
func (l *Log) Seal(sources ...Source) (Head, error) {
	head, err := l.Writer.Seal(sources...)
	if err == nil && l.sealed == 0 {
		err = files.SyncDir(l.dir)
	}
	if err != nil {
		return Head{}, err
	}
	l.change.Lock()
	defer l.change.Unlock()
	l.sealed, l.dirty = l.written, false
	return head, nil
}

// A Mark is a place in a Log, good until the next Seal.
type Mark struct {
	offset int64
	tree   tree
	last   Hash
}

// Mark returns the place after the last line.
func (l *Log) Mark() Mark { return Mark{l.written + int64(len(l.buf)), l.tree.clone(), l.last} }

// Rewind takes back the lines added since m.
func (l *Log) Rewind(m Mark) error {
	if m.offset < l.sealed {
		return errors.New("sealed lines cannot be taken back")
	}
	l.tree, l.last = m.tree.clone(), m.last
	if m.offset >= l.written {
		l.buf = l.buf[:m.offset-l.written]
		return nil
	}
	l.buf, l.written = l.buf[:0], m.offset
	l.change.Lock()
	defer l.change.Unlock()
	return l.file.Truncate(m.offset)
}

// Close drops the lines after the last seal and releases the lock. A new file
// with nothing sealed is removed.
func (l *Log) Close() error {
	l.change.Lock()
	defer l.change.Unlock()
	return l.close()
}

// Abandon is Close for a program that is about to exit while another goroutine
// still uses the Log. That one's next write waits for ever.
func (l *Log) Abandon() error {
	l.change.Lock()
	return l.close()
}

func (l *Log) close() error {
	if l.closed {
		return os.ErrClosed // the name may be another writer's by now
	}
	l.closed = true
	var err error
	if l.dirty {
		err = l.file.Truncate(l.sealed)
	}
	if l.created && l.sealed == 0 {
		err = errors.Join(err, l.dir.Remove(l.name))
	}
	return errors.Join(err, l.file.Close())
}
