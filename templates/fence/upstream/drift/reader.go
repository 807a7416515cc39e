package drift

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
)

// object and list are JSON as encoding/json decodes it.
type (
	object = map[string]any
	list   = []any
)

// schema is a schema whose shape is worked out when it is first needed, since a schema may contain itself.
type schema struct {
	// source is an object, true or false.
	source any
	// parts are further schemas that hold for the same value.
	parts []*schema

	shape *shape
	// reading is true while the shape is worked out.
	reading bool
}

// reader works out the shapes of one document.
type reader struct {
	document object
	top      *schema
	// targets has the schema for each name in the document, and for each pointer that has been followed.
	targets map[string]*schema
	work    *budget
}

func newReader(document object, work *budget) *reader {
	top := &schema{source: document}
	r := &reader{document: document, top: top, targets: map[string]*schema{"#": top}, work: work}
	r.addNamedTargets(document)
	return r
}

// shapeOf takes nil for the schema that allows anything. Its result means nothing once the budget has an error.
func (r *reader) shapeOf(s *schema) *shape {
	if s == nil {
		return anyShape()
	}
	if s.shape != nil {
		return s.shape
	}
	if s.reading {
		r.work.fail(errUnreadable)
	}
	if !r.work.spend(1) {
		return anyShape()
	}
	r.work.descend()
	defer r.work.ascend()
	s.reading = true
	result := r.read(s.source)
	for _, part := range s.parts {
		result = intersection(result, r.shapeOf(part), r.work)
	}
	s.shape = result
	return result
}

func (r *reader) read(source any) *shape {
	if source == true {
		return anyShape()
	}
	if source == false {
		return &shape{}
	}
	keywords := as[object](r, source)
	result := r.ownShape(keywords)
	if reference, ok := keywords["$ref"]; ok {
		result = intersection(result, r.shapeOf(r.target(as[string](r, reference))), r.work)
	}
	for _, part := range r.shapesOf(keywords["allOf"]) {
		result = intersection(result, part, r.work)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if keywords[keyword] != nil {
			result = intersection(result, union(r.shapesOf(keywords[keyword]), r.work), r.work)
		}
	}
	return result
}

func (r *reader) shapesOf(sources any) []*shape {
	var shapes []*shape
	for _, source := range optional[list](r, sources) {
		if !r.work.spend(1) {
			break
		}
		shapes = append(shapes, r.shapeOf(&schema{source: source}))
	}
	return shapes
}

// ownShape reads the keywords that bring in no other schema for the same value.
func (r *reader) ownShape(keywords object) *shape {
	own := &shape{types: r.typesOf(keywords), notes: r.notesOf(keywords)}
	if own.types&typeObject != 0 {
		own.objects = []layout{r.objectLayout(keywords)}
	}
	if own.types&typeArray != 0 {
		own.arrays = []layout{r.arrayLayout(keywords)}
	}
	return own
}

func (r *reader) typesOf(keywords object) types {
	var found types
	switch names := keywords["type"].(type) {
	case nil:
		values, limited := r.allowedValues(keywords)
		if !limited {
			return anyType
		}
		for _, value := range values {
			found |= typeOfValue(value)
		}
	case list:
		r.work.spend(len(names))
		for _, name := range names {
			found |= r.typeNamed(name)
		}
	default:
		found = r.typeNamed(names)
	}
	return found
}

func (r *reader) typeNamed(name any) types {
	found, known := typesByName[as[string](r, name)]
	if !known {
		r.work.fail(errUnreadable)
	}
	return found
}

func (r *reader) allowedValues(keywords object) (values list, limited bool) {
	if value, ok := keywords["const"]; ok {
		return list{value}, true
	}
	return optional[list](r, keywords["enum"]), keywords["enum"] != nil
}

func typeOfValue(value any) types {
	switch value := value.(type) {
	case bool:
		return typeBoolean
	case string:
		return typeString
	case list:
		return typeArray
	case object:
		return typeObject
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return typeInteger | typeFraction
		}
		return typeInteger
	}
	return typeNull
}

func (r *reader) objectLayout(keywords object) layout {
	found := layout{properties: map[string]*schema{}, required: map[string]bool{}}
	for name, source := range optional[object](r, keywords["properties"]) {
		found.properties[name] = &schema{source: source}
	}
	required := optional[list](r, keywords["required"])
	for _, name := range required {
		found.required[as[string](r, name)] = true
	}
	if values, ok := keywords["additionalProperties"].(object); ok && len(values) > 0 {
		found.rest = &schema{source: values}
	}
	r.work.spend(found.size() + len(required))
	return found
}

func (r *reader) arrayLayout(keywords object) layout {
	positions := optional[list](r, keywords["prefixItems"])
	rest := keywords["items"]
	// This is how a tuple is written in draft 7.
	if tuple, ok := rest.(list); ok {
		positions = tuple
		rest = keywords["additionalItems"]
	}
	var found layout
	for _, source := range positions {
		found.positions = append(found.positions, &schema{source: source})
	}
	// To close a tuple is a constraint on its length, and no change of a type.
	closesTuple := len(positions) > 0 && rest == false
	if rest != nil && !closesTuple {
		found.rest = &schema{source: rest}
	}
	r.work.spend(found.size())
	return found
}

var (
	// shapeKeywords are those that a shape holds in another form, or that say nothing about a value.
	shapeKeywords = []string{
		"$anchor", "$comment", "$defs", "$id", "$ref", "$schema", "additionalItems", "additionalProperties", "allOf", "anyOf", "const",
		"definitions", "enum", "items", "oneOf", "prefixItems", "properties", "required", "type",
	}
	wordingKeywords = []string{"description", "examples", "title"}
)

func (r *reader) notesOf(keywords object) map[note]bool {
	notes := map[note]bool{}
	add := func(keyword string, value any) {
		if r.work.err != nil {
			return
		}
		// What was decoded can be encoded, and comes out with sorted keys.
		text, _ := json.Marshal(list{keyword, value})
		r.work.spend(1 + len(text)/bytesInStep)
		notes[note{wording: slices.Contains(wordingKeywords, keyword), digest: sha256.Sum256(text)}] = true
	}
	for keyword, value := range keywords {
		closes := value == false && (keyword == "additionalProperties" || keyword == "additionalItems" || keyword == "items")
		if closes {
			add("closed", true)
		} else if !slices.Contains(shapeKeywords, keyword) {
			add(keyword, value)
		}
	}
	values, _ := r.allowedValues(keywords)
	for _, value := range values {
		add("enum", value)
	}
	return notes
}

// as gives up the comparison if the value is not a T.
func as[T object | list | string](r *reader, value any) T {
	typed, ok := value.(T)
	if !ok {
		r.work.fail(errUnreadable)
	}
	return typed
}

// optional is like as, for a keyword that may be absent or null.
func optional[T object | list](r *reader, value any) T {
	if value == nil {
		return nil
	}
	return as[T](r, value)
}
