package dsl

import "github.com/hashicorp/hcl/v2"

// policyFile declares the top level of a file.
var policyFile = &blockType{
	name: "policy",
	blocks: []*blockType{
		serverBlock, rootBlock, secretBlock, sandboxBlock, modeBlock, upstreamBlock, toolBlock, resourceBlock, promptBlock, roleBlock, testBlock,
		variableBlock, environmentBlock, localsBlock, importBlock,
		limitsBlock, auditBlock, httpBlock, telemetryBlock,
	},
}

// blockType declares a type of block. [Block] explains its fields.
type blockType struct {
	name         string
	help         string
	label        string
	labelChoices []string
	repeats      bool
	anyAttribute bool
	blocks       []*blockType
	recursive    bool
	// innerHelp replaces the help of inner blocks that mean something else here, by their names.
	innerHelp map[string]string
	// attributes is filled by [blockType.declare], while the package's variables are initialized.
	attributes []*attribute
}

// attribute is the part that all declarations of attributes share.
//
// Each type of value has a Go type that embeds it, such as textAttribute, and a method of blockType
// that declares one, such as text. A decoder gets a value from the read method of that Go type. So code
// that reads an undeclared attribute, or reads one as another type, does not compile.
// The untyped methods of body that read methods are built on are closed to other code by a test.
//
// Every read method keeps the same contract. An attribute that is absent or null gives its default,
// or else the zero value. So does one with a wrong value, which is also reported.
type attribute struct {
	Attribute
	owner *blockType
	// takesSecret is whether the value may be or hold a reference to a secret.
	takesSecret bool
}

// anyAttribute is the declaration of an attribute of any type.
type anyAttribute interface {
	declaration() *attribute
}

func (a *attribute) declaration() *attribute { return a }

// declare adds an attribute to the block. The manual lists attributes in the order of these calls. That is
// the order of the source as long as a declaration refers to no package-level variable but its own block.
func (t *blockType) declare(description Attribute) *attribute {
	declared := &attribute{Attribute: description, owner: t}
	t.attributes = append(t.attributes, declared)
	return declared
}

// schema tells HCL which names a block of this type may hold.
func (t *blockType) schema() *hcl.BodySchema {
	schema := &hcl.BodySchema{Attributes: make([]hcl.AttributeSchema, len(t.attributes))}
	for i, declared := range t.attributes {
		schema.Attributes[i].Name = declared.Name
	}
	for _, inner := range t.blocks {
		schema.Blocks = append(schema.Blocks, inner.header())
	}
	if t.recursive {
		schema.Blocks = append(schema.Blocks, t.header())
	}
	return schema
}

func (t *blockType) header() hcl.BlockHeaderSchema {
	header := hcl.BlockHeaderSchema{Type: t.name}
	if t.label != "" {
		header.LabelNames = []string{t.label}
	}
	return header
}

// inner returns the type of that name among the blocks that may stand inside this one, or nil.
func (t *blockType) inner(name string) *blockType {
	for _, inner := range t.blocks {
		if inner.name == name {
			return inner
		}
	}
	return nil
}
