//go:build unix

package capture

import "syscall"

// redirect points descriptor 1 at standard error, and returns a copy of what it was before.
// The copy is not passed on to the programs that the server starts.
func redirect() (uintptr, error) {
	if isLauncher() {
		return uintptr(syscall.Stdout), nil
	}
	kept, err := syscall.Dup(syscall.Stdout)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(kept)
	return uintptr(kept), dup2(syscall.Stderr, syscall.Stdout)
}
