// Package pipe reads and writes the streams of a server that relays calls, with less delay than package os.
//
// An ordinary system call tells the scheduler that it may block, and the first one after a pause wakes the
// runtime's monitor thread. A stream that is set not to block needs neither. BenchmarkUpstream times the whole.
package pipe

import (
	"io"
	"time"
)

// Stream is a pipe or a socket.
type Stream interface {
	io.ReadWriteCloser
	SetWriteDeadline(time.Time) error
}
