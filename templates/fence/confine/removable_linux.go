package confine

import "golang.org/x/sys/unix"

// checkPinned fails for an entry that not even its owner can remove: a mount point, or one that chattr has locked.
func checkPinned(s site) error {
	var stat unix.Statx_t
	if unix.Statx(int(s.handle.Fd()), s.name, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) != nil {
		return nil // the removal will tell
	}
	switch {
	case stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0:
		return unix.EBUSY
	case stat.Attributes&(unix.STATX_ATTR_IMMUTABLE|unix.STATX_ATTR_APPEND) != 0:
		return unix.EPERM
	}
	return nil
}
