package serve

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"
)

// output writes the lines of stdout, one at a time.
type output struct {
	// lock is held while a line is written. It is a channel so that waiting for it can be cancelled.
	lock   chan struct{}
	buffer *bufio.Writer
	pipe   *countingWriter
	// failed is called with a write error, after which nothing more can be written.
	failed func(error)

	// mu guards gathered and every batch.
	mu sync.Mutex
	// gathered is the size of the answers that all batches hold.
	gathered int
}

func newOutput(out io.Writer, failed func(error)) *output {
	pipe := &countingWriter{out: out}
	return &output{
		lock:   make(chan struct{}, 1),
		buffer: bufio.NewWriterSize(pipe, 64<<10),
		pipe:   pipe,
		failed: failed,
	}
}

// send writes one line, unless cancelled is closed before it has the lock.
func (o *output) send(cancelled <-chan struct{}, encode func(*bufio.Writer)) {
	select {
	case o.lock <- struct{}{}:
		defer func() { <-o.lock }()
	case <-cancelled:
		return
	}
	// A select picks at random if both of its cases are ready, so check again.
	select {
	case <-cancelled:
		return
	default:
	}
	encode(o.buffer)
	o.buffer.WriteString("\n")
	if err := o.buffer.Flush(); err != nil {
		o.failed(err)
	}
}

// countingWriter counts the writes that have begun and ended, so that another goroutine can detect a blocked one.
type countingWriter struct {
	out   io.Writer
	begun atomic.Uint64
	ended atomic.Uint64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.begun.Add(1)
	defer w.ended.Add(1)
	return w.out.Write(data)
}
