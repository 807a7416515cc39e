package confine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// locks are what all the changes of one server share.
type locks struct {
	// paths keeps changes to overlapping paths apart.
	paths queue
	// folders queues the writes in one folder, which is fairer than letting them poll for its lock.
	folders    queue
	newFolders newFolders
	sweeps     sweeps
	// held counts the folders that are locked.
	held atomic.Int64
}

// errStale ends an attempt that found something other than what it saw a moment before.
var errStale = errors.New("another program kept changing it, so this call changed nothing; try again")

const (
	// maxRetries is how often a change starts again after errStale.
	maxRetries = 8
	// cleanupGrace is how long a call that is out of time still waits for its clean-up.
	cleanupGrace = 500 * time.Millisecond
)

// change is one attempt to change the disk. Whatever locks a folder, makes one, or names a
// temporary file needs a change, and only apply makes one.
type change struct {
	shared  *locks
	started time.Time
	// retries counts the earlier attempts that ended in errStale.
	retries int

	// sites are the folders that were opened, and locked the handles that hold a lock.
	sites  []site
	locked map[fileID]*os.File
	// made and temporaries are removed if the attempt fails.
	made        []madeFolder
	temporaries []site
	// leavePaths and leaveFolder give up the places in the two queues.
	leavePaths, leaveFolder func()
}

// apply runs steps once no other call of this server uses the claimed paths. It runs them
// again if another server got in their way. For a rehearsal it runs only rehearse.
func (w Writable) apply(ctx context.Context, claims []claim, rehearse func() error, steps func(*change) error) error {
	if w.rehearsal {
		err := rehearse()
		if errors.Is(err, errNeedsPermit) {
			if err := w.reach.treePermit.take(ctx); err != nil {
				return err
			}
			err = rehearse()
		}
		return cmp.Or(err, ErrRehearsed)
	}
	retries := 0
	for {
		c := &change{shared: w.reach.roots.locks, retries: retries, locked: map[fileID]*os.File{}}
		err := c.attempt(ctx, claims, steps)
		switch {
		case errors.Is(err, errStale) && retries < maxRetries:
			retries++
		case errors.Is(err, errNeedsPermit):
			if err := w.reach.treePermit.take(ctx); err != nil {
				return err
			}
		case errors.Is(err, errBackOff):
			// The other server polls, and needs a moment to take the locks that this one gave up.
			if err := pause(ctx, 10*pollInterval); err != nil {
				return err
			}
		default:
			return err
		}
	}
}

func (c *change) attempt(ctx context.Context, claims []claim, steps func(*change) error) error {
	leave, err := c.shared.paths.wait(ctx, claims...)
	if err != nil {
		return err
	}
	c.leavePaths = leave
	c.leaveFolder = func() {}
	c.started = time.Now()
	succeeded := false
	// This is deferred because steps may run a handler's code, which may panic.
	defer func() {
		if succeeded {
			c.end()
			return
		}
		cleanUp(ctx, func() {
			c.undo()
			c.end()
		})
	}()
	err = steps(c)
	succeeded = err == nil
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(c.sites, site.displaced) {
		return errStale
	}
	return err
}

// queueForFolder waits until the earlier writes of this server in the folder have ended.
func (c *change) queueForFolder(ctx context.Context, hostPath string) error {
	leave, err := c.shared.folders.wait(ctx, claimFolder(hostPath))
	if err != nil {
		return err
	}
	c.leaveFolder = sync.OnceFunc(leave)
	return nil
}

// undo removes what a failed attempt made. The call already has an error to tell, so it ignores its own.
func (c *change) undo() {
	for _, temporary := range c.temporaries {
		_ = discard(temporary.Root, temporary.name)
	}
	for _, folder := range slices.Backward(c.made) {
		c.shared.newFolders.takeBack(folder)
	}
}

func (c *change) end() {
	for _, folder := range c.made {
		c.shared.newFolders.forget(folder)
	}
	c.unlockAll()
	for _, s := range c.sites {
		s.close()
	}
	c.leaveFolder()
	c.leavePaths()
}

// cleanUp runs work to its end, but waits for it only a little longer than the
// context lasts: removing a large tree can take longer than a call may.
func cleanUp(ctx context.Context, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(cleanupGrace):
	}
}
