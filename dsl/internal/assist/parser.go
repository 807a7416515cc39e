package assist

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// parser makes an outline in one pass over the tokens. Its stack is the chain of frames, so it never recurses.
type parser struct {
	*outline
	// open is the innermost open frame.
	open *frame
	loop *loop
	// indent is that of the current line.
	indent int
	// lastEnd is the end of the last token that was no newline.
	lastEnd int
	// objects counts the open objects.
	objects int
	// trustsIndentation is whether indentation may end a block or an object that has no "}".
	trustsIndentation bool
}

// parse returns the outline of a file. Indentation means nothing in HCL, so it is heeded only if a brace is missing.
func parse(file File) *outline {
	o := &outline{File: file}
	o.tokens, o.comments = lex(file.Text)
	first := &parser{outline: o}
	if isBalanced := first.run(); !isBalanced {
		second := &parser{outline: o, trustsIndentation: true}
		second.run()
	}
	return o
}

// run fills in the outline, and reports whether each block was closed.
func (p *parser) run() bool {
	p.top = &frame{kind: frameBody, block: &block{declared: anyFile(), hasBody: true}, isClosed: true}
	p.open = p.top
	for i := range p.tokens {
		t := &p.tokens[i]
		t.role = roleValue
		if p.kindAt(i-1) == hclsyntax.TokenNewline {
			p.indent = t.Start - p.lineStart(i)
			p.recover(i)
		}
		p.read(i)
		t.in = p.open
		t.loop = p.loop
	}
	isBalanced := p.open.block == p.top.block
	for p.open != p.top {
		p.pop()
	}
	return isBalanced
}

// lineStart returns the start of the line whose first token has, or would have, this index.
func (o *outline) lineStart(i int) int {
	if i > 0 {
		return o.tokens[i-1].End
	}
	return len(o.Text) - len(bytes.TrimPrefix(o.Text, []byte(byteOrderMark)))
}

func (p *parser) read(i int) {
	t := p.tokens[i]
	switch {
	case t.kind == hclsyntax.TokenNewline:
		p.endLine(i)
		return
	case t.kind == hclsyntax.TokenCBrace:
		p.closeBrace(i)
	case p.open.kind == frameBody:
		p.startStatement(i)
	case p.open.kind == frameHeader:
		p.readHeader(i)
	default:
		p.readExpression(i)
	}
	p.lastEnd = t.End
}

func (p *parser) push(kind frameKind, opener int) {
	outer := p.open
	p.open = &frame{
		kind:       kind,
		outer:      outer,
		block:      outer.block,
		attribute:  outer.attribute,
		opener:     opener,
		indent:     p.indent,
		isIndented: outer.isIndented,
		inString:   outer.inString || kind == frameString,
		outerLoop:  p.loop,
	}
	if kind == frameObject {
		p.objects++
	}
}

// pop ends the innermost frame where it stands.
func (p *parser) pop() {
	switch p.open.kind {
	case frameBody, frameHeader:
		p.open.block.extent.End = p.lastEnd
	case frameAttribute:
		p.open.attribute.extent.End = p.lastEnd
	case frameObject:
		p.objects--
	}
	p.loop = p.open.outerLoop
	p.open = p.open.outer
}

// close ends the innermost frame with the token that it needs.
func (p *parser) close(i int) {
	if p.kindAt(i) != hclsyntax.TokenNewline {
		p.lastEnd = p.tokens[i].End
	}
	p.open.isClosed = true
	p.pop()
}

// startStatement starts an attribute or a block. A line that is neither becomes a block of no type, so that its braces pair up.
func (p *parser) startStatement(i int) {
	body := p.open
	if body != p.top && (p.indent > body.indent || p.kindAt(i-1) != hclsyntax.TokenNewline) {
		body.isIndented = true
	}
	t := &p.tokens[i]
	var name word
	if t.kind == hclsyntax.TokenIdent {
		name, _ = p.wordAt(i)
		t.role = roleBlockType
	}
	if name.text != "" && p.kindAt(i+1) == hclsyntax.TokenEqual {
		t.role = roleAttributeName
		written := &attribute{name: name, declared: attributeIn(body.block.declared, name.text), value: i + 2, extent: t.Span}
		body.block.attributes = append(body.block.attributes, written)
		p.push(frameAttribute, i)
		p.open.attribute = written
		return
	}
	inner := &block{keyword: name, declared: blockIn(body.block.declared, name.text), extent: t.Span, outer: body.block}
	body.block.blocks = append(body.block.blocks, inner)
	p.push(frameHeader, i)
	p.open.block = inner
	if name.text == "" {
		p.readHeader(i)
	}
}

func (p *parser) readHeader(i int) {
	t := &p.tokens[i]
	switch t.kind {
	case hclsyntax.TokenOBrace:
		p.openBody(i)
	case hclsyntax.TokenIdent, hclsyntax.TokenOQuote:
		t.role = roleLabel
		if label, next := p.wordAt(i); next > i {
			p.open.block.labels = append(p.open.block.labels, label)
		}
		if t.kind == hclsyntax.TokenOQuote {
			p.push(frameString, i)
		}
	}
}

// openBody replaces the open header with the body of its block.
func (p *parser) openBody(i int) {
	opened := p.open.block
	opened.hasBody = true
	p.close(i)
	p.push(frameBody, i)
	p.open.block = opened
}

// endLine ends every string, and then an attribute or a header that has no bracket open.
func (p *parser) endLine(i int) {
	// A label that lacks its closing quote takes in the block's brace.
	hidesBrace := p.open.inString && p.kindAt(i-1) == hclsyntax.TokenQuotedLit && strings.HasSuffix(p.source(p.tokens[i-1].Span), "{")
	for p.open.inString {
		p.pop()
	}
	switch {
	case p.open.kind == frameHeader && hidesBrace:
		p.openBody(i)
	case p.open.kind == frameHeader, p.open.kind == frameAttribute:
		p.close(i)
	}
}

// closeBrace closes the innermost object or block, with all that is left open in it. It never ends a string.
func (p *parser) closeBrace(i int) {
	for p.open.kind != frameObject && p.open.kind != frameBody {
		if p.open.kind == frameString || p.open.kind == frameInterpolation {
			return
		}
		p.pop()
	}
	if p.open != p.top {
		p.close(i)
	}
}
