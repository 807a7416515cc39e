package diff

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// callMaker makes up the calls that a hint suggests, to one tool of the new policy under one grant.
// Each call has one value that may show the change. Its other values are chosen to pass.
type callMaker struct {
	hint  hint
	side  side
	tool  *policy.Tool
	reach *policy.Reach
}

// calls yields the arguments of each call, the plainest first.
func (m callMaker) calls(yield func(policy.JSON) bool) {
	if m.hint.args != "" {
		yield(m.hint.args)
		return
	}
	if m.tool.Resource != nil {
		m.resourceCalls(yield)
		return
	}
	if !m.isAboutPaths() && m.hint.slot == "" {
		if m.tool.Builtin == policy.ShellBuiltin && !yield(`{"command":"ls"}`) {
			return
		}
		for _, call := range sample.Calls(m.tool) {
			if m.hint.omitDefaults && !yield(call.Args("", nil)) {
				return
			}
			if !yield(call.Args("", m.passingPath)) {
				return
			}
		}
	}
	otherPaths := m.passingPath
	if m.hint.content != "" {
		otherPaths = m.pathForContent
	}
	for _, slot := range sample.Slots(m.tool) {
		for _, value := range m.valuesFor(slot) {
			if value == "" || !sample.Accepts(slot.Param, value) {
				continue
			}
			// Args puts a made-up item before the value in a list, which is only noise if the call passes without it.
			if slot.Param.List && slot.Name == slot.Param.Name && !yield(slot.ArgsWith("", otherPaths, map[string]policy.JSON{slot.Name: value})) {
				return
			}
			if !yield(slot.Args(value, otherPaths)) {
				return
			}
		}
	}
}

// isAboutPaths reports whether only a path can show the change.
func (m callMaker) isAboutPaths() bool { return m.hint.root != nil || m.hint.onlyWrites }

// valuesFor returns the values to try in a slot. There are none if the slot cannot show the change.
func (m callMaker) valuesFor(slot sample.Slot) []policy.JSON {
	h := m.hint
	isHinted := h.slot == "" || strings.HasPrefix(slot.Name+".", h.slot+".")
	takesContent := slot.Param.Fills != ""
	takesHintedPath := slot.Param.Type == policy.TypePath && (!h.onlyWrites || slot.Access != policy.Read)
	if m.tool.Builtin == policy.GitAddBuiltin && len(h.files) > 0 && !h.onlyWrites {
		takesHintedPath = slot.Name == policy.GitFilesParam
	}
	switch {
	case !isHinted, h.content != "" && !takesContent:
		return nil
	case h.content != "":
		return []policy.JSON{h.content}
	case len(h.values) > 0:
		return h.values
	case m.isAboutPaths() && !takesHintedPath:
		return nil
	}
	var values []policy.JSON
	if takesHintedPath {
		for _, path := range m.hintedPaths() {
			values = append(values, sample.String(path))
		}
	}
	// The parameter's constraints may refuse all of those, but they take its own sample.
	item, _ := sample.Item(slot.Param)
	return append(values, item)
}

// hintedPaths spells the files that the hint names. Where it names none, plain names stand in.
func (m callMaker) hintedPaths() []string {
	switch {
	case m.hint.root == nil:
		return m.plainPaths()
	case len(m.hint.files) == 0:
		return m.spellings(m.hint.root, m.plainNames(m.hint.root))
	}
	return m.spellings(m.hint.root, m.hint.files)
}

// pathForContent names the file to which the hint's content is written.
func (m callMaker) pathForContent(sample.Slot) string {
	return m.spellings(m.hint.root, m.plainNames(m.hint.root))[0]
}

// passingPath fills a path that the change is not about with one that the guard allows, if it finds one.
func (m callMaker) passingPath(slot sample.Slot) string {
	own := sample.Text(slot.Param)
	var candidates []string
	if slot.Param.Example != "" || slot.Param.Default != "" {
		candidates = append(candidates, own)
	}
	if m.followsAnotherPath(slot) {
		// With a name of its own, no file is moved onto itself.
		candidates = append(candidates, "other.txt")
	}
	candidates = append(candidates, m.plainPaths()...)
	for _, path := range candidates {
		_, refusal := m.reach.Resolve(path, slot.Access, nil)
		if refusal == nil && sample.Accepts(slot.Param, sample.String(path)) {
			return path
		}
	}
	return own
}

// followsAnotherPath reports whether the tool's first path parameter is another than the slot.
func (m callMaker) followsAnotherPath(slot sample.Slot) bool {
	for _, param := range m.tool.Parameters() {
		if param.Type == policy.TypePath {
			return param.Name != slot.Name
		}
	}
	return false
}

// plainPaths spells the plain names of each of the tool's roots.
func (m callMaker) plainPaths() []string {
	var paths []string
	for _, name := range m.tool.Roots {
		root := m.side.Root(name)
		paths = append(paths, m.spellings(root, m.plainNames(root))...)
	}
	return paths
}

// plainNames returns names that may be open in a root. Those that match its exceptions
// serve a root that denies all but a few. The last is "", for the root itself.
func (m callMaker) plainNames(root *policy.Root) []string {
	names := []string{exampleName, "example"}
	if takesFolder(m.tool) {
		slices.Reverse(names)
	}
	for _, text := range slices.Concat(root.Deny, root.Protect) {
		if !isException(text) {
			continue
		}
		pattern, _ := policy.ParsePattern(text) // The policy is valid.
		if name, ok := sample.Path(pattern); ok {
			names = append(names, name)
		}
	}
	return append(names, "")
}

// spellings returns each file of the root as a client could send it: all as relative paths
// if the root can be reached that way, and then all in full.
func (m callMaker) spellings(root *policy.Root, files []string) []string {
	var prefixes []string
	if relative, ok := m.relativeSpelling(root); ok {
		prefixes = append(prefixes, relative)
	}
	prefixes = append(prefixes, fullSpelling(root))
	var paths []string
	for _, prefix := range prefixes {
		for _, file := range files {
			paths = append(paths, strings.TrimPrefix(policy.Join(prefix, file), "./"))
		}
	}
	return paths
}

// relativeSpelling returns the path to a root from the tool's first root, if it is that one or lies in it.
func (m callMaker) relativeSpelling(root *policy.Root) (string, bool) {
	if len(m.tool.Roots) == 0 || root.Mount != "" {
		return "", false
	}
	base := m.side.Root(m.tool.Roots[0])
	relative, err := filepath.Rel(dirOf(base), dirOf(root))
	if err != nil || !filepath.IsLocal(relative) {
		return "", false
	}
	return filepath.ToSlash(relative), true
}

// fullSpelling returns the root's mount, or else its host path with "~" for the home folder.
func fullSpelling(root *policy.Root) string {
	full := cmp.Or(root.Mount, dirOf(root))
	if rest, ok := strings.CutPrefix(full+"/", dsl.Nowhere.Home+"/"); ok {
		return policy.Join("~", strings.TrimSuffix(rest, "/"))
	}
	return full
}
