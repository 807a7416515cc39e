package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// journal is the [confine.Journal] of a transaction. Its file is made at the first write.
type journal struct {
	t *Transaction
	// place is where its entry is filed. If it is empty, that is the first place with history, if there is one.
	place string

	// top is the state folder. file is locked for as long as it is open.
	top  *os.Root
	file *os.File
	// contents is what the file holds.
	contents
	// borrowed are the stashes of other transactions that it has opened, by their Dir.
	borrowed map[string]*heldStash

	committed bool
	// recorded is set once it has become an entry.
	recorded bool
}

func (t *Transaction) newJournal() *journal { return &journal{t: t, borrowed: map[string]*heldStash{}} }

// name is the file's path in the state folder.
func (j *journal) name() string { return filepath.Join(journalsFolder, j.t.id) }

func (j *journal) Stash(f confine.Folder) (*Stash, error) { return j.t.Stash(f) }

func (j *journal) StashAt(dir string) (*Stash, error) {
	if own := j.t.stashAt(dir); own != nil {
		return own, nil
	}
	if j.borrowed[dir] == nil {
		stash, err := holdStashAt(dir)
		if err != nil {
			return nil, err
		}
		j.borrowed[dir] = stash
	}
	return j.borrowed[dir].Stash, nil
}

func (j *journal) AddRound(actions []confine.Action) error {
	start, err := j.add(fileRecord{Actions: actions})
	if err != nil {
		return err
	}
	j.rounds = append(j.rounds, actions)
	j.starts = append(j.starts, start)
	return nil
}

func (j *journal) AddOpening(o confine.Opening) error {
	_, err := j.add(fileRecord{Opening: o})
	return err
}

// add appends and syncs a line, and returns its offset.
func (j *journal) add(r fileRecord) (int64, error) {
	line, err := encodeLine(r)
	if err == nil && j.file == nil {
		err = j.create()
	}
	if err == nil && j.size == 0 {
		err = j.writeHeader()
	}
	start := j.size
	if err == nil {
		err = j.write(line)
	}
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil && j.file != nil {
		j.size = start
		_ = j.file.Truncate(start) // a line that stays does no harm, since nothing was done about it
	}
	return start, journalError(err)
}

func (j *journal) write(line []byte) error {
	if _, err := j.file.WriteAt(line, j.size); err != nil {
		return err
	}
	j.size += int64(len(line))
	return nil
}

func (j *journal) writeHeader() error {
	line, err := encodeLine(j.t.header())
	if err != nil {
		return err
	}
	if err := syncName(j.top, journalsFolder); err != nil {
		return err
	}
	return j.write(line)
}

// create makes and locks the empty file.
func (j *journal) create() error {
	if j.top == nil {
		top, err := j.t.state.openFolder("")
		if err != nil {
			return err
		}
		j.top = top
	}
	if err := j.top.MkdirAll(journalsFolder, 0o700); err != nil {
		return err
	}
	// A server that starts can take the file for a dead one's, and remove it, before it is locked.
	const attempts = 1000
	for range attempts {
		file, err := j.top.OpenFile(j.name(), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		if !errors.Is(tryLock(file), errLocked) && hasName(j.top, j.name(), file) {
			j.file = file
			return nil
		}
		file.Close()
		pause()
	}
	return errLocked
}

// DropRound cuts the file short, which takes no free space.
func (j *journal) DropRound() error {
	last := len(j.rounds) - 1
	if err := j.cut(j.starts[last]); err != nil {
		return err
	}
	j.rounds = j.rounds[:last]
	j.starts = j.starts[:last]
	return nil
}

func (j *journal) cut(size int64) error {
	if err := j.file.Truncate(size); err != nil {
		return journalError(err)
	}
	j.size = size
	return journalError(j.file.Sync())
}

// Commit renames the journal to an entry, or removes it if no root of the batch has history.
func (j *journal) Commit() error {
	actions := slices.Concat(j.rounds...)
	if len(actions) == 0 {
		return nil
	}
	place := j.place
	if place == "" {
		place = j.t.state.placeWithHistory(actions)
	}
	folder := journalsFolder
	var err error
	if place == "" {
		err = j.top.Remove(j.name())
	} else {
		folder = entriesOf(place)
		err = j.renameInto(folder)
	}
	if err != nil {
		return journalError(err)
	}
	j.committed = true
	j.recorded = place != ""
	if j.recorded {
		j.t.keep(actions)
	}
	// The change is made, and can no longer be reversed under this journal.
	if err := syncName(j.top, folder); err != nil {
		j.t.state.log.Warn("a change was made, but a power cut could still reverse it", "id", j.t.id, "error", err)
	}
	return nil
}

func (j *journal) renameInto(folder string) error {
	if _, err := j.top.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		if err := j.top.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		if err := syncName(j.top, entriesFolder); err != nil {
			return err
		}
	}
	return j.top.Rename(j.name(), filepath.Join(folder, j.t.id))
}

// discard removes the journal of a batch that has been reversed. The actions that were left become
// an entry first, also in a root with no history, so that what they replaced is not lost.
func (j *journal) discard(left []confine.Action) error {
	if j.file == nil {
		return nil
	}
	if len(left) > 0 {
		if err := j.writeLeft(left); err != nil {
			return err
		}
	}
	if err := ignoreMissing(j.top.Remove(j.name())); err != nil {
		return journalError(err)
	}
	j.rounds = nil
	return nil
}

func (j *journal) writeLeft(left []confine.Action) error {
	place := j.t.state.placeWithHistory(left)
	if place == "" {
		place = left[0].At.Place
	}
	// An earlier recovery may have been stopped while it wrote the entry.
	name := filepath.Join(entriesOf(place), j.t.id)
	if err := ignoreMissing(j.top.Remove(name)); err != nil {
		return journalError(err)
	}
	// If the batch was an undo, its entry has not been undone.
	j.t.undoes = ""
	if err := j.t.writeEntry(place, left); err != nil {
		return err
	}
	return journalError(errors.Join(syncName(j.top, name), syncName(j.top, entriesOf(place))))
}

// close releases the journal. If its file still has rounds, the stashes are left for a recovery.
func (j *journal) close() {
	if !j.committed && len(j.rounds) > 0 {
		j.t.leaveUnfinished()
	}
	for _, stash := range j.borrowed {
		stash.release()
	}
	if j.file != nil {
		j.file.Close()
	}
	if j.top != nil {
		j.top.Close()
	}
}

// syncName syncs a folder or a file. Not every system can, so it returns only the errors which say that the disk has failed.
func syncName(top *os.Root, name string) error {
	file, err := top.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	err = file.Sync()
	for _, failure := range []error{syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS} {
		if errors.Is(err, failure) {
			return failure
		}
	}
	return nil
}

// journalError prepares an error for the client. It returns nil for nil.
func journalError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the journal could not be written: %w", withoutPaths(err))
}
