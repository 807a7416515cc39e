package confine

import (
	"io/fs"
	"os"
	"syscall"
)

// original is a file or folder that is being replaced or copied.
type original struct {
	fs.FileInfo
	folder *os.Root
	name   string
}

// copyMetadataTo gives a new file or folder the original's owner, extended attributes and
// permissions. A file loses set-user-ID and set-group-ID, as it would in a write in place.
func (o *original) copyMetadataTo(file *os.File) error {
	copyOwner(file.Chown, o)
	if err := o.copyAttributesTo(file); err != nil {
		return err
	}
	if o.IsDir() {
		return file.Chmod(o.Mode())
	}
	return file.Chmod(o.Mode().Perm())
}

// copyAttributesTo copies the extended attributes, if the original can be opened and still has its name.
func (o *original) copyAttributesTo(file *os.File) error {
	source, err := o.folder.OpenFile(o.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil //nolint:nilerr // a file that may be written but not read must still be replaced
	}
	defer source.Close()
	opened, err := source.Stat()
	if err == nil && os.SameFile(opened, o.FileInfo) {
		return copyAttributes(file, source)
	}
	return nil
}
