package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// start finds the root at which a sent path begins, or nil.
func (r *Reach) start(path string) (*spot, []string) {
	for _, a := range r.areas {
		if rest, ok := strings.CutPrefix(path, a.Root.Mount); ok && a.Root.Mount != "" && (rest == "" || rest[0] == '/') {
			return a.top, split(rest)
		}
	}
	if path, rooted := r.absolute(path); rooted {
		return r.innermost(path, func(a *area) bool { return a.Root.Mount == "" })
	}
	if len(r.areas) == 0 || r.areas[0].Root.Mount != "" {
		return nil, nil
	}
	return r.areas[0].top, split(path)
}

// absolute returns a slash-separated path with a leading "~" replaced, and whether the result is absolute.
func (r *Reach) absolute(path string) (string, bool) {
	if rest, ok := cutHome(path); ok {
		path = r.layout.home + "/" + rest
	}
	return path, isRooted(path)
}

// inMissingRoot reports whether a sent path lies in a root of the tool whose folder was not there at start-up.
func (r *Reach) inMissingRoot(path string) bool {
	path, rooted := r.absolute(path)
	elements := splitAbsolute(path)
	return rooted && slices.ContainsFunc(r.layout.areas, func(a *area) bool {
		if a.Root.Mount != "" { // no client may learn the real path
			return r.misses(a) && hasPrefix(elements, splitAbsolute(a.Root.Mount))
		}
		return r.misses(a) && (hasPrefix(elements, a.elements) || a.alias != nil && hasPrefix(elements, a.alias))
	})
}

// sibling follows a path such as "../B/b.txt" to another folder of the same root, or returns nil.
// A root's folder holds no link, so the text says where ".." leads and nothing outside is looked at.
// Only a built-in may do this: a declared parameter may have a pattern that keeps it to relative paths.
func (r *Reach) sibling(start *spot, elements []string) (top *spot, rest []string) {
	from := start.owner
	if !r.tool.Abilities().BuiltIn || from.Root.Mount != "" {
		return nil, nil
	}
	ups := 0
	for ups < len(elements) && elements[ups] == ".." {
		ups++
	}
	// A path that stays inside an outer root is followed step by step.
	if ups <= len(from.elements)-len(start.within[0].elements) {
		return nil, nil
	}
	above := from.elements[:max(len(from.elements)-ups, 1)]
	path := strings.Join(slices.Concat(above, elements[ups:]), "/") + "/"
	return r.innermost(path, func(a *area) bool { return a.Root == from.Root && a != from })
}

func isRooted(path string) bool {
	return strings.HasPrefix(path, "/") || filepath.VolumeName(path) != ""
}

// innermost finds the eligible root that spells out the most of an absolute path.
func (r *Reach) innermost(path string, eligible func(*area) bool) (top *spot, rest []string) {
	elements, longest := splitAbsolute(path), 0
	for _, a := range r.areas {
		for _, spelling := range [][]string{a.elements, a.alias} {
			if len(spelling) > longest && hasPrefix(elements, spelling) && eligible(a) {
				top, longest = a.top, len(spelling)
			}
		}
	}
	return top, elements[longest:]
}
