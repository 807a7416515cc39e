package diff

// This file compares the outlines of two policies, and marks the new one with the lines that differ.

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// editedLine is a line of the new policy that differs from the old, or is the nearest to something that was removed.
type editedLine struct {
	at position
	// terms are the name of what was edited, and the strings, numbers and references that came or went.
	terms []string
	// removesPart is whether a whole block, attribute or entry is gone.
	removesPart bool
}

// markEdits gives each part of now its edits. It moves the parts that were removed from old into now.
// A nil old means that all is new.
func markEdits(old, now *outline) {
	if old == nil {
		now.addEdit(now.firstLine)
		old = &outline{text: now.text}
		if now.isLeaf {
			old.text = nil
		}
	}
	if now.value != nil && (old.isLeaf || now.isLeaf) {
		now.isLeaf = true
		now.inner = nil
		now.byName = nil
		markWords(old, now)
		return
	}
	if now.value == nil && !bytes.Equal(old.text, now.text) {
		now.addEdit(now.firstLine)
	}
	for _, part := range now.inner {
		markEdits(old.find(part.name), part)
	}
	markRemovedParts(old, now)
}

// addEdit keeps one edit for each line. Lines must be added in their order.
func (o *outline) addEdit(line int, terms ...string) {
	if len(o.edits) == 0 || o.edits[len(o.edits)-1].at.line != line {
		o.edits = append(o.edits, &editedLine{at: position{file: o.file, line: line}, terms: []string{o.name}})
	}
	last := o.edits[len(o.edits)-1]
	last.terms = append(last.terms, terms...)
}

// landmark is something that both policies have, with its line in the old one and its position in the new.
type landmark struct {
	oldLine int
	now     position
}

// nearest returns the landmark that was closer to the old lines from first to last. It prefers the one above.
func nearest(above, below landmark, first, last int) position {
	if above.oldLine == 0 || below.oldLine != 0 && below.oldLine-last < first-above.oldLine {
		return below.now
	}
	return above.now
}

func startOf(old, now *outline) landmark {
	return landmark{oldLine: old.firstLine, now: position{file: now.file, line: now.firstLine}}
}

func endOf(old, now *outline) landmark {
	return landmark{oldLine: old.lastLine, now: position{file: now.file, line: now.lastLine}}
}

// markRemovedParts places each run of removed parts between the two that remain around it in its file.
// At the top level there may be none, and then the removal has no line.
func markRemovedParts(old, now *outline) {
	above := startOf(old, now)
	var run []*outline
	endRun := func(below landmark) {
		for _, part := range run {
			removal := &editedLine{at: nearest(above, below, part.firstLine, part.lastLine), removesPart: true}
			markRemoved(part, removal)
			now.add(part)
		}
		run = nil
	}
	for i, part := range old.inner {
		if i > 0 && part.file != old.inner[i-1].file {
			endRun(endOf(old, now))
			above = startOf(old, now)
		}
		kept := now.find(part.name)
		if kept == nil {
			run = append(run, part)
			continue
		}
		endRun(startOf(part, kept))
		above = endOf(part, kept)
	}
	endRun(endOf(old, now))
}

func markRemoved(part *outline, removal *editedLine) {
	part.isRemoved = true
	if removal.at.line > 0 {
		part.edits = []*editedLine{removal}
	}
	removal.terms = append(removal.terms, part.name)
	if part.isLeaf {
		removal.terms = append(removal.terms, textsOfWords(wordsOf(part))...)
	}
	for _, inner := range part.inner {
		markRemoved(inner, removal)
	}
}

// markWords compares two values word by word.
func markWords(old, now *outline) {
	if bytes.Equal(old.text, now.text) {
		return
	}
	before := wordsOf(old)
	after := wordsOf(now)
	for _, hunk := range lcs.DiffLines(textsOfWords(before), textsOfWords(after)) {
		removed := before[hunk.Start:hunk.End]
		added := after[hunk.ReplStart:hunk.ReplEnd]
		if len(added) > 0 {
			now.addEdit(added[0].line, textsOfWords(removed)...)
			for _, w := range added {
				now.addEdit(w.line, w.text)
			}
			continue
		}
		above := startOf(old, now)
		if hunk.Start > 0 && hunk.ReplStart > 0 {
			above.oldLine = before[hunk.Start-1].line
			above.now.line = after[hunk.ReplStart-1].line
		}
		below := endOf(old, now)
		if hunk.End < len(before) && hunk.ReplEnd < len(after) {
			below.oldLine = before[hunk.End].line
			below.now.line = after[hunk.ReplEnd].line
		}
		for _, w := range removed {
			now.addEdit(nearest(above, below, w.line, w.line).line, w.text)
		}
	}
}

// valueWord is a string, a number, a name, an operator or a line of a heredoc.
// A reference is one word, written as a summary would: root.work is "root work".
type valueWord struct {
	text string
	line int
}

func textsOfWords(words []valueWord) []string {
	return texts(words, func(w valueWord) string { return w.text })
}

// layoutTokens are left out of a value's words. Brackets are among them, since one is like any other
// and could make an added item seem to start on the line before.
var layoutTokens = []hclsyntax.TokenType{
	hclsyntax.TokenNewline, hclsyntax.TokenComment, hclsyntax.TokenEOF, hclsyntax.TokenComma, hclsyntax.TokenDot,
	hclsyntax.TokenEqual, hclsyntax.TokenColon, hclsyntax.TokenOQuote, hclsyntax.TokenCQuote, hclsyntax.TokenOHeredoc, hclsyntax.TokenCHeredoc,
	hclsyntax.TokenOBrack, hclsyntax.TokenCBrack, hclsyntax.TokenOParen, hclsyntax.TokenCParen, hclsyntax.TokenOBrace, hclsyntax.TokenCBrace,
	hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateSeqEnd,
}

func wordsOf(part *outline) []valueWord {
	if part.value == nil {
		return nil
	}
	// A heredoc ends only at a line break.
	text := slices.Concat(part.text, []byte("\n"))
	tokens, _ := hclsyntax.LexExpression(text, part.file, part.value.Range().Start) // The policy is valid.
	var words []valueWord
	for i, token := range tokens {
		w := valueWord{text: string(token.Bytes), line: token.Range.Start.Line}
		switch {
		case slices.Contains(layoutTokens, token.Type):
			continue
		case len(words) > 0 && tokens[i-1].Type == hclsyntax.TokenDot:
			words[len(words)-1].text += " " + w.text
			continue
		case token.Type == hclsyntax.TokenStringLit:
			w.text = strings.TrimSpace(w.text)
		case token.Type == hclsyntax.TokenQuotedLit:
			w.text = unquoted(`"` + w.text + `"`)
		}
		words = append(words, w)
	}
	return words
}

// unquoted returns the text of a string in double quotes, or the string itself if its escapes are not those of Go.
func unquoted(quoted string) string {
	text, err := strconv.Unquote(quoted)
	if err != nil {
		return quoted
	}
	return text
}
