package files

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// treeText is a JSON array, indented by two, whose innermost folders are still open.
// Its text is only appended to, so assigning an earlier copy undoes the later additions.
type treeText struct {
	text []byte
	// open is how many folders are open.
	open int
}

// add writes an entry. Entries at the top have depth 1. If hasChildren is set, the entry stays open.
func (t *treeText) add(depth int, name, kind string, hasChildren bool) {
	t.closeTo(depth - 1)
	if !t.atStartOfArray() {
		t.text = append(t.text, ',')
	}
	t.line(4*depth-2, "{")
	t.line(4*depth, `"name": `, quoteJSON(name), ",")
	t.line(4*depth, `"type": "`, kind, `"`)
	if !hasChildren {
		t.line(4*depth-2, "}")
		return
	}
	t.text = append(t.text, ',')
	t.line(4*depth, `"children": [`)
	t.open++
}

func (t *treeText) closeTo(open int) {
	for ; t.open > open; t.open-- {
		t.closeArray()
		t.line(4*t.open-2, "}")
	}
}

func (t *treeText) closeArray() {
	if !t.atStartOfArray() {
		t.line(4 * t.open)
	}
	t.text = append(t.text, ']')
}

func (t *treeText) atStartOfArray() bool { return t.text[len(t.text)-1] == '[' }

// closedSize is the most that the text takes once its folders are closed: 8n+2 more bytes for the one at depth n.
func (t *treeText) closedSize() int { return len(t.text) + 4*t.open*(t.open+1) + 2*t.open }

func (t *treeText) line(indent int, parts ...string) {
	t.text = append(t.text, '\n')
	for range indent {
		t.text = append(t.text, ' ')
	}
	for _, part := range parts {
		t.text = append(t.text, part...)
	}
}

func (t *treeText) result() guard.Result {
	t.closeTo(0)
	t.closeArray()
	return guard.Text(string(t.text))
}

// quoteJSON escapes the characters that could mislead, which package json would leave as they are.
// JSON cannot hold a name that is not UTF-8, so such a name is first quoted as in other listings.
func quoteJSON(name string) string {
	if plaintext.IsPlainASCII(name) && !strings.ContainsAny(name, `"\`) {
		return `"` + name + `"`
	}
	if !utf8.ValidString(name) {
		name = plaintext.Printable(name)
	}
	quoted := []byte{'"'}
	var previous rune
	for _, r := range name {
		if short := strings.IndexRune("\"\\\b\f\n\r\t", r); short >= 0 {
			quoted = append(quoted, '\\', `"\bfnrt`[short])
		} else if plaintext.Misleads(previous, r) {
			for _, unit := range utf16.AppendRune(nil, r) {
				quoted = fmt.Appendf(quoted, `\u%04x`, unit)
			}
		} else {
			quoted = utf8.AppendRune(quoted, r)
		}
		previous = r
	}
	return string(append(quoted, '"'))
}
