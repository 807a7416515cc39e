//go:build unix

package serve

import "golang.org/x/sys/unix"

// isTerminal does without golang.org/x/term, which the module of every server would then have to require.
func isTerminal(descriptor uintptr) bool {
	_, err := unix.IoctlGetWinsize(int(descriptor), unix.TIOCGWINSZ)
	return err == nil
}
