package dsl

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// body is one block while it is decoded for one build. Its attributes are read through
// their declarations, as in rootPath.read(b). An attribute that is null counts as absent.
type body struct {
	// The decoder gives a block the problems of its build, and what earlier blocks have decoded.
	*decoder
	blockType *blockType
	block     *hcl.Block
	address   string
	content   *hcl.BodyContent
	// values holds the attributes evaluated so far, so that each is evaluated only once.
	values map[*attribute]cty.Value
	// problemsBefore is how many problems the build had when the block was opened.
	problemsBefore int
	// failed is set if the block depends on a mistake that may have been reported before
	// the block was opened, such as one in a local that it uses.
	failed bool
	// disabled is set if the build leaves the block out and decodes it only to find mistakes. See [body.isExcused].
	disabled bool
}

// open starts to decode a block. It reports the names that the block's type does not declare,
// and records where the block and its attributes are written.
func (d *decoder) open(t *blockType, block *hcl.Block, address string) *body {
	b := &body{
		decoder:        d,
		blockType:      t,
		block:          block,
		address:        address,
		values:         map[*attribute]cty.Value{},
		problemsBefore: len(d.problems),
	}
	content, diagnostics := block.Body.Content(t.schema())
	d.problems.addHCL(diagnostics, block.DefRange)
	b.content = content
	d.doc.ranges[address] = block.DefRange
	for name, written := range content.Attributes {
		d.doc.ranges[address+"."+name] = written.Range
	}
	return b
}

// openLabeled opens a top-level block whose address is its type and its label.
func (d *decoder) openLabeled(t *blockType, block *hcl.Block) *body {
	return d.open(t, block, t.name+"."+block.Labels[0])
}

// openSingle opens the top-level block of a type that a policy has at most once.
// If the policy has none it returns an empty body, in which every attribute has its default.
func (d *decoder) openSingle(t *blockType) (b *body, written bool) {
	if blocks := d.doc.blocksOf(t); len(blocks) > 0 {
		return d.open(t, blocks[0], t.name), true
	}
	empty := &hcl.Block{Labels: []string{""}, DefRange: startOf(d.doc.sources[0])}
	return &body{decoder: d, blockType: t, block: empty, content: &hcl.BodyContent{}}, false
}

// openChild opens the inner block of a type that a block has at most once. It returns nil if there is none.
func (b *body) openChild(t *blockType) *body {
	blocks := b.blocksOf(t)
	if len(blocks) == 0 {
		return nil
	}
	for _, extra := range blocks[1:] {
		b.problems.duplicate(t.name+" block", "", extra.DefRange, blocks[0].DefRange)
	}
	return b.open(t, blocks[0], b.address+"."+t.name)
}

func (b *body) blocksOf(t *blockType) hcl.Blocks { return b.content.Blocks.OfType(t.name) }

func (b *body) label() string { return b.block.Labels[0] }

// valid reports whether the block has had no mistake so far. It counts every problem since the
// block was opened, so it must be asked before the decoder moves on to an unrelated block.
func (b *body) valid() bool {
	return !b.failed && len(b.problems) == b.problemsBefore
}

// dependOn makes the block invalid if an inner block, now fully decoded, is invalid.
func (b *body) dependOn(inner *body) {
	if !inner.valid() {
		b.failed = true
	}
}

// syntax returns the attribute as it is written in this block, or nil.
// It panics if the attribute was declared for another type of block, which no policy can cause.
func (b *body) syntax(a anyAttribute) *hcl.Attribute {
	declared := a.declaration()
	if declared.owner != b.blockType {
		panic(fmt.Sprintf("dsl: %s.%s was read from a %s block", declared.owner.name, declared.Name, b.blockType.name))
	}
	return b.content.Attributes[declared.Name]
}

// evaluate returns the value of an expression in this block. If that fails, the value is unknown and the block is invalid.
func (b *body) evaluate(expression hcl.Expression) cty.Value {
	value := b.scope.eval(expression)
	if !value.IsKnown() {
		b.failed = true
	}
	return value
}

