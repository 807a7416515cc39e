package confine

import (
	"context"
	"errors"
	"io/fs"
	"path"
)

// removeRecorded deletes a surveyed file, link or tree by moving it to the stash. r is used only if it cannot be renamed at all.
func (f File) removeRecorded(ctx context.Context, r *removal, top entryRef, surveyed tree) error {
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
	// A program that takes no locks may have swapped the entry since the survey checked it.
	if found.info == nil || typeOf(found.info) != surveyed.fileType || found.entries != surveyed.count() {
		return errAltered
	}
	if r.forMove && versionOf(found.info) != surveyed.version {
		return errAltered
	}
	action := Action{Kind: StepRemove, At: f.Location(), Kept: keptAs(stash, kept, found)}
	_, err = f.record(action, found.fingerprint, func() error { return renameNew(top, kept) })
	switch {
	case err == nil:
		links.separate(ctx, kept)
		// The entry's old folder is synced next. After a power cut it must not be in neither of the two.
		return syncChanged(kept)
	case crossesDevices(err), errors.Is(err, fs.ErrPermission):
		// The entry is on a mount inside the root, or it is a read-only folder, which cannot be given another parent.
		by := removalByCopy{removal: r, file: f, top: top, surveyed: surveyed, before: found.fingerprint}
		return by.run(ctx, stash, kept)
	}
	return err
}

// removalByCopy deletes an entry that cannot be moved to the stash.
type removalByCopy struct {
	*removal
	file     File
	top      entryRef
	surveyed tree
	// before is the entry's fingerprint.
	before Fingerprint
}

func (r removalByCopy) run(ctx context.Context, stash *Stash, kept entryRef) error {
	copied, err := r.copyTo(ctx, stash, kept)
	if err != nil {
		return notKept(err)
	}
	action := Action{Kind: StepRemove, At: r.file.Location(), Kept: keptAs(stash, kept, copied)}
	// With a temporary name it is gone in one step, as if it had been moved to the stash.
	temporary := r.top.withName(temporaryName())
	_, err = r.file.record(action, r.before, func() error { return renameNew(r.top, temporary) })
	if crossesDevices(err) {
		return r.removeInPlace(ctx, action)
	}
	if err == nil {
		_ = clearTemporary(ctx, temporary) // a sweep removes it if it stays
	}
	return err
}

// copyTo copies the entry to the stash, and fails if it has changed meanwhile.
func (r removalByCopy) copyTo(ctx context.Context, stash *Stash, kept entryRef) (summary, error) {
	if err := copyExactly(ctx, r.top, kept, r.surveyed); err != nil {
		return summary{}, err
	}
	if err := kept.syncFolder(); err != nil {
		return summary{}, err
	}
	now, err := inspection{file: r.file}.run(ctx, r.top)
	if err != nil {
		return summary{}, err
	}
	if now.fingerprint != r.before {
		return summary{}, errAltered
	}
	return inspection{file: r.file, withDigest: stash.InRoot}.run(ctx, kept)
}

// removeInPlace deletes entry by entry. It is for a folder that cannot be renamed at all, such as one of a container's image.
func (r removalByCopy) removeInPlace(ctx context.Context, action Action) error {
	var removeErr error
	retract, err := r.file.record(action, r.before, func() error {
		removeErr = r.remove(ctx, r.top, r.surveyed)
		if r.removed > 0 {
			return nil
		}
		return removeErr
	})
	if err != nil || removeErr == nil {
		return err
	}
	// A part is left, and an undo has to replace it. If that cannot be recorded, the undo needs force.
	rest, err := inspection{file: r.file}.run(context.WithoutCancel(ctx), r.top)
	if err != nil || rest.info == nil {
		return removeErr
	}
	action.Kind = StepPut
	action.Left = rest.fingerprint
	if _, err := r.file.record(action, r.before, func() error { return nil }); err == nil {
		retract()
	}
	return removeErr
}

// linkedFiles are the files of a tree that have more than one name.
type linkedFiles map[fileID]*linkedFile

type linkedFile struct {
	info fs.FileInfo
	// paths are the file's names in the tree, from its top.
	paths []string
}

func (l linkedFiles) add(entry surveyedEntry, below string) error {
	if !entry.info.Mode().IsRegular() || linkCount(entry.info) < 2 {
		return nil
	}
	id := idOf(entry.info)
	if l[id] == nil {
		l[id] = &linkedFile{info: entry.info}
	}
	l[id].paths = append(l[id].paths, below)
	return nil
}

// separate replaces with a copy each file of the kept tree that also has a name outside it, since a write
// through that name would change what is kept. A file that cannot be copied is still kept, as a link.
func (l linkedFiles) separate(ctx context.Context, kept entryRef) {
	stash := disk{root: kept.folder}
	for _, file := range l {
		if linkCount(file.info) <= len(file.paths) {
			continue
		}
		for _, below := range file.paths {
			_ = file.replaceWithCopy(ctx, &stash, kept, path.Join(kept.name, below))
		}
	}
}

func (f *linkedFile) replaceWithCopy(ctx context.Context, stash *disk, kept entryRef, relative string) error {
	folder, name, err := stash.openParent(relative)
	if err != nil {
		return err
	}
	ref, err := refIn(folder)
	if err != nil {
		return err
	}
	defer ref.close()
	ref.name = name
	// The copy is made at the top of the stash, so that a crash leaves nothing in the tree.
	temporary := kept.withName(temporaryName())
	if err := copyExactly(ctx, ref, temporary, tree{name: name, version: versionOf(f.info)}); err != nil {
		return err
	}
	return renameOver(temporary, ref)
}
