package files

import (
	"context"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// Tree serves directory_tree. The JSON is written as the walk goes, so that it
// can be closed at any entry. A later page repeats the folders above its first entry.
func Tree(ctx context.Context, call *guard.Call) (guard.Result, error) {
	excluded, err := exclusions(ctx, call, true)
	if err != nil {
		return guard.Result{}, err
	}
	options := confine.WalkOptions{Depth: int(min(call.Arg("depth").Int(), math.MaxInt32)), Skip: excluded, Progress: call.Progress}
	first, number := max(call.Arg("offset").Int(), 1), int64(0)
	room := call.MaxResult - noticeRoom - len(",\n  {\n    \"name\": \"\",\n    \"type\": \"notice\"\n  }\n]")
	tree := treeText{text: []byte("[")}
	for node, err := range call.Arg("path").File().Walk(ctx, options) {
		if err != nil {
			return guard.Result{}, err
		}
		if number++; number < first {
			continue
		}
		before := tree
		if number == first && node.Depth() > 1 {
			for i, name := range strings.Split(node.Folder(), "/") {
				tree.add(i+1, name, "directory", true)
			}
		}
		tree.add(node.Depth(), node.Name, typeName(node), node.Type.IsDir() && !node.Unreadable && node.Depth() != options.Depth)
		if tree.closedSize() <= room {
			continue
		}
		if tree = before; number == first {
			// Nested too deeply for any page. Its path still lets the listing get further.
			tree.add(1, node.Path(), typeName(node), false)
			number++
		}
		tree.add(1, strings.TrimSpace(cutNotice(fmt.Sprintf("offset=%d", number))), "notice", false)
		return tree.result(), nil
	}
	if err := ctx.Err(); err != nil {
		return guard.Result{}, err
	}
	if first > 1 && number < first {
		tree.add(1, pastEndNotice(number), "notice", false)
	}
	return tree.result(), nil
}

func typeName(node confine.Node) string {
	if node.Type.IsDir() {
		return "directory"
	}
	return "file"
}

// treeText is a JSON array, indented by two, whose innermost folders are still open.
// It only grows, so a copy is a point to go back to.
type treeText struct {
	text []byte
	open int
}

func (t *treeText) add(depth int, name, kind string, opens bool) {
	t.closeTo(depth - 1)
	if !t.atStartOfArray() {
		t.text = append(t.text, ',')
	}
	t.line(4*depth-2, "{")
	t.line(4*depth, `"name": `, quoteJSON(name), ",")
	t.line(4*depth, `"type": "`, kind, `"`)
	if !opens {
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
