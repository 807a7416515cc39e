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

// errStale ends an attempt that finds the disk changed since it checked it.
// The client sees this text only when the retries are used up.
var errStale = errors.New("another program kept changing it, so this call changed nothing; try again")

const (
	// maxRetries is how often a change starts again after errStale.
	maxRetries = 8
	// cleanupGrace is how long a call that is out of time still waits for its clean-up.
	cleanupGrace = 500 * time.Millisecond
)

// change is one attempt to change the disk. It records what the attempt opens, locks and
// makes, so that all of it can be released or undone. Only [Writable.apply] makes one.
type change struct {
	shared  *locks
	started time.Time
	// retries counts the earlier attempts that ended in errStale.
	retries int

	// opened are closed when the attempt ends.
	opened []entryRef
	// locked has, for each locked folder, the open file that holds its lock.
	locked map[fileID]*os.File
	// made and temporaries are removed if the attempt fails.
	made        []madeFolder
	temporaries []entryRef
	// leavePathQueue and leaveFolderQueue let the next change in each queue go ahead.
	leavePathQueue   func()
	leaveFolderQueue func()
}

// operation is one write, move, copy, delete or new folder, as apply carries it out.
type operation struct {
	// claims are the paths that it uses.
	claims []claim
	// rehearse makes the checks of run, but changes and locks nothing.
	rehearse func() error
	// run is one attempt. It may be called again after errStale, errBackOff or errNeedsPermit.
	run func(*change) error
}

// apply runs the operation once no earlier call of this server uses the claimed paths, and starts
// it again if something got in its way. For a rehearsal handle it only rehearses the operation.
func (w Writable) apply(ctx context.Context, op operation) error {
	if w.rehearsal {
		return w.rehearse(ctx, op)
	}
	retries := 0
	for {
		c := &change{shared: w.reach.roots.locks, retries: retries, locked: map[fileID]*os.File{}}
		err := c.attempt(ctx, op)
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

// rehearse returns the error of the operation's checks, or ErrRehearsed if they pass.
func (w Writable) rehearse(ctx context.Context, op operation) error {
	err := op.rehearse()
	if errors.Is(err, errNeedsPermit) {
		if err := w.reach.treePermit.take(ctx); err != nil {
			return err
		}
		err = op.rehearse()
	}
	return cmp.Or(err, ErrRehearsed)
}

// attempt waits for the operation's paths, runs it once, and undoes what it made if it fails.
func (c *change) attempt(ctx context.Context, op operation) error {
	leave, err := c.shared.paths.wait(ctx, op.claims...)
	if err != nil {
		return err
	}
	c.leavePathQueue = leave
	c.leaveFolderQueue = func() {}
	c.started = time.Now()
	succeeded := false
	// This is deferred because the operation may run a handler's code, which may panic.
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
	err = op.run(c)
	succeeded = err == nil
	// The entry may be missing only because its folder was replaced, and the new folder may have it.
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(c.opened, entryRef.folderMoved) {
		return errStale
	}
	return err
}

// open is openRef, but the folder stays open until the attempt ends.
func (c *change) open(f File, relative string) (entryRef, error) {
	ref, err := openRef(f, relative)
	if err != nil {
		return entryRef{}, err
	}
	c.opened = append(c.opened, ref)
	return ref, nil
}

// queueForFolder waits until the earlier writes of this server in the folder have ended.
func (c *change) queueForFolder(ctx context.Context, dir string) error {
	leave, err := c.shared.folders.wait(ctx, claimFolder(dir))
	if err != nil {
		return err
	}
	c.leaveFolderQueue = sync.OnceFunc(leave)
	return nil
}

// undo removes what a failed attempt made. The call already has an error to report, so undo ignores its own.
func (c *change) undo() {
	for _, temporary := range c.temporaries {
		_ = discard(temporary.folder, temporary.name)
	}
	for _, made := range slices.Backward(c.made) {
		c.shared.newFolders.takeBack(made)
	}
}

// end releases all that the attempt holds.
func (c *change) end() {
	for _, made := range c.made {
		c.shared.newFolders.forget(made)
	}
	c.unlockAll()
	for _, ref := range c.opened {
		ref.close()
	}
	c.leaveFolderQueue()
	c.leavePathQueue()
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
