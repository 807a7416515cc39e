package state

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// ErrUndone is wrapped by the error of undoing an entry a second time.
var ErrUndone = errors.New("has been undone already")

// errNothingLeft is the error of a forced undo that finds all of its paths as they were before the entry.
var errNothingLeft = errors.New("all that the entry made is gone already, so there is nothing to undo")

// Undo takes an entry back, wholly or not at all, and returns that entry. The undo becomes an entry with the transaction's ID.
//
// The reach must write every root of the entry, and its deny and protect rules apply with or without force.
// A path that has changed since gives a [*confine.ChangedError], unless force is set. What force displaces is kept.
// Only the operator, whose Origin has no User, can undo another user's entry. For others that gives ErrNoEntry.
func (t *Transaction) Undo(ctx context.Context, reach *confine.Reach, id string, force bool) (Entry, error) {
	heading, err := t.findOwnEntry(id)
	if err != nil {
		return Entry{}, err
	}
	lock, err := t.state.lockEntry(heading)
	if err != nil {
		return Entry{}, err
	}
	defer lock.Close()
	entry, batch, err := t.planUndo(reach, id, force)
	if err != nil {
		return Entry{}, err
	}
	t.undoes = id
	recorded, err := t.apply(ctx, batch, entry.Place)
	if err != nil {
		return Entry{}, err
	}
	if !recorded {
		return Entry{}, errNothingLeft
	}
	entry.UndoneBy = t.id
	return entry, nil
}

// CheckUndo makes the checks of Undo, and changes nothing. Where one step of the entry built on
// another, as a file does on its new folder, only Undo can find that the earlier one's path has changed.
func (t *Transaction) CheckUndo(ctx context.Context, reach *confine.Reach, id string, force bool) (Entry, error) {
	if _, err := t.findOwnEntry(id); err != nil {
		return Entry{}, err
	}
	entry, batch, err := t.planUndo(reach, id, force)
	if err != nil {
		return Entry{}, err
	}
	return entry, t.Check(ctx, batch)
}

// findOwnEntry returns the heading of an entry that the transaction's user may undo.
func (t *Transaction) findOwnEntry(id string) (Heading, error) {
	heading, err := t.state.findHeading(id)
	switch {
	case err != nil:
		return Heading{}, err
	case t.origin.User != "" && t.origin.User != heading.Origin.User:
		return Heading{}, ErrNoEntry
	}
	return heading, nil
}

func (t *Transaction) planUndo(reach *confine.Reach, id string, force bool) (Entry, confine.Batch, error) {
	entry, err := t.state.Entry(id)
	if err != nil {
		return Entry{}, confine.Batch{}, err
	}
	if entry.Problem != nil {
		return Entry{}, confine.Batch{}, fmt.Errorf("entry %s cannot be undone: %w", id, entry.Problem)
	}
	if entry.UndoneBy != "" {
		return Entry{}, confine.Batch{}, t.state.undoneError(entry)
	}
	batch, err := reach.Undo(entry.Actions, force)
	return entry, batch, err
}

// undoneError names the last in the chain of undos that starts at the entry, since only that one can be undone.
func (s *State) undoneError(entry Entry) error {
	entries, _ := s.headingsIn(entry.Place)
	undoneBy := map[string]string{}
	for _, other := range entries {
		undoneBy[other.ID] = other.UndoneBy
	}
	last := entry.UndoneBy
	// Each further undo in the chain brings the changes back, or takes them away again.
	isBack := false
	for range entries {
		if undoneBy[last] == "" {
			break
		}
		last = undoneBy[last]
		isBack = !isBack
	}
	if isBack {
		return fmt.Errorf("entry %s %w, and entry %s brought its changes back; undo that one to take them away again", entry.ID, ErrUndone, last)
	}
	return fmt.Errorf("entry %s %w, by entry %s; undo that one to bring its changes back", entry.ID, ErrUndone, last)
}
