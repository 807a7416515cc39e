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

// keepOwner has nothing to do: a new file takes its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}

// renameNew moves an entry to a name that must not exist. It goes by the
// folders' names, so unlike every other operation it can lose a race with a link.
func renameNew(fromFolder *os.Root, from string, toFolder *os.Root, to string) error {
	source, err := windows.UTF16PtrFromString(filepath.Join(fromFolder.Name(), from))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.Join(toFolder.Name(), to))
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
