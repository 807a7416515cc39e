package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Making a stash for each call would double the time of a small write. So the calls of file tools share
// one stash in each folder of stashes, under names that start as a stash of their own would be named.
// Each holds a shared lock on it, so that it is neither swept nor removed before the call has its entry.

const sharedPrefix = "shared-"

func (s *State) sharedStashName() string { return sharedPrefix + s.tag }

// isSharedStash ignores the tag, since the host may have had another name when the stash was made.
func isSharedStash(dir string) bool { return strings.HasPrefix(filepath.Base(dir), sharedPrefix) }

// errCannotShare tells a call to make a stash of its own.
var errCannotShare = errors.New("the shared stash cannot be used")

// joinSharedStash opens and locks the shared stash in a folder of stashes, and makes it if
// it is missing. It takes over holder, whose host path is holderDir, and closes it on an error.
func (s *State) joinSharedStash(holder *os.Root, holderDir, id string) (*heldStash, error) {
	name := s.sharedStashName()
	if _, err := holder.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		_ = holder.Mkdir(name, 0o700) // another call may be quicker, and any other failure shows next
	}
	held, err := holdStash(holder, filepath.Join(holderDir, name))
	if err != nil {
		return nil, errCannotShare
	}
	// The name is easy to guess, so someone else may have made the folder.
	if !isPrivate(held.lock) || tryShare(held.lock) != nil || !hasName(holder, name, held.lock) {
		held.release()
		return nil, errCannotShare
	}
	held.Prefix = s.newStashName(id) + "-"
	return held, nil
}

// clearShared removes names from the shared stash, and then the stash itself if nothing needs it.
func (s *State) clearShared(held *heldStash, names []string) error {
	err := removeNames(held.Root, names)
	if s.isUnused(held) {
		_ = held.removeFolder() // it fails if a call has just kept something in it
	}
	return err
}

// isUnused locks the shared stash against all others, and reports whether it can go.
func (s *State) isUnused(held *heldStash) bool {
	left, err := readNames(held.Root, 1)
	if err != nil || len(left) > 0 || tryLock(held.lock) != nil {
		return false
	}
	// An undo may have emptied it, and would need it again to be reversed. That undo wrote its journal first.
	journals, err := s.namesIn(journalsFolder)
	return err == nil && len(journals) == 0
}

// clearStash removes all that a call has put into one of its stashes, but for the kept names.
func (s *State) clearStash(held *heldStash, kept map[string]bool) error {
	switch {
	case !isSharedStash(held.Dir):
		return held.clear(kept)
	case len(kept) > 0:
		return removeNames(held.Root, without(held.Names(), kept))
	}
	return s.clearShared(held, held.Names())
}

// removeKept removes what an entry keeps in one stash, which may be gone already. That is the whole stash, unless it is shared.
func (s *State) removeKept(dir string, names []string) error {
	held, err := holdStashAt(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	defer held.release()
	if isSharedStash(dir) {
		return s.clearShared(held, names)
	}
	return held.clear(nil)
}

// sweepShared removes the names in a shared stash that no entry needs. If a call is using the stash, it leaves them to the next start.
func (s *State) sweepShared(dir string) error {
	held, err := holdStashAt(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	defer held.release()
	if !takeOver(held.lock) {
		return nil
	}
	names, err := readNames(held.Root, 0)
	if err != nil {
		return err
	}
	needed, err := s.neededIDs()
	if err != nil {
		return err
	}
	var dead []string
	for _, name := range names {
		if id, found := idOfStash(name); found && !needed[id] {
			dead = append(dead, name)
		}
	}
	return s.clearShared(held, dead)
}
