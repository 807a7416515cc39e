package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// keptWhateverItsSize is the age below which max_size does not remove an entry.
	keptWhateverItsSize = time.Hour
	// entryOverhead is about what an entry takes on the disk beside the files that it keeps.
	entryOverhead = 4 * policy.KiB
)

// Prune removes the root's entries that are older than its keep. It then removes the
// oldest of the others until they fit its max_size, or are all less than an hour old.
// It goes on after an error, and returns them all.
func (s *State) Prune(ctx context.Context, root *policy.Root, now time.Time) error {
	if root.History == nil {
		return nil
	}
	entries, err := s.entriesOfRoot(root)
	if err != nil {
		return err
	}
	var total policy.Size
	for _, entry := range entries {
		total += sizeOf(entry)
	}
	var errs []error
	// left are the entries that should have gone. Their undos stay too, since only those mark them as undone.
	left := map[string]bool{}
	for _, entry := range entries {
		age := now.Sub(entry.Time)
		isOver := total > root.History.MaxSize && age >= keptWhateverItsSize
		if ctx.Err() != nil || (age <= root.History.Keep && !isOver) {
			break
		}
		if left[entry.Undoes] {
			left[entry.ID] = true
			continue
		}
		err := s.Remove(entry.ID)
		switch {
		case err == nil, errors.Is(err, ErrNoEntry):
			total -= sizeOf(entry)
		case errors.Is(err, ErrInUse), errors.Is(err, ErrNewerFormat):
			left[entry.ID] = true
		default:
			left[entry.ID] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// entriesOfRoot returns the entries of all the root's places, oldest first.
func (s *State) entriesOfRoot(root *policy.Root) ([]Entry, error) {
	var all []Entry
	for _, place := range s.places {
		if place.Root.Name != root.Name || place.Missing {
			continue
		}
		entries, err := s.entriesIn(place.Dir)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	slices.SortFunc(all, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return all, nil
}

func sizeOf(entry Entry) policy.Size { return policy.Size(entry.Bytes) + entryOverhead }
