package stage

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/confine"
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

// listAttributes returns the names of an entry's extended attributes, sorted.
func listAttributes(path string) ([]string, error) {
	size, err := unix.Llistxattr(path, nil)
	if size <= 0 {
		return nil, os.NewSyscallError("llistxattr", err)
	}
	names := make([]byte, size)
	size, err = unix.Llistxattr(path, names)
	if err != nil {
		return nil, os.NewSyscallError("llistxattr", err)
	}
	return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(string(names[:size]), "\x00"), "\x00")), nil
}

// settableAttributes leaves out of that list what a command cannot set, such as SELinux's label.
func settableAttributes(path string) ([]string, error) {
	names, err := listAttributes(path)
	return slices.DeleteFunc(names, func(name string) bool { return !confine.IsSettableAttribute(name) }), err
}

func removeOverlayAttributes(path string) error {
	names, err := listAttributes(path)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, overlayPrefix) {
			continue
		}
		if err := unix.Lremovexattr(path, name); err != nil {
			return os.NewSyscallError("lremovexattr", err)
		}
	}
	return nil
}

func ownerOf(info fs.FileInfo) owner { return owner{user: statOf(info).Uid, group: statOf(info).Gid} }

func linkCount(info fs.FileInfo) int { return int(statOf(info).Nlink) }

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
