package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// windDown is how long a call may take, after its time limit or cancellation, to
// gather the output and clean up. The guard waits only a little longer for its reply.
const windDown = 300 * time.Millisecond

// invocation is what differs between the calls of a command.
type invocation struct {
	// args follow the program's name.
	args []string
	// env holds NAME=value. The policy's own env takes precedence.
	env []string
}

// WindDown returns a channel that is closed once ctx has ended and windDown has passed. The caller must call stop.
func WindDown(ctx context.Context) (giveUp <-chan struct{}, stop func() bool) {
	passed := make(chan struct{})
	stop = context.AfterFunc(ctx, func() {
		time.AfterFunc(windDown, func() { close(passed) })
	})
	return passed, stop
}

// Run serves one call in the basic sandbox, or in none: it starts the program, waits for it and builds the reply.
func (c *Command) Run(ctx context.Context, call *guard.Call) (guard.Result, error) {
	giveUp, stopWindDown := WindDown(ctx)
	defer stopWindDown()

	temp, err := newScratch()
	if err != nil {
		return guard.Result{}, c.NotStarted(err)
	}
	defer c.discard(temp, giveUp)
	launch, err := c.Launch(call, temp.env())
	if err != nil {
		return guard.Result{}, err
	}
	out, err := c.NewOutput(call.MaxResult)
	if err != nil {
		return guard.Result{}, c.NotStarted(err)
	}
	dir := cmp.Or(launch.Dir, string(temp))
	cmd := &exec.Cmd{
		Path:   launch.Program,
		Args:   launch.Argv,
		Dir:    dir,
		Env:    launch.Env,
		Stdout: out.stdout.writer,
		Stderr: out.stderr.writer,
	}
	killGroup, err := c.start(ctx, cmd, launch, temp)
	if err != nil {
		out.Finish(giveUp)
		return guard.Result{}, c.NotStarted(cmp.Or(ctx.Err(), err))
	}
	state, err := wait(ctx, cmd, killGroup, giveUp)
	out.Finish(giveUp)

	var status string
	failed := true
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		status = c.DescribeStop(err)
	case err != nil:
		return guard.Result{}, err
	default:
		status, failed = c.describe(state)
		if state.Exited() {
			call.NoteExit(state.ExitCode())
		}
	}
	var causes []Cause
	if !c.exec.Unsandboxed {
		ran := finished{Command: c, folders: launch.Folders, written: launch.Write, dir: dir, temp: temp}
		causes = ran.causes(state, out.ErrorLines(failed), failed)
	}
	notes := c.Report(causes, child.HintRoom(call.MaxResult))
	return guard.Result{Text: out.Reply(status, notes, call.MaxResult), IsError: failed}, nil
}

// start starts the program, in the sandbox unless the policy turns that off. The caller must call killGroup once.
func (c *Command) start(ctx context.Context, cmd *exec.Cmd, launch Launch, temp scratch) (killGroup func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.exec.DirParam != "" {
		var release func()
		cmd.Dir, release, err = pinFolder(*launch.start)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	if c.exec.Unsandboxed {
		return sandbox.StartUnconfined(cmd)
	}
	ruleset, err := sandbox.NewRuleset()
	if err != nil {
		return nil, err
	}
	defer ruleset.Close()
	if err := allow(ctx, ruleset, launch, temp); err != nil {
		return nil, err
	}
	return sandbox.Start(ctx, cmd, ruleset, sandbox.Rights{Network: c.exec.Network, Metadata: writesAny(launch.Folders)})
}

func writesAny(folders []confine.Folder) bool {
	return slices.ContainsFunc(folders, func(folder confine.Folder) bool { return folder.Writable })
}

// wait returns how the program ended, or else the context's error. Either way it has killed the program's group.
func wait(ctx context.Context, cmd *exec.Cmd, killGroup func(), giveUp <-chan struct{}) (*os.ProcessState, error) {
	var waitErr error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		waitErr = cmd.Wait()
	}()
	select {
	case <-exited:
		killGroup()
		if cmd.ProcessState == nil {
			return nil, waitErr
		}
		if ctx.Err() != nil && !cmd.ProcessState.Exited() {
			return nil, ctx.Err() // it was killed while it started
		}
		return cmd.ProcessState, nil
	case <-ctx.Done():
	}
	killGroup()
	_ = cmd.Process.Kill() // with no sandbox, it may have left its group
	// A process that waits for a stalled disk dies only when the disk answers.
	select {
	case <-exited:
	case <-giveUp:
	}
	return nil, ctx.Err()
}

// discard removes the private folder. If that takes until giveUp is closed, the rest is done after the reply.
func (c *Command) discard(temp scratch, giveUp <-chan struct{}) {
	removed := make(chan struct{})
	go func() {
		defer close(removed)
		if err := temp.remove(); err != nil {
			c.setup.Log.Warn("a command's temporary folder was left behind", "error", err)
		}
	}()
	select {
	case <-removed:
	case <-giveUp:
	}
}
