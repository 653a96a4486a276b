package source

import (
	"io"
	"sync"
)

// A File is one of those that were given from a folder.
type File struct {
	Name string                        // without the folder
	Open func() (io.ReadCloser, error) // gives UTF-8 text
}

// A Folder is the files that were given from one folder, for a format whose
// logs say something of each other.
type Folder struct {
	Files []File

	surveys sync.Map // by format
}

// Survey returns what look makes of the files that were given beside a source,
// itself included, or of none for a stream. It looks once for each format.
func (in *Input) Survey[T any](look func([]File) T) T {
	folder := in.opts.Folder
	if folder == nil {
		return look(nil)
	}
	result, _ := folder.surveys.LoadOrStore(in.format, sync.OnceValue(func() T { return look(folder.Files) }))
	return result.(func() T)()
}
