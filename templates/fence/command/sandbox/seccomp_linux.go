package sandbox

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// auditArch is zero on a processor whose system calls the filter does not know.
var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64,
}[runtime.GOARCH]

// Offsets in struct seccomp_data. Of an argument, the filter reads the low half: all that the kernel uses of those it checks.
const (
	numberField = 0
	archField   = 4
	argument0   = 16
	argument1   = 24
)

const (
	allowed = unix.SECCOMP_RET_ALLOW
	denied  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	// absent makes a C library fall back on an older call.
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	// unsupported is what a file answers to an ioctl that it does not know, so a program falls back.
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOTTY)
)

type filter = []unix.SockFilter

// newFilter returns the seccomp program, which refuses the system calls that Landlock cannot restrict.
// The trapped calls wait for an answer from a listener.
func newFilter(rights Rights, trapped ...uint32) filter {
	// The other bits of the type argument are flags, such as SOCK_CLOEXEC.
	const socketTypeMask = 0xf
	var families []uint32
	if rights.Network {
		// Netlink is how a resolver learns the machine's addresses.
		families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	if rights.unixSockets {
		families = append(families, unix.AF_UNIX)
	}
	sockets := verdict(denied)
	if len(families) > 0 {
		sockets = choose(load(argument0), allowed, denied, families...)
	}
	f := slices.Concat(
		// The calls of another architecture have other numbers, so none would be caught.
		load(archField),
		filter{jump(unix.BPF_JEQ, auditArch, 1, 0)},
		verdict(unix.SECCOMP_RET_KILL_PROCESS),
		// A call that is newer than the lists could do anything.
		load(numberField),
		filter{jump(unix.BPF_JGT, newestCall, 0, 1)},
		verdict(absent),
		when(verdict(denied), escapeCalls...),
		// The flags of clone3 are in memory, where a filter cannot look.
		when(verdict(absent), unix.SYS_CLONE3),
		when(choose(masked(argument0, unix.CLONE_NEWUSER), allowed, denied, 0), unix.SYS_CLONE),
		// Limits may be set only on the caller, not on the server.
		when(choose(load(argument0), allowed, denied, 0), unix.SYS_PRLIMIT64),
		when(ioctlFilter(rights), unix.SYS_IOCTL),
		when(sockets, unix.SYS_SOCKET),
	)
	if !rights.isolated {
		f = append(f, when(verdict(denied), sharedCalls...)...)
		// A program such as timeout takes it for granted that it has made a group of its
		// own, and signals that. Here it would end the whole command, the shell included.
		f = append(f, when(choose(load(argument0), denied, allowed, 0), unix.SYS_KILL)...)
	}
	if !rights.unixSockets {
		// Either end of a datagram pair can send to any named socket.
		connected := choose(masked(argument1, socketTypeMask), allowed, denied, unix.SOCK_STREAM, unix.SOCK_SEQPACKET)
		f = append(f, when(connected, unix.SYS_SOCKETPAIR)...)
	}
	if !rights.Metadata {
		f = append(f, when(verdict(denied), metadataCalls...)...)
	}
	if len(trapped) > 0 {
		f = append(f, when(verdict(unix.SECCOMP_RET_USER_NOTIF), trapped...)...)
	}
	return append(f, verdict(allowed)...)
}

// when runs the body, which must end in a verdict, if the loaded value is one of those given.
func when(body filter, values ...uint32) filter {
	var f filter
	for i, value := range values {
		test := jump(unix.BPF_JEQ, value, len(values)-1-i, 0)
		if i == len(values)-1 {
			test.Jf = uint8(len(body))
		}
		f = append(f, test)
	}
	return append(f, body...)
}

// choose loads the subject, and returns match if it is one of the values, or else otherwise.
func choose(subject filter, match, otherwise uint32, values ...uint32) filter {
	return slices.Concat(subject, when(verdict(match), values...), verdict(otherwise))
}

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// masked loads a field, and keeps only the bits of the mask.
func masked(offset, mask uint32) filter {
	return append(load(offset), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: mask})
}

// jump compares the loaded value, and skips ifTrue or ifFalse instructions.
func jump(test uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

// verdict ends the filter with the action.
func verdict(action uint32) filter { return filter{{Code: unix.BPF_RET, K: action}} }

func enforceFilter(f filter) error {
	_, err := installFilter(f, 0)
	return err
}

// installFilter returns a listener's descriptor if the flags ask for one.
func installFilter(f filter, flags uintptr) (int, error) {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	return int(listener), syscallError("seccomp", errno)
}

func checkSeccomp() error {
	action := uint32(unix.SECCOMP_RET_KILL_PROCESS)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	return syscallError("seccomp", errno)
}
