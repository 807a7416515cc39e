//go:build unix

package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// tryLock locks the folder against other servers until it is closed. It fails
// with errLocked if one holds it, and otherwise where there are no such locks.
func tryLock(folder *os.File) error {
	err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return errLocked
	}
	return err
}

// mayWrite keeps a rename from replacing a file that could not be written in place.
func mayWrite(folder *os.File, name string) error {
	return unix.Faccessat(int(folder.Fd()), name, unix.W_OK, 0)
}

// mayRemove says why the entry could not be removed, as far as that can be known without trying.
func mayRemove(s site, entry fs.FileInfo) error {
	if err := checkPinned(s); err != nil {
		return err
	}
	if err := mayWrite(s.handle, "."); err != nil {
		return err
	}
	if os.Geteuid() == 0 || owns(entry) {
		return nil
	}
	// In a sticky folder, only the owner of the entry or of the folder may remove it.
	folder, err := s.handle.Stat()
	if err == nil && folder.Mode()&fs.ModeSticky != 0 && !owns(folder) {
		return unix.EPERM
	}
	return err
}

func owns(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func ownsFolder(s site) bool {
	folder, err := s.handle.Stat()
	return err == nil && owns(folder)
}

func idOf(info fs.FileInfo) fileID {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return fileID{}
	}
	return fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // the type of Dev differs between systems
}

// maxLocks is how many folders all changes together may keep locked. Each takes a file descriptor, and other calls need some too.
var maxLocks = sync.OnceValue(func() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 128
	}
	return int(min(limit.Cur/8, 8192))
})

// hasEnded reports whether this machine has no process with the ID.
func hasEnded(process int) bool { return errors.Is(unix.Kill(process, 0), unix.ESRCH) }

// keepOwner does what it may: an ordinary user can keep the group at most.
func keepOwner(chown func(user, group int) error, old fs.FileInfo) {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid() {
		return
	}
	if chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = chown(-1, int(stat.Gid))
	}
}

// renameNew moves an entry to a name that must not exist.
func renameNew(from, to site) error {
	source := int(from.handle.Fd())
	target := int(to.handle.Fd())
	err := renameExclusive(source, from.name, target, to.name)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	_, err = to.Lstat(to.name)
	if !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or[error](err, unix.EEXIST)
	}
	return unix.Renameat(source, from.name, target, to.name)
}

func crossesDevices(err error) bool { return errors.Is(err, unix.EXDEV) }
