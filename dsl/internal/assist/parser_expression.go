package assist

import "github.com/hashicorp/hcl/v2/hclsyntax"

// readExpression follows the brackets and strings of a value, its keys, and the variables of each "for".
func (p *parser) readExpression(i int) {
	t := &p.tokens[i]
	isWord := t.kind == hclsyntax.TokenIdent || t.kind == hclsyntax.TokenOQuote
	if t.kind == hclsyntax.TokenIdent {
		p.readLoopWord(i)
	}
	if isWord && !p.open.isLoop && p.startsKey(i-1) && p.kindAt(i+1) != hclsyntax.TokenDot {
		t.role = roleKey
		if p.objects == 1 && p.open.attribute != nil {
			p.open.attribute.keys = append(p.open.attribute.keys, i)
		}
	}
	switch t.kind {
	case hclsyntax.TokenOBrack:
		p.push(frameList, i)
	case hclsyntax.TokenOParen:
		p.push(frameParentheses, i)
	case hclsyntax.TokenOBrace:
		p.push(frameObject, i)
	case hclsyntax.TokenOQuote, hclsyntax.TokenOHeredoc:
		p.push(frameString, i)
	case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		p.push(frameInterpolation, i)
	case hclsyntax.TokenCBrack, hclsyntax.TokenCParen:
		if p.open.kind == frameList || p.open.kind == frameParentheses {
			p.close(i)
		}
	case hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc:
		if p.open.kind == frameString {
			p.close(i)
		}
	case hclsyntax.TokenTemplateSeqEnd:
		p.closeInterpolation(i)
	case hclsyntax.TokenQuestion:
		p.open.conditions++
	case hclsyntax.TokenColon:
		p.readColon()
	}
}

// readLoopWord notes a "for" that starts a bracket, and each variable that it declares.
func (p *parser) readLoopWord(i int) {
	t := &p.tokens[i]
	text := p.source(t.Span)
	if text == "for" && p.isFirstInFrame(i) {
		p.open.isLoop = true
		return
	}
	if !p.open.isLoop {
		return
	}
	isFirst := p.kindAt(i-1) == hclsyntax.TokenIdent && p.source(p.tokens[i-1].Span) == "for"
	isSecond := p.kindAt(i-1) == hclsyntax.TokenComma && p.tokens[i-2].role == roleLoopVariable
	if isFirst || isSecond {
		t.role = roleLoopVariable
		p.open.unbound = append(p.open.unbound, text)
	}
}

func (p *parser) isFirstInFrame(i int) bool {
	previous := i - 1
	for previous > p.open.opener && p.kindAt(previous) == hclsyntax.TokenNewline {
		previous--
	}
	return previous == p.open.opener
}

// readColon binds the variables of a "for" where its collection ends. They do not hold in the collection itself.
func (p *parser) readColon() {
	switch {
	case p.open.conditions > 0:
		p.open.conditions--
	case len(p.open.unbound) > 0:
		p.loop = &loop{variables: p.open.unbound, outer: p.loop}
		p.open.unbound = nil
	}
}

// closeInterpolation closes a "${" or a "%{". The variables of "%{ for }" hold from there to "%{ endfor }".
func (p *parser) closeInterpolation(i int) {
	for p.open.inString && p.open.kind != frameInterpolation && p.open.kind != frameString {
		p.pop()
	}
	closed := p.open
	if closed.kind != frameInterpolation {
		return
	}
	p.close(i)
	directive, _ := p.wordAt(closed.opener + 1)
	switch {
	case closed.isLoop:
		p.loop = &loop{variables: closed.unbound, outer: p.loop}
	case directive.text == "endfor" && p.loop != nil && p.loop != p.open.outerLoop:
		p.loop = p.loop.outer
	}
}
