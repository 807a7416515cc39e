package dsl

import "github.com/fencegen/fencegen/templates/fence/policy"

var handlerBlock = &blockType{
	name:   "handler",
	help:   "Makes the tool a [Go function](handlers.md).",
	blocks: []*blockType{outputBlock},
}

var outputBlock = &blockType{
	name:      "output",
	help:      "A field of a handler's typed result. With none, the result is text.",
	label:     "name",
	repeats:   true,
	recursive: true,
}

var (
	outputType = outputBlock.fieldType("type", typesOfOutputs(),
		"One of these, or `list(…)` of one. An `object` has `output` blocks inside. Required.")
	outputDescription = outputBlock.text("description", "For the model.")
	outputOptional    = outputBlock.flag("optional", "`true` lets a result leave it out.")
)

func decodeHandler(b *body) *policy.Handler {
	return &policy.Handler{Output: decodeFields(b, outputBlock, decodeOutput)}
}

func decodeOutput(b *body) policy.Param {
	p := policy.Param{
		Name:        b.label(),
		Description: outputDescription.read(b),
		Optional:    outputOptional.read(b),
	}
	written, ok := outputType.read(b)
	if !ok {
		return p
	}
	p.Type = written.item
	p.List = written.list
	p.Fields = decodeFields(b, outputBlock, decodeOutput)
	if p.Type == policy.TypePath {
		b.reportInvalid(outputType, "A result holds no guarded path. Use string.")
	} else {
		outputType.checkFields(b, &p)
	}
	return p
}

// MayBeAbsent reports whether a tool can be called with no value for the parameter.
func MayBeAbsent(p policy.Param) bool { return p.Optional && p.Default == "" }
