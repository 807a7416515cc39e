//go:build !linux

package namespace

import (
	"context"
	"errors"
	"runtime"
)

// Sandbox exists only on Linux.
type Sandbox struct{}

// StartWith fails, since there are no namespaces.
func StartWith(Streams, bool) (*Sandbox, error) { return nil, needsLinux() }

// Run fails, since there are no namespaces.
func (*Sandbox) Run(context.Context, Spec) (Outcome, error) { return Outcome{}, needsLinux() }

// Close does nothing.
func (*Sandbox) Close() {}

// CheckLayers fails, since there are no overlays.
func CheckLayers(string, int) error { return needsLinux() }

// UnixSockets reports false, since no command can run.
func UnixSockets() bool { return false }

func needsLinux() error {
	return &SetupError{Step: "making namespaces", Root: -1, Err: errors.New("it needs Linux, and this is " + runtime.GOOS)}
}
