package capture

import "syscall"

// launcherName is the first argument of the server's binary when package sandbox runs it again,
// with the NUL that ends it in /proc/self/cmdline.
const launcherName = "fence-sandbox-launcher\x00"

// isLauncher reports whether this process is about to become a command, which needs its standard output.
// It reads /proc because os.Args would need package os.
func isLauncher() bool {
	arguments, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false // a launcher is started through /proc, so there is none without it
	}
	defer syscall.Close(arguments)
	var start [len(launcherName)]byte
	_, err = syscall.Read(arguments, start[:])
	return err == nil && string(start[:]) == launcherName
}

// dup2 uses dup3, since some of Linux's architectures have no dup2.
func dup2(from, to int) error { return syscall.Dup3(from, to, 0) }
