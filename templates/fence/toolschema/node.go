// Package toolschema reads the JSON Schema of another server's tool, validates values
// against it, and writes it again in a form that clients take. It does no I/O.
//
// [Parse] turns any draft from 4 to 2020-12 into a graph of nodes with the keywords of
// 2020-12. github.com/google/jsonschema-go validates, but never sees the text itself: it would
// round large numbers, reject a look-ahead, and overflow the stack on a circular reference.
package toolschema

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the schema of a tool's arguments or of its result. It is safe for concurrent use.
type Schema struct {
	Root *Node
	// Params are the keys that the root declares, also behind a reference or a combinator, in its own order.
	Params []Property

	nodes []*Node
	// validator compiles the schema on first use.
	validator func() (*jsonschema.Resolved, error)
	// patternSizes has the number of instructions of each pattern that is run. It is set when the schema is compiled.
	patternSizes map[string]int
}

// Property is one declared key of an object.
type Property struct {
	Name     string
	Node     *Node
	Required bool
}

// Node is a schema or a subschema.
type Node struct {
	keywords []keyword
	// id is the node's index in its schema. A view from [Node.Flat] has that of the node that it shows.
	id int
	// label names the node where it is written as a definition.
	label string
	// isFalse marks the schema "false". Its keywords say the same.
	isFalse bool
	// recursive marks a node whose $ref leads back to it.
	recursive bool
}

// keyword has either a value or subschemas.
type keyword struct {
	name     string
	value    *Value
	children []child
}

// child is a subschema. It has a name if its keyword holds an object of them.
type child struct {
	name string
	node *Node
}

// form is what a keyword holds.
type form uint8

const (
	formAnnotation form = iota + 1
	formData
	formNumber
	formCount
	formSchema
	formSchemaList
	formSchemaMap
)

// forms has every keyword that is kept. Others, such as x-mcp-header, constrain nothing and are dropped.
var forms = map[string]form{
	"title": formAnnotation, "description": formAnnotation, "default": formAnnotation, "examples": formAnnotation,
	"format": formAnnotation, "deprecated": formAnnotation, "readOnly": formAnnotation, "writeOnly": formAnnotation,
	"contentEncoding": formAnnotation, "contentMediaType": formAnnotation,

	"type": formData, "enum": formData, "const": formData, "pattern": formData,
	"uniqueItems": formData, "required": formData, "dependentRequired": formData,

	"minimum": formNumber, "maximum": formNumber, "multipleOf": formNumber,
	"exclusiveMinimum": formNumber, "exclusiveMaximum": formNumber,

	"minLength": formCount, "maxLength": formCount, "minItems": formCount, "maxItems": formCount,
	"minContains": formCount, "maxContains": formCount, "minProperties": formCount, "maxProperties": formCount,

	"$ref": formSchema, "not": formSchema, "if": formSchema, "then": formSchema, "else": formSchema,
	"items": formSchema, "contains": formSchema, "unevaluatedItems": formSchema,
	"additionalProperties": formSchema, "propertyNames": formSchema, "unevaluatedProperties": formSchema,

	"allOf": formSchemaList, "anyOf": formSchemaList, "oneOf": formSchemaList, "prefixItems": formSchemaList,

	"properties": formSchemaMap, "patternProperties": formSchemaMap, "dependentSchemas": formSchemaMap,
}

// appliesInPlace reports whether the keyword's subschemas apply to the same value as its own node.
func (k keyword) appliesInPlace() bool {
	switch k.name {
	case "$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas":
		return true
	}
	return false
}

func (n *Node) keyword(name string) keyword {
	for _, k := range n.keywords {
		if k.name == name {
			return k
		}
	}
	return keyword{}
}

// Has reports whether the node has any of the keywords.
func (n *Node) Has(names ...string) bool {
	return slices.ContainsFunc(n.keywords, func(k keyword) bool { return slices.Contains(names, k.name) })
}

// Value returns the value of a keyword that holds no subschema, or nil.
func (n *Node) Value(name string) *Value { return n.keyword(name).value }

// Child returns the first subschema of a keyword, or nil.
func (n *Node) Child(name string) *Node {
	if children := n.keyword(name).children; len(children) > 0 {
		return children[0].node
	}
	return nil
}

// Children returns the subschemas of a keyword.
func (n *Node) Children(name string) []*Node {
	var nodes []*Node
	for _, c := range n.keyword(name).children {
		nodes = append(nodes, c.node)
	}
	return nodes
}

// IsFalse reports whether the node is there and is the schema "false", which accepts nothing.
func (n *Node) IsFalse() bool { return n != nil && n.isFalse }

// Types returns the types that the node itself names.
func (n *Node) Types() []Kind {
	var kinds []Kind
	for _, name := range texts(n.Value("type")) {
		kinds = append(kinds, Kind(name))
	}
	return kinds
}

// Required returns the keys that the node itself requires.
func (n *Node) Required() []string { return texts(n.Value("required")) }

// Properties returns the keys that the node itself declares.
func (n *Node) Properties() []Property {
	isRequired := map[string]bool{}
	for _, name := range n.Required() {
		isRequired[name] = true
	}
	var properties []Property
	for _, c := range n.keyword("properties").children {
		properties = append(properties, Property{Name: c.name, Node: c.node, Required: isRequired[c.name]})
	}
	return properties
}

// texts returns a string, or the strings of an array.
func texts(v *Value) []string {
	if v == nil {
		return nil
	}
	if v.Kind == String {
		return []string{v.Text}
	}
	all := make([]string, len(v.Items))
	for i, item := range v.Items {
		all[i] = item.Text
	}
	return all
}

// newNode adds a node to the schema.
func (s *Schema) newNode(keywords ...keyword) *Node {
	n := &Node{id: len(s.nodes), keywords: keywords}
	s.nodes = append(s.nodes, n)
	return n
}
