package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// A folder's mode can keep its own owner from listing it or from renaming in it. A batch then gives
// the owner all rights for a moment, which is called opening it up. The journal hears of that first.

// These are the rights of a folder's owner.
const (
	listRights = 0o500
	allRights  = 0o700
)

// modeBits are the parts of a mode that chmod sets.
const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Opening says that a folder may have been opened up, so that a recovery can shut it again.
type Opening struct {
	At      Location    `json:"at"`
	InStash bool        `json:"in_stash,omitempty"`
	Inode   uint64      `json:"inode"`
	Mode    fs.FileMode `json:"mode"`
}

// errShut ends the rehearsal of a step that could be judged only by changing a mode.
var errShut = errors.New("a folder cannot be listed")

// recordOpening tells the journal of a folder that is about to be opened up, and will then be at one of the locations.
func (d *batchDisk) recordOpening(folder fs.FileInfo, locations ...Location) error {
	for _, at := range locations {
		opening := Opening{At: at, InStash: d.reaches[at.Place] == nil, Inode: idOf(folder).inode, Mode: folder.Mode() & modeBits}
		if d.recorded[opening] {
			continue
		}
		// A reversal must go on when the disk is full.
		if err := d.journal.AddOpening(opening); err != nil && !d.reversing {
			return err
		}
		d.recorded[opening] = true
		d.openings = append(d.openings, opening)
	}
	return nil
}

// noteShutting takes the outcome of giving a folder its mode back.
func (d *batchDisk) noteShutting(err error) { d.shutErr = cmp.Or(d.shutErr, withoutPaths(err)) }

// openToList opens up a folder that an inspection has come to.
func (d *batchDisk) openToList(at Location, entry surveyedEntry) (shut func(), err error) {
	switch {
	case d.change != nil:
		err = d.recordOpening(entry.info, at)
	case d.reaches[at.Place] != nil || isKeptName(at.Path):
		// A rehearsal has no journal, so it opens up only new content, which a crash would discard.
		err = errShut
	}
	if err != nil {
		return nil, err
	}
	if err := setFolderMode(entry.ref, entry.info.Mode()|allRights); err != nil {
		return nil, err
	}
	// By the time that the folder is shut, the survey may have closed the one above it.
	inside, err := entry.ref.enter()
	if err != nil {
		d.noteShutting(setFolderMode(entry.ref, entry.info.Mode()))
		return nil, err
	}
	return func() {
		d.noteShutting(inside.folderFile.Chmod(entry.info.Mode()))
		inside.close()
	}, nil
}

// withRights runs a rename or a link. It opens up the two folders meanwhile, and
// also a folder that is moved, since the system has to rewrite its "..".
func (d *batchDisk) withRights(from, to spot, move func() error) (err error) {
	defer func() { err = cmp.Or(err, d.shutErr) }()
	for _, s := range []spot{from, to} {
		parent, _ := s.at.split()
		d.unsynced[parent] = true
		info, statErr := s.ref.folderFile.Stat()
		if statErr != nil || !lacksRights(info, allRights) {
			continue
		}
		if err := d.recordOpening(info, parent); err != nil {
			return err
		}
		if err := s.ref.folderFile.Chmod(info.Mode() | allRights); err != nil {
			return err
		}
		defer func() { d.noteShutting(s.ref.folderFile.Chmod(info.Mode())) }()
	}
	if !lacksRights(from.info, allRights) {
		return move()
	}
	if err := d.recordOpening(from.info, from.at, to.at); err != nil {
		return err
	}
	if err := setFolderMode(from.ref, from.info.Mode()|allRights); err != nil {
		return err
	}
	if err := move(); err != nil {
		d.noteShutting(setFolderMode(from.ref, from.info.Mode()))
		return err
	}
	d.noteShutting(setFolderMode(to.ref, from.info.Mode()))
	return nil
}

// setFolderMode changes the mode of a folder, and not of what a link there leads to. A folder that cannot be opened
// is changed by name, and a link that takes the name at that moment can redirect that within the folder above.
func setFolderMode(ref entryRef, mode fs.FileMode) error {
	inside, err := ref.enter()
	if errors.Is(err, fs.ErrPermission) {
		return ref.folder.Chmod(ref.name, mode&modeBits)
	}
	if err != nil {
		return err
	}
	defer inside.close()
	return inside.folderFile.Chmod(mode & modeBits)
}

// shutAgain gives their modes back to the folders that a crash or an error left opened up.
func (d *batchDisk) shutAgain(openings []Opening) error {
	// An inner folder was recorded after the one that holds it, and cannot be reached once that is shut.
	for _, opening := range slices.Backward(openings) {
		d.nextStep()
		s, err := d.find(opening.At)
		if errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return err
		}
		if !s.exists() || idOf(s.info).inode != opening.Inode || s.info.Mode() != fs.ModeDir|opening.Mode|allRights {
			continue
		}
		if err := setFolderMode(s.ref, opening.Mode); err != nil {
			return err
		}
	}
	d.shutErr = nil
	return nil
}

// openUpForGood is openFolder for a folder above a step's Source, whose mode is of no further use.
func openUpForGood(parent *os.Root, name string) (*os.Root, error) {
	info, err := parent.Lstat(name)
	if err == nil && lacksRights(info, allRights) {
		err = parent.Chmod(name, info.Mode()&modeBits|allRights)
	}
	if err != nil {
		return nil, err
	}
	return openFolder(parent, name)
}
