package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// tryLock cannot lock a folder here, so two servers on one root do not take turns.
func tryLock(*os.File) error { return errors.ErrUnsupported }

// mayWrite leaves the check to the rename, which fails on a read-only file.
func mayWrite(*os.File, string) error { return nil }

// mayRemove leaves the check to the removal.
func mayRemove(site, fs.FileInfo) error { return nil }

func ownsFolder(site) bool { return false }

func idOf(fs.FileInfo) fileID { return fileID{} }

// maxLocks is zero because a handle would lock nothing, and would keep its folder from being moved.
func maxLocks() int { return 0 }

// hasEnded reports whether this machine has no process with the ID.
func hasEnded(process int) bool {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(process))
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return errors.Is(err, windows.ERROR_INVALID_PARAMETER)
}

// keepOwner has nothing to do: a new file takes its folder's access list.
func keepOwner(func(user, group int) error, fs.FileInfo) {}

// renameNew moves an entry to a name that must not exist. It goes by the
// folders' names, so unlike every other operation it can lose a race with a link.
func renameNew(from, to site) error {
	source, err := windows.UTF16PtrFromString(filepath.Join(from.Name(), from.name))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.Join(to.Name(), to.name))
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, 0)
}

func crossesDevices(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

func timesOf(_ *os.Root, _ string, info fs.FileInfo) Times {
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	if !ok {
		return Times{}
	}
	return Times{Created: time.Unix(0, data.CreationTime.Nanoseconds()), Accessed: time.Unix(0, data.LastAccessTime.Nanoseconds())}
}