// rawValue returns an attribute's value with its type unchecked. It is for the read methods of attributes.
// The value is null if the attribute is absent, and unknown if its expression has failed.
func (b *body) rawValue(a anyAttribute) cty.Value {
	written := b.syntax(a)
	if written == nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	value, done := b.values[a.declaration()]
	if !done {
		value = b.scope.evalAllowing(written.Expr, a.declaration().takesSecret)
		if !value.IsKnown() {
			b.failed = true
		}
		b.values[a.declaration()] = value
	}
	return value
}

// convertedValue returns an attribute's value as the wanted type, and whether there is such a value.
// It reports a value of another type, with the description of the wanted one.
func (b *body) convertedValue(a anyAttribute, want cty.Type, description string) (cty.Value, bool) {
	value := b.rawValue(a)
	if !isPresent(value) {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		b.reportInvalid(a, "It must be %s.", description)
		return cty.NilVal, false
	}
	return converted, true
}

// isPresent reports whether a value is neither null nor the result of a failed expression.
func isPresent(value cty.Value) bool { return value.IsKnown() && !value.IsNull() }

// has reports whether the attribute is set, rightly or wrongly, to anything but null.
func (b *body) has(a anyAttribute) bool { return !b.rawValue(a).IsNull() }

// isWritten reports whether the block has the attribute, even as null. It does not evaluate it.
func (b *body) isWritten(a anyAttribute) bool { return b.syntax(a) != nil }

// refersToParam reports whether the attribute has a parameter in it. It does not evaluate it.
func (b *body) refersToParam(a anyAttribute) bool {
	return b.isWritten(a) && usesParam(b.syntax(a).Expr)
}

// evaluationFailed reports whether the attribute's expression has a mistake, which is then already reported.
func (b *body) evaluationFailed(a anyAttribute) bool { return !b.rawValue(a).IsKnown() }

// isEmptyList reports whether the attribute is a list with no items.
func (b *body) isEmptyList(a anyAttribute) bool {
	value := b.rawValue(a)
	return isPresent(value) && isList(value) && value.LengthInt() == 0
}

// isExcused reports whether the attribute's value goes unjudged in this build. In a disabled
// block, a value that comes from a reference may be right only where the block is enabled.
func (b *body) isExcused(a anyAttribute) bool {
	written := b.syntax(a)
	return b.disabled && written != nil && len(written.Expr.Variables()) > 0
}

// rangeOf returns where the attribute's value is written, or else the block's header.
func (b *body) rangeOf(a anyAttribute) hcl.Range {
	if written := b.syntax(a); written != nil {
		return written.Expr.Range()
	}
	return b.block.DefRange
}

// rangeOfItem returns where an item of a list is written. For a computed list it returns the whole expression.
func (b *body) rangeOfItem(a anyAttribute, index int) hcl.Range {
	items, _ := hcl.ExprList(b.syntax(a).Expr) // A computed list has no items.
	if index < len(items) {
		return items[index].Range()
	}
	return b.rangeOf(a)
}

// reportInvalid reports the attribute's value. The detail is a format for args.
func (b *body) reportInvalid(a anyAttribute, detail string, args ...any) {
	b.problems.add(b.rangeOf(a), "Invalid "+a.declaration().Name, detail, args...)
}

// require reports the attribute if it is absent. The example is a value for it, in HCL.
func (b *body) require(a anyAttribute, example string) {
	if !b.has(a) && !b.isExcused(a) {
		name := a.declaration().Name
		b.problems.add(b.block.DefRange, "Missing "+name, "Add it to the block, as in: %s = %s", name, example)
	}
}

// forbid reports each of the attributes that is set. The reason says why it would have no effect.
func (b *body) forbid(reason string, attributes ...anyAttribute) {
	for _, a := range attributes {
		if b.has(a) {
			b.reportUnusable(b.syntax(a), reason)
		}
	}
}

func (b *body) reportUnusable(written *hcl.Attribute, reason string) {
	b.problems.add(written.NameRange, "Unusable attribute "+quoted(written.Name), "%s Remove it.", reason)
}
