package confine

import (
	"context"
	"path/filepath"
)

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
		case f.path.HidesEntry(entry.Name, entry.Type.IsDir()):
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
