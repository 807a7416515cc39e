package capture

import "syscall"

// redirect changes the handle from which package os makes os.Stdout, and returns the old one.
func redirect() (uintptr, error) {
	kept := syscall.Stdout
	syscall.Stdout = syscall.Stderr
	return uintptr(kept), nil
}
