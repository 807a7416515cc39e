package state

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// tryLock locks a file until it is closed. It returns errLocked if another holds
// the lock. Any other error means that it cannot be locked, as is so for a folder.
func tryLock(file *os.File) error {
	// Others cannot read what is locked, so the lock is on a byte far past the end.
	at := windows.Overlapped{OffsetHigh: math.MaxInt32}
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &at)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errLocked
	}
	return err
}

// tryShare fails, since it is only used on a folder.
func tryShare(*os.File) error { return errors.ErrUnsupported }

// isPrivate returns false, since a mode does not say here who may enter a folder.
func isPrivate(*os.File) bool { return false }
