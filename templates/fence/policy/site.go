package policy

import (
	"path/filepath"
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

// Nested returns the roots that the policy's text puts inside the given one.
func (p *Policy) Nested(outer *Root) []string {
	if outer.Path == "" {
		return nil
	}
	outerKeys := foldedElements(Nowhere.Expand(outer.Path))
	var names []string
	for i := range p.Roots {
		inner := &p.Roots[i]
		if inner.Name == outer.Name || inner.Path == "" {
			continue
		}
		if hasPrefix(foldedElements(Nowhere.Expand(inner.Path)), outerKeys) {
			names = append(names, inner.Name)
		}
	}
	return names
}
