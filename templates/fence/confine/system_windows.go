package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// tryLock cannot lock a folder here, so two servers on one root do not take turns.
func tryLock(*os.File) error { return errors.ErrUnsupported }

// checkCanAddTo assumes that an entry can be made, since only an attempt would tell.
func checkCanAddTo(string) error { return nil }

// checkCanWrite leaves the check to the rename, which fails on a read-only file.
func checkCanWrite(*os.File, string) error { return nil }

// checkCanRemove leaves the check to the removal.
func checkCanRemove(entryRef, fs.FileInfo) error { return nil }

func ownsFolder(entryRef) bool { return false }

func idOf(fs.FileInfo) fileID { return fileID{} }

// maxLocks is zero because an open folder would lock nothing, and would keep that folder from being moved.
func maxLocks() int { return 0 }

// hasEnded reports whether this machine has no process with the ID.
func hasEnded(process int) bool {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(process))
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return errors.Is(err, windows.ERROR_INVALID_PARAMETER)
}

// copyOwner has nothing to do: a new file takes its folder's access list.
func copyOwner(func(user, group int) error, fs.FileInfo) {}

// renameNew moves an entry to a name that must not exist. It goes by the
// folders' names, so unlike every other operation it can lose a race with a link.
func renameNew(from, to entryRef) error {
	source, err := windows.UTF16PtrFromString(filepath.Join(from.folder.Name(), from.name))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.Join(to.folder.Name(), to.name))
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, 0)
}

func crossesDevices(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }
