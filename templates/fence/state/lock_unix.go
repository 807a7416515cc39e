//go:build unix

package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock locks a file or a folder until it is closed. It returns errLocked if
// another holds the lock. Any other error means that the file system has no such locks.
func tryLock(file *os.File) error {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return errLocked
	}
	return err
}

// tryShare takes a lock that others can hold too, and that keeps tryLock from succeeding.
func tryShare(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) }

// isPrivate reports whether the server's user owns the folder, and nobody else may enter it.
func isPrivate(folder *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(folder.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o077 == 0
}
