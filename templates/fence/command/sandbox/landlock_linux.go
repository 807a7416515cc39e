package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// minABI is the first Landlock that stops truncation.
const minABI = 3

const (
	listAccess = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readAccess = listAccess | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// everyAccess is all that minABI can withhold.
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
	if abi < minABI {
		return 0, fmt.Errorf("it needs Landlock ABI %d (Linux 6.2), and this kernel has %d", minABI, abi)
	}
	return int(abi), nil
}

var accessBits = map[Access]uint64{
	List:      listAccess,
	Read:      readAccess,
	Write:     writeAccess,
	ReadData:  readAccess &^ unix.LANDLOCK_ACCESS_FS_EXECUTE,
	WriteData: writeAccess &^ unix.LANDLOCK_ACCESS_FS_EXECUTE,
}

// Ruleset gathers the files that a program may use. Enforcing it is the launcher's job.
type Ruleset struct {
	file *os.File
	// handled is the access that is withheld where no rule grants it.
	handled uint64
}

// NewRuleset returns a ruleset that allows nothing.
func NewRuleset() (*Ruleset, error) { return newRuleset(0) }

// newRuleset also withholds the extra access, which this kernel must know.
func newRuleset(extra uint64) (*Ruleset, error) {
	abi, err := landlockABI()
	if err != nil {
		return nil, err
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: everyAccess | extra}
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
	return &Ruleset{file: os.NewFile(fd, "landlock"), handled: handled.Handled_access_fs}, nil
}

// Close releases the ruleset. A program that has started under it stays restricted.
func (r *Ruleset) Close() error { return r.file.Close() }

// unreachable are the errors for a path that has been removed or replaced since it was chosen.
var unreachable = []error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EACCES, unix.ENAMETOOLONG}

// AllowPath grants an absolute path. One that is missing grants nothing, and
// neither does one that passes through a link, which could lead anywhere. Its
// errors leave out the path, which a mount may have to hide.
func (r *Ruleset) AllowPath(path string, access Access) error {
	return r.allowPath(path, accessBits[access])
}

func (r *Ruleset) allowPath(path string, access uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if slices.Contains(unreachable, err) {
		return nil
	}
	if err != nil {
		return os.NewSyscallError("openat2", err)
	}
	defer unix.Close(fd)
	return r.allow(fd, access)
}

// AllowFile grants an open file or folder, whatever its name is by now.
func (r *Ruleset) AllowFile(file *os.File, access Access) error {
	defer runtime.KeepAlive(file)
	return r.allow(int(file.Fd()), accessBits[access])
}

func (r *Ruleset) allow(fd int, access uint64) error {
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
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.file.Fd(), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return syscallError("landlock_add_rule", errno)
}

func enforceRuleset(ruleset uintptr) error {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return syscallError("landlock_restrict_self", errno)
}

func syscallError(call string, errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}
