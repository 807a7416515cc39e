package confine

import (
	"errors"

	"golang.org/x/sys/unix"
)

// checkNotFixed fails for an entry that not even its owner can remove: a mount point, or one that chattr has locked.
func checkNotFixed(ref entryRef) error {
	var stat unix.Statx_t
	if err := unix.Statx(int(ref.folderFile.Fd()), ref.name, unix.AT_SYMLINK_NOFOLLOW, 0, &stat); err != nil {
		return nil //nolint:nilerr // without statx, the removal itself finds out
	}
	switch {
	case stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0:
		return unix.EBUSY
	case stat.Attributes&(unix.STATX_ATTR_IMMUTABLE|unix.STATX_ATTR_APPEND) != 0:
		return unix.EPERM
	}
	return nil
}

// renameExclusive renames an entry, and fails if the new name exists. It returns
// errors.ErrUnsupported on a file system that cannot do both in one step.
func renameExclusive(fromFolder int, from string, toFolder int, to string) error {
	err := unix.Renameat2(fromFolder, from, toFolder, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}
