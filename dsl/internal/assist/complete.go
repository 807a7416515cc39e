package assist

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// request is a cursor at which completion is asked for.
type request struct {
	*cursor
	// in is the frame in which the new text will stand.
	in *frame
	// replace is the word that is being typed. It is empty if there is none yet.
	replace Span
	// previous and next are the indexes of the tokens before and after that word.
	previous int
	next     int
}

// Complete returns what may be written at an offset, the most fitting first.
// It does not filter by the letters that are already typed, since editors do that in their own ways.
func (p Policy) Complete(file string, offset int) []Completion {
	c := p.cursorAt(file, offset)
	if c == nil {
		return nil
	}
	r := c.newRequest()
	var found []Completion
	// A name that is declared twice is offered once.
	seen := map[string]bool{}
	for _, item := range r.complete() {
		if !seen[item.Label] {
			seen[item.Label] = true
			item.Replace = r.replace
			found = append(found, item)
		}
	}
	return found
}

func (c *cursor) newRequest() *request {
	r := &request{cursor: c, in: c.top, replace: Span{Start: c.offset, End: c.offset}, previous: c.tokenBefore(c.offset)}
	r.next = r.previous + 1
	if r.previous >= 0 {
		r.in = c.tokens[r.previous].in
	}
	for _, i := range []int{r.previous, r.next} {
		if c.kindAt(i) == hclsyntax.TokenIdent && c.tokens[i].Start <= c.offset && c.offset <= c.tokens[i].End {
			r.in = c.tokens[i].in
			r.replace = c.tokens[i].Span
			r.previous = i - 1
			r.next = i + 1
			break
		}
	}
	switch {
	case r.typedRole() == roleBlockType, r.typedRole() == roleAttributeName:
		r.in = r.in.outer
	case r.startsLine():
		r.leaveOpenFrames()
	}
	return r
}

// typedRole returns the role of the word that is being typed, or roleValue if there is none.
func (r *request) typedRole() role {
	if r.next == r.previous+1 {
		return roleValue
	}
	return r.tokens[r.previous+1].role
}

func (r *request) startsLine() bool { return r.kindAt(r.previous) == hclsyntax.TokenNewline }

// leaveOpenFrames takes the cursor out of each bracket or block that is never closed, if its indentation shows that it has left.
func (r *request) leaveOpenFrames() {
	indent := r.replace.Start - r.lineStart(r.previous+1)
	for !r.in.isClosed && r.in.endsBefore(indent) {
		r.in = r.in.outer
	}
}

func (r *request) complete() []Completion {
	switch {
	case r.in.kind == frameString:
		return r.completeString()
	case r.previous >= 0 && r.tokens[r.previous].End > r.offset:
		// The cursor is inside a number or an operator.
		return nil
	case r.in.kind == frameBody:
		return r.completeBody()
	case r.in.kind == frameHeader:
		if r.previous != r.in.opener || r.tokens[r.previous].End == r.offset {
			return nil
		}
		return quoted(r.labels(r.in.block))
	case r.in.attribute == nil, r.typedRole() == roleLoopVariable:
		return nil
	case r.kindAt(r.previous) == hclsyntax.TokenDot:
		return r.completeMember()
	case r.in.kind == frameObject && r.startsKey(r.previous):
		return r.completeKey()
	case r.expectsValue():
		return r.completeValue()
	}
	return nil
}

// expectsValue reports whether a value may start here. One cannot follow another, or an attribute's name.
func (r *request) expectsValue() bool {
	switch r.kindAt(r.previous) {
	case hclsyntax.TokenIdent:
		keyword := r.source(r.tokens[r.previous].Span)
		return keyword == "if" || keyword == "in"
	case hclsyntax.TokenNumberLit, hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc,
		hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCBrace:
		return false
	}
	return true
}

// completeString offers the texts that fit in a quoted string. Most strings are free text, and get nothing.
func (r *request) completeString() []Completion {
	opener := r.tokens[r.in.opener]
	isPlain := r.previous == r.in.opener || r.previous == r.in.opener+1 && r.kindAt(r.previous) == hclsyntax.TokenQuotedLit
	if opener.kind != hclsyntax.TokenOQuote || !isPlain {
		return nil
	}
	closer := ""
	text, next := r.wordAt(r.in.opener)
	switch {
	case next > r.in.opener:
		r.replace = text.at
	case r.in.isClosed:
		// It has a "${ }" further on.
		return nil
	default:
		closer = `"`
		rest := bytes.TrimLeftFunc(r.Text[r.offset:], isWordCharacter)
		r.replace = Span{Start: opener.End, End: len(r.Text) - len(rest)}
	}
	var found []Completion
	switch opener.role {
	case roleLabel:
		found = r.labels(r.in.block)
	case roleKey:
		found = r.keyNames(r.in.outer, r.in.opener)
	default:
		found = r.texts(r.in.outer, r.in.opener-1)
	}
	for i := range found {
		found[i].Text += closer
	}
	return found
}

func isWordCharacter(r rune) bool {
	return r == '_' || r == '-' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// quoted turns completions of a string's text into completions of the whole string.
func quoted(texts []Completion) []Completion {
	whole := slices.Clone(texts)
	for i := range whole {
		whole[i].Label = `"` + whole[i].Label + `"`
		whole[i].Text = `"` + whole[i].Text + `"`
	}
	return whole
}

// plainValues returns a completion that inserts each text as it is.
func plainValues(texts ...string) []Completion {
	var found []Completion
	for _, text := range texts {
		found = append(found, Completion{Label: text, Kind: KindValue, Text: text})
	}
	return found
}
