//go:build unix

package serve

import (
	"os"
	"os/signal"
	"syscall"
)

// protectStreams catches SIGPIPE, so that a write to a closed stdout or stderr returns an error and does
// not end the process. Ignoring the signal would do that too, but commands would inherit the setting.
func protectStreams() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
