package drift

import (
	"crypto/sha256"
	"maps"
	"slices"
)

// types is a set of the types of JSON Schema.
type types uint8

const (
	typeNull types = 1 << iota
	typeBoolean
	typeInteger
	// typeFraction is a number that is not an integer.
	typeFraction
	typeString
	typeArray
	typeObject

	anyType = typeObject<<1 - 1
)

var typesByName = map[string]types{
	"null":    typeNull,
	"boolean": typeBoolean,
	"integer": typeInteger,
	"number":  typeInteger | typeFraction,
	"string":  typeString,
	"array":   typeArray,
	"object":  typeObject,
}

// shape is what a schema says of one value, with its references and unions worked out. It is not changed once it is made.
type shape struct {
	types types
	// objects and arrays have one layout for each alternative of a union. They are empty if the value cannot have that type.
	objects []layout
	arrays  []layout
	// notes stand for all other keywords.
	notes map[note]bool
}

// layout is what a schema says of the parts of an object or an array.
type layout struct {
	properties map[string]*schema
	required   map[string]bool
	// positions are the first elements of a tuple.
	positions []*schema
	// rest describes the other elements or properties. It is nil if nothing does.
	rest *schema
}

// note is a keyword with its value.
type note struct {
	// wording is true of a keyword that constrains nothing, such as "description".
	wording bool
	// digest keeps the cost of a note the same however long its value is.
	digest [sha256.Size]byte
}

func anyShape() *shape {
	return &shape{types: anyType, objects: []layout{{}}, arrays: []layout{{}}}
}

// union returns the shape of a value that has any of the shapes.
func union(alternatives []*shape, work *budget) *shape {
	merged := &shape{notes: map[note]bool{}}
	for _, alternative := range alternatives {
		if !work.spend(1 + len(alternative.notes) + len(alternative.objects) + len(alternative.arrays)) {
			break
		}
		merged.types |= alternative.types
		merged.objects = append(merged.objects, alternative.objects...)
		merged.arrays = append(merged.arrays, alternative.arrays...)
		maps.Copy(merged.notes, alternative.notes)
	}
	return merged
}

// intersection returns the shape of a value that has both shapes.
func intersection(a, b *shape, work *budget) *shape {
	if !work.spend(1 + len(a.notes) + len(b.notes)) {
		return a
	}
	return &shape{
		types:   a.types & b.types,
		objects: combineLayouts(a.objects, b.objects, work),
		arrays:  combineLayouts(a.arrays, b.arrays, work),
		notes:   unionOfSets(a.notes, b.notes),
	}
}

func unionOfSets[K comparable](a, b map[K]bool) map[K]bool {
	merged := make(map[K]bool, len(a)+len(b))
	maps.Copy(merged, a)
	maps.Copy(merged, b)
	return merged
}

// combineLayouts pairs each alternative of one list with each of the other.
func combineLayouts(first, second []layout, work *budget) []layout {
	var combined []layout
	for _, a := range first {
		for _, b := range second {
			if !work.spend(a.size() + b.size()) {
				return nil
			}
			combined = append(combined, a.and(b))
		}
	}
	return combined
}

// size is the cost of going through the layout. Long names cost more, since they are hashed and sorted.
func (l layout) size() int {
	size := 1 + len(l.positions)
	for name := range l.properties {
		size += 1 + len(name)/bytesInStep
	}
	for name := range l.required {
		size += 1 + len(name)/bytesInStep
	}
	return size
}

func (l layout) and(other layout) layout {
	merged := layout{
		properties: map[string]*schema{},
		required:   unionOfSets(l.required, other.required),
		positions:  slices.Clone(l.positions),
		rest:       both(l.rest, other.rest),
	}
	maps.Copy(merged.properties, l.properties)
	for name, property := range other.properties {
		merged.properties[name] = both(l.properties[name], property)
	}
	for i, position := range other.positions {
		if i == len(merged.positions) {
			merged.positions = append(merged.positions, nil)
		}
		merged.positions[i] = both(merged.positions[i], position)
	}
	return merged
}

// both returns a schema that asks for all that two schemas do. Either may be nil.
func both(a, b *schema) *schema {
	if a == nil {
		return b
	}
	if b == nil || a == b {
		return a
	}
	return &schema{source: true, parts: []*schema{a, b}}
}
