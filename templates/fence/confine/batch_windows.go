package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// onOneMount reports whether a rename works between two folders.
func onOneMount(a, b *os.Root) (bool, error) {
	return strings.EqualFold(filepath.VolumeName(a.Name()), filepath.VolumeName(b.Name())), nil
}

// lacksRights is false, since the mode of a folder binds nobody here.
func lacksRights(fs.FileInfo, fs.FileMode) bool { return false }

// linkEntry gives a file a second name. Like renameNew, it goes by the folders' names.
func linkEntry(from, to entryRef) error {
	return os.Link(filepath.Join(from.folder.Name(), from.name), filepath.Join(to.folder.Name(), to.name))
}

// renameOver moves a file or a link to a name that another one has.
func renameOver(from, to entryRef) error {
	return os.Rename(filepath.Join(from.folder.Name(), from.name), filepath.Join(to.folder.Name(), to.name))
}

// checkNotFixed finds nothing. A mount point is no folder to Go here, so no removal enters it.
func checkNotFixed(entryRef) error { return nil }
