package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// entryRef is a name in an open folder. The entry need not exist. Changes work on these,
// since no link that appears higher up in the path can redirect a folder that is already open.
type entryRef struct {
	folder *os.Root
	// folderFile is the same folder, for the system calls that os.Root lacks.
	folderFile *os.File
	folderID   fileID
	name       string

	// origin and folderPath are set only by openRef. They are the handle that it was
	// given, and the path that the folder then had from the top of that handle's disk.
	origin     File
	folderPath string
}

// openRef opens the folder that holds a path, which is given from the top of f's disk. The caller closes it.
func openRef(f File, relative string) (entryRef, error) {
	folder, name, err := f.disk().openParent(relative)
	if err != nil {
		return entryRef{}, err
	}
	ref, err := refIn(folder)
	if err != nil {
		return entryRef{}, err
	}
	ref.name = name
	ref.origin = f
	ref.folderPath = strings.TrimSuffix(strings.TrimSuffix(relative, name), "/")
	return ref, nil
}

// refIn returns an entryRef that has no name yet. It takes over the folder, and closes it on an error.
func refIn(folder *os.Root) (entryRef, error) {
	folderFile, err := openAsFile(folder)
	if err != nil {
		folder.Close()
		return entryRef{}, err
	}
	ref := entryRef{folder: folder, folderFile: folderFile}
	info, err := folderFile.Stat()
	if err != nil {
		ref.close()
		return entryRef{}, err
	}
	ref.folderID = idOf(info)
	return ref, nil
}

// enter opens the entry as a folder. The result has no name until withName gives it one. The caller closes it.
func (r entryRef) enter() (entryRef, error) {
	folder, err := openFolder(r.folder, r.name)
	if err != nil {
		return entryRef{}, err
	}
	return refIn(folder)
}

// withName returns another name in the same folder. It shares the open folder, and must not be closed.
func (r entryRef) withName(name string) entryRef {
	r.name = name
	return r
}

// lstat describes the entry, and does not follow a link.
func (r entryRef) lstat() (fs.FileInfo, error) { return r.folder.Lstat(r.name) }

func (r entryRef) close() {
	r.folderFile.Close()
	r.folder.Close()
}

// dir returns the host path that the folder had when openRef opened it.
func (r entryRef) dir() string { return filepath.Join(r.origin.path.Place().Dir, r.folderPath) }

// folderMoved reports whether the folder has been moved or deleted since openRef opened it.
func (r entryRef) folderMoved() bool {
	id, err := r.origin.disk().identify(r.folderPath)
	return err != nil || id != r.folderID
}

// syncFolder makes the folder's entries outlast a power cut. Not every system can
// sync a folder, so it returns only the errors which say that the disk has failed.
func (r entryRef) syncFolder() error {
	err := r.folderFile.Sync()
	for _, failure := range []error{syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS} {
		if errors.Is(err, failure) {
			return failure
		}
	}
	return nil
}

// syncChanged syncs the folders of entries that have been changed. Its error says that the change was made.
func syncChanged(refs ...entryRef) error {
	for _, ref := range refs {
		if err := ref.syncFolder(); err != nil {
			return fmt.Errorf("the change was made, but could not be synced to the disk: %w", err)
		}
	}
	return nil
}
