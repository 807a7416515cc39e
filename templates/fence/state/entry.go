package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Origin says who made a change.
type Origin struct {
	// Server is the build's name.
	Server string `json:"server"`
	// User is the caller's user name, or "" for the operator.
	User string `json:"user"`
	// Caller is a name to show.
	Caller string `json:"caller"`
	Tool   string `json:"tool"`
}

// Entry is one call's changes, with what is needed to undo them.
type Entry struct {
	Heading
	// Actions are in the order in which they were made. An entry with a Problem has none.
	Actions []confine.Action
	// Bytes is the size of the files that it keeps. An entry that is undone keeps none.
	Bytes int64
}

// ErrNoEntry is the error of an ID that no entry of this server's places has.
var ErrNoEntry = errors.New("there is no such entry in the history")

// entriesOf returns the folder, from the state folder, in which a place's entries are filed.
func entriesOf(place string) string { return filepath.Join(entriesFolder, shortHash(place)) }

// Load reads the whole of an entry, and may find a Problem that its heading lacks. It reports false if the entry is gone.
func (s *State) Load(heading Heading) (entry Entry, found bool) {
	entry = Entry{Heading: heading}
	if heading.Problem != nil {
		return entry, true
	}
	data, err := os.ReadFile(s.fileOf(heading))
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, false
	}
	var c contents
	if err == nil {
		c, err = s.parseChecked(data)
	}
	if err == nil && (len(c.rounds) == 0 || c.size != int64(len(data))) {
		err = errDamaged
	}
	if err != nil {
		entry.Problem = withoutPaths(err)
		return entry, true
	}
	entry.Actions = slices.Concat(c.rounds...)
	if heading.UndoneBy == "" {
		for _, action := range entry.Actions {
			entry.Bytes += action.Kept.Bytes
		}
	}
	return entry, true
}

// Entry returns the entry with that ID, or ErrNoEntry. Of the other entries it reads only the headings.
func (s *State) Entry(id string) (Entry, error) {
	filed, err := s.findHeading(id)
	if err != nil {
		return Entry{}, err
	}
	headings, err := s.headingsIn(filed.Place)
	if err != nil {
		return Entry{}, err
	}
	i := slices.IndexFunc(headings, func(heading Heading) bool { return heading.ID == id })
	if i < 0 {
		return Entry{}, ErrNoEntry
	}
	entry, found := s.Load(headings[i])
	if !found {
		return Entry{}, ErrNoEntry
	}
	return entry, nil
}

// placeWithHistory returns the first place with history that the actions change, or "".
func (s *State) placeWithHistory(actions []confine.Action) string {
	for _, action := range actions {
		for _, dir := range []string{action.At.Place, action.To.Place} {
			place := s.placeAt(dir)
			if place != nil && place.Root.History != nil {
				return dir
			}
		}
	}
	return ""
}

// writeEntry makes an entry of actions that have been made without a journal, and files it under the place.
// Close then leaves what they keep. It syncs nothing, so a power cut can lose the entry.
func (t *Transaction) writeEntry(place string, actions []confine.Action) error {
	first, err := encodeLine(t.header())
	if err != nil {
		return err
	}
	second, err := encodeLine(fileRecord{Actions: actions})
	if err != nil {
		return err
	}
	if err := t.state.writeEntryFile(place, t.id, append(first, second...)); err != nil {
		return fmt.Errorf("the history entry could not be written: %w", withoutPaths(err))
	}
	t.keep(actions)
	return nil
}

// writeEntryFile writes the file in one call. A reader that comes between its creation and that call passes over it.
func (s *State) writeEntryFile(place, id string, data []byte) error {
	folder, err := s.openFolder(entriesOf(place))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := createLocked(folder, id)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = cmp.Or(err, file.Close())
	if err != nil {
		_ = folder.Remove(id) // if it stays, it is settled or pruned
	}
	return err
}

// ErrInUse is the error of removing or undoing an entry that is being undone.
var ErrInUse = errors.New("the entry is being undone, or its undo was interrupted and has not been reversed yet")

// lockEntry keeps others from undoing or removing the entry until the file is closed.
func (s *State) lockEntry(entry Heading) (*os.File, error) {
	folder, err := s.openFolder(entriesOf(entry.Place))
	if err != nil {
		return nil, withoutPaths(err)
	}
	defer folder.Close()
	file, err := folder.OpenFile(entry.ID, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoEntry
	}
	if err != nil {
		return nil, withoutPaths(err)
	}
	switch {
	case errors.Is(tryLock(file), errLocked), s.hasJournalOfUndo(entry.ID):
		err = ErrInUse
	case !hasName(folder, entry.ID, file):
		err = ErrNoEntry
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

// hasJournalOfUndo reports whether an undo of the entry is unfinished. Its reversal will need the entry's stashes.
func (s *State) hasJournalOfUndo(id string) bool {
	names, _ := s.namesIn(journalsFolder)
	return slices.ContainsFunc(names, func(name string) bool {
		h, err := readHeader(filepath.Join(s.dir, journalsFolder, name))
		return err == nil && h.Undoes == id
	})
}

// Remove deletes an entry and what it keeps. It fails with ErrNoEntry, ErrInUse or ErrNewerFormat.
func (s *State) Remove(id string) error {
	heading, err := s.findHeading(id)
	if err != nil {
		return err
	}
	if errors.Is(heading.Problem, ErrNewerFormat) {
		return heading.Problem
	}
	lock, err := s.lockEntry(heading)
	if err != nil {
		return err
	}
	defer lock.Close()
	entry, found := s.Load(heading)
	if !found {
		return ErrNoEntry
	}
	// The entry goes first. If the server is killed after that, a sweep removes the stashes.
	if err := os.Remove(s.fileOf(heading)); err != nil {
		return withoutPaths(err)
	}
	var errs []error
	for dir, names := range keptNames(entry.Actions) {
		errs = append(errs, s.removeKept(dir, slices.Collect(maps.Keys(names))))
	}
	return withoutPaths(errors.Join(errs...))
}

// keptNames returns the names that the actions keep, by the Dir of their stash.
func keptNames(actions []confine.Action) map[string]map[string]bool {
	names := map[string]map[string]bool{}
	for _, action := range actions {
		at := action.Kept.At
		if at.Place == "" {
			continue
		}
		if names[at.Place] == nil {
			names[at.Place] = map[string]bool{}
		}
		names[at.Place][at.Path] = true
	}
	return names
}
