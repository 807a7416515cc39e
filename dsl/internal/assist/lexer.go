package assist

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const byteOrderMark = "\uFEFF"

// maxInterpolationLines is how far the lexer looks for the end of a "${" that its line leaves open.
// The bound keeps the time linear in a file that is full of them.
const maxInterpolationLines = 16

// lexer gives HCL's lexer one line at a time, so that an open quote ends with its line.
//
// A newline token is emitted only where no string can go on. So a heredoc, or a string whose
// "${ }" spans lines, counts as one line with what is before it.
type lexer struct {
	text   []byte
	tokens []token
	// comments are in order. One that runs to the end of a line or of the file also covers the offset of that end.
	comments []Span
	// lastLines has the offset of the last line with each text, less its spaces. It is made for the first heredoc.
	lastLines map[string]int
}

func lex(text []byte) (tokens []token, comments []Span) {
	l := &lexer{text: text}
	for start := 0; start < len(text); {
		start = l.lexLine(start)
	}
	return l.tokens, l.comments
}

// lexLine emits the tokens of the line that goes on from start, and returns where to go on next.
func (l *lexer) lexLine(start int) int {
	end := l.nextLine(start)
	tokens := l.scan(hclsyntax.LexConfig, start, end)
	if len(tokens) == 0 {
		return l.endLine(end)
	}
	last := &tokens[len(tokens)-1]
	switch {
	case last.kind == hclsyntax.TokenComment && l.isBlockComment(last.Span):
		last.End = l.blockCommentEnd(last.Start)
		l.emit(tokens, end)
		return last.End
	case last.kind == hclsyntax.TokenOHeredoc:
		l.emit(tokens, end)
		return l.lexHeredoc(start, last.Start, end)
	case last.kind != hclsyntax.TokenQuotedNewline && l.wholeLine(tokens) == nil:
		if longer := l.scanInterpolation(start); longer != nil {
			tokens = longer
			end = l.nextLine(longer[len(longer)-1].Start)
		}
	}
	l.emit(tokens, end)
	return l.endLine(end)
}

// scan returns HCL's tokens for a part of the text. The part is given a final newline if it has none.
func (l *lexer) scan(lexPart func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics), start, end int) []token {
	part := maskInvalidUTF8(l.text[start:end])
	if !bytes.HasSuffix(part, []byte("\n")) {
		part = append(part, '\n')
	}
	limit := start + len(part)
	// HCL takes an open "/*" for two operators, after a search to the end for each. This closes it.
	part = append(part, "*/"...)
	scanned, _ := lexPart(part, "", hcl.Pos{Line: 1, Column: 1, Byte: start})
	tokens := make([]token, 0, len(scanned))
	for _, t := range scanned {
		if t.Range.Start.Byte < limit {
			tokens = append(tokens, token{kind: t.Type, Span: Span{Start: t.Range.Start.Byte, End: t.Range.End.Byte}})
		}
	}
	return tokens
}

// maskInvalidUTF8 returns a copy of the same length, with a backtick for each byte that is no part of a character.
// HCL would take such a byte into a word, together with the quote or the newline after it.
func maskInvalidUTF8(text []byte) []byte {
	masked := slices.Clone(text)
	for i := 0; i < len(masked); {
		r, size := utf8.DecodeRune(masked[i:])
		if r == utf8.RuneError && size == 1 {
			masked[i] = '`'
		}
		i += size
	}
	return masked
}

// scanInterpolation returns the tokens of a line whose "${" closes on a later one, or nil if it does not.
func (l *lexer) scanInterpolation(start int) []token {
	end := start
	for range maxInterpolationLines {
		end = l.nextLine(end)
	}
	return l.wholeLine(l.scan(hclsyntax.LexConfig, start, end))
}

// wholeLine returns the tokens up to the first end of a line that is outside every string.
// It returns nil if there is none, or if a quote is left open before it.
func (l *lexer) wholeLine(tokens []token) []token {
	quotes := 0
	for i, t := range tokens {
		isLineComment := t.kind == hclsyntax.TokenComment && !l.isBlockComment(t.Span)
		switch {
		case t.kind == hclsyntax.TokenOQuote:
			quotes++
		case t.kind == hclsyntax.TokenCQuote:
			quotes--
		case t.kind == hclsyntax.TokenQuotedNewline:
			return nil
		case quotes == 0 && (t.kind == hclsyntax.TokenNewline || isLineComment):
			return tokens[:i+1]
		}
	}
	return nil
}

// emit keeps the tokens of the lines that stop at end. It sets comments aside, and joins the pieces of a string's text.
func (l *lexer) emit(tokens []token, end int) {
	textEnd := l.beforeNewline(end)
	for _, t := range tokens {
		if t.kind == hclsyntax.TokenComment {
			l.comments = append(l.comments, t.Span)
			continue
		}
		t.End = min(t.End, textEnd)
		last := len(l.tokens) - 1
		switch {
		case t.kind == hclsyntax.TokenNewline, t.kind == hclsyntax.TokenQuotedNewline, t.Start >= t.End:
		case t.kind == hclsyntax.TokenQuotedLit && l.tokens[last].kind == t.kind:
			l.tokens[last].End = t.End
		default:
			l.tokens = append(l.tokens, t)
		}
	}
}

// endLine emits the newline of the line that stops at end, and returns end.
func (l *lexer) endLine(end int) int {
	l.tokens = append(l.tokens, token{kind: hclsyntax.TokenNewline, Span: Span{Start: l.beforeNewline(end), End: end}})
	return end
}

func (l *lexer) isBlockComment(comment Span) bool {
	return bytes.HasPrefix(l.text[comment.Start:], []byte("/*"))
}

// blockCommentEnd returns the end of the comment that opens at start. One that never closes takes the rest of the file.
func (l *lexer) blockCommentEnd(start int) int {
	inside := start + len("/*")
	length := bytes.Index(l.text[inside:], []byte("*/"))
	if length < 0 {
		return len(l.text) + 1
	}
	return inside + length + len("*/")
}

// nextLine returns the start of the line after that of an offset, or the end of the text.
func (l *lexer) nextLine(offset int) int {
	length := bytes.IndexByte(l.text[offset:], '\n')
	if length < 0 {
		return len(l.text)
	}
	return offset + length + 1
}

// beforeNewline returns end, less the line end before it if there is one.
func (l *lexer) beforeNewline(end int) int {
	return len(bytes.TrimSuffix(bytes.TrimSuffix(l.text[:end], []byte("\n")), []byte("\r")))
}
