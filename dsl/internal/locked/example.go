package locked

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

const (
	// maxExampleSize bounds a made-up value, since a schema can ask for any length.
	maxExampleSize = 16 << 10
	// maxCandidates is how many values of one source, such as an enum, are tried.
	maxCandidates = 16
)

// examples makes up values that a schema accepts.
type examples struct {
	schema *toolschema.Schema
	// budget bounds the search as a whole. Once it is used up, parameters go without an example.
	budget toolschema.Budget
	// found has the valid values of each node. They are nil while it is being visited, which ends a recursion.
	found map[*toolschema.Node][]*toolschema.Value
}

func newExamples(schema *toolschema.Schema) *examples {
	return &examples{schema: schema, found: map[*toolschema.Node][]*toolschema.Value{}}
}

// unlessGuessed returns a value for the parameter that the node accepts. It is empty
// if the one that package sample makes up will do, or if none is found.
func (e *examples) unlessGuessed(p policy.Param, n *toolschema.Node) policy.JSON {
	if p.Type != policy.TypeJSON && !hasUncheckedRule(n) {
		guess, err := toolschema.Decode(string(sample.Value(&p)))
		if err == nil && e.schema.AcceptsWithin(n, guess, &e.budget) {
			return ""
		}
	}
	// A null would stand for leaving out an optional parameter.
	p.Optional = false
	for _, value := range e.of(n) {
		if p.Check(jsonOf(value)) == nil {
			return jsonOf(value)
		}
	}
	return ""
}

// hasUncheckedRule reports whether the upstream may ask more of a string, or of those in a list, than validation does.
func hasUncheckedRule(n *toolschema.Node) bool {
	flat, _ := n.Flat()
	if items := itemsOf(flat); items != nil {
		flat, _ = items.Flat()
	}
	return flat.Has("pattern") || formatExamples[textOf(flat, "format")] != ""
}

// of returns distinct values that the node accepts, the best first.
func (e *examples) of(n *toolschema.Node) []*toolschema.Value {
	if n == nil {
		return stringExamples(&toolschema.Node{})
	}
	if values, ok := e.found[n]; ok {
		return values
	}
	e.found[n] = nil
	var values, nulls []*toolschema.Value
	seen := map[string]bool{}
	for _, candidate := range e.candidates(n) {
		if len(values) == maxCandidates || candidate.Size() > maxExampleSize || seen[candidate.String()] {
			continue
		}
		seen[candidate.String()] = true
		switch {
		case !e.schema.AcceptsWithin(n, candidate, &e.budget):
		case candidate.Kind == toolschema.Null:
			nulls = append(nulls, candidate)
		default:
			values = append(values, candidate)
		}
	}
	e.found[n] = slices.Concat(values, nulls)
	return e.found[n]
}

func (e *examples) candidates(n *toolschema.Node) []*toolschema.Value {
	flat, nullable := n.Flat()
	var candidates []*toolschema.Value
	if fallback := flat.Value("default"); fallback != nil {
		candidates = append(candidates, fallback)
	}
	if stated := flat.Value("examples"); stated != nil {
		candidates = append(candidates, firstFew(stated.Items)...)
	}
	if choices := choicesOf(flat); len(choices) > 0 {
		return append(candidates, firstFew(choices)...)
	}
	var branches []*toolschema.Node
	for _, keyword := range []string{"$ref", "anyOf", "oneOf", "allOf"} {
		branches = append(branches, firstFew(flat.Children(keyword))...)
	}
	kinds := flat.Types()
	if len(kinds) == 0 {
		// The branches say more than a guess at each type does.
		for _, branch := range branches {
			candidates = append(candidates, e.of(branch)...)
		}
		kinds = []toolschema.Kind{toolschema.String, toolschema.Object, toolschema.Number, toolschema.Array, toolschema.Boolean}
	}
	for _, kind := range kinds {
		candidates = append(candidates, e.ofKind(flat, kind)...)
	}
	for _, branch := range branches {
		candidates = append(candidates, e.of(branch)...)
	}
	if nullable {
		candidates = append(candidates, &toolschema.Value{Kind: toolschema.Null})
	}
	return candidates
}

func firstFew[T any](all []T) []T { return all[:min(len(all), maxCandidates)] }

func (e *examples) ofKind(n *toolschema.Node, kind toolschema.Kind) []*toolschema.Value {
	switch kind {
	case toolschema.String:
		return stringExamples(n)
	case toolschema.Number, toolschema.Integer:
		return numberExamples(n)
	case toolschema.Boolean:
		return []*toolschema.Value{{Kind: kind, Text: "false"}, {Kind: kind, Text: "true"}}
	case toolschema.Array:
		return e.arrays(n)
	case toolschema.Object:
		return e.objects(n)
	}
	return []*toolschema.Value{{Kind: toolschema.Null}}
}

// arrays returns the shortest array that is not empty, then the empty one.
func (e *examples) arrays(n *toolschema.Node) []*toolschema.Value {
	empty := &toolschema.Value{Kind: toolschema.Array}
	array := &toolschema.Value{Kind: toolschema.Array}
	prefix := n.Children("prefixItems")
	rest := n.Child("items")
	if n.Has("contains") {
		rest = n.Child("contains")
	}
	size := 0
	for i := range max(n.Value("minItems").Int(), len(prefix), 1) {
		schema := rest
		if i < len(prefix) {
			schema = prefix[i]
		}
		values := e.of(schema)
		if len(values) == 0 || size > maxExampleSize {
			return []*toolschema.Value{empty}
		}
		item := values[0]
		if n.Value("uniqueItems").IsTrue() {
			item = values[i%len(values)]
		}
		size += item.Size()
		array.Items = append(array.Items, item)
	}
	return []*toolschema.Value{array, empty}
}

// objects returns objects with the required keys: alone, with each of the others, and with ever more of them.
func (e *examples) objects(n *toolschema.Node) []*toolschema.Value {
	var needed, optional []toolschema.Member
	isKnown := map[string]bool{}
	for _, property := range mergedProperties(n) {
		values := e.of(property.Node)
		if len(values) == 0 || isKnown[property.Name] {
			continue
		}
		isKnown[property.Name] = true
		member := toolschema.Member{Name: property.Name, Value: values[0]}
		if property.Required {
			needed = append(needed, member)
		} else {
			optional = append(optional, member)
		}
	}
	if others := e.of(n.Child("additionalProperties")); len(others) > 0 {
		for i, name := range slices.Concat(n.Required(), []string{"a", "b", "c"}) {
			member := toolschema.Member{Name: name, Value: others[0]}
			switch {
			case isKnown[name]:
			case i < len(n.Required()):
				needed = append(needed, member)
			default:
				optional = append(optional, member)
			}
			isKnown[name] = true
		}
	}
	objects := []*toolschema.Value{{Kind: toolschema.Object, Members: needed}}
	for i := range firstFew(optional) {
		objects = append(objects,
			&toolschema.Value{Kind: toolschema.Object, Members: slices.Concat(needed, optional[i:i+1])},
			&toolschema.Value{Kind: toolschema.Object, Members: slices.Concat(needed, optional[:i+1])})
	}
	return objects
}

// mergedProperties returns the keys that a flat node declares, with those of its allOf.
func mergedProperties(n *toolschema.Node) []toolschema.Property {
	properties := n.Properties()
	for _, branch := range n.Children("allOf") {
		flat, _ := branch.Flat()
		properties = append(properties, mergedProperties(flat)...)
	}
	return properties
}
