package diff

// This file turns the text of a policy into a tree whose names do not depend on files or layout.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/expr"
)

// outline is a whole policy, or one of its blocks, attributes or entries of objects.
// At the top are the blocks and the locals. The locals of an import are inside its block.
type outline struct {
	// name is such as "tool deploy", "exec", "timeout" or "local hosts".
	name  string
	outer *outline
	// inner is in the order of the source.
	inner  []*outline
	byName map[string]*outline

	file                string
	firstLine, lastLine int
	// value is nil for a block.
	value hclsyntax.Expression
	// text is the value as it is written, or the label of a block.
	text []byte
	// isLeaf is whether this is a value that is not split into entries.
	isLeaf bool

	// edits and isRemoved are set by markEdits.
	edits     []*editedLine
	isRemoved bool
}

func outlineOf(config *dsl.Config) *outline {
	sources := map[string][]byte{}
	for _, source := range config.Sources {
		sources[source.Name] = source.Data
	}
	top := &outline{}
	top.addTopLevel(config.Syntax, sources)
	for _, imported := range config.Imports {
		top.find("import "+imported.Name).addTopLevel(imported.Syntax, sources)
	}
	return top
}

func (o *outline) addTopLevel(blocks hclsyntax.Blocks, sources map[string][]byte) {
	names := siblingNames{}
	for _, block := range blocks {
		source := sources[block.TypeRange.Filename]
		if block.Type == "locals" {
			o.addAttributes("local ", block.Body, source)
		} else {
			o.addBlock(block, names, source)
		}
	}
}

// find returns the part with this name, or nil. It can be called on nil.
func (o *outline) find(name string) *outline {
	if o == nil {
		return nil
	}
	return o.byName[name]
}

// isA reports whether this is a block of the type, or a local for "local".
func (o *outline) isA(blockType string) bool {
	first, _, _ := strings.Cut(o.name, " ")
	return first == blockType
}

// topLevel returns the top-level block or local that this is, or is in.
func (o *outline) topLevel() *outline {
	for o.outer.outer != nil {
		o = o.outer
	}
	return o
}

func (o *outline) add(part *outline) {
	if o.byName == nil {
		o.byName = map[string]*outline{}
	}
	part.outer = o
	o.byName[part.name] = part
	o.inner = append(o.inner, part)
}

func (o *outline) addAt(name string, at hcl.Range) *outline {
	part := &outline{name: name, file: at.Filename, firstLine: at.Start.Line, lastLine: at.End.Line}
	o.add(part)
	return part
}

func (o *outline) addBlock(block *hclsyntax.Block, names siblingNames, source []byte) {
	label := strings.Join(block.Labels, " ")
	name := block.Type
	// There is one server, and it stays the same block under another name.
	if label != "" && block.Type != "server" {
		name += " " + label
	}
	part := o.addAt(names.next(name), block.Range())
	part.text = []byte(label)
	part.addAttributes("", block.Body, source)
	innerNames := siblingNames{}
	for _, inner := range block.Body.Blocks {
		part.addBlock(inner, innerNames, source)
	}
	slices.SortStableFunc(part.inner, func(a, b *outline) int { return cmp.Compare(a.firstLine, b.firstLine) })
}

func (o *outline) addAttributes(prefix string, body *hclsyntax.Body, source []byte) {
	byPosition := func(a, b string) int {
		return cmp.Compare(body.Attributes[a].SrcRange.Start.Byte, body.Attributes[b].SrcRange.Start.Byte)
	}
	for _, name := range slices.SortedFunc(maps.Keys(body.Attributes), byPosition) {
		attribute := body.Attributes[name]
		o.addValue(prefix+name, attribute.SrcRange, attribute.Expr, source)
	}
}

func (o *outline) addValue(name string, at hcl.Range, value hclsyntax.Expression, source []byte) {
	part := o.addAt(name, at)
	part.value = value
	part.text = value.Range().SliceBytes(source)
	entries, isObject := entriesOf(value)
	part.isLeaf = !isObject
	for _, entry := range entries {
		part.addValue(entry.key, entry.at, entry.value, source)
	}
}

type objectEntry struct {
	key   string
	at    hcl.Range
	value hclsyntax.Expression
}

// entriesOf returns false unless the value is written as an object, with no computed key.
func entriesOf(value hclsyntax.Expression) ([]objectEntry, bool) {
	object, ok := value.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return nil, false
	}
	var entries []objectEntry
	for _, item := range object.Items {
		// A key with a reference or a function fails here, so only a constant is evaluated.
		key, diagnostics := item.KeyExpr.Value(nil)
		if diagnostics.HasErrors() || key.Type() != cty.String || key.IsNull() {
			return nil, false
		}
		at := hcl.RangeBetween(item.KeyExpr.Range(), item.ValueExpr.Range())
		entries = append(entries, objectEntry{key: key.AsString(), at: at, value: item.ValueExpr})
	}
	return entries, true
}

// references returns the names in each reference of a value, such as "import", "acme" and "deny".
func (o *outline) references() [][]string {
	var all [][]string
	for _, traversal := range o.value.Variables() {
		var names []string
		for _, step := range traversal {
			name, ok := expr.StepName(step)
			if !ok {
				break
			}
			names = append(names, name)
		}
		all = append(all, names)
	}
	return all
}
