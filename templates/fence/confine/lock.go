package confine

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"
)

// Servers take turns by locking the folder in which they add, replace or remove
// an entry. The folder itself is the lock, so no lock file is left. Where the
// system has no such locks, or keeps them to one mount or machine, each server
// goes ahead as if it had the lock.

var (
	errLocked = errors.New("locked by another process")
	// errBackOff ends an attempt that has to give up its locks, and start again after a pause.
	errBackOff = errors.New("another change is in the way")
)

const (
	pollInterval = time.Millisecond
	// minLockWait is the least time that a change which holds locks waits for one more.
	minLockWait = 100 * time.Millisecond
)

// holdsLock reports whether this attempt has locked ref's folder.
func (c *change) holdsLock(ref entryRef) bool { return c.locked[ref.folderID] != nil }

// lock waits for the lock of ref's folder, and holds it until unlock or the end of the attempt.
// An attempt that already holds other locks waits only for a while, and then returns errBackOff.
func (c *change) lock(ctx context.Context, ref entryRef) error {
	if c.holdsLock(ref) {
		return nil
	}
	// The lock gets a file of its own, since closing that file is what releases it.
	file, err := openAsFile(ref.folder)
	if err != nil {
		return err
	}
	if len(c.locked) > 0 {
		// The holder may be waiting for one of this change's locks. The wait is as long as the
		// work that a new start would repeat, and random, so that only one of the two gives up.
		wait := minLockWait + time.Since(c.started)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, wait+rand.N(wait), errBackOff)
		defer cancel()
	}
	if err := waitForLock(ctx, file); err != nil {
		file.Close()
		if errors.Is(context.Cause(ctx), errBackOff) {
			return errBackOff
		}
		return err
	}
	c.locked[ref.folderID] = file
	c.shared.held.Add(1)
	return nil
}

// lockAndVerify is lock for a ref from [change.open]. It returns errStale if the folder is no
// longer at its path, since the last holder of the lock may have moved or deleted it.
func (c *change) lockAndVerify(ctx context.Context, ref entryRef) error {
	if err := c.lock(ctx, ref); err != nil {
		return err
	}
	if ref.folderMoved() {
		return errStale
	}
	return nil
}

// mayLockMore reports whether the change may lock another folder of a tree. Each lock takes a
// file descriptor, so all changes share one limit. A change gets its first few locks even over
// that limit, so that a small tree is always locked whole.
func (c *change) mayLockMore() bool {
	const fewLocks = 8
	if len(c.locked) < min(fewLocks, maxLocks()) {
		return true
	}
	return c.shared.held.Load() < int64(maxLocks())
}

// unlockForLongWork lets other writes into the folder during long work on one file. It does so only
// until an attempt has ended in errStale. The next one keeps the lock, so that it can finish.
func (c *change) unlockForLongWork(ref entryRef) {
	if c.retries == 0 {
		c.unlock(ref)
		c.leaveFolderQueue()
	}
}

// unlock releases the lock of ref's folder, if this attempt holds it.
func (c *change) unlock(ref entryRef) {
	if file := c.locked[ref.folderID]; file != nil {
		file.Close()
		delete(c.locked, ref.folderID)
		c.shared.held.Add(-1)
	}
}

func (c *change) unlockAll() {
	for _, file := range c.locked {
		file.Close()
	}
	c.shared.held.Add(-int64(len(c.locked)))
	clear(c.locked)
}

// waitForLock locks the file until it is closed. It polls, since a blocking flock could not
// be cancelled. It also returns nil, with no lock, where the file system has none.
func waitForLock(ctx context.Context, file *os.File) error {
	for errors.Is(tryLock(file), errLocked) {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

// pause sleeps, unless the context ends first.
func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
