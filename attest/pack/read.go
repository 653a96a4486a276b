package pack

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"receipts/internal/files"
)

// A Source calls visit for each thing in a pack that is not a folder. The
// content is nil for what is not a regular file, and is good only during the call.
type Source func(visit func(name string, content io.Reader) error) error

// IsFolder reports whether a folder is a pack, or what is left of one.
func IsFolder(scope *files.Scope, dir string) bool {
	_, noManifest := scope.Stat(filepath.Join(dir, Manifest))
	_, noSignature := scope.Stat(filepath.Join(dir, Signature))
	return !errors.Is(noManifest, fs.ErrNotExist) || !errors.Is(noSignature, fs.ErrNotExist)
}

// Folder is the pack in dir. No link in it is followed.
func Folder(scope *files.Scope, dir string) Source {
	return func(visit func(string, io.Reader) error) error {
		inside, err := scope.Under(dir)
		if err != nil {
			return err
		}
		defer inside.Close()
		paths, err := inside.Walk(".")
		for _, path := range paths {
			if err == nil {
				err = visitFile(scope, inside, path, visit)
			}
		}
		return err
	}
}

func visitFile(scope, inside *files.Scope, path string, visit func(string, io.Reader) error) error {
	f, err := inside.Open(path)
	if errors.Is(err, files.ErrRefused) {
		return visit(filepath.ToSlash(path), nil)
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	scope.Protect(info)
	return visit(filepath.ToSlash(path), f)
}

// Sniff reports whether a file's first bytes are those of a .tar.gz, and whether
// it also starts as the archives that this package writes do.
func Sniff(head []byte) (archive, ours bool) {
	unzipped, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return false, false
	}
	first, err := tar.NewReader(unzipped).Next()
	return err == nil, err == nil && (first.Name == Manifest || first.Name == Signature)
}

// maxUnpacked is the most that an archive of a given size may unpack to. A chain
// shrinks about fivefold, and a compression bomb a thousandfold.
func maxUnpacked(size int64) int64 { return 256<<20 + 100*size }

var errUnpacked = errors.New("it unpacks to more than the limit of 256 MiB plus 100 times its size")

// MaxForeign is how much of that may be other tools' receipts, which cost far
// more to check than to unpack, and may be padded.
func MaxForeign(size int64) int64 { return 8<<20 + 100*size }

// ErrForeign is the error of an archive that goes past MaxForeign.
var ErrForeign = errors.New("other tools' receipts in the archive unpack to more than the limit of 8 MiB plus 100 times its size")

// A damage is a fault in an archive itself.
type damage struct{ error }

// Archive is the pack in a .tar.gz of the given size.
func Archive(file io.ReaderAt, size int64) Source {
	return func(visit func(string, io.Reader) error) error {
		unzipped, err := gzip.NewReader(io.NewSectionReader(file, 0, size))
		if err != nil {
			return damage{err}
		}
		stream := &io.LimitedReader{R: unzipped, N: maxUnpacked(size)}
		archive, left := tar.NewReader(stream), stream.N
		for count := 0; ; count++ {
			h, err := archive.Next()
			switch {
			case stream.N <= 0 || h != nil && h.Size > left:
				return errUnpacked
			case errors.Is(err, io.EOF):
				return checkEnd(stream)
			case err != nil:
				return damage{err}
			case count > 2*MaxFiles: // folders count too
				return fmt.Errorf("it holds more than the limit of %d files", MaxFiles)
			}
			left -= h.Size // a sparse file is larger than the stream that holds it
			if err := visitEntry(h, entryReader{archive}, visit); err != nil {
				return err
			}
		}
	}
}

func visitEntry(h *tar.Header, content io.Reader, visit func(string, io.Reader) error) error {
	name := strings.TrimPrefix(h.Name, "./")
	switch {
	case h.Typeflag == tar.TypeReg:
		return visit(name, content)
	case h.Typeflag == tar.TypeDir && (name == "" || fs.ValidPath(strings.TrimSuffix(name, "/"))):
		return nil
	}
	return visit(name, nil)
}

// An entryReader tells a fault in the archive from one in what reads it.
type entryReader struct{ io.Reader }

func (r entryReader) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damage{err}
	}
	return n, err
}

// checkEnd reads to gzip's checksum. Some tools unpack what follows tar's end
// mark, so only padding may.
func checkEnd(stream io.Reader) error {
	const maxPadding = 1 << 20
	rest, err := io.ReadAll(io.LimitReader(stream, maxPadding))
	if err == nil && (len(rest) == maxPadding || len(bytes.Trim(rest, "\x00")) > 0) {
		err = errors.New("there is data after its end")
	}
	if err != nil {
		return damage{err}
	}
	return nil
}
