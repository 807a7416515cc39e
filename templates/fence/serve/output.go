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
	// turn is held by the one writer. Unlike with a mutex, waiting for it can be given up.
	turn   chan struct{}
	buffer *bufio.Writer
	pipe   *countingWriter
	// failed is told of an error, after which nothing more can be written.
	failed func(error)

	// mu guards gathered and every batch.
	mu       sync.Mutex
	gathered int
}

func newOutput(out io.Writer, failed func(error)) *output {
	pipe := &countingWriter{out: out}
	return &output{turn: make(chan struct{}, 1), buffer: bufio.NewWriterSize(pipe, 64<<10), pipe: pipe, failed: failed}
}

// send writes one line, unless cancelled is closed before its turn comes.
func (o *output) send(cancelled <-chan struct{}, encode func(*bufio.Writer)) {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-cancelled:
		return
	}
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
	awaited int
	answers [][]byte
}

// sendInBatch takes one answer, of about the given size. If there is no room to keep it
// for its batch, it goes out at once in an array of its own. Holding it back would
// keep the batch's other calls waiting for memory.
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

// countAnswered notes that a message of a batch needs nothing more. After the last, it sends the answers.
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

// countingWriter lets another goroutine see that a write does not return.
type countingWriter struct {
	out            io.Writer
	begun, written atomic.Uint64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.begun.Add(1)
	defer w.written.Add(1)
	return w.out.Write(data)
}
