package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// A field is a param or an output block. This file has what the two share: a name, a type, and fields inside an object.

// decodeFields decodes the inner blocks of type t, which is paramBlock or outputBlock.
func decodeFields(b *body, t *blockType, decode func(*body) policy.Param) []policy.Param {
	var fields []policy.Param
	declared := map[string]hcl.Range{}
	for _, block := range b.blocksOf(t) {
		name := block.Labels[0]
		if first, twice := declared[name]; twice {
			b.problems.duplicate(t.name, name, block.DefRange, first)
			continue
		}
		declared[name] = block.DefRange
		b.problems.checkPlainLabel(block)
		fields = append(fields, decodeField(b, t, block, decode))
	}
	return fields
}

// decodeField decodes one field, unless an earlier build has shown that it is the same in every environment.
func decodeField(outer *body, t *blockType, block *hcl.Block, decode func(*body) policy.Param) policy.Param {
	if field, found := outer.doc.constantFields[block.Body]; found {
		return field
	}
	lookUpsBefore := outer.scope.lookUps
	b := outer.open(t, block, outer.address+"."+t.name+"."+block.Labels[0])
	field := decode(b)
	outer.dependOn(b)
	refersToNothing := outer.scope.lookUps == lookUpsBefore
	if b.valid() && refersToNothing {
		outer.doc.constantFields[block.Body] = field
	}
	return field
}

// typesOfParams returns every type, in the order in which messages list them.
func typesOfParams() []policy.Type {
	return []policy.Type{policy.TypeString, policy.TypeInteger, policy.TypeNumber, policy.TypeBool, policy.TypePath, policy.TypeObject}
}

func typesOfOutputs() []policy.Type {
	return slices.DeleteFunc(typesOfParams(), func(t policy.Type) bool { return t == policy.TypePath })
}

func typeNames(types []policy.Type) []string {
	var names []string
	for _, t := range types {
		names = append(names, t.String())
	}
	return names
}

// fieldType is a type as it is written: string, or list(string).
type fieldType struct {
	item policy.Type
	list bool
}

// fieldTypeAttribute holds a fieldType, and is required. It is read as syntax, and never evaluated.
type fieldTypeAttribute struct{ *attribute }

func (t *blockType) fieldType(name string, offered []policy.Type, help string) fieldTypeAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueTypeName, Choices: typeNames(offered)}
	return fieldTypeAttribute{attribute: t.declare(description)}
}

// read takes every type, even one that is not offered, so that the caller can say why that one will not do.
// It returns false after a mistake.
func (a fieldTypeAttribute) read(b *body) (fieldType, bool) {
	written := b.syntax(a)
	if written == nil {
		b.require(a, "string")
		return fieldType{}, false
	}
	item := written.Expr
	call, _ := hcl.ExprCall(item) // It is nil for anything but a call.
	isList := call != nil && call.Name == "list" && len(call.Arguments) == 1
	if isList {
		item = call.Arguments[0]
	}
	name := hcl.ExprAsKeyword(item)
	for _, t := range typesOfParams() {
		if t.String() == name {
			return fieldType{item: t, list: isList}, true
		}
	}
	known := typeNames(typesOfParams())
	if name == "" || name == "list" {
		b.reportInvalid(a, "Write one of %s, without quotes, or a list of one, as in list(string).", strings.Join(known, ", "))
	} else {
		b.reportInvalid(a, "%s", Suggest(name, known))
	}
	return fieldType{}, false
}

// checkFields reports an object with no fields, and fields in anything but an object.
func (a fieldTypeAttribute) checkFields(b *body, p *policy.Param) {
	switch {
	case p.Type == policy.TypeObject && len(p.Fields) == 0:
		b.reportInvalid(a, "An object needs a %s block for each of its fields.", b.blockType.name)
	case p.Type != policy.TypeObject && len(p.Fields) > 0:
		b.reportInvalid(a, "Only an object, or a list(object), has %s blocks inside.", b.blockType.name)
	}
}
