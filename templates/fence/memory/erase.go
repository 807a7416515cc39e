package memory

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// deleteAll removes the owner's tree, except what the policy denies, which an export leaves out too. It fails if anything stays.
func (o *operator) deleteAll(ctx context.Context) error {
	var deleted tally
	var denied []string
	err := o.store.Change(ctx, o.owner, func(tree Tree) error {
		entries, err := o.list(tree)
		if err != nil {
			return err
		}
		var removable []Entry
		removable, denied = o.deletable(entries)
		deleted = tally{}
		for _, entry := range removable {
			if err := tree.Prune(o.handle(entry)); err != nil {
				return err
			}
			deleted.add(entry)
		}
		return nil
	})
	if err != nil && o.inFolder() {
		return fmt.Errorf("the delete stopped after %s: %w", deleted, withoutAdvice(err))
	}
	if err != nil {
		return err
	}
	o.note("Deleted %s.", deleted)
	if purger, keepsContents := o.store.(Purger); keepsContents {
		if err := purger.Purge(ctx, o.owner); err != nil {
			return fmt.Errorf("old contents may be left in the store, so run the delete again: %w", err)
		}
	}
	if len(denied) > 0 {
		return fmt.Errorf("the policy denies these, so they were not deleted:\n  %s", strings.Join(denied, "\n  "))
	}
	return nil
}

// deletable takes entries that are sorted as a tree. It returns those that can be removed, each after
// its content, and the names of those that the policy keeps, without what such a folder holds.
func (o *operator) deletable(entries []Entry) (removable []Entry, denied []string) {
	// These hold the paths of the entries that are denied, and of the folders that keep something.
	isDenied := map[string]bool{}
	keeps := map[string]bool{}
	for _, entry := range entries {
		if isDenied[path.Dir(entry.Path)] {
			isDenied[entry.Path] = true
		} else if o.handle(entry).Rules().Check(policy.Relink) != nil {
			isDenied[entry.Path] = true
			denied = append(denied, o.shown(entry.Path))
		}
	}
	for _, entry := range slices.Backward(entries) {
		if isDenied[entry.Path] || keeps[entry.Path] {
			keeps[path.Dir(entry.Path)] = true
		} else {
			removable = append(removable, entry)
		}
	}
	return removable, denied
}
