package files

import (
	"context"
	"io/fs"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// Inspect serves inspect_workspace.
func Inspect(ctx context.Context, call *guard.Call) (guard.Result, error) {
	page := newPage(call)
	for node, err := range call.Arg("subdir").File().Walk(ctx, confine.WalkOptions{Progress: call.Progress}) {
		if err != nil {
			return guard.Result{}, err
		}
		kind := "file "
		switch node.Type {
		case fs.ModeDir:
			kind = "dir  "
		case fs.ModeSymlink:
			kind = "link "
		}
		note := ""
		if node.Unreadable {
			note = " (cannot be read)"
		}
		if !page.add(kind, plaintext.Printable(node.Path()), note) {
			break
		}
	}
	return page.result("(empty)"), nil
}
