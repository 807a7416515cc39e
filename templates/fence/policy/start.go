package policy

import (
	"slices"
	"strings"
)

// start finds the place at which a slash-separated path begins. It returns the top
// of that place and the rest of the path. The node is nil if no place in reach fits.
func (r *Reach) start(path string) (top *node, rest []string) {
	for _, place := range r.places {
		if below, ok := cutMount(path, place); ok {
			return place.top, split(below)
		}
	}
	path = r.expandHome(path)
	if isRooted(path) {
		return r.innermost(path, func(place *compiledPlace) bool { return !place.isMounted() })
	}
	// A relative path starts in the tool's first place. A mounted one must be named in full.
	if len(r.places) == 0 || r.places[0].isMounted() {
		return nil, nil
	}
	return r.places[0].top, split(path)
}

// cutMount returns what follows the place's mount in the path, and whether the path starts with that mount.
func cutMount(path string, place *compiledPlace) (rest string, ok bool) {
	if !place.isMounted() {
		return "", false
	}
	rest, ok = strings.CutPrefix(path, place.Root.Mount)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// expandHome replaces a leading "~" element of a slash-separated path.
func (r *Reach) expandHome(path string) string {
	if rest, ok := cutHome(path); ok {
		return r.layout.home + "/" + rest
	}
	return path
}

// innermost finds the deepest eligible place in reach that holds an absolute path, under its real
// name or its alias. It returns the top of that place, or nil, and the rest of the path.
func (r *Reach) innermost(path string, eligible func(*compiledPlace) bool) (top *node, rest []string) {
	elements := splitAbsolute(path)
	longest := 0
	for _, place := range r.places {
		for _, spelling := range [][]string{place.elements, place.aliasElements} {
			if len(spelling) > longest && hasPrefix(elements, spelling) && eligible(place) {
				top = place.top
				longest = len(spelling)
			}
		}
	}
	return top, elements[longest:]
}

// sibling follows a path such as "../B/b.txt" to another folder of the same root, or returns nil.
// A root's folder holds no link, so the text says where ".." leads and nothing outside is looked at.
// Only a built-in may do this: a declared parameter may have a pattern that keeps it to relative paths.
func (r *Reach) sibling(start *node, elements []string) (top *node, rest []string) {
	from := start.owner
	if !r.can.BuiltIn || from.isMounted() {
		return nil, nil
	}
	stepsUp := 0
	for stepsUp < len(elements) && elements[stepsUp] == ".." {
		stepsUp++
	}
	// A path that stays inside an outer root is followed step by step.
	outermost := start.enclosing[0]
	if stepsUp <= len(from.elements)-len(outermost.elements) {
		return nil, nil
	}
	above := from.elements[:max(len(from.elements)-stepsUp, 1)]
	path := strings.Join(slices.Concat(above, elements[stepsUp:]), "/") + "/"
	return r.innermost(path, func(place *compiledPlace) bool { return place.Root == from.Root && place != from })
}

// inMissingRoot reports whether a sent path lies in a root of the tool whose folder was not there at start-up.
func (r *Reach) inMissingRoot(path string) bool {
	path = r.expandHome(path)
	if !isRooted(path) {
		return false
	}
	elements := splitAbsolute(path)
	return slices.ContainsFunc(r.layout.places, func(place *compiledPlace) bool {
		return r.wasMissing(place) && place.isNamedBy(elements)
	})
}

// isNamedBy reports whether the elements of an absolute path start with a name that clients may use for the place.
func (p *compiledPlace) isNamedBy(elements []string) bool {
	if p.isMounted() {
		return hasPrefix(elements, splitAbsolute(p.Root.Mount))
	}
	if p.aliasElements != nil && hasPrefix(elements, p.aliasElements) {
		return true
	}
	return hasPrefix(elements, p.elements)
}
