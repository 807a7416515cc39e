package assist

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// lexHeredoc emits the text of a heredoc, and returns where to go on. The offsets are those of
// the line that opens it, of its "<<", and of its first line of text.
func (l *lexer) lexHeredoc(line, opener, start int) int {
	marker := bytes.TrimSpace(bytes.TrimLeft(l.text[opener:start], "<-"))
	isClosed := l.hasLineFrom(start, marker)
	indent := indentOf(l.text[line:start])
	end := start
	for end < len(l.text) {
		next := l.nextLine(end)
		text := l.text[end:next]
		if !isClosed && indentOf(text) <= indent && looksLikeStructure(text) {
			break
		}
		end = next
		if bytes.Equal(bytes.TrimSpace(text), marker) {
			break
		}
	}
	l.emit(l.scan(hclsyntax.LexTemplate, start, end), end)
	if !isClosed && end == len(l.text) {
		// With no newline after it, the heredoc also holds a cursor at the very end.
		return end
	}
	return l.endLine(end)
}

// hasLineFrom reports whether a line at start or later has this text, apart from its spaces.
// It asks an index, since a search to the end of the file for each open heredoc would take quadratic time.
func (l *lexer) hasLineFrom(start int, text []byte) bool {
	if l.lastLines == nil {
		l.lastLines = map[string]int{}
		offset := 0
		for line := range bytes.Lines(l.text) {
			l.lastLines[string(bytes.TrimSpace(line))] = offset
			offset += len(line)
		}
	}
	last, found := l.lastLines[string(text)]
	return found && last >= start
}

// looksLikeStructure reports whether a line seems to open or close a block, or to set an attribute.
// A heredoc that lacks its closing marker is taken to end before such a line.
func looksLikeStructure(line []byte) bool {
	line = bytes.TrimSpace(line)
	words := bytes.Fields(line)
	switch {
	case len(words) > 1 && string(words[1]) == "=":
		return true
	case bytes.HasSuffix(line, []byte(" {")), bytes.HasSuffix(line, []byte(" {}")):
		return true
	}
	return bytes.HasPrefix(line, []byte("}"))
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t")) }
