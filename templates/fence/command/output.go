package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// output gathers what a command prints, in bounded memory.
type output struct{ stdout, stderr *stream }

// stream is one pipe, and the two ends of what has come through it.
type stream struct {
	// pipe is the command's end.
	pipe, source *os.File
	done         chan struct{}
	ends
}

func newOutput(limit int, roots []policy.Place) (output, error) {
	stdout, err := newStream(limit, roots)
	if err != nil {
		return output{}, err
	}
	stderr, err := newStream(limit, roots)
	if err != nil {
		return output{}, errors.Join(err, stdout.pipe.Close())
	}
	return output{stdout, stderr}, nil
}

func newStream(limit int, roots []policy.Place) (*stream, error) {
	source, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{pipe: pipe, source: source, done: make(chan struct{}), ends: ends{limit: limit}}
	go func() {
		defer close(s.done)
		defer source.Close()
		// Names are replaced before the cut, which could otherwise leave half of a host path.
		names := newRenamer(&s.ends, roots)
		_, _ = io.Copy(names, source) // the only error is that finish gave up
		names.flush()
	}()
	return s, nil
}

// finish reads what is left, until giveUp is closed. It does not wait long for a
// process that, with no sandbox, has left the group.
func (o output) finish(giveUp <-chan struct{}) {
	o.stdout.pipe.Close()
	o.stderr.pipe.Close()
	for _, s := range []*stream{o.stdout, o.stderr} {
		select {
		case <-s.done:
		case <-giveUp:
		case <-time.After(time.Second):
		}
		s.source.Close()
		<-s.done
	}
}

// reply fits in limit bytes. Each stream is sure of half the room, and may take what the other leaves.
func (o output) reply(status string, limit int) string {
	const stdoutHeading, stderrHeading = "\nstdout:\n", "\nstderr:\n"
	room := max(limit-len(status)-len(stdoutHeading)-len(stderrHeading), 0)
	stderr := o.stderr.text(room - int(min(o.stdout.total, int64(room/2))))
	if stdout := o.stdout.text(room - len(stderr)); stdout != "" {
		status += stdoutHeading + stdout
	}
	if stderr != "" {
		status = strings.TrimSuffix(status, "\n") + stderrHeading + stderr
	}
	return status
}

// ends keeps the first and the last limit bytes written to it: a build's verdict comes last.
type ends struct {
	limit      int
	total      int64
	head, tail []byte
}

func (e *ends) add(data []byte) {
	e.total += int64(len(data))
	e.head = append(e.head, data[:min(len(data), e.limit-len(e.head))]...)
	if e.tail = append(e.tail, data...); len(e.tail) > 2*e.limit {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.limit:]...)
	}
}

// text returns valid UTF-8 that fits in room, which is at most the limit, unless even the notice of a cut does not.
func (e *ends) text(room int) string {
	if e.total <= int64(max(room, 0)) {
		return strings.ToValidUTF8(string(e.head), "?")
	}
	notice := fmt.Sprintf("\n[Cut: the middle of %d bytes is left out.]\n", e.total)
	half := max(room-len(notice), 0) / 2
	return strings.ToValidUTF8(string(e.head[:half])+notice+string(e.tail[len(e.tail)-half:]), "?")
}
