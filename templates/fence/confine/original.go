package confine

import (
	"io/fs"
	"os"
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
	keepOwner(successor.Chown, o)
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
