//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
)

// Available says why there is no sandbox.
func Available() error { return errors.New("it needs Linux, and this is " + runtime.GOOS) }

// Ruleset exists only on Linux.
type Ruleset struct{}

// NewRuleset fails, since there is no sandbox.
func NewRuleset() (*Ruleset, error) { return nil, Available() }

// AllowPath fails, since there is no sandbox.
func (*Ruleset) AllowPath(string, Access) error { return Available() }

// AllowFile fails, since there is no sandbox.
func (*Ruleset) AllowFile(*os.File, Access) error { return Available() }

// Close does nothing.
func (*Ruleset) Close() error { return nil }

// Start starts nothing, since there is no sandbox.
func Start(context.Context, *exec.Cmd, *Ruleset, Rights) (killGroup func(), err error) {
	return nil, Available()
}
