package command

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// declaredPaths are a command's read_paths and write_paths, as host paths that hold no link.
type declaredPaths struct {
	read  []string
	write []string
	// spelled are both, as they were before their links were resolved.
	spelled []string
}

// resolveDeclaredPaths resolves read_paths and write_paths, and creates the latter. private are the server's own files.
func resolveDeclaredPaths(setup guard.Setup, exec *policy.Exec, private []string) (declaredPaths, error) {
	var paths declaredPaths
	for _, declared := range exec.ReadPaths {
		path, missing, err := resolveDeclared(setup, declared, private)
		if err != nil {
			return declaredPaths{}, fmt.Errorf("read_paths: %w", err)
		}
		if missing {
			setup.Log.Warn("an entry of read_paths does not exist; it is granted once it does, unless it is a link", "path", path)
		}
		paths.read = append(paths.read, path)
	}
	for _, declared := range exec.WritePaths {
		path, missing, err := resolveDeclared(setup, declared, private)
		if err == nil && missing {
			err = confine.MakeFolder(path, setup.Describing)
		}
		if err != nil {
			return declaredPaths{}, fmt.Errorf("write_paths: %w", err)
		}
		paths.write = append(paths.write, path)
	}
	for _, declared := range slices.Concat(exec.ReadPaths, exec.WritePaths) {
		spelled, _ := expand(setup, declared) // each has been expanded above
		paths.spelled = append(paths.spelled, spelled)
	}
	return paths, nil
}

// resolveDeclared resolves one entry, and fails if granting it would expose a root or a private file.
func resolveDeclared(setup guard.Setup, declared string, private []string) (path string, missing bool, err error) {
	spelled, err := expand(setup, declared)
	if err != nil {
		return "", false, err
	}
	path, missing, err = confine.RealPath(spelled)
	if err != nil {
		return "", false, err
	}
	for _, place := range diskRoots(setup) {
		// A path that is spelled through a root counts too, since a tool could redirect a link in there.
		passesThrough := anyContains([]string{place.Dir, place.Alias}, spelled)
		if passesThrough || overlap(path, place.Dir) {
			return "", false, fmt.Errorf("%q (%s) overlaps root %q, whose rules it would undo: name a path outside every root", declared, path, place.Root.Name)
		}
	}
	for _, file := range private {
		if overlap(path, file) {
			return "", false, fmt.Errorf("%q holds the server's own file %s: move that out, or grant less", declared, file)
		}
	}
	return path, missing, nil
}

// expand replaces "~" and $NAME in a path. An unset variable is an error, since it would turn "$CACHE/" into "/".
func expand(setup guard.Setup, declared string) (path string, err error) {
	path = os.Expand(declared, func(name string) string {
		value := setup.Getenv(name)
		if value == "" {
			err = disabled(setup, "needs the variable %s, which is not set", name)
		}
		return value
	})
	if err == nil && setup.Site.Home == "" && strings.HasPrefix(path, "~") {
		err = disabled(setup, "needs a home folder for %q, and none is set", declared)
	}
	return setup.Site.Expand(path), err
}

// remakeWritePaths creates each of the write_paths again if it has been deleted. The command could not, since it may not write the parent.
func (c *Command) remakeWritePaths() {
	for _, path := range c.declared.write {
		current, missing, _ := confine.RealPath(path)
		if !missing || current != path {
			continue
		}
		if err := confine.MakeFolder(path, false); err != nil {
			c.setup.Log.Warn("an entry of write_paths is gone, and cannot be made again", "error", err)
		}
	}
}
