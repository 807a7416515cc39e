package dsl

import (
	"cmp"
	"maps"
	"slices"
)

// Language describes what a policy may hold, for an editor or a manual.
type Language struct {
	// Blocks are the types of top-level blocks.
	Blocks []Block
	// Functions are names, in alphabetical order.
	Functions []string
	// Presets has the patterns of each preset, by its name without "preset.".
	Presets map[string][]string
}

// Block describes a type of block.
type Block struct {
	Name string
	// Help is a sentence or two of Markdown. Its links are relative to the manual's folder.
	Help string
	// Label says what the block's one label is, such as "name". It is empty if the block has none.
	Label string
	// LabelChoices, if there are any, are the only labels allowed.
	LabelChoices []string
	// Repeats is whether more than one such block may stand in the same place.
	Repeats bool
	// AnyAttribute is whether the policy chooses the names of the attributes, as in locals.
	AnyAttribute bool
	// Attributes are those of the type of block, wherever it stands. The decoder refuses some
	// of them in some places, such as ok_exit in an upstream, or omit in a command's parameter.
	Attributes []Attribute
	// Blocks are the other types of blocks that may stand inside it.
	Blocks []Block
	// Recursive is whether blocks of its own type may stand inside it too.
	Recursive bool
}

// Attribute describes an attribute of a block.
type Attribute struct {
	Name string
	// Help is a sentence or two of Markdown. Its links are relative to the manual's folder.
	Help string
	// Type is the type of the value, or of each item if List is set.
	Type ValueType
	List bool
	// Alternative is Markdown that names what the attribute takes besides a value of its Type, such as "list of hosts".
	Alternative string
	// RefersTo is the type of block that a [ValueReference] names, such as "root".
	RefersTo string
	// Choices, if there are any, are the only strings or type names allowed.
	Choices []string
	// Default, Min and Max are HCL expressions. Each is empty if the attribute has no fixed one.
	Default string
	Min     string
	Max     string
}

// ValueType is the type of an attribute's value.
type ValueType string

// The types of values, each with an example.
const (
	ValueString    ValueType = "string"    // "text"
	ValueBool      ValueType = "bool"      // true
	ValueInteger   ValueType = "integer"   // 32
	ValueNumber    ValueType = "number"    // 0.5
	ValueSize      ValueType = "size"      // "64KiB"
	ValueDuration  ValueType = "duration"  // "30s"
	ValueRate      ValueType = "rate"      // "30/1m"
	ValueReference ValueType = "reference" // root.work
	ValueObject    ValueType = "object"    // { name = "text" }
	ValueTypeName  ValueType = "type"      // list(string)
	ValueAny       ValueType = "any"       // Its type depends on another attribute.
)

// Describe returns the language as the decoder declares it. The result is a copy, so changing it has no effect on decoding.
func Describe() Language {
	language := Language{
		Blocks:    policyFile.describe().Blocks,
		Functions: slices.Sorted(maps.Keys(pureFunctions(newStandIns(nil)))),
		Presets:   map[string][]string{},
	}
	for name, patterns := range presets {
		language.Presets[name] = slices.Clone(patterns)
	}
	return language
}

func (t *blockType) describe() Block {
	block := Block{
		Name:         t.name,
		Help:         t.help,
		Label:        t.label,
		LabelChoices: slices.Clone(t.labelChoices),
		Repeats:      t.repeats,
		AnyAttribute: t.anyAttribute,
		Recursive:    t.recursive,
	}
	for _, declared := range t.attributes {
		described := declared.Attribute
		described.Choices = slices.Clone(described.Choices)
		block.Attributes = append(block.Attributes, described)
	}
	for _, inner := range t.blocks {
		described := inner.describe()
		described.Help = cmp.Or(t.innerHelp[inner.name], described.Help)
		block.Blocks = append(block.Blocks, described)
	}
	return block
}
