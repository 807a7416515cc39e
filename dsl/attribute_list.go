package dsl

import "github.com/zclconf/go-cty/cty"

// textsAttribute holds a list of strings.
type textsAttribute struct {
	*attribute
	// example is one item in HCL, for messages.
	example string
}

func (t *blockType) texts(name, example, help string) textsAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueString, List: true}
	return textsAttribute{attribute: t.declare(description), example: example}
}

// readChecked returns the strings that pass the check, and reports each other item.
func (a textsAttribute) readChecked(b *body, check textCheck) []string {
	var texts []string
	for i, item := range b.listValue(a, a.example) {
		if item.IsNull() || item.Type() != cty.String {
			b.problems.add(b.rangeOfItem(a, i), "Invalid "+a.Name,
				"Each item must be a string, as in [%s]. Join lists with concat().", a.example)
			continue
		}
		text := b.doc.standIns.restore(item.AsString())
		if problem := check(text); problem != "" {
			b.problems.add(b.rangeOfItem(a, i), "Invalid "+a.Name+" entry "+quoted(text), "%s", problem)
			continue
		}
		texts = append(texts, text)
	}
	return texts
}

// listValue returns the items of a list, null ones included. It reports any other value, with the
// example of the list's items. It is for the read methods of attributes.
func (b *body) listValue(a anyAttribute, example string) []cty.Value {
	value := b.rawValue(a)
	if !isPresent(value) {
		return nil
	}
	if !isList(value) {
		b.reportInvalid(a, "It must be a list, as in [%s].", example)
		return nil
	}
	return value.AsValueSlice()
}

func isList(value cty.Value) bool {
	t := value.Type()
	return t.IsListType() || t.IsTupleType() || t.IsSetType()
}
