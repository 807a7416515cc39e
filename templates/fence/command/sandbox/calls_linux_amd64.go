package sandbox

import "golang.org/x/sys/unix"

var olderMetadataCalls = []uint32{
	unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT,
}

var olderRenameCalls = []uint32{unix.SYS_RENAME}
