package confine

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// replaceIfUnchanged is replace for content that depends on the old file, or on there being none.
// It returns errStale if another program has written the file since the attempt found it.
func (w Writable) replaceIfUnchanged(ctx context.Context, target writeTarget, content io.Reader) error {
	return w.replace(ctx, target, content, target.isUnchanged)
}

// isUnchanged reports whether the name still has the file that the attempt found, or still has none.
func (t writeTarget) isUnchanged() bool {
	info, err := t.lstat()
	exists := err == nil
	if t.old == nil {
		return !exists
	}
	if !exists {
		return false
	}
	before := versionOf(t.old)
	now := versionOf(info)
	// Touch changes the time alone. The later attempts ignore the time, or
	// a file that is touched all the time could never be written.
	if t.change.retries >= maxRetries/2 {
		now.modified = before.modified
	}
	return now == before
}

// replace writes the content to a temporary file, and renames that to the target's name. Just before
// the rename it calls mayRename with the folder locked, and returns errStale if that is false.
func (w Writable) replace(ctx context.Context, target writeTarget, content io.Reader, mayRename func() bool) error {
	c := target.change
	if c == nil {
		return ErrRehearsed
	}
	ref := target.entryRef
	var replaced *original
	if target.old != nil {
		replaced = &original{FileInfo: target.old, folder: ref.folder, name: ref.name}
	}
	// A long edit has already given up the lock.
	if c.holdsLock(ref) {
		c.sweep(ctx, ref)
	}
	// An append copies the old content, which takes long for a file this large. No edit loads such a file.
	if target.old != nil && target.old.Size() > int64(MaxLoad) {
		c.unlockForLongWork(ref)
	}
	temporary := c.newTemporary(ref)
	if err := writeNew(ctx, temporary, w.filePerm(), replaced, content); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if !c.holdsLock(ref) {
		if err := c.lockAndVerify(ctx, ref); err != nil {
			return err
		}
	}
	if err := w.renameToTarget(ctx, temporary, ref, mayRename); err != nil {
		return err
	}
	return syncChanged(ref)
}

func (w Writable) renameToTarget(ctx context.Context, temporary, ref entryRef, mayRename func() bool) error {
	if w.hasHistory() {
		return w.replaceRecorded(ctx, temporary, ref, mayRename)
	}
	if !mayRename() {
		return errStale
	}
	return ref.folder.Rename(temporary.name, ref.name)
}

// writeNew creates and syncs a file. If source is not nil, the file gets
// its permissions, owner and extended attributes, and perm is not used.
func writeNew(ctx context.Context, ref entryRef, perm fs.FileMode, source *original, content io.Reader) error {
	if source != nil {
		// No one else may open the file until it has the original's owner and permissions.
		perm = 0o600
	}
	// O_NONBLOCK has no effect on a regular file. It saves the system calls with which Go would set and clear it.
	file, err := ref.folder.OpenFile(ref.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(&cancellableWriter{ctx: ctx, file: file}, content)
	if err == nil && source != nil {
		err = source.copyMetadataTo(file)
	}
	if err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// syncEvery bounds what one sync has to write, since a sync cannot be cancelled.
const syncEvery = 32 << 20

// cancellableWriter writes to a file until its context ends.
type cancellableWriter struct {
	ctx  context.Context
	file *os.File
	// unsynced counts the bytes since the last sync.
	unsynced int
}

func (c *cancellableWriter) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	if c.unsynced >= syncEvery {
		if err := c.file.Sync(); err != nil {
			return 0, err
		}
		c.unsynced = 0
	}
	c.unsynced += len(data)
	return c.file.Write(data)
}
