package dsl

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// body reads one block. Its getters report a wrong value and give the zero
// value, so that decoding goes on. An attribute that is null is not there.
type body struct {
	*decoder
	block   *hcl.Block
	address string
	content *hcl.BodyContent
	values  map[string]cty.Value
	// before is how many problems there were when the block was opened.
	before int
}

func (d *decoder) open(block *hcl.Block, address string, schema *hcl.BodySchema) *body {
	b := &body{decoder: d, block: block, address: address, values: map[string]cty.Value{}, before: len(d.problems)}
	var diagnostics hcl.Diagnostics
	b.content, diagnostics = block.Body.Content(schema)
	d.problems.addHCL(diagnostics, block.DefRange)
	d.ranges[address] = block.DefRange
	for name, attribute := range b.content.Attributes {
		d.ranges[address+"."+name] = attribute.Range
	}
	return b
}

func (b *body) label() string { return b.block.Labels[0] }

// sound reports whether the block has had no mistake so far. Checks that build on its values wait for that.
func (b *body) sound() bool {
	for _, value := range b.values {
		if !value.IsKnown() {
			return false
		}
	}
	return len(b.problems) == b.before
}

// child opens the one block of a type, or returns nil.
func (b *body) child(kind string, schema *hcl.BodySchema) *body {
	blocks := b.content.Blocks.OfType(kind)
	if len(blocks) == 0 {
		return nil
	}
	for _, extra := range blocks[1:] {
		b.problems.duplicate(kind+" block", "", extra.DefRange, blocks[0].DefRange)
	}
	return b.open(blocks[0], b.address+"."+kind, schema)
}

// at is the attribute's value, or else the block's header.
func (b *body) at(name string) hcl.Range {
	if attribute := b.content.Attributes[name]; attribute != nil {
		return attribute.Expr.Range()
	}
	return b.block.DefRange
}

// itemAt is an item of a list that is written out, or else the whole list.
func (b *body) itemAt(name string, i int) hcl.Range {
	if items, _ := hcl.ExprList(b.content.Attributes[name].Expr); i < len(items) {
		return items[i].Range()
	}
	return b.at(name)
}

func (b *body) invalid(name, detail string, args ...any) {
	b.problems.add(b.at(name), "Invalid "+name, detail, args...)
}

func (b *body) value(name string) cty.Value {
	attribute := b.content.Attributes[name]
	if attribute == nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	if _, done := b.values[name]; !done {
		b.values[name] = b.eval(attribute.Expr)
	}
	return b.values[name]
}

func (b *body) has(name string) bool { return !b.value(name).IsNull() }

func (b *body) require(name, example string) {
	if !b.has(name) {
		b.problems.add(b.block.DefRange, "Missing "+name, "Add it to the block, as in: %s = %s", name, example)
	}
}

// forbid reports each of the attributes that is there, since it would have no effect.
func (b *body) forbid(why string, names ...string) {
	for _, name := range names {
		if b.has(name) {
			b.problems.add(b.content.Attributes[name].NameRange, "Unusable attribute "+quoted(name), "%s Remove it.", why)
		}
	}
}

func (b *body) typed(name string, want cty.Type, wanted string) (cty.Value, bool) {
	value := b.value(name)
	if !value.IsKnown() || value.IsNull() {
		return value, false
	}
	value, err := convert.Convert(value, want)
	if err != nil {
		b.invalid(name, "It must be %s.", wanted)
	}
	return value, err == nil
}

func (b *body) text(name string) string {
	text, _ := b.givenText(name)
	return text
}

func (b *body) givenText(name string) (string, bool) {
	value, ok := b.typed(name, cty.String, "a string")
	if !ok {
		return "", false
	}
	return b.standIns.restore(value.AsString()), true
}

// checked returns a string, and reports it unless problem finds nothing to say.
func (b *body) checked(name string, problem func(string) string) string {
	text, ok := b.givenText(name)
	if ok && problem(text) != "" {
		b.invalid(name, "%s", problem(text))
		return ""
	}
	return text
}

// choice returns the index of the string among the choices, or 0.
func (b *body) choice(name string, choices ...string) int {
	text, ok := b.givenText(name)
	if ok && !slices.Contains(choices, text) {
		b.invalid(name, "%s", Suggest(text, choices))
	}
	return max(slices.Index(choices, text), 0)
}

func (b *body) flag(name string, otherwise bool) bool {
	if value, ok := b.typed(name, cty.Bool, "true or false"); ok {
		return value.True()
	}
	return otherwise
}

func (b *body) count(name string, least, most, otherwise int) int {
	wanted := fmt.Sprintf("a whole number from %d to %d", least, most)
	value, ok := b.typed(name, cty.Number, wanted)
	if !ok {
		return otherwise
	}
	n, _ := value.AsBigFloat().Int64()
	if !value.AsBigFloat().IsInt() || n < int64(least) || n > int64(most) {
		b.invalid(name, "It must be %s.", wanted)
		return otherwise
	}
	return int(n)
}

// items returns the items of a list, with null ones in their places.
func (b *body) items(name, example string) []cty.Value {
	value := b.value(name)
	switch kind := value.Type(); {
	case !value.IsKnown() || value.IsNull():
		return nil
	case !kind.IsListType() && !kind.IsTupleType() && !kind.IsSetType():
		b.invalid(name, "It must be a list, as in [%s].", example)
		return nil
	}
	return value.AsValueSlice()
}

// texts returns the strings of a list about which problem finds nothing to say.
func (b *body) texts(name, example string, problem func(string) string) []string {
	var texts []string
	for i, item := range b.items(name, example) {
		if item.IsNull() || item.Type() != cty.String {
			b.problems.add(b.itemAt(name, i), "Invalid "+name, "Each item must be a string, as in [%s]. Join lists with concat().", example)
		} else if text := b.standIns.restore(item.AsString()); problem(text) != "" {
			b.problems.add(b.itemAt(name, i), "Invalid "+name+" entry "+quoted(text), "%s", problem(text))
		} else {
			texts = append(texts, text)
		}
	}
	return texts
}

// ref returns the name in a reference such as root.work.
func (b *body) ref(name, kind string) string {
	if value := b.value(name); value.IsKnown() && !value.IsNull() {
		return b.nameIn(value, name, kind, b.at(name))
	}
	return ""
}

func (b *body) refs(name, kind string) []string {
	var names []string
	for i, item := range b.items(name, kind+".example") {
		if found := b.nameIn(item, name, kind, b.itemAt(name, i)); found != "" && !slices.Contains(names, found) {
			names = append(names, found)
		}
	}
	return names
}

func (b *body) nameIn(value cty.Value, name, kind string, at hcl.Range) string {
	example := "example"
	switch {
	case value.IsNull():
	case value.Type() == referenceType && value.EncapsulatedValue().(*reference).kind == kind:
		return value.EncapsulatedValue().(*reference).name
	case value.Type() == cty.String && plainName.MatchString(value.AsString()):
		example = value.AsString()
	}
	b.problems.add(at, "Invalid "+name, "It takes a reference, without quotes, as in %s.%s.", kind, example)
	return ""
}

func quoted(text string) string { return strconv.Quote(fmt.Sprintf("%.100s", text)) }

// unsound marks a block whose mistake was reported elsewhere.
var unsound = cty.DynamicVal

// outcome lets the block around this one know of a mistake in a value that it refers to.
func (b *body) outcome() cty.Value {
	if b.sound() {
		return cty.True
	}
	return unsound
}
