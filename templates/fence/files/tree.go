package files

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Tree serves directory_tree. The JSON is written as the walk goes, so that it
// can be closed at any entry. A later page repeats the folders above its first entry.
func Tree(ctx context.Context, call *guard.Call) (guard.Result, error) {
	excluded, err := exclusions(ctx, call, true)
	if err != nil {
		return guard.Result{}, err
	}
	options := confine.WalkOptions{Depth: int(min(call.Arg("depth").Int(), math.MaxInt32)), Skip: excluded, Progress: call.Progress}
	first := max(call.Arg("offset").Int(), 1)
	var number int64
	room := call.MaxResult - noticeRoom - len(",\n  {\n    \"name\": \"\",\n    \"type\": \"notice\"\n  }\n]")
	tree := treeText{text: []byte("[")}
	for node, err := range call.Arg("path").File().Walk(ctx, options) {
		if err != nil {
			return guard.Result{}, err
		}
		number++
		if number < first {
			continue
		}
		before := tree
		if number == first && node.Depth() > 1 {
			for i, name := range strings.Split(node.Folder(), "/") {
				tree.add(i+1, name, "directory", true)
			}
		}
		hasChildren := node.Type.IsDir() && !node.Unreadable && node.Depth() != options.Depth
		tree.add(node.Depth(), node.Name, typeName(node), hasChildren)
		if tree.closedSize() <= room {
			continue
		}
		tree = before
		if number == first {
			// The entry is nested too deeply for any page. It is listed by its path, so that the next page can start after it.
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
