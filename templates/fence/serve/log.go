package serve

import (
	"io"
	"sync"
	"time"
)

const (
	// logPatience is how long a line of the log may keep its writer waiting.
	logPatience = 250 * time.Millisecond
	// maxUnwrittenLog is the most bytes that wait for a stderr that is not read. Further lines are dropped.
	maxUnwrittenLog = 64 << 10
)

// logWriter takes the server's own log, so that a stderr that is never read hangs
// no call. The audit log does not pass here: it must know whether a line was written.
type logWriter struct {
	out io.Writer

	mu        sync.Mutex
	unwritten []byte
	flushing  bool
}

// Write waits for the line to be written, unless stderr is slow to take it or an earlier one.
func (l *logWriter) Write(line []byte) (int, error) {
	l.mu.Lock()
	if len(l.unwritten) < maxUnwrittenLog {
		l.unwritten = append(l.unwritten, line...)
	}
	wasFlushing := l.flushing
	l.flushing = true
	l.mu.Unlock()
	if wasFlushing {
		return len(line), nil
	}

	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		for text := l.take(); len(text) > 0; text = l.take() {
			_, _ = l.out.Write(text) // there is nowhere to report a failure
		}
	}()
	select {
	case <-flushed:
	case <-time.After(logPatience):
	}
	return len(line), nil
}

// take returns what is unwritten. If that is nothing, the flush is over.
func (l *logWriter) take() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.unwritten
	l.unwritten = nil
	l.flushing = len(text) > 0
	return text
}
