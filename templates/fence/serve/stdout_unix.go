//go:build unix

package serve

import (
	"os"
	"os/signal"
	"syscall"
)

// protectStreams makes a write to a closed stdout or stderr fail, where it would end the
// process. Ignoring the signal would do that too, but commands would inherit it.
func protectStreams() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
