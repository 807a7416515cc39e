package state

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// parseChecked is parse for a file that will be acted on. No rule of the policy applies in a stash, and
// removing an entry empties its stashes. So a file that gives any other folder as a stash is damaged.
func (s *State) parseChecked(data []byte) (contents, error) {
	c, err := parse(data)
	if err != nil {
		return contents{}, err
	}
	for _, round := range c.rounds {
		if slices.ContainsFunc(round, s.isDamagedAction) {
			return contents{}, errDamaged
		}
	}
	for _, opening := range c.openings {
		if !opening.At.IsPlain() || opening.InStash && !s.isStash(opening.At.Place) {
			return contents{}, errDamaged
		}
	}
	return c, nil
}

func (s *State) isDamagedAction(action confine.Action) bool {
	for _, at := range []confine.Location{action.Kept.At, action.Source} {
		isAbsent := at == confine.Location{}
		isInStash := s.isStash(at.Place) && at.Path != "" && at.IsPlain()
		if !isAbsent && !isInStash {
			return true
		}
	}
	// What is kept lies at the top of its stash.
	return strings.Contains(action.Kept.At.Path, "/") || !action.At.IsPlain() || !action.To.IsPlain()
}

// isStash reports whether the folder is in the state folder's own folder of stashes, or is named as a stash in another.
// That one may be in a root that this server does not have, or be an earlier path of the state folder.
func (s *State) isStash(dir string) bool {
	if !filepath.IsAbs(dir) || filepath.Clean(dir) != dir {
		return false
	}
	holder := filepath.Dir(dir)
	if holder == filepath.Join(s.dir, stashesFolder) {
		return true
	}
	_, hasID := idOfStash(filepath.Base(dir))
	isHolder := filepath.Base(holder) == stashesFolder || filepath.Base(holder) == StashFolder
	return isHolder && (hasID || isSharedStash(dir))
}
