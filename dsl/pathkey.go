package dsl

import (
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// pathKey is a path of the policy, prepared for many comparisons: absolute at [Nowhere], folded, and ending in a slash.
// Comparing keys gives the answers of [policy.Contains], which would prepare both paths again for each pair.
// The empty key stands for no path. It contains nothing, and nothing contains it.
type pathKey string

func keyOf(path string) pathKey {
	if path == "" {
		return ""
	}
	folded := policy.Fold(filepath.ToSlash(Nowhere.Expand(path)))
	return pathKey(strings.TrimSuffix(folded, "/") + "/")
}

// contains reports whether other is the same path, or lies below it.
func (k pathKey) contains(other pathKey) bool {
	return k != "" && strings.HasPrefix(string(other), string(k))
}

func (k pathKey) overlaps(other pathKey) bool { return k.contains(other) || other.contains(k) }
