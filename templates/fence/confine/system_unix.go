//go:build unix

package confine

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// tryLock locks the folder against other servers until it is closed. It returns errLocked
// if another holds the lock. Any other error means that the file system has no such locks.
func tryLock(folder *os.File) error {
	err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return errLocked
	}
	return err
}

// checkCanAddTo returns the error that making an entry in the folder would give.
func checkCanAddTo(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }

// checkCanWrite fails if the server's user may not write the entry.
func checkCanWrite(folder *os.File, name string) error {
	return unix.Faccessat(int(folder.Fd()), name, unix.W_OK, 0)
}

// checkCanRemove says why the entry could not be removed, as far as that can be known without trying.
func checkCanRemove(ref entryRef, entry fs.FileInfo) error {
	if err := checkNotFixed(ref); err != nil {
		return err
	}
	if err := checkCanWrite(ref.folderFile, "."); err != nil {
		return err
	}
	if os.Geteuid() == 0 || owns(entry) {
		return nil
	}
	// In a sticky folder, only the owner of the entry or of the folder may remove it.
	folder, err := ref.folderFile.Stat()
	if err == nil && folder.Mode()&fs.ModeSticky != 0 && !owns(folder) {
		return unix.EPERM
	}
	return err
}

// owns reports whether the server's user owns the entry.
func owns(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// ownsFolder reports whether the server's user owns the folder that holds the entry.
func ownsFolder(ref entryRef) bool {
	folder, err := ref.folderFile.Stat()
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
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 128
	}
	return int(min(limit.Cur/8, 8192))
})

// hasEnded reports whether this machine has no process with the ID.
func hasEnded(process int) bool { return errors.Is(unix.Kill(process, 0), unix.ESRCH) }

// copyOwner gives a new entry the owner and group of old, as far as the server's rights allow.
// An ordinary user can set the group at most.
func copyOwner(chown func(user, group int) error, old fs.FileInfo) {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok {
		return
	}
	if int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid() {
		return
	}
	if err := chown(int(stat.Uid), int(stat.Gid)); err != nil {
		_ = chown(-1, int(stat.Gid))
	}
}

// renameNew moves an entry to a name that must not exist.
func renameNew(from, to entryRef) error {
	source := int(from.folderFile.Fd())
	target := int(to.folderFile.Fd())
	err := renameExclusive(source, from.name, target, to.name)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Here the check and the rename are two steps. The folder's lock keeps only other servers from coming in between.
	_, err = to.lstat()
	if err == nil {
		return unix.EEXIST
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return unix.Renameat(source, from.name, target, to.name)
}

func crossesDevices(err error) bool { return errors.Is(err, unix.EXDEV) }
