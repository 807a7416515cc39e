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
	// minPatience is the least time that a change that holds locks waits for another.
	minPatience = 100 * time.Millisecond
)

// lock waits for the lock of the site's folder, and holds it until unlock or the end of the attempt.
func (c *change) lock(ctx context.Context, s site) error {
	if c.locked[s.id] != nil {
		return nil
	}
	handle, err := openHandle(s.Root)
	if err != nil {
		return err
	}
	if len(c.locked) > 0 {
		// The holder may be waiting for one of this change's locks. The wait is as long as the
		// work that a new start would repeat, and random, so that only one of the two gives up.
		patience := minPatience + time.Since(c.started)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience+rand.N(patience), errBackOff)
		defer cancel()
	}
	if err := waitForLock(ctx, handle); err != nil {
		handle.Close()
		if errors.Is(context.Cause(ctx), errBackOff) {
			return errBackOff
		}
		return err
	}
	c.locked[s.id] = handle
	c.shared.held.Add(1)
	return nil
}

// canSpareLock reports whether the change may lock another folder of a tree. Each lock takes a file
// descriptor, so all changes share one allowance. The first few are free, so that a small tree is always locked whole.
func (c *change) canSpareLock() bool {
	const fewLocks = 8
	return len(c.locked) < min(fewLocks, maxLocks()) || c.shared.held.Load() < int64(maxLocks())
}

// lockSite is lock for a site from open. The last holder may have moved or deleted the folder.
func (c *change) lockSite(ctx context.Context, s site) error {
	if err := c.lock(ctx, s); err != nil {
		return err
	}
	if s.displaced() {
		return errStale
	}
	return nil
}

// letOthersPass gives up the folder during long work on one file. If another
// server writes that file meanwhile, the next attempt keeps the lock.
func (c *change) letOthersPass(s site) {
	if c.retries == 0 {
		c.unlock(s)
		c.leaveFolder()
	}
}

func (c *change) unlock(s site) {
	if handle := c.locked[s.id]; handle != nil {
		handle.Close()
		delete(c.locked, s.id)
		c.shared.held.Add(-1)
	}
}

func (c *change) unlockAll() {
	for _, handle := range c.locked {
		handle.Close()
	}
	c.shared.held.Add(-int64(len(c.locked)))
	clear(c.locked)
}

// waitForLock polls, since a blocking flock could not be cancelled. The lock lasts until the file is closed.
func waitForLock(ctx context.Context, file *os.File) error {
	for errors.Is(tryLock(file), errLocked) {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
