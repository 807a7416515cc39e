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
	return nil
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

func (c *change) unlock(s site) {
	if handle := c.locked[s.id]; handle != nil {
		handle.Close()
		delete(c.locked, s.id)
	}
}

func (c *change) unlockAll() {
	for _, handle := range c.locked {
		handle.Close()
	}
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
