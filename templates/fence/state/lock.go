package state

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// A journal or a stash is locked while its owner lives. The system releases the lock of a process that dies.

var errLocked = errors.New("locked by another process")

// abandonedAfter is the age at which a journal or a stash counts as dead where it cannot be locked.
const abandonedAfter = 24 * time.Hour

// takeOver locks a journal or a stash, and reports whether its owner is dead.
func takeOver(file *os.File) bool {
	err := tryLock(file)
	if err == nil {
		return true
	}
	if errors.Is(err, errLocked) {
		return false
	}
	// The file cannot be locked here, so only its age tells.
	info, err := file.Stat()
	return err == nil && isAbandoned(info)
}

func isAbandoned(info fs.FileInfo) bool { return time.Since(info.ModTime()) > abandonedAfter }

// hasName reports whether the open file still has that name. The last holder of its lock may have removed it.
func hasName(folder *os.Root, name string, file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := folder.Lstat(name)
	return err == nil && os.SameFile(opened, named)
}

// createLocked makes a new file and locks it. Until it is locked, another server can take
// the empty file for a dead call's and remove it. It is then made again.
func createLocked(folder *os.Root, name string) (*os.File, error) {
	const maxWait = 10 * time.Second
	deadline := time.Now().Add(maxWait)
	for time.Now().Before(deadline) {
		file, err := folder.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, err
		}
		if lockBefore(file, deadline) && hasName(folder, name, file) {
			return file, nil
		}
		file.Close()
	}
	return nil, errLocked
}

// lockBefore locks a file, if the system has locks. It reports false if another still holds the lock at the deadline.
func lockBefore(file *os.File, deadline time.Time) bool {
	for errors.Is(tryLock(file), errLocked) {
		if time.Now().After(deadline) {
			return false
		}
		pause()
	}
	return true
}

// lockFolder locks a folder until unlock is called. It goes ahead without
// the lock if the system has none, or if another holds it for longer than maxWait.
func lockFolder(folder *os.Root, maxWait time.Duration) (unlock func()) {
	file, err := folder.Open(".")
	if err != nil {
		return func() {}
	}
	lockBefore(file, time.Now().Add(maxWait))
	return func() { file.Close() }
}

// pause waits before a lock is tried again.
func pause() { time.Sleep(time.Millisecond) }
