package confine

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var errTooDeep = fmt.Errorf("it goes more than %d folders deep", policy.MaxDepth)

// Entry is one name in a folder. A link is an entry of its own, and is not followed.
type Entry struct {
	Name string
	// Type is zero for a regular file.
	Type fs.FileMode
}

// List returns a folder's entries that the policy does not deny, sorted by name.
func (f File) List() ([]Entry, error) {
	if err := f.path.Broken(); err != nil {
		return nil, f.fail(err)
	}
	entries, err := f.entries()
	if err != nil {
		return nil, f.fail(err)
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return f.path.Hides(e.Name) })
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// entries lists hidden names too. No walk goes deeper than a call could name.
func (f File) entries() ([]Entry, error) {
	if len(f.relative()) >= policy.MaxPathLength {
		return nil, syscall.ENAMETOOLONG
	}
	entries, err := f.disk().list(f.relative())
	if len(entries) > 0 && f.path.Depth() >= policy.MaxDepth {
		return nil, errTooDeep
	}
	return entries, err
}

// Join returns the handle of a path below the folder, checked like any that a client sends.
func (f File) Join(relative string) (File, error) {
	p, refusal := f.reach.resolve(policy.Join(f.Name(), relative), policy.Read)
	if refusal != nil {
		return File{}, refusal
	}
	if _, err := filepath.Localize(relative); err != nil {
		return File{}, p.Refuse("is not a plain path below " + f.Name())
	}
	return f.reach.File(p), nil
}

// Readable returns the host paths of the largest files and folders in f that
// hold nothing hidden from the tool: what a sandbox may grant. Links are left
// out, since a grant on one would be a grant on its target.
func (f File) Readable(ctx context.Context) ([]string, error) {
	paths, _, err := f.readable(ctx)
	return paths, f.fail(err)
}

func (f File) readable(ctx context.Context) (paths []string, whole bool, err error) {
	if !f.path.MayHide() {
		return []string{f.HostPath()}, true, nil
	}
	entries, err := f.entries()
	if err != nil || ctx.Err() != nil {
		// What cannot be listed may hold anything, so it is not granted.
		return nil, false, ctx.Err()
	}
	whole = true
	var files []string
	for _, entry := range entries {
		switch {
		case f.path.Hides(entry.Name):
			whole = false
		case entry.Type.IsRegular():
			files = append(files, entry.Name)
		case entry.Type.IsDir():
			inside, all, err := f.child(entry.Name).readable(ctx)
			if err != nil {
				return nil, false, err
			}
			paths, whole = append(paths, inside...), whole && all
		}
	}
	if whole {
		return []string{f.HostPath()}, true, nil
	}
	for _, name := range files {
		paths = append(paths, filepath.Join(f.HostPath(), name))
	}
	return paths, false, nil
}
