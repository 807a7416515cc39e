package command

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// grants are paths outside the roots. They hold no link.
type grants struct{ read, write []string }

// rules are made for each call, since what a root denies changes with its files.
func (c *command) rules(ctx context.Context, folders []confine.Folder, scratch string) (sandbox.Rules, error) {
	rules := sandbox.Rules{
		Read:    slices.Clone(c.outside.read),
		Write:   append(slices.Clone(c.outside.write), scratch),
		Network: c.exec.Network,
	}
	for _, folder := range folders {
		if folder.Writable {
			rules.Write, rules.Metadata = append(rules.Write, folder.HostPath()), true
			continue
		}
		readable, err := folder.Readable(ctx)
		if err != nil {
			return rules, err
		}
		rules.List, rules.Read = append(rules.List, folder.HostPath()), append(rules.Read, readable...)
	}
	return rules, nil
}

// declaredGrants resolves read_paths and write_paths.
func declaredGrants(setup guard.Setup, exec *policy.Exec, private []string) (g grants, err error) {
	for _, declared := range exec.ReadPaths {
		path, missing, err := resolveGrant(setup, declared, private)
		if err != nil {
			return g, fmt.Errorf("read_paths: %w", err)
		}
		if missing {
			setup.Log.Warn("an entry of read_paths does not exist, so it is not granted", "path", path)
			continue
		}
		g.read = append(g.read, path)
	}
	for _, declared := range exec.WritePaths {
		path, missing, err := resolveGrant(setup, declared, private)
		if err == nil && missing {
			err = os.MkdirAll(path, 0o700)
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

func diskRoots(setup guard.Setup) []policy.Place {
	return slices.DeleteFunc(slices.Clone(setup.Roots), func(p policy.Place) bool { return p.Root.Store != nil })
}
