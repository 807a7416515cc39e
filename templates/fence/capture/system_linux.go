package capture

import "syscall"

// launcherName is the first argument of the server's binary when package sandbox runs it again.
const launcherName = "fence-sandbox-launcher\x00"

// isLauncher reports whether this process is about to become a command, which needs its standard output.
func isLauncher() bool {
	arguments, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false // the launcher is started through /proc
	}
	defer syscall.Close(arguments)
	var start [len(launcherName)]byte
	_, err = syscall.Read(arguments, start[:])
	return err == nil && string(start[:]) == launcherName
}

// dup2 is missing on some of Linux's architectures.
func dup2(from, to int) error { return syscall.Dup3(from, to, 0) }
