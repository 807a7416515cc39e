//go:build amd64 || arm64

package sandbox

import "golang.org/x/sys/unix"

// newestCall is the last system call that these lists have considered. Later ones are refused.
const newestCall = unix.SYS_FILE_SETATTR

var escapeCalls = []uint32{
	// A ring does its work, sockets included, unseen by the filter.
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	// A new namespace comes with capabilities.
	unix.SYS_UNSHARE, unix.SYS_SETNS,
	// These reach the user's secrets and other processes without naming a file.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_SYSLOG,
}

// sharedCalls are a way out only for a program that shares the server's PID and IPC namespaces.
var sharedCalls = []uint32{
	// Leaving the process group would be a way to outlive the call.
	unix.SYS_SETSID, unix.SYS_SETPGID,
	// These reach other processes without naming a file.
	unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
	unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
}

var metadataCalls = append([]uint32{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
}, olderMetadataCalls...)

var renameCalls = append([]uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}, olderRenameCalls...)
