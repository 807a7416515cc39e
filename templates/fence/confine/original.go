package confine

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// original is a file or folder whose place a new one takes.
type original struct {
	fs.FileInfo
	folder *os.Root
	name   string
}

// passOn gives the successor the original's owner, extended attributes and permissions.
// As in a write in place, new content loses the right to run as the file's user or group.
func (o *original) passOn(successor *os.File) error {
	keepOwner(successor, o)
	// A file that may be written but not read has no attributes that could be read either.
	if source, err := o.folder.OpenFile(o.name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		defer source.Close()
		if opened, err := source.Stat(); err == nil && os.SameFile(opened, o.FileInfo) {
			if err := keepAttributes(successor, source); err != nil {
				return err
			}
		}
	}
	if o.IsDir() {
		return successor.Chmod(o.Mode())
	}
	return successor.Chmod(o.Mode().Perm())
}

// hold keeps the file open while it is replaced, so that its blocks are freed in the background and not within the call.
func (o *original) hold() (release func()) {
	if runtime.GOOS == "linux" {
		if file, err := o.folder.OpenFile(o.name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			return func() { go file.Close() }
		}
	}
	return func() {}
}
