//go:build !linux

package files

import (
	"errors"
	"os"
)

func swapAtOnce(*os.Root, string, string) error { return errors.ErrUnsupported }
