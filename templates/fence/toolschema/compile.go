package toolschema

import (
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
)

// Compile prepares the schema for validation, which otherwise does so on first use.
func (s *Schema) Compile() error {
	_, err := s.validator()
	return err
}

// compile makes each node a definition named by its id. The validator can start only at its root,
// so the root is a switch that leads to the node that [addressed] names.
func (s *Schema) compile() (*jsonschema.Resolved, error) {
	s.patternSizes = s.runnablePatterns()
	cannotRun := func(pattern string) bool { return s.patternSizes[pattern] == 0 }
	view := s.loosen(func(k keyword) bool {
		// The validator divides floats, by which 0.07 is no multiple of 0.01.
		isFraction := k.name == "multipleOf" && !IsWhole(k.value.Text)
		return isFraction || k.hasPattern(cannotRun)
	})
	root := &jsonschema.Schema{
		Defs:        map[string]*jsonschema.Schema{},
		PrefixItems: []*jsonschema.Schema{referTo(s.Root)},
		Properties:  map[string]*jsonschema.Schema{},
	}
	for _, n := range s.nodes {
		compiled := &jsonschema.Schema{}
		for _, k := range view.keywords(n) {
			setKeyword(compiled, k)
		}
		id := strconv.Itoa(n.id)
		root.Defs[id] = compiled
		group := groupOf(n)
		if root.Properties[group] == nil {
			root.Properties[group] = &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{}}
		}
		root.Properties[group].Properties[id] = referTo(n)
	}
	return root.Resolve(nil)
}

// addressed wraps a value so that the compiled root applies the node to it.
func (s *Schema) addressed(n *Node, value *Value) any {
	if n.id == s.Root.id {
		return []any{value.native()}
	}
	return map[string]any{groupOf(n): map[string]any{strconv.Itoa(n.id): value.native()}}
}

// groupOf splits the switch in two levels, since the validator tries each property of an object in turn.
func groupOf(n *Node) string {
	const groupSize = 64
	return strconv.Itoa(n.id / groupSize)
}

const definitionsPath = "/$defs/"

func referTo(n *Node) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#" + definitionsPath + strconv.Itoa(n.id)}
}

func setKeyword(s *jsonschema.Schema, k keyword) {
	switch forms[k.name] {
	case formData:
		setData(s, k)
	case formNumber:
		setNumber(s, k)
	case formCount:
		*countFields(s)[k.name] = new(k.value.Int())
	case formSchema:
		target := referTo(k.children[0].node)
		if k.name == "$ref" {
			s.Ref = target.Ref
		} else {
			*schemaFields(s)[k.name] = target
		}
	case formSchemaList:
		list := listFields(s)[k.name]
		for _, c := range k.children {
			*list = append(*list, referTo(c.node))
		}
	case formSchemaMap:
		byName := map[string]*jsonschema.Schema{}
		for _, c := range k.children {
			byName[c.name] = referTo(c.node)
		}
		*mapFields(s)[k.name] = byName
	}
}

func setData(s *jsonschema.Schema, k keyword) {
	switch k.name {
	case "type":
		s.Types = texts(k.value)
	case "enum":
		s.Enum = k.value.native().([]any)
	case "const":
		s.Const = new(k.value.native())
	case "pattern":
		s.Pattern = k.value.Text
	case "uniqueItems":
		s.UniqueItems = k.value.IsTrue()
	case "required":
		s.Required = texts(k.value)
	case "dependentRequired":
		s.DependentRequired = map[string][]string{}
		for _, member := range k.value.Members {
			s.DependentRequired[member.Name] = texts(member.Value)
		}
	}
}

func setNumber(s *jsonschema.Schema, k keyword) {
	const down, up = -1, 1
	switch k.name {
	case "minimum":
		s.Minimum = floatBound(k.value.Text, down)
	case "exclusiveMinimum":
		s.ExclusiveMinimum = floatBound(k.value.Text, down)
	case "maximum":
		s.Maximum = floatBound(k.value.Text, up)
	case "exclusiveMaximum":
		s.ExclusiveMaximum = floatBound(k.value.Text, up)
	case "multipleOf":
		factor, _ := floatOf(k.value)
		s.MultipleOf = &factor
	}
}

func countFields(s *jsonschema.Schema) map[string]**int {
	return map[string]**int{
		"minLength": &s.MinLength, "maxLength": &s.MaxLength,
		"minItems": &s.MinItems, "maxItems": &s.MaxItems,
		"minContains": &s.MinContains, "maxContains": &s.MaxContains,
		"minProperties": &s.MinProperties, "maxProperties": &s.MaxProperties,
	}
}

func schemaFields(s *jsonschema.Schema) map[string]**jsonschema.Schema {
	return map[string]**jsonschema.Schema{
		"not": &s.Not, "if": &s.If, "then": &s.Then, "else": &s.Else,
		"items": &s.Items, "contains": &s.Contains, "unevaluatedItems": &s.UnevaluatedItems,
		"additionalProperties": &s.AdditionalProperties, "propertyNames": &s.PropertyNames,
		"unevaluatedProperties": &s.UnevaluatedProperties,
	}
}

func listFields(s *jsonschema.Schema) map[string]*[]*jsonschema.Schema {
	return map[string]*[]*jsonschema.Schema{"allOf": &s.AllOf, "anyOf": &s.AnyOf, "oneOf": &s.OneOf, "prefixItems": &s.PrefixItems}
}

func mapFields(s *jsonschema.Schema) map[string]*map[string]*jsonschema.Schema {
	return map[string]*map[string]*jsonschema.Schema{
		"properties": &s.Properties, "patternProperties": &s.PatternProperties, "dependentSchemas": &s.DependentSchemas,
	}
}
