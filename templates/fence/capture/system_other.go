//go:build unix && !linux

package capture

import "syscall"

// isLauncher is false, because only Linux has a sandbox.
func isLauncher() bool { return false }

func dup2(from, to int) error { return syscall.Dup2(from, to) }
