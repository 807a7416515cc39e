package upstreamtest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
)

// ErrCrashed is what Serve returns when the server was made to crash.
var ErrCrashed = errors.New("the mock crashed, as it was asked to")

// pipeOutput writes whole lines.
type pipeOutput struct {
	mu  sync.Mutex
	out io.Writer
	end context.CancelCauseFunc
}

func (p *pipeOutput) send(text string, _ bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := io.WriteString(p.out, text+"\n")
	return err
}

func (p *pipeOutput) crash() { p.end(ErrCrashed) }

// Serve speaks MCP in lines until the input or ctx ends, or the server crashes. It closes neither stream.
// It returns nil at the end of the input.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() { end(s.readLines(ctx, in, &pipeOutput{out: out, end: end})) }()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *Server) readLines(ctx context.Context, in io.Reader, out *pipeOutput) error {
	state := &session{}
	lines := bufio.NewReaderSize(in, 128<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		m, err := s.decode(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			return err
		}
		if !m.isRequest() {
			state.notice(m)
			continue
		}
		requestCtx, finish := state.begin(ctx, m)
		e := &exchange{message: m, ctx: requestCtx, server: s, session: state, out: out}
		run := func() {
			defer finish()
			e.handle()
		}
		if m.Params.Name == "wedge" {
			run()
		} else {
			go run()
		}
	}
}
