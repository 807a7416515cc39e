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

// errAltered stops a removal that finds something other than what its survey checked.
// Unlike errStale it starts no new attempt, since a part of the tree may be gone.
var errAltered = errors.New("another program changed it during the call")

// Remove deletes a file, a link or a folder. A folder that holds anything denied
// or protected, or that the server's user may not delete, is refused whole. If it
// stops midway all the same, the error says how much is gone.
func (w Writable) Remove(ctx context.Context, recursive bool) error {
	w, err := w.forRelink()
	if err != nil {
		return err
	}
	s := survey{
		source:      w.File,
		destination: w.path,
		check:       func(entry surveyedEntry) error { return w.checkRemove(entry, recursive) },
	}
	err = w.apply(ctx, operation{
		claims:   []claim{claimTree(w.File)},
		rehearse: func() error { return s.rehearse(ctx) },
		run:      func(c *change) error { return attemptRemove(ctx, c, s) },
	})
	return w.fail(err)
}

// checkRemove fails for an entry that the call, the policy or the system does not allow to be deleted.
func (w Writable) checkRemove(entry surveyedEntry, recursive bool) error {
	if entry.isTop && w.path.WantsFolder() && !entry.info.IsDir() {
		return syscall.ENOTDIR
	}
	if !entry.isTop && !recursive {
		return ErrNotEmpty
	}
	if err := checkRelink(w.path, entry.from, entry.info); err != nil {
		return err
	}
	return explainUnremovable(entry, checkCanRemove(entry.ref, entry.info))
}

func attemptRemove(ctx context.Context, c *change, s survey) error {
	top, found, err := s.openAndLock(ctx, c)
	if err != nil {
		return err
	}
	r := removal{change: c}
	err = r.run(ctx, s.source, top, found)
	if err != nil && r.removed > 0 {
		return r.partialError("it is only partly deleted", found, err)
	}
	if err != nil {
		return err
	}
	return syncChanged(top)
}

// removal deletes the entries that a survey found, and the temporary files of servers among them.
// It stops with errAltered at any other entry.
type removal struct {
	change *change
	// forMove is set for the source of a move. An entry that has changed since it was copied is then
	// kept. A read-only folder of the server's user is deleted, since a rename would have moved it.
	forMove bool
	// removed counts the entries that are gone.
	removed int
}

// run deletes the tree t, which is f and is open as top. In a root with history the tree is kept.
func (r *removal) run(ctx context.Context, f File, top entryRef, t tree) error {
	if !f.hasHistory() {
		return r.remove(ctx, top, t)
	}
	if err := f.checkUndoable(top); err != nil {
		return err
	}
	return r.removeRecorded(ctx, f, top, t)
}

// remove deletes the tree t at ref. An entry that is already gone is no error.
func (r *removal) remove(ctx context.Context, ref entryRef, t tree) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := ref.lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if typeOf(info) != t.fileType {
		return errAltered
	}
	if r.forMove && versionOf(info) != t.version {
		return errAltered
	}
	if info.IsDir() {
		err = r.removeFolder(ctx, ref, t, info)
	} else {
		err = ref.folder.Remove(ref.name)
	}
	if err == nil {
		r.removed++
	}
	return err
}

func (r *removal) removeFolder(ctx context.Context, ref entryRef, t tree, info fs.FileInfo) error {
	inside, err := ref.enter()
	if err != nil {
		return err
	}
	defer inside.close()
	// The survey of a very large tree could not keep a lock on every folder. This lock lasts until inside is closed.
	if !r.change.holdsLock(inside) {
		if err := waitForLock(ctx, inside.folderFile); err != nil {
			return err
		}
	}
	const ownerWrite = 0o200
	if r.forMove && info.Mode()&ownerWrite == 0 {
		_ = inside.folderFile.Chmod(info.Mode() | ownerWrite) // if it matters, removing an entry fails too
	}
	for _, entry := range t.entries {
		if err := r.remove(ctx, inside.withName(entry.name), entry); err != nil {
			return err
		}
	}
	if err := clearRemaining(ctx, inside); err != nil {
		return err
	}
	return ref.folder.Remove(ref.name)
}

// clearRemaining removes the temporary files of servers from a folder whose surveyed entries are gone.
// Any other entry has appeared since the survey and has not been checked, so it gives errAltered.
func clearRemaining(ctx context.Context, inside entryRef) error {
	return eachName(ctx, inside.folder, func(name string) error {
		if !madeByServer(name) {
			return errAltered
		}
		err := clearTemporary(ctx, inside.withName(name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// partialError describes a removal that stopped midway. It does not wrap the cause, so
// that no caller takes it for a plain timeout, or for a reason to start again.
func (r *removal) partialError(state string, t tree, cause error) error {
	why := withoutPaths(cause).Error()
	if errors.Is(cause, context.DeadlineExceeded) {
		why = "the call reached its time limit"
	}
	return fmt.Errorf("%s (%d of %d entries are gone): %s", state, r.removed, t.count(), why)
}
