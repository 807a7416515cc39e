package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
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

// run serves one call: it starts the program, waits for it and builds the reply.
func (c *command) run(ctx context.Context, call *guard.Call, in invocation) (guard.Result, error) {
	folders, err := c.usableFolders(call)
	if err != nil {
		return guard.Result{}, err
	}
	// giveUp is closed once the call has been stopped and windDown has passed.
	giveUp := make(chan struct{})
	stopWindDown := context.AfterFunc(ctx, func() {
		time.AfterFunc(windDown, func() { close(giveUp) })
	})
	defer stopWindDown()

	temp, err := newScratch()
	if err != nil {
		return guard.Result{}, c.notStarted(err)
	}
	defer c.discard(temp, giveUp)
	out, err := newOutput(call.MaxResult, c.roots)
	if err != nil {
		return guard.Result{}, c.notStarted(err)
	}
	cmd := &exec.Cmd{
		Path:   c.program.file,
		Args:   append([]string{c.program.name}, in.args...),
		Dir:    cmp.Or(c.startFolder(folders), string(temp)),
		Env:    slices.Concat(temp.env(), in.env, c.env),
		Stdout: out.stdout.writer,
		Stderr: out.stderr.writer,
	}
	killGroup, err := c.start(ctx, cmd, folders, temp)
	if err != nil {
		out.finish(giveUp)
		return guard.Result{}, c.notStarted(cmp.Or(ctx.Err(), err))
	}
	state, err := wait(ctx, cmd, killGroup, giveUp)
	out.finish(giveUp)

	var status string
	failed := true
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		status = fmt.Sprintf("Error: the command was stopped at its time limit of %s.", c.setup.Tool.Timeout)
	case errors.Is(err, context.Canceled):
		status = "Error: the command was cancelled."
	case err != nil:
		return guard.Result{}, err
	default:
		status, failed = c.describe(state)
	}
	var causes []cause
	if !c.exec.Unsandboxed {
		ran := finished{command: c, folders: folders, dir: cmd.Dir, temp: temp}
		causes = ran.causes(state, out, failed)
	}
	notes := c.report(causes, call.MaxResult/4)
	text := out.reply(status, call.MaxResult-len(notes))
	if notes != "" {
		text = strings.TrimSuffix(text, "\n") + notes
	}
	return guard.Result{Text: text, IsError: failed}, nil
}

// start starts the program, in the sandbox unless the policy turns that off. The caller must call killGroup once.
func (c *command) start(ctx context.Context, cmd *exec.Cmd, folders []confine.Folder, temp scratch) (killGroup func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.exec.Unsandboxed {
		return sandbox.StartUnconfined(cmd)
	}
	ruleset, err := sandbox.NewRuleset()
	if err != nil {
		return nil, err
	}
	defer ruleset.Close()
	if err := c.allow(ctx, ruleset, folders, temp); err != nil {
		return nil, err
	}
	return sandbox.Start(ctx, cmd, ruleset, sandbox.Rights{Network: c.exec.Network, Metadata: writesAny(folders)})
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
func (c *command) discard(temp scratch, giveUp <-chan struct{}) {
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

func (c *command) describe(state *os.ProcessState) (status string, failed bool) {
	code := state.ExitCode()
	switch {
	case !state.Exited():
		return fmt.Sprintf("Error: the command was ended (%s).", state), true
	case slices.Contains(c.exec.OKExit, code), code == 0 && len(c.exec.OKExit) == 0:
		return fmt.Sprintf("Exit status %d.", code), false
	}
	return fmt.Sprintf("Error: exit status %d.", code), true
}

// notStarted returns the error for the model. Host paths go only to the log.
func (c *command) notStarted(err error) error {
	if errors.Is(err, syscall.E2BIG) {
		return errors.New("the command is longer than the system allows; put long text in a file")
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return refusal
	}
	c.setup.Log.Warn("the command could not start", "program", c.program.file, "error", err)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	// The launcher's error arrives as text.
	var causes []cause
	if !c.exec.Unsandboxed && err.Error() == syscall.EACCES.Error() {
		causes = append(causes, interpreterNotGranted)
	}
	return fmt.Errorf("the command could not start: %w%s", err, c.report(causes, int(c.setup.Tool.MaxResult)/4))
}
