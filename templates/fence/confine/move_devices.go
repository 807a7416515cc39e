package confine

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// acrossDevices moves an entry that cannot be renamed, because the target is on another device.
// It deletes the source only once the whole copy is on the disk. The caller has locked both folders.
func (m move) acrossDevices(ctx context.Context, c *change, from, to entryRef) error {
	if err := m.source.checkUndoable(from); err != nil {
		return m.source.fail(err)
	}
	found, err := m.survey(m.checkAcrossDevices).run(ctx, from)
	if err != nil {
		return m.source.fail(err)
	}
	releaseInode := reserveInode(from, found)
	defer releaseInode()
	if err := m.copyIntoPlace(ctx, c, from, to, found); err != nil {
		return err
	}
	// A folder has locks of its own, so changes beside it need not wait for its removal.
	if found.fileType.IsDir() {
		c.unlock(from)
		c.unlock(to)
	}
	// Some systems cannot delete a file that is open.
	releaseInode()
	r := removal{change: c, forMove: true}
	if err := r.run(ctx, m.source, from, found); err != nil {
		state := fmt.Sprintf("it was copied to %q, but not all of it was deleted here", m.target.Name())
		return m.source.fail(r.partialError(state, found, err))
	}
	return m.source.fail(syncChanged(from))
}

// checkAcrossDevices is check, and also finds what could not be copied, or could not be deleted afterwards.
func (m move) checkAcrossDevices(entry surveyedEntry) error {
	if err := m.check(entry); err != nil {
		return err
	}
	if err := checkCopyable(entry); err != nil {
		return err
	}
	err := checkCanRemove(entry.ref, entry.info)
	// The removal makes a read-only folder inside the tree writable, if the server's user owns it.
	if !entry.isTop && errors.Is(err, syscall.EACCES) && ownsFolder(entry.ref) {
		return nil
	}
	return explainUnremovable(entry, err)
}

// copyIntoPlace copies the source under a temporary name, makes sure that the source has not
// changed meanwhile, and gives the copy its name. If it succeeds, both folders are locked.
func (m move) copyIntoPlace(ctx context.Context, c *change, from, to entryRef, found tree) error {
	c.sweep(ctx, to)
	// Changes beside the two names need not wait for the copy. A folder keeps its own locks, but a single
	// file is then unlocked. So once an attempt has found a file changed, the next one keeps the locks.
	if c.retries == 0 || found.fileType.IsDir() {
		c.unlock(from)
		c.unlock(to)
	}
	temporary := c.newTemporary(to)
	trees := copier{target: m.target.path, forMove: true}
	if err := trees.copy(ctx, from, temporary, found); err != nil {
		return m.target.fail(err)
	}

	if found.fileType.IsDir() {
		if err := m.checkUnchanged(ctx, from, found); err != nil {
			return err
		}
	}
	if err := m.lockBothFolders(ctx, c, from, to); err != nil {
		return err
	}
	info, err := from.lstat()
	if err != nil || versionOf(info) != found.version {
		return m.source.fail(errStale)
	}

	if err := m.target.renameIntoPlace(ctx, temporary, to); err != nil {
		return m.target.fail(err)
	}
	if err := to.syncFolder(); err != nil {
		return m.target.fail(fmt.Errorf("the copy could not be synced to the disk, so the source is kept too: %w", err))
	}
	return nil
}

// checkUnchanged fails if a program that takes no locks has changed the folder during its copy.
func (m move) checkUnchanged(ctx context.Context, from entryRef, copied tree) error {
	current, err := m.survey(m.check).run(ctx, from)
	if err != nil {
		return m.source.fail(err)
	}
	if !current.equal(copied) {
		return m.source.fail(errors.New("another program changed it during the call, so it was not moved"))
	}
	return nil
}

// reserveInode keeps a regular file open, so that no file that replaces it can get its inode
// number and be mistaken for it. The function that it returns may be called more than once.
func reserveInode(ref entryRef, t tree) (release func()) {
	if !t.fileType.IsRegular() {
		return func() {}
	}
	content, err := openFile(ref.folder, ref.name)
	if err != nil {
		return func() {} // the copy meets the same error
	}
	return func() { content.Close() }
}
