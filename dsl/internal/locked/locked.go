// Package locked derives the parameters of an upstream's tool from its locked definition.
package locked

import (
	"errors"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// Param is a locked parameter, or a field of one.
type Param struct {
	// Param is the parameter of a tool whose policy says nothing about it. It has Name, Type, List, Fields,
	// Optional and perhaps Example. It has no constraint, default or description: those stay in the schema.
	// A union, a nullable type, an open object, a recursive reference and a list of any of these are TypeJSON.
	policy.Param
	// Plain is what a policy narrows. For a nullable type, or a list of nullable items, it is the
	// parameter without null, such as a list of strings. For any other it equals Param.
	Plain policy.Param
	// Nested has an entry for each of Plain.Fields, in the same order.
	Nested []Param
	// Locked is what the schema states.
	Locked Facts

	schema *toolschema.Schema
	node   *toolschema.Node
	// item is the schema of one item if Plain is a list, and otherwise node.
	item *toolschema.Node
}

// Facts are what a schema states of a parameter. For a list, all but the first two are about one item.
// They are for messages and for comparing bounds. Only [Param.Accepts] knows all of the schema.
type Facts struct {
	Description string
	// Default is what the upstream says that it uses if the parameter is left out. It may be null.
	Default policy.JSON
	// Enum has the choices, or the one constant.
	Enum     []policy.JSON
	Min, Max policy.JSON
	// MinExclusive and MaxExclusive say that the bound itself is refused.
	MinExclusive, MaxExclusive bool
	// MinLength and MaxLength count characters. Zero sets no limit.
	MinLength, MaxLength int
	// Pattern is in the upstream's syntax, and need match only a part of a string.
	Pattern string
}

// Params returns the top-level parameters, sorted by name. There are none if the definition fails [policy.Definition.Check].
func Params(d policy.Definition) []Param {
	if d.Check() != nil {
		return nil
	}
	schema, _ := toolschema.Cached(string(d.InputSchema)) // Check has parsed it.
	return deriver{schema: schema, examples: newExamples(schema)}.params(schema.Params)
}

// Accepts returns how a value fails the locked schema of the parameter, or nil.
// The error completes a sentence that starts with the value, as in "must be at most 10".
func (p Param) Accepts(value policy.JSON) error { return p.validate(p.node, value) }

// AcceptsItem is [Param.Accepts] for one item if Plain is a list, and the same as it otherwise.
func (p Param) AcceptsItem(value policy.JSON) error { return p.validate(p.item, value) }

func (p Param) validate(n *toolschema.Node, value policy.JSON) error {
	// This is the check that a fixed value gets in each call.
	if err := (&policy.Param{Name: p.Name, Type: policy.TypeJSON}).Check(value); err != nil {
		return errors.New("cannot be sent: " + err.Error())
	}
	tree, err := toolschema.Decode(string(value))
	// The zero Param has no schema, and so accepts any value.
	if err != nil || p.schema == nil {
		return err
	}
	violation := p.schema.Validate(n, tree)
	switch {
	case violation == nil:
		return nil
	case violation.Path != "":
		return errors.New("has a part that is not valid: " + violation.Error())
	}
	return violation
}

// deriver derives the parameters of one schema.
type deriver struct {
	schema   *toolschema.Schema
	examples *examples
}

func (d deriver) params(properties []toolschema.Property) []Param {
	var params []Param
	for _, property := range properties {
		if !property.Node.IsFalse() {
			params = append(params, d.param(property))
		}
	}
	slices.SortFunc(params, func(a, b Param) int { return strings.Compare(a.Name, b.Name) })
	return params
}

func (d deriver) param(property toolschema.Property) Param {
	p := Param{schema: d.schema, node: property.Node, item: property.Node}
	anyValue := policy.Param{Name: property.Name, Type: policy.TypeJSON, Optional: !property.Required}
	p.Plain = anyValue
	whole, nullable := property.Node.Flat()
	item := whole
	if items := itemsOf(whole); items != nil {
		if flat, nullableItems := items.Flat(); typeOf(flat) != policy.TypeJSON {
			p.Plain.List = true
			p.item = items
			item = flat
			nullable = nullable || nullableItems
		}
	}
	p.Plain.Type = typeOf(item)
	p.Locked = factsOf(whole, item)
	if p.Plain.Type == policy.TypeObject {
		p.Nested = d.params(item.Properties())
		for _, field := range p.Nested {
			p.Plain.Fields = append(p.Plain.Fields, field.Param)
		}
	}
	p.Plain.Example = d.examples.unlessGuessed(p.Plain, property.Node)
	p.Param = p.Plain
	if nullable {
		p.Param = anyValue
		p.Example = d.examples.unlessGuessed(anyValue, property.Node)
	}
	return p
}

// itemsOf returns the schema that every item of an array has. It is nil for a tuple, and for what is no array.
func itemsOf(n *toolschema.Node) *toolschema.Node {
	if kindOf(n) != toolschema.Array || n.Has("prefixItems") {
		return nil
	}
	return n.Child("items")
}

// typeOf returns the type of a flat node. An array is TypeJSON.
func typeOf(n *toolschema.Node) policy.Type {
	switch kindOf(n) {
	case toolschema.String:
		return policy.TypeString
	case toolschema.Integer:
		return policy.TypeInteger
	case toolschema.Number:
		return policy.TypeNumber
	case toolschema.Boolean:
		return policy.TypeBool
	case toolschema.Object:
		if isClosed(n) {
			return policy.TypeObject
		}
	}
	return policy.TypeJSON
}

// kindOf returns the one type that a flat node allows, or "" if there may be several.
func kindOf(n *toolschema.Node) toolschema.Kind {
	kinds := n.Types()
	if len(kinds) == 0 {
		for _, choice := range choicesOf(n) {
			kinds = append(kinds, choice.Kind)
		}
	}
	kinds = slices.Compact(kinds)
	if len(kinds) != 1 {
		return ""
	}
	return kinds[0]
}

// isClosed reports whether the properties of an object are all the keys that it is meant to have.
func isClosed(n *toolschema.Node) bool {
	if n.Has("patternProperties", "$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas") {
		return false
	}
	isDeclared := map[string]bool{}
	for _, property := range n.Properties() {
		isDeclared[property.Name] = true
	}
	if isDeclared[""] || slices.ContainsFunc(n.Required(), func(name string) bool { return !isDeclared[name] }) {
		return false
	}
	for _, keyword := range []string{"additionalProperties", "unevaluatedProperties"} {
		if n.Has(keyword) {
			return n.Child(keyword).IsFalse()
		}
	}
	// Some servers write "properties": {} for an object that takes any keys.
	return len(isDeclared) > 0
}

// choicesOf returns the values of const or enum.
func choicesOf(n *toolschema.Node) []*toolschema.Value {
	if constant := n.Value("const"); constant != nil {
		return []*toolschema.Value{constant}
	}
	if choices := n.Value("enum"); choices != nil {
		return choices.Items
	}
	return nil
}
