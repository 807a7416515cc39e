package assist

import "github.com/hashicorp/hcl/v2/hclsyntax"

// recover ends the frames that cannot hold the line whose first token has this index.
func (p *parser) recover(i int) {
	isAttribute := p.kindAt(i) == hclsyntax.TokenIdent && p.kindAt(i+1) == hclsyntax.TokenEqual
	isHeader := p.startsHeader(i)
	// No expression holds a header, and only an object holds "name =".
	for p.open.kind != frameBody && (isHeader || isAttribute && p.open.kind != frameObject) {
		p.pop()
	}
	if !p.trustsIndentation {
		return
	}
	switch {
	case p.kindAt(i) == hclsyntax.TokenCBrace:
		for p.open != p.top && (p.indent < p.open.indent || p.open.kind == frameAttribute) {
			p.pop()
		}
	case isAttribute, p.kindAt(i) == hclsyntax.TokenIdent && p.open.kind == frameBody:
		for p.open != p.top && (p.open.endsBefore(p.indent) || p.open.kind == frameAttribute || isHeader && p.isForeign(i)) {
			p.pop()
		}
	}
}

// startsHeader reports whether a line starts with a word and then a quote or a brace.
func (p *parser) startsHeader(i int) bool {
	next := p.kindAt(i + 1)
	if p.kindAt(i) != hclsyntax.TokenIdent || next != hclsyntax.TokenOQuote && next != hclsyntax.TokenOBrace {
		return false
	}
	// These two can start a line of a "for" expression.
	text := p.source(p.tokens[i].Span)
	return text != "in" && text != "if"
}

// isForeign reports whether a header is no deeper than that of the open block, and is of a type that the block cannot hold.
func (p *parser) isForeign(i int) bool {
	return p.indent <= p.open.indent && blockIn(p.open.block.declared, p.source(p.tokens[i].Span)) == nil
}

// endsBefore reports whether a line with this indentation is outside the frame, as its author sees it.
func (f *frame) endsBefore(indent int) bool {
	return indent < f.indent || indent == f.indent && f.isIndented
}
