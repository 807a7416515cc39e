package files

import (
	"context"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const noMatches = "No matches found"

// SearchFiles serves search_files.
func SearchFiles(ctx context.Context, call *guard.Call) (guard.Result, error) {
	wanted, err := newGlob(call.Arg("pattern").Text(), false)
	if err != nil {
		return guard.Result{}, err
	}
	excluded, err := exclusions(ctx, call, false)
	if err != nil {
		return guard.Result{}, err
	}
	folder := call.Arg("path").File()
	top := folder.Absolute()
	mounted := folder.Rules().Place().Root.Mount != ""
	page := newPage(call)
	var unread int64
	for node, err := range folder.Walk(ctx, confine.WalkOptions{Depth: wanted.depth(), Skip: excluded, Progress: call.Progress}) {
		if err != nil {
			return guard.Result{}, err
		}
		if node.Unreadable {
			unread++
		}
		if !wanted.matches(ctx, node) {
			continue
		}
		found := policy.Join(top, node.Path())
		if !mounted {
			found = filepath.FromSlash(found)
		}
		if !page.add(plaintext.Printable(found)) {
			break
		}
	}
	if err := ctx.Err(); err != nil {
		return guard.Result{}, err
	}
	result := page.result(noMatches)
	if page.isEmpty() {
		result.Text += globHint(ctx, folder, call.Arg("pattern").Text(), excluded, false)
	}
	if !page.full {
		result.Text += countNotice(unreadable, unread)
	}
	return result, nil
}
