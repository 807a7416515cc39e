package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// allow fills the ruleset. That is done for each call, since what a root denies changes with its files.
func allow(ctx context.Context, ruleset *sandbox.Ruleset, launch Launch, temp scratch) error {
	grants := launch.Grants
	for _, path := range grants.Read {
		if err := ruleset.AllowPath(path, sandbox.Read); err != nil {
			return err
		}
	}
	for _, path := range slices.Concat(grants.Write, []string{os.DevNull, string(temp)}) {
		if err := ruleset.AllowPath(path, sandbox.Write); err != nil {
			return err
		}
	}
	grant := ruleset.AllowFile
	if launch.granted != nil {
		grant = func(file *os.File, access sandbox.Access) error {
			return cmp.Or(ruleset.AllowFile(file, access), launch.granted.add(file, access))
		}
	}
	for _, folder := range grants.Folders {
		if err := allowFolder(ctx, folder, grant); err != nil {
			return err
		}
	}
	return nil
}

// allowFolder grants a root through the handle that the call was checked on, and never by its name.
func allowFolder(ctx context.Context, folder confine.Folder, grant func(*os.File, sandbox.Access) error) error {
	top, err := folder.OpenForSandbox()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a user's own folder is made by the first write
	}
	if err != nil {
		return err
	}
	defer top.Close()
	if folder.Writable {
		return grant(top, sandbox.Write)
	}
	if err := grant(top, sandbox.List); err != nil {
		return err
	}
	return folder.GrantReadable(ctx, top, func(file *os.File) error { return grant(file, sandbox.Read) })
}

// checkRootsStayOutside repeats the check for overlap before each grant. A granted
// path is never followed through a link, so only a root can have moved into one.
// provided are the paths that only this call is granted.
func (c *Command) checkRootsStayOutside(provided ...string) error {
	for _, place := range c.roots {
		current, missing, err := confine.RealPath(place.Alias)
		if err != nil || missing || current == place.Dir {
			continue
		}
		overlaps := func(path string) bool { return overlap(path, current) }
		if slices.ContainsFunc(slices.Concat(c.declared.read, c.declared.write, c.system, provided), overlaps) {
			return &policy.Refusal{
				Reason: policy.ReasonPath,
				Cause:  fmt.Sprintf("a link now leads %s to a place that the sandbox grants whole, which would undo its rules", describeRoot(c.setup, place.Root.Name)),
				Next:   "Tell the user, who can put the folder back or restart the server.",
				Rule:   "root." + place.Root.Name + ".path",
			}
		}
	}
	return nil
}

// privateFiles returns the host paths of the server's own files, such as its audit log, its state folder, its caches and its secrets.
func privateFiles(setup guard.Setup) ([]string, error) {
	written := setup.Policy.PrivateFiles()
	if state := policy.StateFolder(setup.Site, setup.Getenv); state != "" && setup.Policy.UsesState() {
		written = append(written, state)
	}
	if caches := cacheFolder(setup); caches != "" && usesToolchains(setup.Policy) {
		written = append(written, caches)
	}
	files := setup.Secrets.Files()
	for _, file := range written {
		resolved, _, err := confine.RealPath(setup.Site.Expand(file))
		if err != nil {
			return nil, err
		}
		files = append(files, resolved)
	}
	return files, nil
}

// diskRoots returns the places that are folders. It includes the missing ones, since a grant would cover one that appears later.
func diskRoots(setup guard.Setup) []policy.Place {
	inStore := func(place policy.Place) bool { return place.Root.StoreKind() != policy.StoreFolder }
	roots := slices.DeleteFunc(slices.Clone(setup.Roots), inStore)
	if setup.Reach != nil {
		roots = append(roots, setup.Reach.MissingRoots()...)
	}
	return roots
}
