package assist

import (
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// cursor is an offset in one file, with the outlines of the files that it can see.
type cursor struct {
	*outline
	offset int
	config *dsl.Config
	// files has every file of the policy, imported ones too.
	files []*outline
	// siblings are the files that share names with this one, itself included.
	siblings []*outline
}

// cursorAt returns nil if the policy has no such place, or if it is in a comment.
func (p Policy) cursorAt(file string, offset int) *cursor {
	index := slices.IndexFunc(p.Files, func(f File) bool { return f.Name == file })
	if index < 0 || offset < 0 || offset > len(p.Files[index].Text) {
		return nil
	}
	c := &cursor{config: p.Config}
	for _, f := range p.Files {
		c.files = append(c.files, parse(f))
	}
	c.outline = c.files[index]
	for offset > 0 && offset < len(c.Text) && !utf8.RuneStart(c.Text[offset]) {
		offset--
	}
	// Nothing may be put before a byte order mark.
	c.offset = max(offset, c.lineStart(0))
	if c.inComment(c.offset) {
		return nil
	}
	c.siblings = c.filesOf(c.Import)
	if c.Import == "" && c.isCeiling() {
		c.siblings = []*outline{c.outline}
	}
	return c
}

// filesOf returns the files of an import, or those of the policy itself for "".
func (c *cursor) filesOf(importName string) []*outline {
	return slices.DeleteFunc(slices.Clone(c.files), func(o *outline) bool { return o.Import != importName })
}

func (o *outline) isCeiling() bool { return len(o.top.block.blocksOf("ceiling")) > 0 }

// pointedAt returns the index of the token under the cursor, or -1. A word also counts if the cursor is just after it.
// For any part of a string's text or quotes, it returns the opening quote.
func (c *cursor) pointedAt() int {
	i := c.tokenBefore(c.offset + 1)
	if i < 0 {
		return -1
	}
	t := c.tokens[i]
	isWord := t.kind == hclsyntax.TokenIdent
	switch {
	case !isWord && c.kindAt(i-1) == hclsyntax.TokenIdent && c.tokens[i-1].End == c.offset:
		return i - 1
	case c.offset > t.End, c.offset == t.End && !isWord:
		return -1
	case t.kind == hclsyntax.TokenQuotedLit && t.in.kind == frameString:
		return t.in.opener
	case t.kind == hclsyntax.TokenCQuote && c.tokens[i-1].in.kind == frameString:
		return c.tokens[i-1].in.opener
	}
	return i
}

// isIn reports whether the frame is inside the named attribute of a block of that type.
func (f *frame) isIn(keyword, attributeName string) bool {
	return f.attribute != nil && f.attribute.name.text == attributeName && f.block.keyword.text == keyword
}
