//go:build unix

package confine

import "golang.org/x/sys/unix"

// checkCanAddTo returns the error that making an entry in the folder would give.
func checkCanAddTo(folder string) error { return unix.Access(folder, unix.W_OK|unix.X_OK) }
