package confine

import (
	"context"
	"errors"
	"io/fs"
)

// replaceRecorded is the last step of [Writable.replace] in a root with history. It keeps
// the file that has the name at this moment, which may not be the one that the attempt found.
func (w Writable) replaceRecorded(ctx context.Context, temporary, ref entryRef, mayRename func() bool) error {
	if !mayRename() {
		return errStale
	}
	old, err := ref.lstat()
	if errors.Is(err, fs.ErrNotExist) {
		_, err := w.addRecorded(ctx, temporary, ref, w.Location())
		if errors.Is(err, fs.ErrExist) {
			return errStale
		}
		return err
	}
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return errStale
	}
	if err := w.checkUndoable(ref); err != nil {
		return err
	}

	stash, kept, err := w.stash()
	if err != nil {
		return notKept(err)
	}
	defer kept.close()
	action, before, err := w.keepReplaced(ctx, ref, old, stash, kept)
	if err == nil {
		err = w.recordReplacement(ctx, action, before, temporary, func() error {
			// Keeping may have taken long, and what another program wrote meanwhile has not been kept.
			now, err := ref.lstat()
			if err != nil || !isSameContent(now, old, kept) || !mayRename() {
				return errStale
			}
			return ref.folder.Rename(temporary.name, ref.name)
		})
	}
	if err != nil {
		_ = kept.folder.Remove(kept.name) // if it stays, the end of the call removes it
	}
	return err
}

// keepReplaced puts the file at ref into the stash too. It returns an action that lacks only Left, and the file's fingerprint.
func (w Writable) keepReplaced(ctx context.Context, ref entryRef, old fs.FileInfo, stash *Stash, kept entryRef) (Action, Fingerprint, error) {
	// A second link costs nothing. But if the file has another name, a write through that would change what is kept.
	linked := linkCount(old) == 1 && linkEntry(ref, kept) == nil
	if !linked {
		if err := copyExactly(ctx, ref, kept, tree{name: ref.name, version: versionOf(old)}); err != nil {
			return Action{}, "", notKept(err)
		}
	}
	found, err := inspection{file: w.File, withDigest: stash.InRoot}.run(ctx, kept)
	if err != nil {
		return Action{}, "", notKept(err)
	}
	return Action{Kind: StepPut, At: w.Location(), Kept: keptAs(stash, kept, found)}, found.fingerprint, nil
}

// recordReplacement completes the action with the fingerprint of the new file, and records it.
func (w Writable) recordReplacement(ctx context.Context, action Action, before Fingerprint, temporary entryRef, rename func() error) error {
	added, err := inspection{file: w.File}.run(ctx, temporary)
	if err != nil {
		return notKept(err)
	}
	action.Left = added.fingerprint
	_, err = w.record(action, before, rename)
	return err
}

// isSameContent reports whether what has the name now is what was kept: the file as it was, or a link to the very same one.
func isSameContent(now, old fs.FileInfo, kept entryRef) bool {
	return versionOf(now) == versionOf(old) || isSameEntry(kept.folder, kept.name, now)
}

// keptAs returns what an action stores of the entry that has, or is about to get, the name ref in the stash.
func keptAs(stash *Stash, ref entryRef, found summary) Kept {
	return Kept{At: Location{Place: stash.Dir, Path: ref.name}, Bytes: found.bytes, Digest: found.digest}
}

// copyExactly copies a file, a link or a tree with all that an undo has to put back.
func copyExactly(ctx context.Context, from, to entryRef, t tree) error {
	return copier{forMove: true, keepsSpecialBits: true}.copy(ctx, from, to, t)
}
