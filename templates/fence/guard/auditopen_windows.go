package guard

import (
	"os"
	"syscall"
)

// openToAppend opens or creates a log. A file from os.OpenFile cannot be
// renamed or deleted here while it is open, so the log could not be rotated.
func openToAppend(path string) (*os.File, error) {
	const (
		readAttributes = 0x80
		access         = syscall.FILE_APPEND_DATA | readAttributes | syscall.SYNCHRONIZE
		sharing        = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	)
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	handle, err := syscall.CreateFile(name, access, sharing, nil, syscall.OPEN_ALWAYS, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
