// Package sandbox starts programs in a process group that cannot outlive the
// server and, on Linux, under Landlock and seccomp.
//
// A program that imports it can act as its own launcher: see launcher_linux.go.
package sandbox

// Access is what a rule allows on a file, or on a folder and all that it holds.
type Access int

const (
	// List lets names be seen, but no file be opened.
	List Access = iota
	// Read lets files be read and run.
	Read
	// Write also lets them be changed.
	Write
	// ReadData is Read without the right to run a file.
	ReadData
	// WriteData is Write without that right.
	WriteData
)

// Rights are what a sandboxed program may do apart from opening files.
type Rights struct {
	// Network allows IP sockets.
	Network bool
	// Metadata allows changes to modes, owners, times and attributes. The kernel
	// cannot tie these to a path, so they are allowed everywhere or nowhere.
	Metadata bool

	// isolated is for a program with PID, IPC and mount namespaces of its own. It allows
	// job control, terminals and System V IPC, which reach nothing outside them.
	isolated bool
	// unixSockets is safe only under a ruleset that keeps them from reaching other programs.
	unixSockets bool
}
