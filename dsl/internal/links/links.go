// Package links resolves the links in a path on this machine, also if the path does not exist yet.
package links

import "path/filepath"

// Follow resolves as much of an absolute path as exists.
func Follow(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	return FollowToName(path)
}

// FollowToName resolves the links before the last element of an absolute path.
func FollowToName(path string) string {
	return filepath.Join(Follow(filepath.Dir(path)), filepath.Base(path))
}
