package dsl

import (
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// reference is the value of an expression that names a block, such as root.work.
// It is a type of its own so that a string cannot be passed for one.
type reference struct {
	blockType string
	name      string
}

var referenceType = cty.Capsule("reference", reflect.TypeFor[reference]())

func referenceTo(t *blockType, name string) cty.Value {
	return cty.CapsuleVal(referenceType, &reference{blockType: t.name, name: name})
}

// referenceAttribute holds a reference to a block of one type.
type referenceAttribute struct{ *attribute }

func (t *blockType) reference(name, refersTo, help string) referenceAttribute {
	return referenceAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueReference, RefersTo: refersTo})}
}

// secret declares an attribute that holds a reference to a secret.
func (t *blockType) secret(name, help string) referenceAttribute {
	a := t.reference(name, "secret", help)
	a.takesSecret = true
	return a
}

// read returns the label of the block.
func (a referenceAttribute) read(b *body) string {
	value := b.rawValue(a)
	if !isPresent(value) {
		return ""
	}
	return b.referredName(a.attribute, value, b.rangeOf(a))
}

// referencesAttribute holds a list of references to blocks of one type.
type referencesAttribute struct{ *attribute }

func (t *blockType) references(name, refersTo, help string) referencesAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueReference, List: true, RefersTo: refersTo}
	return referencesAttribute{attribute: t.declare(description)}
}

// read returns the labels of the blocks, each once, in the order of the list.
func (a referencesAttribute) read(b *body) []string {
	var names []string
	for i, item := range b.listValue(a, a.RefersTo+".example") {
		name := b.referredName(a.attribute, item, b.rangeOfItem(a, i))
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// referredName returns the label in a reference of the attribute's type. It reports any other value, and returns "".
func (b *body) referredName(a *attribute, value cty.Value, at hcl.Range) string {
	if !value.IsNull() && value.Type() == referenceType {
		target := value.EncapsulatedValue().(*reference)
		if target.blockType == a.RefersTo {
			return target.name
		}
	}
	if a.RefersTo == secretBlock.name {
		// The value may be the secret itself, so it is not repeated.
		b.problems.add(at, "Invalid "+a.Name, `Keep the value out of the policy. Declare secret "api" { env = "API_TOKEN" }, and write secret.api here.`)
		return ""
	}
	b.problems.add(at, "Invalid "+a.Name, "It takes a reference, without quotes, as in %s.%s.", a.RefersTo, exampleLabel(value))
	return ""
}

// exampleLabel returns the label to show in advice about a value that should have been a reference.
func exampleLabel(value cty.Value) string {
	if !value.IsNull() && value.Type() == cty.String && plainName.MatchString(value.AsString()) {
		return value.AsString()
	}
	return "example"
}
