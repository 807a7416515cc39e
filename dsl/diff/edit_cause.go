package diff

// This file follows references, to find the edits that can have changed a part of a policy.

import "slices"

// maxCauses bounds the edits that are kept for one part, so that the work for a change does not grow with the policy.
const maxCauses = 100

// causeFinder follows the references of one build in an outline that is marked with its edits.
type causeFinder struct {
	top *outline
	// environment is the build's block, or nil.
	environment *outline
	known       map[*outline][]*editedLine
}

// causes returns the edits of the parts and of all that their values come from, the nearest first. A part may be nil.
func (f *causeFinder) causes(parts ...*outline) []*editedLine {
	var all []*editedLine
	for _, part := range parts {
		if part != nil && len(all) < maxCauses {
			all = unique(append(all, f.causesOfOne(part)...))
		}
	}
	return all
}

func (f *causeFinder) causesOfOne(part *outline) []*editedLine {
	if edits, ok := f.known[part]; ok {
		return edits
	}
	// This ends a cycle, which a valid policy does not have.
	f.known[part] = nil
	edits := part.edits[:min(len(part.edits), maxCauses)]
	if !part.isRemoved {
		edits = slices.Concat(edits, f.causes(f.origins(part)...))
	}
	f.known[part] = edits[:min(len(edits), maxCauses)]
	return f.known[part]
}

// origins returns the parts that a part gets its value from.
func (f *causeFinder) origins(part *outline) []*outline {
	origins := slices.Clone(part.inner)
	if part.isLeaf {
		for _, names := range part.references() {
			origins = append(origins, f.resolve(part, names)...)
		}
	}
	if part.value != nil && part.outer.value == nil {
		origins = append(origins, f.defaults(part)...)
	}
	return origins
}

// resolve returns the parts that a reference in a value leads to. There are none for a block such as root.work.
func (f *causeFinder) resolve(from *outline, names []string) []*outline {
	switch {
	case len(names) < 2:
		return nil
	case names[0] == "var":
		return f.resolveVariable(names[1], names[2:])
	case names[0] == "local":
		scope := f.top
		if block := from.topLevel(); block.isA("import") {
			scope = block
		}
		return []*outline{descend(scope.find("local "+names[1]), names[2:])}
	case names[0] == "import" && len(names) > 2:
		block := f.top.find("import " + names[1])
		if source := block.find("source"); source != nil && len(source.edits) > 0 {
			// The other folder's lines differ from the old one's, but nobody edited them.
			return []*outline{source}
		}
		return []*outline{descend(block.find("local "+names[2]), names[3:])}
	}
	return nil
}

func (f *causeFinder) resolveVariable(name string, keys []string) []*outline {
	byDefault := descend(f.top.find("variable "+name).find("default"), keys)
	variables := f.environment.find("variables")
	if variables != nil && variables.isLeaf {
		// The object is computed, so it may or may not set the variable.
		return []*outline{variables, byDefault}
	}
	given := variables.find(name)
	if given == nil || given.isRemoved {
		return []*outline{given, byDefault}
	}
	return []*outline{descend(given, keys)}
}

// descend follows keys into an object, as far as it is written as one.
func descend(value *outline, keys []string) *outline {
	for _, key := range keys {
		if value.find(key) == nil {
			break
		}
		value = value.find(key)
	}
	return value
}

// defaults returns the attributes of the same name in the blocks that a tool or an upstream takes settings from.
// What a tool has from its upstream is already recorded at the upstream.
func (f *causeFinder) defaults(attribute *outline) []*outline {
	block := attribute.topLevel()
	if !block.isA("tool") && !block.isA("upstream") {
		return nil
	}
	defaults := []*outline{f.top.find("limits").find(attribute.name)}
	for _, sandbox := range f.referredBlocks(block.find("exec").find("sandbox")) {
		defaults = append(defaults, sandbox.find(attribute.name))
	}
	return defaults
}

// referredBlocks returns the blocks that a value names, such as sandbox.dev. The value may be nil.
func (f *causeFinder) referredBlocks(value *outline) []*outline {
	if value == nil || value.value == nil {
		return nil
	}
	var blocks []*outline
	for _, names := range value.references() {
		if len(names) == 2 {
			blocks = append(blocks, f.top.find(names[0]+" "+names[1]))
		}
	}
	return blocks
}
