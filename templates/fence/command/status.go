package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the reply's line on how a command ended, or why it did not start.

func (c *Command) describe(state *os.ProcessState) (status string, failed bool) {
	if !state.Exited() {
		return fmt.Sprintf("Error: the command was ended (%s).", state), true
	}
	return c.DescribeExit(state.ExitCode())
}

// DescribeExit returns the first line of the reply for a program that exited, and whether its status is a failure.
func (c *Command) DescribeExit(code int) (status string, failed bool) {
	if slices.Contains(c.exec.OKExit, code) || code == 0 && len(c.exec.OKExit) == 0 {
		return fmt.Sprintf("Exit status %d.", code), false
	}
	return fmt.Sprintf("Error: exit status %d.", code), true
}

// DescribeStop returns the first line of the reply for a call whose context ended with err.
func (c *Command) DescribeStop(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("Error: the command was stopped at its time limit of %s.", c.setup.Tool.Timeout)
	}
	return "Error: the command was cancelled."
}

// NotStarted returns the error for the model. Host paths go only to the log.
func (c *Command) NotStarted(err error) error {
	if errors.Is(err, syscall.E2BIG) {
		return errors.New("the command is longer than the system allows; put long text in a file")
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return refusal
	}
	c.setup.Log.Warn("the command could not start", "program", cmp.Or(c.program.file, c.program.name), "error", err)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	// The launcher's error arrives as text.
	isDenied := !c.exec.Unsandboxed && err.Error() == syscall.EACCES.Error()
	// In a named sandbox, what is not granted does not exist.
	isAbsent := c.exec.Sandbox != nil && errors.Is(err, syscall.ENOENT)
	var causes []Cause
	if isDenied || isAbsent {
		causes = append(causes, c.causeOfProgram(c.exec.Program, interpreterNotGranted))
	}
	hints := c.Report(causes, child.HintRoom(int(c.setup.Tool.MaxResult)))
	return fmt.Errorf("the command could not start: %w%s", err, hints)
}
