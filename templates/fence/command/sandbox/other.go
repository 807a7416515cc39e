//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
	"runtime"
)

// Available says why there is no sandbox.
func Available() error { return errors.New("it needs Linux, and this is " + runtime.GOOS) }

// Start starts nothing, since there is no sandbox.
func Start(*exec.Cmd, Rules) (end func(), err error) { return nil, Available() }
