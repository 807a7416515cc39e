// Package sandbox starts programs in a process group that cannot outlive the
// server and, on Linux, under Landlock and seccomp.
//
// A program that imports it can act as its own launcher: see launcher_linux.go.
package sandbox

// Rules are all that a sandboxed program may use. Paths are absolute. One that
// is missing, or passes through a link, grants nothing.
type Rules struct {
	// List names folders in which names can be seen, but no file opened.
	List []string
	// Read names files and folders that can be read and run.
	Read []string
	// Write names files and folders that can also be changed.
	Write []string
	// Network allows IP sockets. Unix sockets are never allowed.
	Network bool
	// Metadata allows changes to modes, owners, times and attributes. The kernel
	// cannot tie these to a path, so they are allowed everywhere or nowhere.
	Metadata bool
}
