// Package command runs the programs of run_command and of tools with an exec block.
//
// The guard checks a call's arguments, but cannot see what a program does with them.
// So each program runs in a sandbox, in which the kernel keeps it to its roots. This
// package has the basic sandbox, and all that package named shares with it.
package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// New makes the handler of a command that runs in the basic sandbox or in none, whether
// it is a built-in or has an exec block. One in a named sandbox needs package named.
func New(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	if setup.Tool.Abilities().Staged {
		return nil, errors.New("it asks for a named sandbox, which this handler does not give")
	}
	c, err := Prepare(setup)
	if err != nil {
		return nil, err
	}
	return c.Run, nil
}

// Command holds what is the same for all calls of one tool. It is worked out at start-up.
type Command struct {
	setup   guard.Setup
	exec    *policy.Exec
	program program
	// named is whether the policy asks for a named sandbox. It stays set where the command falls back on the basic one.
	named      bool
	toolchains Toolchains
	env        []string
	// roots are all the server's folders, in the tool's reach or not.
	roots []policy.Place
	// knownRoots are those that the callers may know of. Only they may shape a reply.
	knownRoots []policy.Place
	// declared are read_paths and write_paths.
	declared declaredPaths
	// system is what else the sandbox lets the command read: the system's paths, the toolchains and the program.
	system []string
	// search are the folders of the command's PATH.
	search []string
	// ungrantedSearch are the folders of the server's PATH that the sandbox does not grant.
	ungrantedSearch []string
}

// Prepare finds the program and the paths to grant, and checks that they cannot undo a root's rules.
func Prepare(setup guard.Setup) (*Command, error) {
	return prepare(setup, false, Toolchains{})
}

// PrepareNamed is Prepare for a command whose policy asks for a named sandbox, whether it gets that or falls back on the basic one.
func PrepareNamed(setup guard.Setup, toolchains Toolchains) (*Command, error) {
	return prepare(setup, true, toolchains)
}

func prepare(setup guard.Setup, named bool, toolchains Toolchains) (*Command, error) {
	exec, err := withStartFolder(setup)
	if err != nil {
		return nil, err
	}
	c := &Command{setup: setup, exec: exec, named: named, toolchains: toolchains, roots: diskRoots(setup)}
	c.knownRoots = withoutHidden(setup, c.roots)
	private, err := privateFiles(setup)
	if err != nil {
		return nil, err
	}
	// A link that a command has made since start-up must not be followed.
	c.declared, err = guard.AtStartUp(setup, func() (declaredPaths, error) { return resolveDeclaredPaths(setup, exec, private) })
	if err != nil {
		return nil, err
	}
	if err := c.checkFolders(); err != nil {
		return nil, err
	}
	search := toolchains.searchWith(searchPath(setup.Getenv))
	c.program, err = c.chooseProgram(search)
	if err != nil {
		return nil, err
	}
	if err := c.checkMayHaveSecrets(c.program); err != nil {
		return nil, err
	}
	if !exec.Unsandboxed {
		search = slices.DeleteFunc(search, func(folder string) bool { return hiddenRootAt(setup, folder) != nil })
		system := systemPaths(setup.Tool.Abilities().Network, c.roots)
		// PATH keeps only granted folders. A shell would otherwise stop its search at a program that it cannot run.
		search, c.ungrantedSearch = c.splitGranted(search, system)
		system, err = excludeRootsAndPrivateFiles(setup, system, private)
		if err != nil {
			return nil, err
		}
		c.system = slices.Concat(system, toolchains.Read)
		if c.program.file != "" {
			c.system = append(c.system, c.program.file)
		}
	}
	c.search = search
	c.env = append(environment(exec, search, setup.Getenv), c.secretEnv()...)
	return c, nil
}

// withStartFolder returns the tool's settings. A command that may write any of its
// roots starts in the first one that it does write, or else in the first that is scratch.
func withStartFolder(setup guard.Setup) (*policy.Exec, error) {
	exec := *setup.Tool.Abilities().Exec
	if !exec.WritesGranted {
		return &exec, nil
	}
	folders := setup.Reach.Folders()
	first := slices.IndexFunc(folders, func(f confine.Folder) bool { return f.Writable })
	if first < 0 {
		first = slices.IndexFunc(folders, func(f confine.Folder) bool { return slices.Contains(exec.Scratch, f.Root.Name) })
	}
	if first < 0 {
		return nil, disabled(setup, "needs a folder that it may write, and none exists")
	}
	exec.Dir = folders[first].Root.Name
	return &exec, nil
}

// environment returns the variables that every call of the command gets, as NAME=value.
func environment(exec *policy.Exec, search []string, getenv func(string) string) []string {
	env := []string{"PATH=" + strings.Join(search, string(filepath.ListSeparator))}
	for _, name := range exec.PassEnv {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return append(env, exec.Env...)
}

// checkFolders makes sure that the command has a folder to start in, and that the sandbox can keep it to its roots.
func (c *Command) checkFolders() error {
	folders := c.setup.Reach.Folders()
	if c.exec.Dir != "" && c.startFolder(folders) == "" {
		return disabled(c.setup, "starts in root %q, which is missing or out of its reach", c.exec.Dir)
	}
	if c.exec.Unsandboxed {
		return nil
	}
	if err := sandbox.Available(); err != nil {
		return disabled(c.setup, "has no sandbox to run in: %v", err)
	}
	// A named sandbox mounts each root by itself, and a git built-in checks each path that it changes.
	if c.exec.Sandbox != nil || c.setup.Tool.Abilities().Git {
		return nil
	}
	for _, folder := range folders {
		inside := folder.ReadOnlyInside()
		if folder.Writable && len(inside) > 0 {
			return disabled(c.setup, "writes root %q, and the sandbox cannot keep it from writing root %q inside that", folder.Root.Name, inside[0])
		}
	}
	return nil
}

// startFolder returns the host path of the root in which the command starts, or "" if it starts in none.
func (c *Command) startFolder(folders []confine.Folder) string {
	for _, folder := range folders {
		if folder.Root.Name == c.exec.Dir {
			return folder.HostPath()
		}
	}
	return ""
}

// usableFolders returns the folders to grant for one call. It leaves out a root that has been
// deleted, since the command may be the one that makes it again. Any other unusable root stops the call.
func (c *Command) usableFolders(folders []confine.Folder) ([]confine.Folder, error) {
	var usable []confine.Folder
	start := c.startFolder(folders)
	for _, folder := range folders {
		refusal, gone := folder.Unavailable()
		switch {
		case refusal == nil:
			usable = append(usable, folder)
		case !gone || folder.HostPath() == start:
			return nil, refusal
		}
	}
	return usable, nil
}

// disabled returns the error that makes the tool a stub. The cause completes a sentence that starts with the tool's name.
func disabled(setup guard.Setup, cause string, args ...any) error {
	return &policy.Refusal{
		Reason: policy.ReasonExec,
		Cause:  setup.Tool.Name + " " + fmt.Sprintf(cause, args...),
		Next:   setup.Tool.Instead(setup.Grant),
		Rule:   setup.Tool.Address(),
	}
}
