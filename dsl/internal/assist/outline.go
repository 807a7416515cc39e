package assist

import (
	"slices"
	"sort"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// outline is the structure of one file, as far as it can be told. Any text has one.
// HCL's own parser will not do: it drops the attribute that is being typed, and often all that follows.
type outline struct {
	File
	tokens   []token
	comments []Span
	// top is the frame of the top level. Its block stands for the file.
	top *frame
}

// token is a token of HCL, and where in the structure it stands.
type token struct {
	Span
	kind hclsyntax.TokenType
	role role
	// in is the innermost frame that is open just after the token.
	in *frame
	// loop has the variables of the "for" expressions around the token.
	loop *loop
}

// role says what a word or an opening quote is for.
type role uint8

const (
	roleValue role = iota
	roleBlockType
	roleLabel
	roleAttributeName
	// roleKey is the key of an entry in an object.
	roleKey
	// roleLoopVariable is a variable where "for" declares it.
	roleLoopVariable
)

// frame is a part of the file that a token opens and a later one should close.
type frame struct {
	kind  frameKind
	outer *frame
	// block and attribute are the innermost ones around the frame. A header belongs to its own block.
	block     *block
	attribute *attribute
	// opener is the index of the first token.
	opener int
	// indent is that of the line of the first token.
	indent int
	// isIndented is whether the author indents what is inside, so that indentation can tell where it ends.
	isIndented bool
	// isClosed is whether the frame ends as the syntax requires.
	isClosed bool
	// inString is whether the frame is a string or is inside one.
	inString bool
	// outerLoop has the "for" variables that are bound where the frame opens.
	outerLoop *loop
	// isLoop is whether the frame starts with "for". Its variables stay in unbound until its collection ends.
	isLoop  bool
	unbound []string
	// conditions counts each "?" whose ":" has not come yet.
	conditions int
}

type frameKind uint8

const (
	frameBody frameKind = iota
	// frameHeader runs from a block's type to its "{".
	frameHeader
	// frameAttribute runs from an attribute's name to the end of its value.
	frameAttribute
	frameList
	frameObject
	frameParentheses
	// frameString is a quoted string or a heredoc.
	frameString
	// frameInterpolation is a "${ }" or a "%{ }".
	frameInterpolation
)

// loop has the variables of one "for".
type loop struct {
	variables []string
	outer     *loop
}

func (l *loop) binds(name string) bool {
	for ; l != nil; l = l.outer {
		if slices.Contains(l.variables, name) {
			return true
		}
	}
	return false
}

// word is a name and where it is written, without any quotes.
type word struct {
	text string
	at   Span
}

// block is a block, or the start of one.
type block struct {
	keyword word
	labels  []word
	// declared is nil if the language has no such block in this place.
	declared *dsl.Block
	// extent runs from the keyword to the last token.
	extent     Span
	hasBody    bool
	outer      *block
	blocks     []*block
	attributes []*attribute
}

// label returns the first label, which is empty if there is none.
func (b *block) label() word {
	if len(b.labels) == 0 {
		return word{}
	}
	return b.labels[0]
}

// blocksOf returns the inner blocks of a type. A word that has neither a label nor a body is not yet a block.
func (b *block) blocksOf(keyword string) []*block {
	var found []*block
	for _, inner := range b.blocks {
		if inner.keyword.text == keyword && inner.isStarted() {
			found = append(found, inner)
		}
	}
	return found
}

func (b *block) isStarted() bool { return b.keyword.text != "" && (b.hasBody || len(b.labels) > 0) }

// attribute returns the first attribute of that name, or nil.
func (b *block) attribute(name string) *attribute {
	for _, written := range b.attributes {
		if written.name.text == name {
			return written
		}
	}
	return nil
}

// topLevel returns the top-level block that is or holds this one. For the file itself it returns the file.
func (b *block) topLevel() *block {
	for b.outer != nil && b.outer.outer != nil {
		b = b.outer
	}
	return b
}

// attribute is a name, an equals sign, and as much of a value as is written.
type attribute struct {
	name word
	// declared is nil if the block's type declares no such attribute.
	declared *dsl.Attribute
	// value is the index of the token after the equals sign.
	value int
	// extent runs from the name to the last token.
	extent Span
	// keys has the index of each key of the objects in the value, other than those inside another object.
	keys []int
}

func (o *outline) source(at Span) string { return string(o.Text[at.Start:at.End]) }

// kindAt returns the kind of the token at an index. The file counts as having newlines before and after it.
func (o *outline) kindAt(i int) hclsyntax.TokenType {
	if i < 0 || i >= len(o.tokens) {
		return hclsyntax.TokenNewline
	}
	return o.tokens[i].kind
}

// wordAt returns the identifier or the plain string that starts at a token, and the index after it.
// That index is i itself if there is neither, or if the string is not closed.
func (o *outline) wordAt(i int) (found word, next int) {
	switch {
	case o.kindAt(i) == hclsyntax.TokenIdent:
		return word{text: o.source(o.tokens[i].Span), at: o.tokens[i].Span}, i + 1
	case o.kindAt(i) != hclsyntax.TokenOQuote:
	case o.kindAt(i+1) == hclsyntax.TokenCQuote:
		return word{at: Span{Start: o.tokens[i].End, End: o.tokens[i].End}}, i + 2
	case o.kindAt(i+1) == hclsyntax.TokenQuotedLit && o.kindAt(i+2) == hclsyntax.TokenCQuote:
		at := o.tokens[i+1].Span
		// A bad escape is the compiler's to report.
		text, _ := hclsyntax.ParseStringLiteralToken(hclsyntax.Token{Type: hclsyntax.TokenQuotedLit, Bytes: o.Text[at.Start:at.End]})
		return word{text: text, at: at}, i + 3
	}
	return word{}, i
}

// plainString returns the value of an attribute, if the attribute exists and is one plain string.
func (o *outline) plainString(written *attribute) (value word, ok bool) {
	if written == nil || o.kindAt(written.value) != hclsyntax.TokenOQuote {
		return word{}, false
	}
	value, next := o.wordAt(written.value)
	return value, next > written.value && o.tokens[next-1].End == written.extent.End
}

// tokenBefore returns the index of the last token that starts before an offset, or -1.
func (o *outline) tokenBefore(offset int) int {
	return sort.Search(len(o.tokens), func(i int) bool { return o.tokens[i].Start >= offset }) - 1
}

func (o *outline) inComment(offset int) bool {
	return slices.ContainsFunc(o.comments, func(comment Span) bool { return comment.Start < offset && offset < comment.End })
}

// startsKey reports whether an object's key may stand after the token at an index.
func (o *outline) startsKey(previous int) bool {
	if previous < 0 || o.tokens[previous].in.kind != frameObject || o.tokens[previous].in.isLoop {
		return false
	}
	kind := o.kindAt(previous)
	return kind == hclsyntax.TokenOBrace || kind == hclsyntax.TokenComma || kind == hclsyntax.TokenNewline
}
