package assist

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// completeBody offers the attributes and the blocks that may start here.
func (r *request) completeBody() []Completion {
	followsBrace := r.in != r.top && r.previous == r.in.opener
	switch {
	case !r.startsLine() && !followsBrace:
		return nil
	case r.in == r.top:
		return r.blocks(r.topLevelTypes(), r.siblings)
	case r.in.block.declared == nil:
		return nil
	}
	owner := r.in.block.declared
	found := r.attributes(r.in.block)
	// HCL allows no block on the line of the brace around it.
	if followsBrace || r.typedRole() == roleAttributeName {
		return found
	}
	inner := slices.Clone(owner.Blocks)
	// A param block inside another is a field of an object, and a prompt's parameter is never an object.
	if owner.Recursive && !r.in.block.isInPrompt() {
		inner = append(inner, *owner)
	}
	return append(found, r.blocks(inner, nil)...)
}

// topLevelTypes returns the types of block that the file may hold.
func (r *request) topLevelTypes() []dsl.Block {
	locals := *blockIn(anyFile(), "locals")
	ceiling := *blockIn(anyFile(), "ceiling")
	switch {
	case r.Import != "":
		return []dsl.Block{locals, ceiling}
	case r.isCeiling():
		return dsl.DescribeCeiling()
	case slices.ContainsFunc(r.siblings, (*outline).isPolicy):
		return language().Blocks
	}
	// The file may yet become either.
	return anyFile().Blocks
}

// isPolicy reports whether the file has a block that a ceiling's file cannot have.
func (o *outline) isPolicy() bool {
	ceilingFile := &dsl.Block{Blocks: dsl.DescribeCeiling()}
	return slices.ContainsFunc(o.top.block.blocks, func(b *block) bool {
		return b.isStarted() && b.declared != nil && blockIn(ceilingFile, b.keyword.text) == nil
	})
}

// blocks offers each type, unless only one block of it is allowed and that is written: here, or at the top level of one of the files.
func (r *request) blocks(types []dsl.Block, files []*outline) []Completion {
	var found []Completion
	for i := range types {
		declared := &types[i]
		isWritten := r.hasOther(r.outline, r.in.block, declared.Name)
		for _, file := range files {
			isWritten = isWritten || r.hasOther(file, file.top.block, declared.Name)
		}
		if isWritten && !declared.Repeats {
			continue
		}
		item := Completion{Label: declared.Name, Kind: KindBlock, Detail: "block", Help: blockHelp(declared), Text: declared.Name}
		if r.typedRole() == roleBlockType && r.tokens[r.previous+1].in.block.isStarted() {
			// The rest of the header is there already.
			found = append(found, item)
		} else {
			found = append(found, withSnippets(item, declared)...)
		}
	}
	return found
}

// hasOther reports whether outer has a block of a type, other than the one whose keyword is being typed.
func (r *request) hasOther(file *outline, outer *block, keyword string) bool {
	return slices.ContainsFunc(outer.blocksOf(keyword), func(b *block) bool { return file != r.outline || b.keyword.at != r.replace })
}

// attributes offers those that the block does not have yet, the required ones first.
func (r *request) attributes(b *block) []Completion {
	var required, others []Completion
	for _, declared := range b.declared.Attributes {
		written := b.attribute(declared.Name)
		if written != nil && written.name.at != r.replace || !fitsLabel(b.declared, b.label().text, declared) {
			continue
		}
		item := Completion{Label: declared.Name, Kind: KindAttribute, Detail: typeName(&declared), Help: attributeHelp(&declared), Text: declared.Name}
		if r.typedRole() != roleAttributeName {
			item.Text += " = "
			item.Snippet = item.Text + valueSnippet(declared, 1)
		}
		if isRequired(b.declared, declared) {
			required = append(required, item)
		} else {
			others = append(others, item)
		}
	}
	return append(required, others...)
}

// labels offers the labels that mean something for a block, without quotes.
func (r *request) labels(b *block) []Completion {
	if b.declared == nil {
		return nil
	}
	var found []Completion
	switch b.keyword.text {
	case "tool":
		found = builtinNames()
	case "mode":
		found = []Completion{{Label: "readonly", Kind: KindValue, Help: readonlyHelp, Text: "readonly"}}
	default:
		return plainValues(b.declared.LabelChoices...)
	}
	others := slices.DeleteFunc(r.topLevelMembers(b.keyword.text), func(m member) bool { return m.block == b })
	return slices.DeleteFunc(found, func(item Completion) bool {
		_, isTaken := named(others, item.Label)
		return isTaken
	})
}

func builtinNames() []Completion {
	var found []Completion
	for _, builtin := range policy.Builtins() {
		found = append(found, Completion{Label: builtin.Name, Kind: KindValue, Detail: builtin.Title, Help: builtinHelp(&builtin), Text: builtin.Name})
	}
	return found
}

// completeKey offers the keys that an object does not have yet.
func (r *request) completeKey() []Completion {
	typed := -1
	if r.typedRole() == roleKey {
		typed = r.previous + 1
	}
	found := r.keyNames(r.in, typed)
	if next := r.kindAt(r.next); next != hclsyntax.TokenEqual && next != hclsyntax.TokenColon {
		for i := range found {
			found[i].Text += " = "
		}
	}
	return found
}

// keyNames offers the names that the object of an attribute may have as keys, less those of its keys other than typed.
func (r *request) keyNames(object *frame, typed int) []Completion {
	if object.attribute == nil || object.outer.kind != frameAttribute {
		return nil
	}
	written := map[string]bool{}
	for _, i := range object.attribute.keys {
		if i != typed {
			key, _ := r.wordAt(i)
			written[key.text] = true
		}
	}
	var found []Completion
	for _, m := range r.keys(object) {
		if !written[m.name()] && hclsyntax.ValidIdentifier(m.name()) {
			found = append(found, Completion{Label: m.name(), Kind: KindAttribute, Detail: m.noun(), Help: m.help(), Text: m.name()})
		}
	}
	return found
}
