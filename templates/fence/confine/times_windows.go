package confine

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

func timesOf(_ *os.Root, _ string, info fs.FileInfo) Times {
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	if !ok {
		return Times{}
	}
	return Times{Created: time.Unix(0, data.CreationTime.Nanoseconds()), Accessed: time.Unix(0, data.LastAccessTime.Nanoseconds())}
}
