package assist

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl/markdown"
)

// Hover describes in Markdown what is written at an offset, and says where that is. It returns "" if there is nothing to say.
func (p Policy) Hover(file string, offset int) (text string, at Span) {
	c := p.cursorAt(file, offset)
	if c == nil {
		return "", Span{}
	}
	i := c.pointedAt()
	if i < 0 {
		return "", Span{}
	}
	if m, at, ok := c.memberAt(i); ok && m.help() != "" {
		return c.describeMember(m), at
	}
	found, next := c.wordAt(i)
	if next == i {
		return "", Span{}
	}
	text = c.describeWord(i, found.text)
	if text == "" {
		return "", Span{}
	}
	return text, found.at
}

// describeWord describes an identifier or a plain string that is no reference.
func (c *cursor) describeWord(i int, text string) string {
	t := c.tokens[i]
	b := t.in.block
	switch {
	case t.role == roleLabel && b.declared != nil && b.keyword.text == "tool":
		return c.describeTool(c.outline, b)
	case t.role == roleBlockType && b.declared != nil && b.keyword.text == "tool" && len(b.labels) > 0:
		return paragraphs(c.describeTool(c.outline, b), "---", blockHelp(b.declared))
	case (t.role == roleBlockType || t.role == roleLabel) && b.declared != nil && b.isOffer():
		return paragraphs(blockHelp(b.declared), c.describeOffer(b))
	case (t.role == roleBlockType || t.role == roleLabel) && b.declared != nil:
		return blockHelp(b.declared)
	case t.role == roleBlockType:
		// It may be an attribute that has no equals sign yet.
		if declared := attributeIn(b.outer.declared, text); declared != nil {
			return attributeHelp(declared)
		}
	case t.role == roleAttributeName && t.in.attribute.declared != nil:
		return attributeHelp(t.in.attribute.declared)
	case t.kind == hclsyntax.TokenOQuote && t.in.isIn("tool", "builtin"):
		if builtin := c.builtinOf(b); builtin != nil {
			return builtinHelp(builtin)
		}
	case t.role == roleValue && c.kindAt(i+1) == hclsyntax.TokenOParen && slices.Contains(language().Functions, text):
		return functionHelp(text)
	}
	return ""
}

// describeMember shows a member's declaration, and what the rest of the policy adds to it.
func (c *cursor) describeMember(m member) string {
	switch {
	case m.file == nil:
		return m.help()
	case m.path[0] == "tool":
		return c.describeTool(m.file, m.block)
	}
	var more string
	switch m.path[0] {
	case "var":
		more = c.valuesOf(m.name())
	case "root":
		more = c.usersOf(m.name())
	case "resource", "prompt":
		more = c.describeOffer(m.block)
	case "import":
		if m.local == nil {
			more = c.localsIn(m.name())
		}
	}
	if m.file != c.outline {
		more = paragraphs(more, "In "+markdown.Code(m.file.Name)+".")
	}
	return paragraphs(m.help(), more)
}

// valuesOf lists the value that each environment gives a variable, as it is written.
func (c *cursor) valuesOf(variable string) string {
	var lines []string
	for _, environment := range c.topLevelMembers("environment") {
		if value, ok := environment.file.entry(environment.block.attribute("variables"), variable); ok {
			text := shorten(environment.file.source(value))
			lines = append(lines, "- In "+markdown.Code(environment.name())+": "+markdown.Code(text))
		}
	}
	return strings.Join(lines, "\n")
}

// entry returns where the value of a key is written, in the object of an attribute. The attribute may be nil.
func (o *outline) entry(written *attribute, key string) (value Span, ok bool) {
	if written == nil {
		return Span{}, false
	}
	for _, i := range written.keys {
		name, equals := o.wordAt(i)
		if name.text != key || equals == i {
			continue
		}
		object := o.tokens[equals-1].in
		last := equals
		for last+1 < len(o.tokens) && o.tokens[last+1].Start < written.extent.End && !o.endsEntry(last+1, object) {
			last++
		}
		if last > equals {
			return Span{Start: o.tokens[equals+1].Start, End: o.tokens[last].End}, true
		}
	}
	return Span{}, false
}

func (o *outline) endsEntry(i int, object *frame) bool {
	t := o.tokens[i]
	isSeparator := t.kind == hclsyntax.TokenComma || t.kind == hclsyntax.TokenNewline
	return isSeparator && t.in == object || t.in == object.outer
}

func (c *cursor) localsIn(importName string) string {
	var names []string
	for _, m := range localsOf(c.filesOf(importName), nil) {
		names = append(names, m.name())
	}
	if len(names) == 0 {
		return ""
	}
	return "Its locals: " + codeList(names) + "."
}
