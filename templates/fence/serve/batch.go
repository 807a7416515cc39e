package serve

import (
	"bufio"
	"bytes"
)

// maxGathered is about the most bytes of answers that wait for the rest of their batches.
const maxGathered = 8 << 20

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
