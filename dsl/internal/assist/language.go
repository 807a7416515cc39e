package assist

import (
	"slices"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/dsl"
)

// language is read, and never changed.
var language = sync.OnceValue(dsl.Describe)

// anyFile stands for the top level of a file, whether it is a policy's or a ceiling's.
var anyFile = sync.OnceValue(func() *dsl.Block {
	file := &dsl.Block{Blocks: slices.Clone(language().Blocks)}
	for _, declared := range dsl.DescribeCeiling() {
		if blockIn(file, declared.Name) == nil {
			file.Blocks = append(file.Blocks, declared)
		}
	}
	return file
})

// blockIn returns the type of that name among the blocks that may stand in outer, or nil. Outer may be nil.
func blockIn(outer *dsl.Block, name string) *dsl.Block {
	if outer == nil {
		return nil
	}
	if outer.Recursive && outer.Name == name {
		return outer
	}
	for i := range outer.Blocks {
		if outer.Blocks[i].Name == name {
			return &outer.Blocks[i]
		}
	}
	return nil
}

// attributeIn returns the attribute of that name, or nil. Owner may be nil.
func attributeIn(owner *dsl.Block, name string) *dsl.Attribute {
	if owner == nil {
		return nil
	}
	for i := range owner.Attributes {
		if owner.Attributes[i].Name == name {
			return &owner.Attributes[i]
		}
	}
	return nil
}

// The declarations have no field for the facts below, but each is said in the same words wherever it holds.
// A test lists where each holds, so it fails if a sentence of help is reworded.

// isRequired reports whether a block of this type nearly always needs the attribute.
func isRequired(owner *dsl.Block, a dsl.Attribute) bool {
	isFolder := owner.Name == "root" && a.Name == "path" || owner.Name == "import" && a.Name == "source"
	// Most tests call a tool, and not a resource or a prompt.
	isSubject := owner.Name == "test" && a.Name == "tool"
	return isFolder || isSubject || strings.Contains(a.Help, "Required.") || strings.Contains(a.Help, "Required, except")
}

// fitsLabel reports whether a block with this label can have the attribute. A store "s3" has no path.
func fitsLabel(owner *dsl.Block, label string, a dsl.Attribute) bool {
	isForLabel := func(choice string) bool { return strings.HasPrefix(a.Help, "For `\""+choice+"\"`:") }
	if !slices.Contains(owner.LabelChoices, label) {
		return true
	}
	return isForLabel(label) || !slices.ContainsFunc(owner.LabelChoices, isForLabel)
}

// takesPatterns reports whether a preset is a fitting value.
func takesPatterns(a *dsl.Attribute) bool { return a.List && strings.HasPrefix(a.Help, "Patterns ") }
