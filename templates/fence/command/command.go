// Package command runs the programs of run_command and of tools with an exec block.
//
// The guard checks a call's arguments, but cannot see what a program does with them.
// So each program runs in a sandbox, in which the kernel keeps it to its roots.
package command

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// New makes the handler of a command, whether it is a built-in or has an exec block.
func New(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	exec := *setup.Tool.Abilities().Exec
	if exec.WritesGranted {
		folders := setup.Reach.Folders()
		first := slices.IndexFunc(folders, func(f confine.Folder) bool { return f.Writable })
		if first < 0 {
			return nil, disabled(setup, "needs a folder that it may write, and none exists")
		}
		exec.Dir = folders[first].Root.Name
	}
	c, err := prepare(setup, &exec)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		return c.run(ctx, call, c.withLiteralPaths(call))
	}, nil
}

// command holds what is the same for all calls of one tool. It is worked out at start-up.
type command struct {
	setup   guard.Setup
	exec    *policy.Exec
	program program
	env     []string
	// roots are all the server's folders, in the tool's reach or not.
	roots []policy.Place
	// declared are read_paths and write_paths.
	declared declaredPaths
	// system is what else the sandbox lets the command read: the system's paths and the program.
	system []string
	// hiddenPath are the folders of the server's PATH that the sandbox does not grant.
	hiddenPath []string
}

// prepare finds the program and the paths to grant, and checks that they cannot undo a root's rules.
func prepare(setup guard.Setup, exec *policy.Exec) (*command, error) {
	c := &command{setup: setup, exec: exec, roots: diskRoots(setup)}
	private, err := privateFiles(setup)
	if err != nil {
		return nil, err
	}
	c.declared, err = resolveDeclaredPaths(setup, exec, private)
	if err != nil {
		return nil, err
	}
	if err := c.checkFolders(); err != nil {
		return nil, err
	}
	search := searchPath(setup.Getenv)
	c.program, err = findProgram(setup, exec.Program, search, c.declared.write)
	if err != nil {
		return nil, err
	}
	if !exec.Unsandboxed {
		system := systemPaths(exec.Network, c.roots)
		// PATH keeps only granted folders. A shell would otherwise stop its search at a program that it cannot run.
		search, c.hiddenPath = splitGranted(search, system, c.declared.read)
		system, err = excludeRootsAndPrivateFiles(setup, system, private)
		if err != nil {
			return nil, err
		}
		c.system = slices.Concat(system, []string{c.program.file})
	}
	c.env = environment(exec, search, setup.Getenv)
	return c, nil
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
func (c *command) checkFolders() error {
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
	for _, folder := range folders {
		inside := folder.ReadOnlyInside()
		if folder.Writable && len(inside) > 0 {
			return disabled(c.setup, "writes root %q, and the sandbox cannot keep it from writing root %q inside that", folder.Root.Name, inside[0])
		}
	}
	return nil
}

// startFolder returns the host path of the root in which the command starts, or "" if it starts in none.
func (c *command) startFolder(folders []confine.Folder) string {
	for _, folder := range folders {
		if folder.Root.Name == c.exec.Dir {
			return folder.HostPath()
		}
	}
	return ""
}

// usableFolders returns the folders to grant for one call. It leaves out a root that has been
// deleted, since the command may be the one that makes it again. Any other unusable root stops the call.
func (c *command) usableFolders(call *guard.Call) ([]confine.Folder, error) {
	var usable []confine.Folder
	start := c.startFolder(call.Folders())
	for _, folder := range call.Folders() {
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
		Rule:   "tool." + setup.Tool.Name,
	}
}
