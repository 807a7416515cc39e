package resources

import (
	"context"
	"errors"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// A page ends at the first of these limits. It never ends before its first file, since
// the cursor is that of its last file, and a cursor may name nothing that is not listed.
const (
	maxPageFiles = 1000
	// maxPageBytes bounds the length of the URIs.
	maxPageBytes = 256 << 10
	// maxPageEntries bounds the search where few files match.
	maxPageEntries = 50_000
)

// list returns the files that come after the call's cursor, in the order of a walk. It
// does not enter a folder that an earlier page has finished, or in which the glob matches nothing.
func list(ctx context.Context, call *guard.Call, resource *policy.Resource) (guard.Result, error) {
	page := &guard.Offered{}
	folders := call.Folders()
	if len(folders) == 0 {
		return guard.Result{Offered: page}, nil
	}
	after := call.Arg(policy.AfterParam).Text()
	// Files are matched with the glob later, since a large folder has many more of them than a page.
	skip := func(node confine.Node) bool {
		return isFinished(node, after) || node.Type.IsDir() && !resource.MayMatchBelow(node.Path())
	}

	var uriBytes, searched int
	for node, err := range folders[0].Walk(ctx, confine.WalkOptions{Skip: skip}) {
		if err != nil {
			return listFailure(resource, err)
		}
		isFull := len(page.Files) == maxPageFiles || uriBytes >= maxPageBytes || searched >= maxPageEntries
		if isFull && len(page.Files) > 0 {
			page.HasMore = true
			break
		}
		searched++
		if node.Type.IsDir() {
			continue
		}
		if file, isReadable := describe(ctx, call, resource, node.Path()); isReadable {
			page.Files = append(page.Files, file)
			uriBytes += len(file.URI)
		}
	}
	// A file that was checked after the time limit has been left out.
	return guard.Result{Offered: page}, ctx.Err()
}

// isFinished reports whether the pages up to the path have dealt with an entry, and all below it.
func isFinished(node confine.Node, after string) bool {
	if folder := node.Folder(); folder != "" {
		var isOnPath bool
		after, isOnPath = strings.CutPrefix(after, folder+"/")
		if !isOnPath {
			// The folder was not skipped, so it comes after the path.
			return false
		}
	}
	reached, _, _ := strings.Cut(after, "/")
	return node.Name < reached || node.Name == reached && !node.Type.IsDir()
}

// describe takes the first steps of a read, so that only a file that can be read is listed.
func describe(ctx context.Context, call *guard.Call, resource *policy.Resource, path string) (listed guard.ListedFile, isReadable bool) {
	if !resource.Matches(path) {
		return guard.ListedFile{}, false
	}
	uri := resource.URI(path)
	// A blanked URI could not be read.
	if call.Secrets().Holds(path) || call.Secrets().Holds(uri) {
		return guard.ListedFile{}, false
	}
	file, isAdmitted := call.AdmitURI(ctx, uri)
	if !isAdmitted {
		return guard.ListedFile{}, false
	}
	opened, err := file.Open()
	if err != nil {
		return guard.ListedFile{}, false
	}
	defer opened.Close()
	listed = guard.ListedFile{URI: uri, Path: path, MIMEType: typeByName(file.Key()), Size: opened.Size}
	return listed, guard.CheckWhole(opened.Size) == nil
}

// listFailure gives an empty list for a root whose folder has gone, so that the other resources are still listed.
func listFailure(resource *policy.Resource, err error) (guard.Result, error) {
	_, isUnavailable := errors.AsType[*policy.Refusal](err)
	if isUnavailable || isMissing(err) {
		return guard.Result{Offered: &guard.Offered{}}, nil
	}
	return failure(resource.Name+":///", err)
}
