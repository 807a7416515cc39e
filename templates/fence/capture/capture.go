// Package capture keeps the process's standard output for the protocol, and sends
// whatever else is printed there to standard error.
//
// It does so while it is initialized, to catch what other packages print in their init
// functions. Of the packages whose imports are initialized, Go always takes the one whose
// path sorts first. So this package imports only syscall, which makes it ready before os,
// and its name sorts before those of the runtime's packages that handlers import.
package capture

var stdout, failure = redirect()

// Stdout returns the descriptor of the real standard output.
func Stdout() (uintptr, error) { return stdout, failure }
