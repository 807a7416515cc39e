package files

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const noMatches = "No matches found"

// SearchFiles serves search_files.
func SearchFiles(ctx context.Context, call *guard.Call) (guard.Result, error) {
	wanted, err := newGlob(call.Arg("pattern").Text(), false)
	if err != nil {
		return guard.Result{}, err
	}
	excluded, err := exclusions(call, false)
	if err != nil {
		return guard.Result{}, err
	}
	folder := call.Arg("path").File()
	top, mounted := folder.Absolute(), folder.Rules().Place().Root.Mount != ""
	page, unread := newPage(call), 0
	for node, err := range folder.Walk(ctx, confine.WalkOptions{Depth: wanted.depth(), Skip: excluded, Progress: call.Progress}) {
		if err != nil {
			return guard.Result{}, err
		}
		if node.Unreadable {
			unread++
		}
		if !wanted.matches(node) {
			continue
		}
		found := policy.Join(top, node.Path())
		if !mounted {
			found = filepath.FromSlash(found)
		}
		if !page.add(printable(found)) {
			break
		}
	}
	return searchResult(page, unread), nil
}

// searchResult owns up to what a finished search could not look into.
func searchResult(page *page, unread int) guard.Result {
	result := page.result(noMatches)
	if unread > 0 && !page.full {
		result.Text += fmt.Sprintf("\n[Files or folders that could not be read: %d.]", unread)
	}
	return result
}
