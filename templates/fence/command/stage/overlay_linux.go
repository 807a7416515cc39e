package stage

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// overlayPrefix starts the names of the attributes that the overlay keeps for itself.
const overlayPrefix = "user.overlay."

// isWhiteout reports whether the entry marks a deletion. A command cannot make a device.
func isWhiteout(info fs.FileInfo) bool {
	return info.Mode()&fs.ModeCharDevice != 0 && statOf(info).Rdev == 0
}

// isOpaque reports whether the folder hides the real one of its name.
func isOpaque(dir string) (bool, error) {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(dir, overlayPrefix+"opaque", value)
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	if err != nil {
		return false, os.NewSyscallError("lgetxattr", err)
	}
	return string(value[:n]) == "y", nil
}

func removeOverlayAttributes(path string) error {
	size, err := unix.Llistxattr(path, nil)
	if size <= 0 {
		return os.NewSyscallError("llistxattr", err)
	}
	names := make([]byte, size)
	size, err = unix.Llistxattr(path, names)
	if err != nil {
		return os.NewSyscallError("llistxattr", err)
	}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		if !strings.HasPrefix(name, overlayPrefix) {
			continue
		}
		if err := unix.Lremovexattr(path, name); err != nil {
			return os.NewSyscallError("lremovexattr", err)
		}
	}
	return nil
}

func haveSameOwner(a, b fs.FileInfo) bool {
	return statOf(a).Uid == statOf(b).Uid && statOf(a).Gid == statOf(b).Gid
}

func linkCount(info fs.FileInfo) int { return int(statOf(info).Nlink) }

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
