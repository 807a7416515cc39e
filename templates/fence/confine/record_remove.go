package confine

import (
	"context"
	"errors"
	"io/fs"
)

// removeRecorded is [removal.remove] in a root with history. It moves the file, link or tree f to the stash.
func (r *removal) removeRecorded(ctx context.Context, f File, top entryRef, surveyed tree) error {
	stash, kept, err := f.stash()
	if err != nil {
		return notKept(err)
	}
	defer kept.close()
	links := linkedFiles{}
	found, err := inspection{file: f, withDigest: stash.InRoot, check: links.add}.run(ctx, top)
	if err != nil {
		return notKept(err)
	}
	// A program that takes no locks may have changed the tree since the survey checked it.
	if found.info == nil || typeOf(found.info) != surveyed.fileType || found.entries != surveyed.count() {
		return errAltered
	}
	if r.forMove && versionOf(found.info) != surveyed.version {
		return errAltered
	}
	action := Action{Kind: StepRemove, At: f.Location(), Kept: keptAs(stash, kept, found)}
	_, err = f.record(action, found.fingerprint, func() error { return renameNew(top, kept) })
	if err == nil {
		r.removed += found.entries
		links.separate(ctx, stash, kept)
		// The entry's old folder is synced next. After a power cut, the entry must be in one of the two.
		return syncChanged(kept)
	}

	// A read-only folder cannot be given another parent, and a folder of a container's image cannot be renamed at all.
	if !found.info.IsDir() || (!crossesDevices(err) && !errors.Is(err, fs.ErrPermission)) {
		return err
	}
	if crossesDevices(err) && len(surveyed.entries) > 0 {
		return r.removeEachRecorded(ctx, f, top, surveyed)
	}
	by := removalByCopy{file: f, top: top, surveyed: surveyed, before: found.fingerprint, stash: stash, kept: kept}
	if err := by.run(ctx); err != nil {
		return err
	}
	r.removed += found.entries
	return nil
}

// removeEachRecorded empties a folder and then deletes it. Each step is recorded, so it can be undone wherever it stops.
func (r *removal) removeEachRecorded(ctx context.Context, f File, top entryRef, surveyed tree) error {
	inside, err := top.enter()
	if err != nil {
		return err
	}
	defer inside.close()
	for _, entry := range surveyed.entries {
		child := f
		child.path = f.path.Child(entry.name)
		if err := r.removeRecorded(ctx, child, inside.withName(entry.name), entry); err != nil {
			return err
		}
	}
	if err := clearRemaining(ctx, inside); err != nil {
		return err
	}
	surveyed.entries = nil
	return r.removeRecorded(ctx, f, top, surveyed)
}

// removalByCopy deletes a folder that cannot be moved to the stash.
type removalByCopy struct {
	file     File
	top      entryRef
	surveyed tree
	// before is the folder's fingerprint.
	before Fingerprint
	stash  *Stash
	// kept is the name of the copy.
	kept entryRef
}

func (r removalByCopy) run(ctx context.Context) error {
	copied, err := r.copy(ctx)
	if err != nil {
		return notKept(err)
	}
	action := Action{Kind: StepRemove, At: r.file.Location(), Kept: keptAs(r.stash, r.kept, copied)}
	if len(r.surveyed.entries) == 0 {
		_, err := r.file.record(action, r.before, func() error { return r.top.folder.Remove(r.top.name) })
		return err
	}
	// With a temporary name the tree is gone in one step, as if it had been moved to the stash.
	temporary := r.top.withName(temporaryName())
	if _, err := r.file.record(action, r.before, func() error { return renameNew(r.top, temporary) }); err != nil {
		return err
	}
	_ = clearTemporary(ctx, temporary) // a sweep removes it if it stays
	return nil
}

// copy copies the folder to the stash, and fails if it has changed meanwhile.
func (r removalByCopy) copy(ctx context.Context) (summary, error) {
	if err := copyExactly(ctx, r.top, r.kept, r.surveyed); err != nil {
		return summary{}, err
	}
	if err := r.kept.syncFolder(); err != nil {
		return summary{}, err
	}
	now, err := inspection{file: r.file}.run(ctx, r.top)
	if err != nil {
		return summary{}, err
	}
	if now.fingerprint != r.before {
		return summary{}, errAltered
	}
	return inspection{file: r.file, withDigest: r.stash.InRoot}.run(ctx, r.kept)
}
