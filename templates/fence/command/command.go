// Package command runs the programs of run_command and of tools with an exec block.
// What the guard cannot check inside a program, the kernel enforces.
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

// command is all that is settled at start-up.
type command struct {
	setup   guard.Setup
	exec    *policy.Exec
	program program
	env     []string
	// roots are all the server's folders, in the tool's reach or not.
	roots []policy.Place
	// declared are read_paths and write_paths.
	declared grants
	// system is what else the sandbox lets the command read: the system's paths and the program.
	system []string
	// hiddenPath are the folders of the server's PATH that the sandbox does not grant.
	hiddenPath []string
}

func prepare(setup guard.Setup, exec *policy.Exec) (*command, error) {
	c := &command{setup: setup, exec: exec, roots: diskRoots(setup)}
	private, err := privateFiles(setup)
	if err != nil {
		return nil, err
	}
	if c.declared, err = declaredGrants(setup, exec, private); err != nil {
		return nil, err
	}
	if err := c.checkFolders(); err != nil {
		return nil, err
	}
	search := searchPath(setup.Getenv)
	if c.program, err = findProgram(setup, exec.Program, search, c.declared.write); err != nil {
		return nil, err
	}
	if !exec.Unsandboxed {
		system := systemPaths(exec.Network, c.roots)
		// A search would otherwise stop at a program that the sandbox cannot run.
		search, c.hiddenPath = splitGranted(search, system, c.declared.read)
		if system, err = carve(setup, system, private); err != nil {
			return nil, err
		}
		c.system = slices.Concat(system, []string{c.program.file})
	}
	c.env = []string{"PATH=" + strings.Join(search, string(filepath.ListSeparator))}
	for _, name := range exec.PassEnv {
		if value := setup.Getenv(name); value != "" {
			c.env = append(c.env, name+"="+value)
		}
	}
	c.env = append(c.env, exec.Env...)
	return c, nil
}

// checkFolders makes sure that the command has a place to start, and that the sandbox can hold it to its folders.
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
		if inside := folder.ReadOnlyInside(); folder.Writable && len(inside) > 0 {
			return disabled(c.setup, "writes root %q, and the sandbox cannot keep it from writing root %q inside that", folder.Root.Name, inside[0])
		}
	}
	return nil
}

// startFolder returns "" if the command starts in no root.
func (c *command) startFolder(folders []confine.Folder) string {
	for _, folder := range folders {
		if folder.Root.Name == c.exec.Dir {
			return folder.HostPath()
		}
	}
	return ""
}

// usableFolders leaves out a root that is gone, since the command may be the one
// that makes it again. Any other that cannot be used stops the call.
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

// disabled makes the tool a stub. The cause follows the tool's name.
func disabled(setup guard.Setup, cause string, args ...any) error {
	return &policy.Refusal{
		Reason: policy.ReasonExec,
		Cause:  setup.Tool.Name + " " + fmt.Sprintf(cause, args...),
		Next:   setup.Tool.Instead(setup.Grant),
		Rule:   "tool." + setup.Tool.Name,
	}
}
