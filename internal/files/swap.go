package files

import (
	"errors"
	"io/fs"
	"os"
)

// swap exchanges two names in dir, of which one may be absent. Doing it twice undoes it.
func swap(dir *os.Root, a, b string) error {
	if _, err := dir.Lstat(b); errors.Is(err, fs.ErrNotExist) {
		return dir.Rename(a, b)
	}
	if _, err := dir.Lstat(a); errors.Is(err, fs.ErrNotExist) {
		return dir.Rename(b, a)
	}
	if err := swapAtOnce(dir, a, b); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return swapInSteps(dir, a, b)
}

// swapInSteps leaves b whole, but under another name, if the program is killed midway.
func swapInSteps(dir *os.Root, a, b string) error {
	aside := a + ".old"
	if err := dir.Rename(b, aside); err != nil {
		return err
	}
	if err := dir.Rename(a, b); err != nil {
		return errors.Join(err, dir.Rename(aside, b))
	}
	return dir.Rename(aside, a)
}
