package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// ErrNotEmpty is the error of removing a folder that holds something, without recursion.
var ErrNotEmpty = errors.New("the folder is not empty")

var errAltered = errors.New("another program changed it during the call")

// Remove deletes a file, a link or a folder. A folder that holds anything denied
// or protected, or that the server's user may not delete, is refused whole. If it
// stops midway all the same, the error says how much is gone.
func (w Writable) Remove(ctx context.Context, recursive bool) error {
	w, err := w.entry()
	if err != nil {
		return err
	}
	check := func(found finding) error {
		if found.isTop && w.path.WantsFolder() && !found.info.IsDir() {
			return syscall.ENOTDIR
		}
		if !found.isTop && !recursive {
			return ErrNotEmpty
		}
		if err := checkChange(w.path, found.from, found.info); err != nil {
			return err
		}
		return checkRemovable(found, mayRemove(found.site, found.info))
	}
	rehearse := func() error { return w.rehearse(ctx, w.path, check) }
	return w.fail(w.apply(ctx, []claim{claimTree(w.File)}, rehearse, func(c *change) error {
		s, found, err := c.seize(ctx, w.File, w.path, check)
		if err != nil {
			return err
		}
		r := removal{change: c}
		err = r.remove(ctx, s, found)
		if err != nil && r.removed > 0 {
			return r.describe("it is only partly deleted", found, err)
		}
		if err != nil {
			return err
		}
		return syncChanged(s)
	}))
}

// checkRemovable words the system's reason, if there is one, for which an entry could not be removed.
func checkRemovable(found finding, reason error) error {
	if reason == nil || found.isTop {
		return reason
	}
	return fmt.Errorf("nothing was changed, because %q cannot be deleted: %w", found.from.String(), reason)
}

// removal deletes the entries that a survey found, and no others.
type removal struct {
	change *change
	// moved is set for the source of a move. An entry that differs from its copy then stays, and
	// a read-only folder of the server's user goes, as it would in a rename.
	moved   bool
	removed int
}

func (r *removal) remove(ctx context.Context, s site, t tree) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := s.Lstat(s.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if typeOf(info) != t.kind || r.moved && versionOf(info) != t.version {
		return errAltered
	}
	if info.IsDir() {
		err = r.removeFolder(ctx, s, t, info)
	} else {
		err = s.Remove(s.name)
	}
	if err == nil {
		r.removed++
	}
	return err
}

func (r *removal) removeFolder(ctx context.Context, s site, t tree, info fs.FileInfo) error {
	folder, err := s.enter()
	if err != nil {
		return err
	}
	defer folder.close()
	// The survey of a very large tree could not keep a lock on every folder.
	if r.change.locked[folder.id] == nil {
		if err := waitForLock(ctx, folder.handle); err != nil {
			return err
		}
	}
	if r.moved && info.Mode()&0o200 == 0 {
		_ = folder.handle.Chmod(info.Mode() | 0o200) // if it matters, removing an entry fails too
	}
	for _, entry := range t.entries {
		if err := r.remove(ctx, folder.named(entry.name), entry); err != nil {
			return err
		}
	}
	err = eachName(ctx, folder.Root, func(name string) error {
		if !madeByServer(name) {
			return errAltered
		}
		if err := clearTemporary(ctx, folder.named(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Remove(s.name)
}

// describe words a removal that stopped midway. It does not wrap the cause, so that
// nothing above takes it for a plain timeout, or for a reason to start again.
func (r *removal) describe(state string, t tree, cause error) error {
	why := withoutPaths(cause).Error()
	if errors.Is(cause, context.DeadlineExceeded) {
		why = "the call reached its time limit"
	}
	return fmt.Errorf("%s (%d of %d entries are gone): %s", state, r.removed, t.count(), why)
}
