package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pipeBuffer is the size of the read buffer. A line that fits in it is copied once.
	pipeBuffer = 128 << 10
	// writeGrace is the time that a write which cannot be interrupted has to finish once its context has ended.
	writeGrace = time.Second
)

// pipes is the stdio transport. A caller writes its own request, and one goroutine reads.
type pipes struct {
	conn   *Conn
	stdin  io.WriteCloser
	stdout io.ReadCloser
	// interruptible is stdin if that has deadlines, and otherwise nil.
	interruptible writeDeadliner
	// turn is held while a line is written. Unlike a mutex, it can be waited for with a context.
	turn      chan struct{}
	listening atomic.Bool

	closingInput sync.Once
	inputClosed  chan struct{}
}

type writeDeadliner interface {
	SetWriteDeadline(time.Time) error
}

// eagerWriter can write without waiting, which spares most calls the work of watching their context.
type eagerWriter interface {
	WriteWhatFits(data []byte) int
}

// OverPipes returns a connection to a child. It takes over both pipes, and closes them when the connection ends.
// If stdin is a file, its Fd method must not have been called, since that turns its deadlines off.
func OverPipes(stdin io.WriteCloser, stdout io.ReadCloser, o Options) *Conn {
	p := &pipes{
		conn:        newConn(o),
		stdin:       stdin,
		stdout:      stdout,
		turn:        make(chan struct{}, 1),
		inputClosed: make(chan struct{}),
	}
	deadliner, hasMethod := stdin.(writeDeadliner)
	if hasMethod && deadliner.SetWriteDeadline(time.Time{}) == nil {
		p.interruptible = deadliner
	}
	p.conn.transport = p
	go func() { p.conn.end(p.read()) }()
	return p.conn
}

// read handles the child's output, and returns the reason why it stopped.
func (p *pipes) read() error {
	in := bufio.NewReaderSize(p.stdout, pipeBuffer)
	line := collector{ctx: p.conn.life, room: p.conn.options.Room, evict: p.conn.end}
	defer line.reset()
	var noise noiseMeter
	for {
		readErr := line.addLine(in)
		if errors.Is(readErr, errTooLarge) {
			return readErr
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return errOutputClosed
		}
		text, err := line.message()
		if err != nil {
			return err
		}
		if readErr != nil {
			p.conn.receiveLast(text)
			return errOutputClosed
		}
		if p.conn.receive(text) {
			noise.reset()
			// The caller has its answer, and goes before the next read.
			runtime.Gosched()
		} else if err := noise.add(len(text), time.Now()); err != nil {
			return err
		}
		line.reset()
	}
}

func (p *pipes) send(ctx context.Context, r *request) error {
	var err error
	r.sent, err = p.write(ctx, r.body)
	r.body = nil
	if errors.Is(err, errInputClosed) && !p.isInputClosed() {
		// The child has closed its input or exited, so it can take no more calls.
		p.conn.end(errInputClosed)
	}
	return err
}

func (p *pipes) tell(ctx context.Context, message []byte) error {
	_, err := p.write(ctx, message)
	return err
}

func (p *pipes) cancel(id int64) {
	// A child that cannot be told has no call left to cancel.
	go func() { _ = p.tell(p.conn.life, cancellation(id)) }()
}

func (p *pipes) listen(ctx context.Context) error {
	if !p.conn.isModern() || p.listening.Swap(true) {
		return nil
	}
	// The request is answered only if the child refuses or ends the subscription, and nothing waits for that.
	r := p.conn.newListen()
	p.conn.expect(r)
	err := p.send(ctx, r)
	if !r.sent {
		p.conn.take(r.id)
		p.listening.Store(false)
	}
	return err
}

// write writes one line, and reports whether the child may have got any of it.
func (p *pipes) write(ctx context.Context, line []byte) (sent bool, err error) {
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	case <-p.inputClosed:
		return false, p.notSentError()
	}
	if p.isInputClosed() || p.conn.Err() != nil {
		<-p.turn
		return false, p.notSentError()
	}
	if p.interruptible == nil {
		return p.writeInBackground(ctx, line)
	}
	count := 0
	if eager, ok := p.stdin.(eagerWriter); ok {
		count = eager.WriteWhatFits(line)
	}
	if count < len(line) {
		var more int
		more, err = p.writeUntilDone(ctx, line[count:])
		count += more
	}
	err = p.endTurn(count, err)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = ctx.Err()
	}
	return count > 0, err
}

// writeUntilDone writes to a stdin that has deadlines, and gives up when the context ends.
func (p *pipes) writeUntilDone(ctx context.Context, data []byte) (int, error) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.interruptible.SetWriteDeadline(time.Unix(1, 0)) // It fails only once the pipe is closed.
		close(interrupted)
	})
	count, err := p.stdin.Write(data)
	if !stop() {
		<-interrupted
		_ = p.interruptible.SetWriteDeadline(time.Time{})
	}
	return count, err
}

// writeInBackground writes from another goroutine, since a pipe without deadlines could block the caller.
func (p *pipes) writeInBackground(ctx context.Context, line []byte) (sent bool, err error) {
	var count int
	var writeErr error
	finished := make(chan struct{})
	go func() {
		count, writeErr = p.stdin.Write(line)
		writeErr = p.endTurn(count, writeErr)
		close(finished)
	}()
	select {
	case <-finished:
		return count > 0, writeErr
	case <-p.conn.Done():
		return true, p.conn.Err()
	case <-ctx.Done():
	}
	time.AfterFunc(writeGrace, func() {
		select {
		case <-finished:
		default:
			p.conn.end(errHalfWritten)
		}
	})
	return true, ctx.Err()
}

// endTurn judges a write, and then lets the next one start. Nothing may follow half a line.
func (p *pipes) endTurn(count int, err error) error {
	defer func() { <-p.turn }()
	switch {
	case err == nil:
		return nil
	case count > 0:
		p.conn.end(errHalfWritten)
		return p.conn.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return err
	}
	return p.notSentError()
}

// notSentError is the error for a line of which nothing was written.
func (p *pipes) notSentError() error {
	if err := p.conn.Err(); err != nil {
		return notSent(err)
	}
	return notSent(errInputClosed)
}

func (p *pipes) isInputClosed() bool {
	select {
	case <-p.inputClosed:
		return true
	default:
		return false
	}
}

func (p *pipes) closeInput() {
	p.closingInput.Do(func() {
		close(p.inputClosed)
		// Closing a pipe without deadlines may wait for a write that is blocked.
		if p.interruptible == nil {
			go p.stdin.Close()
			return
		}
		p.stdin.Close()
	})
}

func (p *pipes) stop() {
	p.closeInput()
	// Closing may wait for a read that is blocked.
	go p.stdout.Close()
}

func (p *pipes) close() {}
