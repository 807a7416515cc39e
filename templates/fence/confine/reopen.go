package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	errLeadsElsewhere = errors.New("a link now leads its name to another place")
	errInStore        = errors.New("it is in a database, and has no folder")
)

// currentDisk returns the disk of the folder that has the place's name at this
// moment. A root may be renamed, or deleted and made again, while the server runs.
//
// The disk that a new one replaces is not closed here, since a call or an
// abandoned handler may still use it. The garbage collector closes it after them.
func (r *Roots) currentDisk(place *policy.Place) *disk {
	if !isFolderRoot(place.Root) {
		return unavailableDisk(place, errInStore)
	}
	r.mutex.Lock()
	held := r.disks[place.Dir]
	closed := r.disks == nil
	r.mutex.Unlock()
	if closed {
		return unavailableDisk(place, fs.ErrClosed)
	}
	if held != nil && held.isAt(place.Alias) {
		return held
	}
	fresh, err := reopen(place, place.Root.Create && !r.describing)
	if err != nil {
		return unavailableDisk(place, err)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.disks != nil {
		r.disks[place.Dir] = fresh
	}
	return fresh
}

// isAt reports whether the path leads to the open folder. It stats the open folder each time,
// since a network or FUSE mount may give a deleted folder's inode number to a new one.
func (d *disk) isAt(path string) bool {
	named, err := os.Stat(path)
	if err != nil {
		return false
	}
	held, err := d.root.Stat(".")
	return err == nil && os.SameFile(named, held)
}

// reopen opens the host path that the place resolved to at start-up, and follows no link in it.
// The checks of Open, such as how the roots nest, hold for that path alone.
func reopen(place *policy.Place, create bool) (*disk, error) {
	volume := filepath.VolumeName(place.Dir) + string(filepath.Separator)
	top, err := openDisk(volume)
	if err != nil {
		return nil, err
	}
	defer top.close()
	openElement := openFolder
	if create {
		openElement = openOrMakeFolder
	}
	relative := filepath.ToSlash(strings.TrimPrefix(place.Dir, volume))
	root, err := top.descend(relative, openElement)
	if errors.Is(err, errLink) {
		return nil, errLeadsElsewhere
	}
	if err != nil {
		return nil, err
	}
	d := newDisk(root)
	// The name that the operator wrote may hold links, and must still lead to this folder.
	if _, err := os.Stat(place.Alias); err != nil {
		return nil, errors.Join(err, d.close())
	}
	if !d.isAt(place.Alias) {
		return nil, errors.Join(errLeadsElsewhere, d.close())
	}
	return d, nil
}

// unavailableDisk returns a disk on which every operation is refused. The refusal
// has the name that clients know, since a mount hides the host path.
func unavailableDisk(place *policy.Place, cause error) *disk {
	refusal := &policy.Refusal{
		Reason: policy.ReasonPath,
		Cause:  fmt.Sprintf("the allowed folder %q cannot be opened again: %v", place.Name(), withoutPaths(cause)),
		Next:   "Tell the user, who can put the folder back or restart the server.",
		Rule:   "root." + place.Root.Name + ".path",
	}
	gone := errors.Is(cause, fs.ErrNotExist)
	if gone {
		refusal.Cause = fmt.Sprintf("the allowed folder %q has been moved or deleted", place.Name())
		refusal.Next = "Tell the user. It is served again as soon as a folder has that name."
	}
	return &disk{unavailable: refusal, gone: gone}
}
