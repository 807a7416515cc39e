package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func systemGrants(network bool) grants {
	g := grants{write: []string{os.DevNull}}
	for _, path := range policy.SystemPaths(network) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && !anyContains(g.read, resolved) {
			g.read = append(g.read, resolved)
		}
	}
	return g
}

// carve takes the roots and the server's own files out of the system's paths.
// Landlock only adds rights, so a grant on /usr would open all of /usr/src/app.
func carve(setup guard.Setup, paths, private []string) ([]string, error) {
	var roots []string
	for _, place := range diskRoots(setup) {
		roots = append(roots, place.Dir)
		inside := slices.IndexFunc(paths, func(path string) bool { return policy.Contains(place.Dir, path) })
		if inside >= 0 && (len(place.Root.Deny) > 0 || !slices.Contains(setup.Tool.Roots, place.Root.Name)) {
			return nil, disabled(setup, "needs system files inside root %q, whose rules the sandbox would then undo", place.Root.Name)
		}
	}
	var kept []string
	for _, path := range paths {
		kept = append(kept, without(path, roots, private)...)
	}
	return kept, nil
}

// without returns the largest parts of path that hold none of the roots and files.
func without(path string, roots, files []string) []string {
	// A file's journals and rotated copies are named after it.
	if slices.Contains(roots, path) || slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(path, file) }) {
		return nil
	}
	if !slices.ContainsFunc(slices.Concat(roots, files), func(hidden string) bool { return policy.Contains(path, hidden) }) {
		return []string{path}
	}
	var parts []string
	entries, _ := os.ReadDir(path) // what cannot be listed is not granted
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			parts = append(parts, without(filepath.Join(path, entry.Name()), roots, files)...)
		}
	}
	return parts
}
