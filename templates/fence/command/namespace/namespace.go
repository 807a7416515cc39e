// Package namespace runs a program in user, mount, PID, IPC and network
// namespaces of its own, under Landlock and seccomp, with each root on an overlay.
//
// It guarantees that the program sees only what its [Spec] grants, that it cannot
// read a hidden entry, and that its changes to a root reach only the upper folder.
// No process of the command outlives [Sandbox.Run] or the server.
//
// It does not judge or apply those changes, and does not know which names should be
// hidden. A hidden file's content is readable under any other name that it has. The
// limits are polled, so a command can overshoot them before it is ended.
//
// The first process in the namespaces, called init, is the server's own binary. A
// program that imports this package can act as it: see package inside.
package namespace

import (
	"io/fs"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

// The private folders. They start empty, and are gone when the command ends.
const (
	// Home is the folder for HOME.
	Home = inside.Home
	// Temp is the folder for TMPDIR.
	Temp = inside.Temp
)

// Spec is a program and all that it may use.
type Spec struct {
	// Program is the absolute path of the file to run. If it is empty, the set-up is only rehearsed.
	Program string
	// Args starts with the program's own name.
	Args []string
	Env  []string
	// Dir is the working folder, by a path that holds no link. It defaults to Home.
	Dir string

	// Read and Write are host paths of files or folders, which appear at the same
	// path. One that is missing or passes through a link is left out. So is one in
	// /dev or /proc, or in a root, whose own rules hold there.
	Read, Write []string
	// Links are recreated, unless something that is bound covers the name.
	Links []Link
	// Roots may nest, come in any order, and lie under /tmp or under a path of Read or Write.
	Roots []Root

	// Listen holds loopback addresses to listen on inside, before the program starts.
	Listen []netip.AddrPort
	// Accept is called once with those listeners, in that order, before the
	// program starts. It must not block, and the caller closes them.
	Accept func(listeners []net.Listener)

	Limits Limits
	// Lasting marks a program that may run for hours. Its limits are checked less often.
	Lasting bool
	// Stop may be closed to end the command. Unlike the end of the context, that leaves the upper folders usable.
	Stop <-chan struct{}
}

// Link is a symbolic link.
type Link struct{ Path, Target string }

// Root is a folder that the command sees through an overlay.
type Root struct {
	// Path is the host path, and where the overlay is mounted.
	Path string
	// Folder is the open folder that the caller checked. Init opens Path again,
	// following no link, and must find the same device and inode.
	Folder *os.File
	// Layers is the host path of a folder on disk that has the empty folders
	// "upper" and "work". If it is empty, the root is read-only. The
	// overlay shows the mode, owner and time of "upper" as the root's, so Run sets them to match.
	Layers string
	// Hidden entries are replaced by stubs that cannot be read, changed or removed.
	// Inside a nested root, only that root's own lists hold.
	Hidden []Hidden
	// Absent paths seem not to exist. They need not exist on the host.
	Absent []string
	// ReadOnly paths refuse changes at once. This is a courtesy, and no guard: a
	// link or a missing entry is skipped, and so is any past the first few hundred.
	ReadOnly []string
}

// Hidden describes an entry whose content the command must not see.
type Hidden struct {
	// Path is slash-separated and starts at the root, as do those of Absent and ReadOnly.
	Path    string
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
}

// Limits bound a whole command. Zero means no limit.
type Limits struct {
	// Memory is in bytes. It counts pages in use, also those of mapped files, and a shared page once.
	Memory int64
	// Disk is in bytes. It counts the upper folders and the private folders.
	Disk int64
	// Processes counts threads too, as the kernel's own limits do.
	Processes int
}

// Limit names one of the limits.
type Limit int

// The limits that a command can pass.
const (
	NoLimit Limit = iota
	MemoryLimit
	ProcessLimit
	DiskLimit
)

// Outcome is how a command ended.
type Outcome struct {
	// Status is that of the program itself.
	Status syscall.WaitStatus
	// Passed is the limit that the command passed. If there is one, its changes
	// must be discarded, whatever the status says.
	Passed Limit
	// Stopped is set if Spec.Stop ended the program.
	Stopped bool
}

// Streams are the files that a program gets. Without Stdin it has no input.
type Streams struct {
	Stdin, Stdout, Stderr *os.File
}

// Start is [StartWith] for a program that has no input.
func Start(stdout, stderr *os.File, hostNetwork bool) (*Sandbox, error) {
	return StartWith(Streams{Stdout: stdout, Stderr: stderr}, hostNetwork)
}

// SetupError says that the sandbox could not be made. Its text holds no host path of a root.
type SetupError struct {
	// Step is what failed, such as "mounting the overlay".
	Step string
	// Root is the index in Spec.Roots of the root that the step was for, or -1.
	Root int
	Err  error
	// Remedy tells the operator what to do, in whole sentences. It may be empty, or have several lines.
	Remedy string
}

// Error returns the step and its cause, without the remedy.
func (e *SetupError) Error() string { return e.Step + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *SetupError) Unwrap() error { return e.Err }
