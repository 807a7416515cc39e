//go:build unix

package serve

import (
	"io/fs"
	"os"
	"syscall"
)

// polledStdin returns stdin as a file that Go's poller waits for, if it is a pipe or a socket. The caller must call restore.
//
// A thread that is blocked in a read of stdin can keep the runtime from noticing a child's answer for ten milliseconds.
func polledStdin() (stdin *os.File, restore func()) {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin, func() {}
	}
	// Another process may go on to read the same pipe, and would not expect the flag.
	return os.NewFile(uintptr(syscall.Stdin), "stdin"), func() { _ = syscall.SetNonblock(syscall.Stdin, false) }
}
