// Package inside is init: the first process in a command's namespaces. It builds
// the file tree, starts the program, watches the limits and reports how it ended.
//
// Init is the server's own binary, which turns into it while this package is
// initialized. The package is apart from package namespace so that it need not import
// net, and so is initialized before most of the server.
//
// It trusts the server's Plan, and nothing that the command does. It guarantees and
// leaves unprotected what package namespace says.
package inside

import (
	"io/fs"
	"syscall"
	"time"
)

// Name is the only argument of the server's binary when it is to be init.
const Name = "fence-sandbox-init"

// The private folders.
const (
	Home         = "/run/home"
	Temp         = "/tmp"
	sharedMemory = "/dev/shm"
)

// Proceed is the byte that the server sends twice: when it has mapped the ids, before
// the Plan, and when it has taken the listeners, if there are any.
const Proceed = 1

// Stop is the byte that the server may send while the program runs. Init then ends the command and reports.
const Stop = 2

// Plan is what the server asks of init. Package namespace describes the fields.
type Plan struct {
	Program     string
	Args        []string
	Env         []string
	Dir         string
	Read        []string
	Write       []string
	Links       []Link
	Roots       []Root
	HostNetwork bool
	Listen      []Address
	Limits      Limits
	// HasInput gives the program the input that init was started with.
	HasInput bool
	Lasting  bool
}

// Link is a symbolic link.
type Link struct{ Path, Target string }

// Root is a folder to put on an overlay.
type Root struct {
	Path          string
	Device, Inode uint64
	Layers        string
	Hidden        []Hidden
	Absent        []string
	ReadOnly      []string
}

// Hidden is an entry to replace by a stub.
type Hidden struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
}

// Address is where to listen.
type Address struct {
	// IP has 4 or 16 bytes.
	IP   string
	Port uint16
}

// Limits bound the command. Zero means no limit.
type Limits struct {
	Memory    int64
	Disk      int64
	Processes int
}

// Limit names one of the limits. The values are those of package namespace.
type Limit int

const (
	noLimit Limit = iota
	memoryLimit
	processLimit
	diskLimit
)

// Report is init's last message. Before it, init sends one byte with each listener.
type Report struct {
	// Status is the program's wait status.
	Status uint32
	Passed Limit
	// Stopped is set if the program was still running when the server sent Stop.
	Stopped bool
	// Failure has a Step if the command did not run to its end.
	Failure Failure
}

// The steps whose failure the server tells from the others.
const (
	StepTree     = "making a private file tree"
	StepLoopback = "starting the private loopback"
	StepLayers   = "opening the folder for staged changes"
	StepExec     = "starting the program"
)

// Failure is a step that failed.
type Failure struct {
	Step string
	// Root is the index of the root that the step was for, or -1.
	Root int
	// Cause holds no host path of a root.
	Cause string
	// Errno is zero if the cause is not a system call's error.
	Errno  syscall.Errno
	Remedy string
}
