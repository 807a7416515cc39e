package state

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// sweep removes the stashes of dead processes that no journal or entry needs. It
// touches a root only if the reach writes it. A large removal goes on in the background.
func (s *State) sweep(reach *confine.Reach) {
	holders := []string{filepath.Join(s.dir, stashesFolder)}
	for _, folder := range reach.Folders() {
		if dir := folder.Location().Place; folder.Writable && dir != "" {
			holders = append(holders, filepath.Join(dir, StashFolder))
		}
	}
	waitBriefly(func() {
		for _, dir := range holders {
			if err := s.sweepHolder(dir); err != nil {
				s.log.Warn("old stashes could not be removed", "folder", dir, "error", err)
			}
		}
	})
}

func (s *State) sweepHolder(dir string) error {
	holder, err := openHolder(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	names, err := readNames(holder, 0)
	holder.Close()
	if err != nil {
		return err
	}
	needed, err := s.neededIDs()
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		stash := filepath.Join(dir, name)
		id, hasID := idOfStash(name)
		switch {
		case isSharedStash(stash) && s.maySweep(stash):
			errs = append(errs, s.sweepShared(stash))
		case hasID && !needed[id] && s.maySweep(stash):
			errs = append(errs, s.removeIfDead(stash, id))
		}
	}
	if filepath.Base(dir) == StashFolder {
		removeIfEmpty(dir)
	}
	return errors.Join(errs...)
}

// maySweep reports whether this server can tell if a stash is needed. With another tag, one in a root may be
// of another state folder. One in the state folder is of another host, whose locks may not be seen here.
func (s *State) maySweep(stash string) bool {
	_, rest, _ := strings.Cut(filepath.Base(stash), "-")
	tag, _, _ := strings.Cut(rest, "-")
	if tag == s.tag {
		return true
	}
	if filepath.Dir(stash) != filepath.Join(s.dir, stashesFolder) {
		return false
	}
	info, err := os.Lstat(stash)
	return err == nil && isAbandoned(info)
}

// idFolders returns the folders whose files are named by IDs. Journals come first, since one can become an entry at any moment.
func (s *State) idFolders() ([]string, error) {
	places, err := s.namesIn(entriesFolder)
	folders := []string{journalsFolder}
	for _, name := range places {
		// Finder and the like leave files here.
		if len(name) == len(shortHash("")) {
			folders = append(folders, filepath.Join(entriesFolder, name))
		}
	}
	return folders, err
}

// neededIDs returns the IDs of all journals and entries, of any server.
func (s *State) neededIDs() (map[string]bool, error) {
	folders, err := s.idFolders()
	if err != nil {
		return nil, err
	}
	ids := map[string]bool{}
	for _, folder := range folders {
		names, err := s.namesIn(folder)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			ids[name] = true
		}
	}
	return ids, nil
}

// removeIfDead removes a stash, unless its owner lives or has left a journal or an entry.
func (s *State) removeIfDead(dir, id string) error {
	held, err := holdStashAt(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	defer held.release()
	if !takeOver(held.lock) {
		return nil
	}
	// The owner may have written one since the IDs were listed.
	folders, err := s.idFolders()
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if _, err := os.Lstat(filepath.Join(s.dir, folder, id)); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return held.clear(nil)
}
