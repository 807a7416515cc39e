package confine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"syscall"
)

// batchDisk reaches the locations of a batch, in roots and in stashes alike. It follows no link.
type batchDisk struct {
	journal Journal
	// reaches has the reach of each place that the batch changes, by its Dir. Any other Dir is that of a stash.
	reaches map[string]*Reach
	// change holds the locks. It is nil in a rehearsal.
	change *change
	// reversing is set once the batch is being taken back, which nothing may hold up.
	reversing bool

	// folders are open, since most steps are in the same folder as the last one.
	folders map[Location]entryRef
	// unsynced are the folders that have been changed.
	unsynced map[Location]bool
	// recorded are the openings that the journal has, and openings are all so far, in order.
	recorded map[Opening]bool
	openings []Opening
	// shutErr is set while a folder that was opened up could not be shut again. The journal must then be kept.
	shutErr error
}

func newBatchDisk(j Journal, c *change) *batchDisk {
	return &batchDisk{
		journal:  j,
		change:   c,
		reaches:  map[string]*Reach{},
		folders:  map[Location]entryRef{},
		unsynced: map[Location]bool{},
		recorded: map[Opening]bool{},
	}
}

// spot is a location, and what it held when it was looked up.
type spot struct {
	at  Location
	ref entryRef
	// info is nil if nothing has the name.
	info fs.FileInfo
	// noFolder is set, and ref is of no use, if the folder that would hold it is missing, a link or a file.
	noFolder bool
}

func (s spot) exists() bool { return s.info != nil }

// fileAt returns the handle of a location, or false if it is in a stash. The handle is not checked.
func (d *batchDisk) fileAt(at Location) (File, bool) {
	reach := d.reaches[at.Place]
	if reach == nil {
		return File{}, false
	}
	p, found := reach.PathAt(at)
	if at.User != "" {
		reach = reach.As(at.User)
	}
	return reach.File(p), found
}

// find looks a location up. The result can be used until the next nextStep or closeFolders.
func (d *batchDisk) find(at Location) (spot, error) {
	parent, name := at.split()
	folder, err := d.folder(parent)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errLink) || errors.Is(err, syscall.ENOTDIR) {
		return spot{at: at, noFolder: true}, nil
	}
	if err != nil {
		return spot{}, err
	}
	found := spot{at: at, ref: folder.withName(name)}
	info, err := found.ref.lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	found.info = info
	return found, err
}

// folder returns the open folder that is at the location now.
func (d *batchDisk) folder(at Location) (entryRef, error) {
	ref, isOpen := d.folders[at]
	inRoot := d.reaches[at.Place] != nil
	if isOpen && (!inRoot || !ref.folderMoved()) {
		return ref, nil
	}
	if isOpen {
		ref.close()
		delete(d.folders, at)
	}
	ref, err := d.openFolder(at)
	if err != nil {
		return entryRef{}, err
	}
	d.folders[at] = ref
	return ref, nil
}

func (d *batchDisk) openFolder(at Location) (entryRef, error) {
	if file, inRoot := d.fileAt(at); inRoot {
		// With a slash at the end, the folder that holds the path is the folder itself.
		return openRef(file, file.relative()+"/")
	}
	stash, err := d.journal.StashAt(at.Place)
	if err != nil {
		return entryRef{}, err
	}
	folder, err := (&disk{root: stash.Root}).openFolder(at.Path)
	if err != nil {
		return entryRef{}, err
	}
	return refIn(folder)
}

// nextStep comes before each step, and keeps the number of open folders small.
func (d *batchDisk) nextStep() {
	const maxOpen = 8
	if len(d.folders) > maxOpen {
		d.closeFolders()
	}
}

func (d *batchDisk) closeFolders() {
	for _, ref := range d.folders {
		ref.close()
	}
	clear(d.folders)
}

// findLocked is find for a location in a root, and locks its folder until unlock is called. A large
// batch cannot hold all of its locks from start to end, and takes the others for one step at a time.
func (d *batchDisk) findLocked(ctx context.Context, at Location) (found spot, unlock func(), err error) {
	unlock = func() {}
	found, err = d.find(at)
	if err != nil || found.noFolder || d.change.holdsLock(found.ref) {
		return found, unlock, err
	}
	if d.reversing {
		// A reversal goes ahead without the lock rather than leave the batch half made.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, minLockWait)
		defer cancel()
	}
	ref := found.ref
	if err := d.change.lock(ctx, ref); err != nil && !d.reversing {
		return spot{}, unlock, err
	}
	unlock = func() { d.change.unlock(ref) }
	found, err = d.find(at)
	return found, unlock, err
}

// inspect runs an inspection of what is at the spot.
func (d *batchDisk) inspect(ctx context.Context, s spot, in inspection) (summary, error) {
	if !s.exists() {
		return summary{}, nil
	}
	in.openUp = func(entry surveyedEntry, below string) (func(), error) {
		return d.openToList(s.at.below(below), entry)
	}
	found, err := in.run(ctx, s.ref)
	return found, cmp.Or(d.shutErr, err)
}

// rename moves an entry to a free name.
func (d *batchDisk) rename(from, to spot) error {
	return d.withRights(from, to, func() error { return renameNew(from.ref, to.ref) })
}

// replace moves the entry at target to out, and the one at in to target. If neither
// is a folder, and the system allows a hard link, the target's name is never missing.
func (d *batchDisk) replace(target, in, out spot) error {
	if !target.info.IsDir() && !in.info.IsDir() {
		err := d.withRights(target, out, func() error { return linkEntry(target.ref, out.ref) })
		if err == nil {
			return d.withRights(in, target, func() error { return renameOver(in.ref, target.ref) })
		}
	}
	if err := d.rename(target, out); err != nil {
		return err
	}
	return d.rename(in, target)
}
