//go:build unix

package confine

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// onOneMount reports whether a rename works between two folders. Being on one device is not enough, since
// Linux refuses a rename between two mounts of it. It does so even for a missing name, so nothing is changed.
func onOneMount(a, b *os.Root) (bool, error) {
	var folders [2]*os.File
	var devices [2]uint64
	for i, root := range []*os.Root{a, b} {
		file, err := openAsFile(root)
		if err != nil {
			return false, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return false, err
		}
		folders[i] = file
		devices[i] = idOf(info).device
	}
	if devices[0] != devices[1] {
		return false, nil
	}
	missing := temporaryName()
	return !crossesDevices(unix.Renameat(int(folders[0].Fd()), missing, int(folders[1].Fd()), missing)), nil
}

// lacksRights reports whether the entry is a folder whose mode keeps those rights from its owner, the server's user.
func lacksRights(info fs.FileInfo, rights fs.FileMode) bool {
	return info.IsDir() && info.Mode()&rights != rights && owns(info) && os.Geteuid() != 0
}

// linkEntry gives a file or a link a second name.
func linkEntry(from, to entryRef) error {
	return unix.Linkat(int(from.folderFile.Fd()), from.name, int(to.folderFile.Fd()), to.name, 0)
}

// renameOver moves a file or a link to a name that another one has.
func renameOver(from, to entryRef) error {
	return unix.Renameat(int(from.folderFile.Fd()), from.name, int(to.folderFile.Fd()), to.name)
}
