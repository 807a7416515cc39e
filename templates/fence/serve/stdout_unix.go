//go:build unix

package serve

import (
	"os"

	"golang.org/x/sys/unix"
)

// claimStdout keeps the real stdout for the protocol. Whatever else prints to it goes to stderr.
func claimStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}
