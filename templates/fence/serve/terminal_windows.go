package serve

import "syscall"

func isTerminal(handle uintptr) bool {
	var mode uint32
	return syscall.GetConsoleMode(syscall.Handle(handle), &mode) == nil
}
