package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// leastABI is the first Landlock that stops truncation.
const leastABI = 3

const (
	listAccess = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readAccess = listAccess | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// everyAccess is all that leastABI can withhold.
	everyAccess = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	writeAccess = everyAccess &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileAccess is all that a rule may grant on something other than a folder.
	fileAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

func landlockABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("this kernel or container offers no Landlock (%w)", errno)
	}
	if abi < leastABI {
		return 0, fmt.Errorf("it needs Landlock ABI %d (Linux 6.2), and this kernel has %d", leastABI, abi)
	}
	return int(abi), nil
}

// newRuleset builds the rules without enforcing them, which is the launcher's job.
func newRuleset(rules Rules) (*os.File, error) {
	abi, err := landlockABI()
	if err != nil {
		return nil, err
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: everyAccess}
	if abi >= 5 {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= 6 {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "landlock")
	for access, paths := range map[uint64][]string{listAccess: rules.List, readAccess: rules.Read, writeAccess: rules.Write} {
		for _, path := range paths {
			if err := allow(fd, path, access); err != nil {
				return nil, errors.Join(err, ruleset.Close())
			}
		}
	}
	return ruleset, nil
}

// unreachable are the ways in which a path may have changed since it was chosen.
var unreachable = []error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EACCES, unix.ENAMETOOLONG}

// allow follows no link, since a rule on one would grant its target. Its
// errors leave out the path, which a mount may have to hide.
func allow(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if slices.Contains(unreachable, err) {
		return nil
	} else if err != nil {
		return os.NewSyscallError("openat2", err)
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return os.NewSyscallError("fstat", err)
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	if access == 0 {
		return nil
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return failure("landlock_add_rule", errno)
}

func enforceRuleset(ruleset uintptr) error {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return failure("landlock_restrict_self", errno)
}

func failure(call string, errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}
