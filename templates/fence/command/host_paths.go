package command

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// anyContains reports whether a host path is, or lies inside, one of the folders. It follows no link.
func anyContains(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return policy.Contains(folder, path) })
}

// inAny reports whether a host path is spelled through one of the folders, or leads into one.
func inAny(folders []string, path string) bool {
	resolved, _, err := confine.RealPath(path)
	return anyContains(folders, path) || err == nil && anyContains(folders, resolved)
}

// rootNames returns the host paths of the places, also as the policy spells them.
func rootNames(places []policy.Place) []string {
	var names []string
	for _, place := range places {
		names = append(names, place.Dir)
		if place.Alias != "" && place.Alias != place.Dir {
			names = append(names, place.Alias)
		}
	}
	return names
}

// overlap reports whether either host path is, or lies inside, the other.
func overlap(a, b string) bool { return policy.Contains(a, b) || policy.Contains(b, a) }

// rootAround returns a root that holds the path, or nil.
func rootAround(roots []policy.Place, path string) *policy.Place {
	for i, place := range roots {
		if policy.Contains(place.Dir, path) {
			return &roots[i]
		}
	}
	return nil
}

// relativeTo returns a host path as it is named from a folder, and whether it is that folder or lies inside it.
func relativeTo(folder confine.Folder, path string) (relative string, isInside bool) {
	relative, err := filepath.Rel(folder.HostPath(), path)
	return relative, err == nil && filepath.IsLocal(relative)
}
