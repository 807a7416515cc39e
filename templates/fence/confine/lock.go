package confine

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// allChanges is the weight that excludes every other change.
const allChanges = 1 << 30

var errLocked = errors.New("locked by another process")

// locks order the changes that this server makes.
type locks struct {
	// changes is shared by writes, and held whole by a move or delete, so that no
	// call adds to a tree between its check and its change.
	changes *semaphore.Weighted
	folders folderLocks
}

func newLocks() *locks {
	return &locks{changes: semaphore.NewWeighted(allChanges), folders: newFolderLocks()}
}

// folderLocks queue this server's own calls, which is fairer than letting them poll.
type folderLocks struct {
	seed  maphash.Seed
	slots [64]chan struct{}
}

func newFolderLocks() folderLocks {
	locks := folderLocks{seed: maphash.MakeSeed()}
	for i := range locks.slots {
		locks.slots[i] = make(chan struct{}, 1)
	}
	return locks
}

// site is the locked folder in which an entry is changed.
type site struct {
	*os.Root
	handle *os.File
	name   string
	// exclusive is false where other servers cannot be locked out.
	exclusive bool
}

// hold runs a change with the given share of the roots. For a rehearsal it runs only the check.
func (w Writable) hold(ctx context.Context, weight int64, check, change func() error) error {
	if w.rehearsal {
		return cmp.Or(check(), ErrRehearsed)
	}
	changes := w.reach.roots.locks.changes
	if err := changes.Acquire(ctx, weight); err != nil {
		return err
	}
	defer changes.Release(weight)
	return change()
}

// atSite runs a change while no other call, of this or another server, changes
// the folder that holds the entry. The folder itself is the lock, so no lock file is left.
func (w Writable) atSite(ctx context.Context, create fs.FileMode, change func(site) error) error {
	locks := &w.reach.roots.locks.folders
	key := policy.Fold(w.path.Place().Dir + "/" + path.Dir(w.relative()))
	slot := locks.slots[maphash.String(locks.seed, key)%uint64(len(locks.slots))]
	select {
	case slot <- struct{}{}:
		defer func() { <-slot }()
	case <-ctx.Done():
		return ctx.Err()
	}
	folder, name, err := w.disk().parent(w.relative(), create)
	if err != nil {
		return err
	}
	defer folder.Close()
	handle, err := folder.OpenFile(".", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer handle.Close()
	for err = tryLock(handle); errors.Is(err, errLocked); err = tryLock(handle) {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return change(site{Root: folder, handle: handle, name: name, exclusive: err == nil})
}
