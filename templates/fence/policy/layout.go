package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
)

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
	home   string
	places []*compiledPlace
	// byRoot has the places of each root, in the same order.
	byRoot map[string][]*compiledPlace
}

// compiledPlace is a Place with its path split and its patterns compiled.
type compiledPlace struct {
	Place
	// elements are those of Dir, and keys are the same after [Fold].
	elements []string
	keys     []string
	// aliasElements are those of Alias, or nil.
	aliasElements []string

	deny    *Patterns
	protect *Patterns
	ignore  *Patterns

	// top is the node of the place's own folder.
	top *node
	// binaryKeys are the folded elements of the server's own file, or nil.
	binaryKeys []string
}

// Layout places each root where the policy's text puts it.
func (p *Policy) Layout(site Site) (*Layout, error) {
	places := make([]Place, len(p.Roots))
	for i := range p.Roots {
		places[i] = Place{Root: &p.Roots[i], Dir: site.Expand(p.Roots[i].Path)}
	}
	return NewLayout(site.Home, places)
}

// NewLayout arranges the places. It fails if two of them overlap in such a way
// that a path could belong to either.
func NewLayout(home string, places []Place) (*Layout, error) {
	layout := &Layout{home: filepath.ToSlash(home), byRoot: map[string][]*compiledPlace{}}
	for _, given := range places {
		name := given.Root.Name
		place := newPlace(given)
		if err := place.compilePatterns(layout.places); err != nil {
			return nil, fmt.Errorf("root %q: %w", name, err)
		}
		for _, other := range layout.places {
			if err := cmp.Or(checkNesting(place, other), checkNesting(other, place)); err != nil {
				return nil, err
			}
		}
		layout.places = append(layout.places, place)
		layout.byRoot[name] = append(layout.byRoot[name], place)
	}
	for _, place := range layout.places {
		place.top = layout.topNode(place)
	}
	return layout, nil
}

// ProtectBinary protects the server's own file, which the client would run unguarded at its next start.
func (l *Layout) ProtectBinary(path string) {
	for _, place := range l.places {
		place.binaryKeys = foldedElements(path)
	}
}

func newPlace(given Place) *compiledPlace {
	place := &compiledPlace{Place: given}
	if given.Root.StoreKind() == StoreFolder {
		place.elements = splitAbsolute(filepath.ToSlash(given.Dir))
		place.keys = foldedElements(given.Dir)
	} else {
		// No folder is on a volume named "store", so a store never nests with one.
		place.Dir = ""
		place.elements = []string{"store", given.Root.Name}
		place.keys = place.elements
	}
	if given.Alias != "" {
		place.aliasElements = splitAbsolute(filepath.ToSlash(given.Alias))
	}
	return place
}

// compilePatterns compiles the lists of the place's root, or shares them with an earlier place of that root.
func (p *compiledPlace) compilePatterns(earlier []*compiledPlace) error {
	for _, other := range earlier {
		if other.Root == p.Root {
			p.deny = other.deny
			p.protect = other.protect
			p.ignore = other.ignore
			return nil
		}
	}
	var err error
	p.deny, err = CompilePatterns(p.Root.Deny)
	if err != nil {
		return err
	}
	p.protect, err = CompilePatterns(p.Root.Protect)
	if err != nil {
		return err
	}
	p.ignore, err = CompilePatterns(p.Root.Ignore)
	return err
}

// isMounted reports whether clients know the place by a mount, and must not learn its host path.
func (p *compiledPlace) isMounted() bool { return p.Root.Mount != "" }

// checkNesting returns an error if inner lies in outer in a way that is not allowed.
func checkNesting(outer, inner *compiledPlace) error {
	var problem string
	switch {
	case !hasPrefix(inner.keys, outer.keys):
		return nil
	case !hasPrefix(inner.elements, outer.elements):
		problem = "differ only in letter case or Unicode form, so they may overlap; spell them alike"
	case len(inner.elements) == len(outer.elements):
		problem = "are the same folder; give each a folder of its own"
	case inner.isMounted() || outer.isMounted():
		problem = "overlap, and a mounted root cannot; move one of them"
	default:
		return nil
	}
	return fmt.Errorf("roots %q (%s) and %q (%s) %s", outer.Root.Name, outer.Dir, inner.Root.Name, inner.Dir, problem)
}

// topNode returns the node of the place's own folder. It walks down from the
// outermost place around it, so that the patterns of every enclosing root apply.
func (l *Layout) topNode(place *compiledPlace) *node {
	outermost := place
	for _, other := range l.places {
		if hasPrefix(outermost.elements, other.elements) {
			outermost = other
		}
	}
	current := &node{owner: outermost, enclosing: []*compiledPlace{outermost}, level: len(outermost.keys)}
	for _, other := range l.places {
		if other != outermost && hasPrefix(other.elements, outermost.elements) {
			current.nested = append(current.nested, other)
		}
	}
	for _, name := range place.elements[len(outermost.elements):] {
		current = current.child(name)
	}
	return current
}
