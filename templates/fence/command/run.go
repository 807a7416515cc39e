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
	"sync"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

func (c *command) run(ctx context.Context, call *guard.Call, args []string) (guard.Result, error) {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return guard.Result{}, errors.New("a command cannot hold a NUL character")
	}
	private, err := newScratch()
	if err != nil {
		return guard.Result{}, c.notStarted(err)
	}
	defer func() {
		if err := private.remove(); err != nil {
			c.setup.Log.Warn("a command's temporary folder was left behind", "error", err)
		}
	}()
	out, err := newOutput(call.MaxResult, diskRoots(c.setup))
	if err != nil {
		return guard.Result{}, c.notStarted(err)
	}
	cmd := &exec.Cmd{
		Path:   c.program.file,
		Args:   append([]string{c.program.name}, args...),
		Dir:    cmp.Or(c.startFolder(call.Folders()), string(private)),
		Env:    append(private.env(), c.env...),
		Stdout: out.stdout.pipe,
		Stderr: out.stderr.pipe,
	}
	end, err := c.start(ctx, cmd, call, private)
	if err != nil {
		out.finish()
		return guard.Result{}, cmp.Or(ctx.Err(), c.notStarted(err))
	}
	end = sync.OnceFunc(end)
	stop := context.AfterFunc(ctx, func() {
		end()
		_ = cmd.Process.Kill() // with no sandbox, it may have left its group
	})
	err = cmd.Wait()
	interrupted := !stop()
	end()
	out.finish()
	if cmd.ProcessState == nil {
		return guard.Result{}, err
	}

	status, failed := c.describe(cmd.ProcessState)
	switch {
	case interrupted && errors.Is(ctx.Err(), context.DeadlineExceeded):
		status, failed = fmt.Sprintf("Error: the command was stopped at its time limit of %s.", c.setup.Tool.Timeout), true
	case interrupted:
		status, failed = "Error: the command was cancelled.", true
	case failed:
		c.hint(out.stderr.text(call.MaxResult) + out.stdout.text(call.MaxResult))
	}
	return guard.Result{Text: out.reply(status, call.MaxResult), IsError: failed}, nil
}

func (c *command) start(ctx context.Context, cmd *exec.Cmd, call *guard.Call, private scratch) (end func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.exec.Unsandboxed {
		return sandbox.StartUnconfined(cmd)
	}
	rules, err := c.rules(ctx, call.Folders(), string(private))
	if err != nil {
		return nil, err
	}
	return sandbox.Start(cmd, rules)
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

// notStarted keeps the host's paths for the log.
func (c *command) notStarted(err error) error {
	if errors.Is(err, syscall.E2BIG) {
		return errors.New("the command is longer than the system allows; put long text in a file")
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	c.setup.Log.Warn("the command could not start", "program", c.program.file, "error", err)
	c.hint(err.Error())
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return fmt.Errorf("the command could not start: %w", err)
}
