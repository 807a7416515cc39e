package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Site is where a server starts: what "~" and relative root paths mean.
type Site struct {
	Home string
	Dir  string
	// Binary is the server's own file, if that is known.
	Binary string
}

// Nowhere is a site that no machine has. Its folders are deep enough for a root such as "../..".
var Nowhere = Site{Home: "/(home)/(user)", Dir: "/(a)/(b)/(c)/(d)/(start)"}

// Expand makes a root's path absolute. Only a leading "~" element is the home folder.
func (s Site) Expand(path string) string {
	if rest, ok := cutHome(filepath.ToSlash(path)); ok {
		return filepath.Join(s.Home, rest)
	}
	if isRooted(filepath.ToSlash(path)) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

// Contains reports whether an absolute path is the folder or lies below it, in
// any letter case or Unicode form.
func Contains(folder, path string) bool {
	return hasPrefix(splitAbsolute(Fold(filepath.ToSlash(path))), splitAbsolute(Fold(filepath.ToSlash(folder))))
}

func cutHome(path string) (rest string, ok bool) {
	return strings.TrimPrefix(path, "~"), path == "~" || strings.HasPrefix(path, "~/")
}

// Place is a root in one folder. A root whose env lists folders has several.
type Place struct {
	Root *Root
	// Dir is absolute and holds no link. A root in a store has none.
	Dir string
	// Alias is the folder as the operator spelled it, where links make that differ.
	Alias string
	// Missing marks a folder that is not there. It is out of every tool's reach,
	// so that a root around it cannot create it under looser rules.
	Missing bool
}

// Name returns the folder as clients know it.
func (p *Place) Name() string { return cmp.Or(p.Root.Mount, p.Dir) }

// Layout is all the places of a server, and how they nest.
type Layout struct {
	home  string
	areas []*area
}

// area is a Place prepared for matching.
type area struct {
	Place
	elements, keys, alias []string
	deny, protect, ignore *Patterns
	top                   *spot
	// binary is the keys of the server's own file.
	binary []string
}

// NewLayout checks that every path has one owner among the places.
func NewLayout(home string, places []Place) (*Layout, error) {
	layout := &Layout{home: filepath.ToSlash(home)}
	for _, place := range places {
		a, err := newArea(place)
		if err != nil {
			return nil, fmt.Errorf("root %q: %w", place.Root.Name, err)
		}
		for _, other := range layout.areas {
			if err := cmp.Or(checkNesting(a, other), checkNesting(other, a)); err != nil {
				return nil, err
			}
		}
		layout.areas = append(layout.areas, a)
	}
	for _, a := range layout.areas {
		a.top = layout.locate(a)
	}
	return layout, nil
}

// ProtectBinary protects the server's own file, which the client would run unguarded at its next start.
func (l *Layout) ProtectBinary(path string) {
	for _, a := range l.areas {
		a.binary = splitAbsolute(Fold(filepath.ToSlash(path)))
	}
}

func newArea(place Place) (*area, error) {
	dir := filepath.ToSlash(place.Dir)
	a := &area{Place: place, elements: splitAbsolute(dir), keys: splitAbsolute(Fold(dir))}
	if place.Root.Store != nil {
		// A volume of its own keeps a store apart from every folder.
		a.Dir, a.elements = "", []string{"store", place.Root.Name}
		a.keys = a.elements
	}
	if place.Alias != "" {
		a.alias = splitAbsolute(filepath.ToSlash(place.Alias))
	}
	var errs [3]error
	a.deny, errs[0] = CompilePatterns(place.Root.Deny)
	a.protect, errs[1] = CompilePatterns(place.Root.Protect)
	a.ignore, errs[2] = CompilePatterns(place.Root.Ignore)
	return a, errors.Join(errs[:]...)
}

func checkNesting(outer, inner *area) error {
	var problem string
	switch {
	case !hasPrefix(inner.keys, outer.keys):
		return nil
	case !hasPrefix(inner.elements, outer.elements):
		problem = "differ only in letter case or Unicode form, so they may overlap; spell them alike"
	case len(inner.elements) == len(outer.elements):
		problem = "are the same folder; give each a folder of its own"
	case inner.Root.Mount != "" || outer.Root.Mount != "":
		problem = "overlap, and a mounted root cannot; move one of them"
	default:
		return nil
	}
	return fmt.Errorf("roots %q (%s) and %q (%s) %s", outer.Root.Name, outer.Dir, inner.Root.Name, inner.Dir, problem)
}

// locate walks down to the area from the outermost one around it, and so
// gathers the rules of all that contain it.
func (l *Layout) locate(a *area) *spot {
	outermost := a
	for _, other := range l.areas {
		if hasPrefix(outermost.elements, other.elements) {
			outermost = other
		}
	}
	at := &spot{owner: outermost, within: []*area{outermost}, level: len(outermost.keys)}
	for _, other := range l.areas {
		if other != outermost && hasPrefix(other.elements, outermost.elements) {
			at.below = append(at.below, other)
		}
	}
	for _, name := range a.elements[len(outermost.elements):] {
		at = at.child(name)
	}
	return at
}

// splitAbsolute splits a slash-separated absolute path. The first element is
// the volume, which is empty except on Windows.
func splitAbsolute(path string) []string {
	volume := len(filepath.VolumeName(path))
	return append([]string{strings.ToUpper(path[:volume])}, split(path[volume:])...)
}

// split drops the elements that lead nowhere, and keeps "..".
func split(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(e string) bool { return e == "" || e == "." })
}

func hasPrefix(elements, prefix []string) bool {
	return len(elements) >= len(prefix) && slices.Equal(elements[:len(prefix)], prefix)
}
