//go:build !linux

package confine

import "os"

const canSyncFileSystem = false

// syncFileSystem is implemented only on Linux.
func syncFileSystem(*os.File) error { return nil }
