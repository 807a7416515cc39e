package command

import (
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

// grants are paths outside the roots. They hold no link.
type grants struct{ read, write []string }

// allow fills the ruleset. That is done for each call, since what a root denies changes with its files.
func (c *command) allow(ctx context.Context, ruleset *sandbox.Ruleset, folders []confine.Folder, private scratch) error {
	if err := c.checkRootsStayOutside(); err != nil {
		return err
	}
	c.remakeWritePaths()
	for _, path := range slices.Concat(c.declared.read, c.system) {
		if err := ruleset.AllowPath(path, sandbox.Read); err != nil {
			return err
		}
	}
	for _, path := range slices.Concat(c.declared.write, []string{os.DevNull, string(private)}) {
		if err := ruleset.AllowPath(path, sandbox.Write); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		if err := allowFolder(ctx, ruleset, folder); err != nil {
			return err
		}
	}
	return nil
}

// allowFolder grants a root through the handle that the call was checked on, and never by its name.
func allowFolder(ctx context.Context, ruleset *sandbox.Ruleset, folder confine.Folder) error {
	top, err := folder.OpenForSandbox()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a user's own folder is made by the first write
	}
	if err != nil {
		return err
	}
	defer top.Close()
	if folder.Writable {
		return ruleset.AllowFile(top, sandbox.Write)
	}
	if err := ruleset.AllowFile(top, sandbox.List); err != nil {
		return err
	}
	return folder.GrantReadable(ctx, top, func(file *os.File) error { return ruleset.AllowFile(file, sandbox.Read) })
}

// checkRootsStayOutside repeats the check for overlap before each grant. A granted
// path is never followed through a link, so only a root can have moved into one.
func (c *command) checkRootsStayOutside() error {
	for _, place := range c.roots {
		current, missing, err := confine.RealPath(place.Alias)
		if err != nil || missing || current == place.Dir {
			continue
		}
		overlaps := func(path string) bool { return policy.Contains(path, current) || policy.Contains(current, path) }
		if slices.ContainsFunc(slices.Concat(c.declared.read, c.declared.write, c.system), overlaps) {
			return &policy.Refusal{
				Reason: policy.ReasonPath,
				Cause:  fmt.Sprintf("a link now leads root %q to a place that the sandbox grants whole, which would undo its rules", place.Root.Name),
				Next:   "Tell the user, who can put the folder back or restart the server.",
				Rule:   "root." + place.Root.Name + ".path",
			}
		}
	}
	return nil
}

// remakeWritePaths makes a cache again that has been deleted, since the command may not write the folder around it.
func (c *command) remakeWritePaths() {
	for _, path := range c.declared.write {
		if current, missing, _ := confine.RealPath(path); missing && current == path {
			if err := confine.MakeFolder(path, false); err != nil {
				c.setup.Log.Warn("an entry of write_paths is gone, and cannot be made again", "error", err)
			}
		}
	}
}

// declaredGrants resolves read_paths and write_paths.
func declaredGrants(setup guard.Setup, exec *policy.Exec, private []string) (g grants, err error) {
	for _, declared := range exec.ReadPaths {
		path, missing, err := resolveGrant(setup, declared, private)
		if err != nil {
			return g, fmt.Errorf("read_paths: %w", err)
		}
		if missing {
			setup.Log.Warn("an entry of read_paths does not exist; it is granted once it does, unless it is a link", "path", path)
		}
		g.read = append(g.read, path)
	}
	for _, declared := range exec.WritePaths {
		path, missing, err := resolveGrant(setup, declared, private)
		if err == nil && missing {
			err = confine.MakeFolder(path, setup.Describing)
		}
		if err != nil {
			return g, fmt.Errorf("write_paths: %w", err)
		}
		g.write = append(g.write, path)
	}
	return g, nil
}

func resolveGrant(setup guard.Setup, declared string, private []string) (path string, missing bool, err error) {
	spelled, err := expand(setup, declared)
	if err != nil {
		return "", false, err
	}
	if path, missing, err = confine.RealPath(spelled); err != nil {
		return "", false, err
	}
	for _, place := range diskRoots(setup) {
		// The spelling counts too: a link inside a root leads wherever a tool last pointed it.
		if policy.Contains(path, place.Dir) || policy.Contains(place.Dir, path) || anyContains([]string{place.Dir, place.Alias}, spelled) {
			return "", false, fmt.Errorf("%q (%s) overlaps root %q, whose rules it would undo: name a path outside every root", declared, path, place.Root.Name)
		}
	}
	for _, file := range private {
		if policy.Contains(path, file) {
			return "", false, fmt.Errorf("%q holds the server's own file %s: move that out, or grant less", declared, file)
		}
	}
	return path, missing, nil
}

// expand never lets a variable vanish, which would turn "$CACHE/" into "/".
func expand(setup guard.Setup, declared string) (path string, err error) {
	path = os.Expand(declared, func(name string) string {
		value := setup.Getenv(name)
		if value == "" {
			err = disabled(setup, "needs the variable %s, which is not set", name)
		}
		return value
	})
	if err == nil && setup.Site.Home == "" && path != "" && path[0] == '~' {
		err = disabled(setup, "needs a home folder for %q, and none is set", declared)
	}
	return setup.Site.Expand(path), err
}

func privateFiles(setup guard.Setup) ([]string, error) {
	var files []string
	for _, file := range setup.Policy.PrivateFiles() {
		resolved, _, err := confine.RealPath(setup.Site.Expand(file))
		if err != nil {
			return nil, err
		}
		files = append(files, resolved)
	}
	return files, nil
}

// diskRoots includes the roots that are missing, since a grant would cover one that appears later.
func diskRoots(setup guard.Setup) []policy.Place {
	roots := slices.DeleteFunc(slices.Clone(setup.Roots), func(p policy.Place) bool { return p.Root.Store != nil })
	if setup.Reach != nil {
		roots = append(roots, setup.Reach.MissingRoots()...)
	}
	return roots
}
