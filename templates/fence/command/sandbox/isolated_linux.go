package sandbox

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// This file serves a program that also has namespaces of its own. Their first process
// forks it from a restricted thread, which saves running the launcher.

// unixSocketABI is the first Landlock that can keep a program from connecting to
// a named socket that another program made. It can do so for abstract ones too.
const unixSocketABI = 9

// ConfinesUnixSockets reports whether an isolated program can be let use Unix sockets on this kernel.
func ConfinesUnixSockets() bool {
	abi, err := landlockABI()
	return err == nil && abi >= unixSocketABI
}

// NewIsolatedRuleset is NewRuleset for a program with namespaces of its own. Where
// the kernel can see to it, the program reaches only the Unix sockets that it made itself.
func NewIsolatedRuleset() (*Ruleset, error) {
	if ConfinesUnixSockets() {
		return newRuleset(unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	return newRuleset(0)
}

// AllowDevices lets the devices in a folder be read, written and controlled.
func (r *Ruleset) AllowDevices(folder string) error {
	return r.allowPath(folder, (fileAccess|unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)&r.handled)
}

// RestrictThread takes the calling thread's capabilities, and puts it under the ruleset.
// The caller must have locked the thread, and must never unlock it.
func (r *Ruleset) RestrictThread() error {
	return cmp.Or(dropPrivileges(), enforceRuleset(r.file.Fd()))
}

// FilterThread puts a thread that RestrictThread has restricted under the seccomp filter
// of an isolated program. With trapRenames, each rename waits for an answer on the
// returned descriptor, as seccomp_unotify(2) describes. The descriptor is -1 if none does.
func (r *Ruleset) FilterThread(trapRenames bool) (listener int, err error) {
	rights := Rights{
		Network:     true,
		Metadata:    true,
		isolated:    true,
		unixSockets: r.handled&unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX != 0,
	}
	if trapRenames {
		// Once the listener has taken a call, a signal that the program handles no longer interrupts it.
		const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		listener, err := installFilter(newFilter(rights, renameCalls...), flags)
		// A thread can have only one listener, and some container managers have taken it.
		if !errors.Is(err, unix.EBUSY) {
			return listener, err
		}
	}
	return -1, enforceFilter(newFilter(rights))
}

// RenamesAt reports whether a trapped call takes a folder's descriptor before each path, as all but rename do.
func RenamesAt(call int32) bool { return !slices.Contains(olderRenameCalls, uint32(call)) }
