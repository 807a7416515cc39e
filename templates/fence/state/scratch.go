package state

import (
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Scratch makes a stash for changes to a place that will be thrown away. It is always in the
// state folder, since nothing is moved out of it, and the mode may not write the place. Close closes it.
func (t *Transaction) Scratch(f confine.Folder) (*Stash, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.closed {
		return nil, errClosed
	}
	held, err := retryMaking(f, func() (*heldStash, error) { return t.state.makeScratch(t.id) })
	if err != nil {
		return nil, err
	}
	t.stashes[f.Location().Place] = held
	return held.Stash, nil
}

func (s *State) makeScratch(id string) (*heldStash, error) {
	stashes, err := s.openFolder(stashesFolder)
	if err != nil {
		return nil, err
	}
	return makeStashIn(stashes, filepath.Join(s.dir, stashesFolder, s.newStashName(id)))
}
