package lint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// prober asks the guard's own resolver about names, for a tool with every right.
// So patterns count by what they match, and those of a root around another count too.
type prober struct {
	places map[string]policy.Place
	// layout and reach are nil where the roots overlap so that the server would not start.
	layout *policy.Layout
	reach  *policy.Reach
}

// newProber puts each root in the folder that locate gives for its path.
func newProber(p *policy.Policy, home string, locate func(string) string) prober {
	probe := prober{places: map[string]policy.Place{}}
	var places []policy.Place
	var names []string
	for i := range p.Roots {
		place := policy.Place{Root: &p.Roots[i], Dir: locate(p.Roots[i].Path)}
		probe.places[place.Root.Name] = place
		places, names = append(places, place), append(names, place.Root.Name)
	}
	if layout, err := policy.NewLayout(home, places); err == nil {
		probe.layout = layout
		probe.reach = layout.Reach(&policy.Tool{Roots: names}, policy.Grant{Mode: &policy.Mode{Write: names}})
	}
	return probe
}

// permits reports whether the patterns leave a name below the root open to the access.
func (p prober) permits(root, name string, access policy.Access) bool {
	if p.reach == nil {
		return false
	}
	place := p.places[root]
	_, refusal := p.reach.Resolve(policy.Join(filepath.ToSlash(place.Name()), name), access, nil)
	return refusal == nil
}

// changes is liveTool.changes, less a nested root that an outer pattern restricts.
func (p prober) changes(t *liveTool, root string) bool {
	if !t.changes(root) {
		return false
	}
	if p.layout == nil || p.layout.Restriction(root, "") == nil {
		return true
	}
	return slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return p.layout.Reach(t.Tool, g).Changes(root) })
}

// permitted returns those of the names that are open to the access.
func (p prober) permitted(root string, names []string, access policy.Access) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.permits(root, name, access) })
}

// owner returns the innermost root that holds the file, and the file's path from it.
func (p prober) owner(file string) (root *policy.Root, relative string) {
	for _, place := range p.places {
		if rest, ok := below(place.Dir, file); ok && place.Root.Store == nil && (root == nil || len(rest) < len(relative)) {
			root, relative = place.Root, rest
		}
	}
	return root, relative
}

// below returns the slash-separated path from a folder to something in it, in any letter case.
func below(folder, path string) (relative string, ok bool) {
	if !policy.Contains(folder, path) {
		return "", false
	}
	elements := func(path string) []string {
		return strings.FieldsFunc(filepath.ToSlash(path), func(r rune) bool { return r == '/' })
	}
	return strings.Join(elements(path)[len(elements(folder)):], "/"), true
}
