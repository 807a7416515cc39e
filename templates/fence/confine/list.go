package confine

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkEvery is how many entries of one folder are handled between two checks of the context.
const checkEvery = 256

var errTooDeep = fmt.Errorf("it goes more than %d folders deep", policy.MaxDepth)

// Entry is one name in a folder. A link is an entry of its own, and is not followed.
type Entry struct {
	Name string
	// Type is zero for a regular file.
	Type fs.FileMode
}

// List returns a folder's entries that the policy does not deny, sorted by name.
func (f File) List(ctx context.Context) ([]Entry, error) { return f.list(ctx, nil) }

// list is List that also leaves out the entries for which skip, if set, is true.
func (f File) list(ctx context.Context, skip func(Entry) bool) ([]Entry, error) {
	if err := f.path.Broken(); err != nil {
		return nil, f.fail(err)
	}
	entries, err := f.readEntries(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), f.fail(err))
	}
	kept := entries[:0]
	for _, e := range entries {
		// One entry can be slow, since skip may match a caller's globs.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if f.path.HidesEntry(e.Name, e.Type.IsDir()) {
			continue
		}
		if skip != nil && skip(e) {
			continue
		}
		kept = append(kept, e)
	}
	if err := sortByName(ctx, kept); err != nil {
		return nil, err
	}
	return kept, nil
}

// sortByName sorts the entries. It gives up once the context has ended, since a million names take a second to sort.
func sortByName(ctx context.Context, entries []Entry) error {
	var err error
	compared := 0
	slices.SortFunc(entries, func(a, b Entry) int {
		compared++
		if compared%checkEvery == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return 0 // entries that are all equal are sorted in one pass
		}
		return strings.Compare(a.Name, b.Name)
	})
	return err
}

// readEntries returns all entries, denied ones too, in no order. It fails
// for a folder whose entries are too deep for a call to name.
func (f File) readEntries(ctx context.Context) ([]Entry, error) {
	if len(f.relative()) >= policy.MaxPathLength {
		return nil, syscall.ENAMETOOLONG
	}
	entries, err := f.disk().list(f.relative(), func(count int) error {
		if count <= manyEntries {
			return nil
		}
		return cmp.Or(ctx.Err(), f.reach.listingPermit.take(ctx))
	})
	if len(entries) > 0 && f.path.Depth() >= policy.MaxDepth {
		return nil, errTooDeep
	}
	return entries, err
}
