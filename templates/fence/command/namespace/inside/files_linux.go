package inside

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Init works on bare descriptors, whose errors hold no path that a reply might have to hide.

// locate opens a path without reading it, and follows no link on the way.
func locate(folder int, path string, flags int) (int, error) {
	return openNoLinks(folder, path, unix.O_PATH|flags)
}

// openFolder opens a folder for listing, and follows no link on the way.
func openFolder(folder int, path string) (int, error) {
	return openNoLinks(folder, path, unix.O_RDONLY|unix.O_DIRECTORY)
}

func openNoLinks(folder int, path string, flags int) (int, error) {
	return unix.Openat2(folder, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// isMissing reports whether an error says that a path leads nowhere, or only through a link.
func isMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// listNames returns the names in a folder.
func listNames(folder int, path string) ([]string, error) {
	fd, err := openFolder(folder, path)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var names []string
	var buffer [8192]byte
	for {
		n, err := unix.Getdents(fd, buffer[:])
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// readText returns the text of a file of /proc, or nothing if it cannot be read.
func readText(folder int, path string) string {
	fd, err := unix.Openat(folder, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var text strings.Builder
	var buffer [4096]byte
	for {
		n, _ := unix.Read(fd, buffer[:])
		if n <= 0 {
			return text.String()
		}
		text.Write(buffer[:n])
	}
}

// readLink returns a link's target, or nothing if it cannot be read.
func readLink(folder int, path string) string {
	var buffer [unix.PathMax]byte
	n, _ := unix.Readlinkat(folder, path, buffer[:])
	return string(buffer[:max(n, 0)])
}

// numberAfter returns the number on the line that starts with the label, or zero.
func numberAfter(text, label string) int64 {
	_, rest, _ := strings.Cut(text, "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
	return number
}

// bytesAfter is numberAfter for a size, which /proc gives in units of 1024 bytes.
func bytesAfter(text, label string) int64 { return numberAfter(text, label) << 10 }

// createFile makes a regular file without opening it.
func createFile(folder int, path string, mode uint32) error {
	return os.NewSyscallError("mknod", unix.Mknodat(folder, path, unix.S_IFREG|mode, 0))
}

func lstat(folder int, path string) (unix.Stat_t, error) {
	var info unix.Stat_t
	err := unix.Fstatat(folder, path, &info, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	return info, err
}

func isFolder(info *unix.Stat_t) bool  { return info.Mode&unix.S_IFMT == unix.S_IFDIR }
func isRegular(info *unix.Stat_t) bool { return info.Mode&unix.S_IFMT == unix.S_IFREG }

func permissions(info *unix.Stat_t) uint32 { return info.Mode &^ unix.S_IFMT }

// copyTimes gives an entry the times that were recorded for another.
func copyTimes(folder int, path string, from *unix.Stat_t) error {
	return os.NewSyscallError("utimensat", unix.UtimesNanoAt(folder, path, []unix.Timespec{from.Atim, from.Mtim}, unix.AT_SYMLINK_NOFOLLOW))
}

// fileID tells files apart.
type fileID struct{ device, inode uint64 }

//nolint:unconvert // The type of Dev differs between processors.
func idOf(info *unix.Stat_t) fileID { return fileID{device: uint64(info.Dev), inode: info.Ino} }

// mountOf returns the id of the mount that holds an entry, or zero.
func mountOf(folder int, path string) uint64 {
	var info unix.Statx_t
	if unix.Statx(folder, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &info) != nil {
		return 0
	}
	return info.Mnt_id
}

// below returns the rest of a clean absolute path that lies strictly inside a folder.
func below(folder, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, strings.TrimSuffix(folder, "/")+"/")
	return rest, ok && rest != ""
}

// within reports whether a clean absolute path is one of the folders, or lies inside one.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, ok := below(folder, path)
		return ok || path == folder
	})
}
