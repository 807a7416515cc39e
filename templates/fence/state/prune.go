package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// minAgeForSizeLimit is the age below which max_size does not remove an entry.
	minAgeForSizeLimit = time.Hour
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
	entries, err := s.headingsOfRoot(root)
	if err != nil {
		return err
	}
	var total policy.Size
	sizes := map[string]policy.Size{}
	for _, entry := range entries {
		if ctx.Err() != nil {
			break
		}
		sizes[entry.ID] = s.sizeOf(entry)
		total += sizes[entry.ID]
	}
	var errs []error
	// left are the entries that should have gone. Their undos stay too, since only those mark them as undone.
	left := map[string]bool{}
	for _, entry := range entries {
		age := now.Sub(entry.Time)
		isOver := total > root.History.MaxSize && age >= minAgeForSizeLimit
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
			total -= sizes[entry.ID]
		case errors.Is(err, ErrInUse), errors.Is(err, ErrNewerFormat):
			left[entry.ID] = true
		default:
			left[entry.ID] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// headingsOfRoot returns the headings of all the root's places, oldest first.
func (s *State) headingsOfRoot(root *policy.Root) ([]Heading, error) {
	var all []Heading
	for _, place := range s.places {
		if place.Root.Name != root.Name || place.Missing {
			continue
		}
		headings, err := s.headingsIn(place.Dir)
		if err != nil {
			return nil, err
		}
		all = append(all, headings...)
	}
	slices.SortFunc(all, func(a, b Heading) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// sizeOf loads an entry and keeps only its size, so that a pruning holds the actions of one entry at a time.
func (s *State) sizeOf(heading Heading) policy.Size {
	entry, _ := s.Load(heading) // one that is gone keeps nothing
	return policy.Size(entry.Bytes) + entryOverhead
}
