//go:build unix

package capture

import "syscall"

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
