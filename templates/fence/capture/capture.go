// Package capture keeps the process's standard output for the protocol, and sends
// whatever else is printed there to standard error.
//
// It does so while it is initialized, to catch what other packages print in their init
// functions, so it must be initialized before them. Among the packages whose imports are
// all initialized, Go takes next the one whose import path sorts first. This package
// therefore imports only syscall, which makes it ready before os. Its name also sorts
// before those of the runtime's packages that handlers import.
package capture

var stdout, errRedirect = redirect()

// Stdout returns the descriptor of the real standard output, or the error that kept it from being set aside.
func Stdout() (uintptr, error) { return stdout, errRedirect }
