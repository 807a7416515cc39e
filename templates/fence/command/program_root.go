package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the programs that are looked up at each call, since they lie in a root.

// programInRoot reports whether the program is one to look up at each call. Its name
// is then a host path, or is relative to the folder in which the call starts.
func (c *Command) programInRoot() (found program, ok bool) {
	name := c.exec.Program
	switch {
	case isBare(name):
		return program{}, false
	case isRelative(name) && c.exec.FindsProgramFromDir():
		return program{name: name, perCall: true}, true
	case !c.named:
		return program{}, false
	}
	// A relative program that is found from where the server starts is that program, wherever the command starts.
	path := c.setup.Site.Expand(name)
	if _, err := exec.LookPath(path); err != nil && isRelative(name) {
		return program{name: name, perCall: true}, c.exec.Dir != ""
	}
	path = c.throughRoot(path)
	holds := func(folder confine.Folder) bool { return policy.Contains(folder.Rules().Place().Dir, path) }
	return program{name: path, perCall: true}, slices.ContainsFunc(c.setup.Reach.Folders(), holds)
}

// throughRoot resolves the links by which a host path leads into a root, and leaves those inside the root.
func (c *Command) throughRoot(path string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = c.throughRoot(parent)
	if rootAround(c.roots, parent) == nil {
		if resolved, _, err := confine.RealPath(parent); err == nil {
			parent = resolved
		}
	}
	return filepath.Join(parent, filepath.Base(path))
}

// checkNoToolCanSupply is the basic sandbox's rule for a program that is looked up at each call.
func (c *Command) checkNoToolCanSupply(p program) error {
	for _, folder := range c.setup.Reach.Folders() {
		mayHold := c.exec.DirParam != "" || folder.Root.Name == c.exec.Dir
		if filepath.IsAbs(p.name) {
			mayHold = policy.Contains(folder.Rules().Place().Dir, p.name)
		}
		if mayHold && anyModeWrites(c.setup, folder.Root.Name) {
			return replaceableIn(c.setup, p, folder.Root.Name)
		}
	}
	return nil
}

// programOf returns the program of one call. chosen are the folders of the versions that its project asks for.
func (c *Command) programOf(start *confine.File, folders []confine.Folder, chosen []string) (program, error) {
	if !c.program.perCall {
		return c.chosenVersion(chosen), nil
	}
	path := c.program.name
	if !filepath.IsAbs(path) {
		if start == nil {
			return program{}, c.missingProgram()
		}
		path = filepath.Join(start.HostPath(), path)
	}
	if err := c.checkProgramAt(path, folders); err != nil {
		return program{}, err
	}
	// The sandbox follows the links, so that they lead only to what the command may read.
	found := program{name: path, file: path}
	if c.exec.Sandbox != nil {
		return found, nil
	}
	resolved, _, err := confine.RealPath(path)
	if err != nil {
		return program{}, c.missingProgram()
	}
	return found, program{name: path, file: resolved}.checkNotReplaceable(c.setup, c.declared.write)
}

// chosenVersion returns the namesake of a bare program in one of the folders, or else the program itself.
func (c *Command) chosenVersion(folders []string) program {
	if !isBare(c.exec.Program) {
		return c.program
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, c.exec.Program)); err == nil {
			return program{name: path, file: path}
		}
	}
	return c.program
}

// checkProgramAt says why the file at a host path cannot be run, as far as the guard can tell.
func (c *Command) checkProgramAt(path string, folders []confine.Folder) error {
	for _, folder := range folders {
		relative, isInside := relativeTo(folder, path)
		if !isInside {
			continue
		}
		file, err := folder.Join(filepath.ToSlash(relative))
		if refusal, ok := errors.AsType[*policy.Refusal](err); ok && refusal.Pattern != "" {
			return refusal
		}
		if err != nil {
			// It may be a link to a toolchain, as a virtualenv's python is. With no sandbox, nothing else would stop a link.
			if c.exec.Unsandboxed {
				return err
			}
			return nil
		}
		info, err := file.Stat()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return c.missingProgram()
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("the program %q is a folder", c.exec.Program)
		case info.Mode().Perm()&0o111 == 0 && !c.exec.Unsandboxed:
			return fmt.Errorf("the program %q is not executable", c.exec.Program)
		}
		return nil
	}
	return fmt.Errorf("the program %q is outside the tool's roots", c.exec.Program)
}

func (c *Command) missingProgram() error {
	if filepath.IsAbs(c.program.name) {
		return fmt.Errorf("the program %q does not exist; install it first", c.exec.Program)
	}
	return fmt.Errorf("the program %q does not exist in the folder in which the command starts; install it first", c.exec.Program)
}
