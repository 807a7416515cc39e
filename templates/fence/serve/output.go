package serve

import (
	"bufio"
	"bytes"
	"io"
	"sync"
	"sync/atomic"
)

// maxGathered is about the most bytes of answers that wait for the rest of their batches.
const maxGathered = 8 << 20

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

// batch gathers the answers to an array of requests, which revision 2025-03-26 allows.
type batch struct {
	// awaited counts the messages of the array that are not dealt with yet.
	awaited int
	answers [][]byte
}

// sendInBatch adds an answer of about the given size to its batch. If there is no room to keep it,
// it is sent at once in an array of its own. Holding it back would keep the batch's other calls waiting for memory.
func (o *output) sendInBatch(in *batch, size int, encode func(*bufio.Writer)) {
	if !o.gather(in, size, encode) {
		o.send(nil, func(out *bufio.Writer) {
			out.WriteString("[")
			encode(out)
			out.WriteString("]")
		})
	}
	o.countAnswered(in)
}

// gather encodes an answer and keeps it in its batch. It returns false if there is no room.
func (o *output) gather(in *batch, size int, encode func(*bufio.Writer)) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.gathered+size > maxGathered {
		return false
	}
	var answer bytes.Buffer
	out := bufio.NewWriter(&answer)
	encode(out)
	out.Flush()
	in.answers = append(in.answers, answer.Bytes())
	o.gathered += answer.Len()
	return true
}

// countAnswered notes that one message of a batch is dealt with. After the last, it sends the answers.
// It does nothing if the batch is nil.
func (o *output) countAnswered(in *batch) {
	if in == nil {
		return
	}
	o.mu.Lock()
	in.awaited--
	complete := in.awaited == 0
	o.mu.Unlock()
	if !complete || len(in.answers) == 0 {
		return
	}
	size := 0
	o.send(nil, func(out *bufio.Writer) {
		separator := "["
		for _, answer := range in.answers {
			out.WriteString(separator)
			out.Write(answer)
			separator = ","
			size += len(answer)
		}
		out.WriteString("]")
	})
	in.answers = nil
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gathered -= size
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
