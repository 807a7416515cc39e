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
	// places has the place of each root, by the root's name.
	places map[string]policy.Place
	// layout and reach are nil where the roots overlap so that the server would not start.
	layout *policy.Layout
	reach  *policy.Reach
	// answers has each result of permits, since rules ask the same for every tool.
	answers map[question]bool
}

type question struct {
	root, name string
	access     policy.Access
}

// newProber puts each root in the folder that locate gives for its path.
func newProber(p *policy.Policy, home string, locate func(string) string) prober {
	probe := prober{places: map[string]policy.Place{}, answers: map[question]bool{}}
	var places []policy.Place
	var names []string
	for i := range p.Roots {
		place := policy.Place{Root: &p.Roots[i], Dir: locate(p.Roots[i].Path)}
		probe.places[place.Root.Name] = place
		places = append(places, place)
		names = append(names, place.Root.Name)
	}
	if layout, err := policy.NewLayout(home, places); err == nil {
		probe.layout = layout
		// A tool with no kind has the worst abilities, so only the patterns hold it back.
		anyTool := &policy.Tool{Roots: names}
		writeAll := policy.Grant{Mode: &policy.Mode{Write: names}}
		probe.reach = layout.Reach(anyTool, writeAll)
	}
	return probe
}

// permits reports whether the patterns leave a name below the root open to the access.
func (p prober) permits(root, name string, access policy.Access) bool {
	if p.reach == nil {
		return false
	}
	asked := question{root: root, name: name, access: access}
	if answer, isKnown := p.answers[asked]; isKnown {
		return answer
	}
	place := p.places[root]
	_, refusal := p.reach.Resolve(policy.Join(filepath.ToSlash(place.Name()), name), access, nil)
	p.answers[asked] = refusal == nil
	return refusal == nil
}

// isDenied reports whether a pattern of an outer root puts the whole root out of reach.
func (p prober) isDenied(root string) bool {
	if p.layout == nil {
		return false
	}
	by := p.layout.Restriction(root, "")
	return by != nil && by.Denied
}

// canChange reports whether the tool is granted a change to the root, and no outer root's pattern takes that away.
func (p prober) canChange(t *liveTool, root string) bool {
	if !t.isGrantedWrite(root) {
		return false
	}
	isRestricted := p.layout != nil && p.layout.Restriction(root, "") != nil
	// Nothing shows that patterns bind a tool of an unknown kind.
	if !isRestricted || t.isUnknown() {
		return true
	}
	return slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return p.layout.Reach(t.Tool, g).Changes(root) })
}

// permitted returns those of the names that are open to the access.
func (p prober) permitted(root string, names []string, access policy.Access) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.permits(root, name, access) })
}

// innermostRoot returns the innermost root whose folder holds the file, and the file's path from it. The root is nil if there is none.
func (p prober) innermostRoot(file string) (root *policy.Root, relative string) {
	for _, place := range p.places {
		rest, isInside := below(place.Dir, file)
		if !isInside || !isFolder(place.Root) {
			continue
		}
		if root == nil || len(rest) < len(relative) {
			root = place.Root
			relative = rest
		}
	}
	return root, relative
}

func isFolder(root *policy.Root) bool { return root.StoreKind() == policy.StoreFolder }

// below returns the slash-separated path from a folder to something in it, in any letter case.
func below(dir, path string) (relative string, ok bool) {
	if !policy.Contains(dir, path) {
		return "", false
	}
	depth := len(splitPath(dir))
	return strings.Join(splitPath(path)[depth:], "/"), true
}

func splitPath(path string) []string {
	return strings.FieldsFunc(filepath.ToSlash(path), func(r rune) bool { return r == '/' })
}
