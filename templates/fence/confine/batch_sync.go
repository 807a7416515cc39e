package confine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// fewSyncs is the most entries that are synced one by one. For more, it is quicker to sync their whole file systems.
const fewSyncs = 64

// syncSources makes what the steps bring outlast a power cut.
func (r *batchRun) syncSources(ctx context.Context, due []int) error {
	entries := 0
	stashes := map[string]bool{}
	for _, i := range due {
		entries += r.judged[i].newEntries
		if r.judged[i].newEntries > 0 {
			stashes[r.judged[i].action.Source.Place] = true
		}
	}
	if entries > fewSyncs && canSyncFileSystem {
		return r.syncFileSystems(stashes)
	}
	for _, i := range due {
		if r.judged[i].newEntries == 0 {
			continue
		}
		r.nextStep()
		source, err := r.find(r.judged[i].action.Source)
		if err == nil {
			_, err = r.inspect(ctx, source, inspection{file: r.steps[i].file, entered: syncEntry})
		}
		if errors.Is(err, fs.ErrPermission) {
			return r.syncFileSystems(stashes)
		}
		if err != nil {
			return r.steps[i].file.fail(err)
		}
	}
	return nil
}

// syncEntry syncs a file or a folder. A link is synced with its folder.
func syncEntry(entry surveyedEntry) error {
	if !entry.info.IsDir() && !entry.info.Mode().IsRegular() {
		return nil
	}
	file, err := entry.ref.folder.OpenFile(entry.ref.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrPermission) && !canSyncFileSystem {
		return nil // there is no other way to sync it
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return entryRef{folderFile: file}.syncFolder()
}

// syncFolders makes the renames so far outlast a power cut.
func (d *batchDisk) syncFolders() error {
	defer clear(d.unsynced)
	whole := map[string]bool{}
	for at := range d.unsynced {
		if len(d.unsynced) > fewSyncs && canSyncFileSystem {
			whole[at.Place] = true
			continue
		}
		d.nextStep()
		folder, err := d.folder(at)
		if err != nil {
			whole[at.Place] = true // a step has shut the folder
			continue
		}
		if err := folder.syncFolder(); err != nil {
			return err
		}
	}
	return d.syncFileSystems(whole)
}

// syncFileSystems syncs the file systems of places and stashes, given by their Dir, where the system can do that.
func (d *batchDisk) syncFileSystems(dirs map[string]bool) error {
	synced := map[uint64]bool{}
	for dir := range dirs {
		d.nextStep()
		folder, err := d.openTop(dir)
		if err != nil {
			continue // it is gone or shut, so there is nothing to sync it by
		}
		if !synced[folder.folderID.device] {
			synced[folder.folderID.device] = true
			err = syncFileSystem(folder.folderFile)
		}
		folder.close()
		if err != nil {
			return err
		}
	}
	return nil
}

// openTop opens a place or a stash. In a per_user root that is the folder which holds those of all users.
func (d *batchDisk) openTop(dir string) (entryRef, error) {
	if file, inRoot := d.fileAt(Location{Place: dir}); inRoot {
		return openRef(file, "")
	}
	return d.openFolder(Location{Place: dir})
}
