package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func swapAtOnce(dir *os.Root, a, b string) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	err = unix.Renameat2(int(f.Fd()), a, int(f.Fd()), b, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.EINVAL) { // how a file system such as NFS declines
		return errors.ErrUnsupported
	}
	return err
}
