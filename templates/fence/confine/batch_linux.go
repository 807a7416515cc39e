package confine

import (
	"os"

	"golang.org/x/sys/unix"
)

const canSyncFileSystem = true

// syncFileSystem syncs the whole file system that holds the folder.
func syncFileSystem(folder *os.File) error { return unix.Syncfs(int(folder.Fd())) }
