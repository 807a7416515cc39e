//go:build unix

package confine

import (
	"errors"
	"io/fs"
	"os"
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

// keepOwner does what it may: an ordinary user can keep the group at most.
func keepOwner(file *os.File, old fs.FileInfo) {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if ok && (int(stat.Uid) != os.Geteuid() || int(stat.Gid) != os.Getegid()) && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

// renameNew moves an entry to a name that must not exist.
func renameNew(fromFolder *os.Root, from string, toFolder *os.Root, to string) error {
	source, err := fromFolder.Open(".")
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := toFolder.Open(".")
	if err != nil {
		return err
	}
	defer target.Close()
	err = renameExclusive(int(source.Fd()), from, int(target.Fd()), to)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := absent(toFolder, to); err != nil {
		return err
	}
	return unix.Renameat(int(source.Fd()), from, int(target.Fd()), to)
}

func crossesDevices(err error) bool { return errors.Is(err, unix.EXDEV) }
