package upstreamtest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// errCancelled is the cause with which notifications/cancelled ends a request.
var errCancelled = errors.New("cancelled")

// session is the state of one pair of pipes or one HTTP session. All modern HTTP requests share one.
type session struct {
	initialized atomic.Bool
	count       atomic.Int64
	lastAsked   atomic.Int64
	// running maps the id of a request to its context.CancelCauseFunc.
	running sync.Map
	// asked maps the id of a request of ours to the channel for its answer.
	asked sync.Map
}

// begin makes a request cancellable. It must be called before the client's next message is read.
func (s *session) begin(ctx context.Context, m *message) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	s.running.Store(string(m.ID), cancel)
	return ctx, func() {
		s.running.Delete(string(m.ID))
		cancel(nil)
	}
}

// notice handles a notification or an answer.
func (s *session) notice(m *message) {
	switch m.Method {
	case "notifications/initialized":
		s.initialized.Store(true)
	case "notifications/cancelled":
		if cancel, isRunning := s.running.Load(string(m.Params.RequestID)); isRunning {
			cancel.(context.CancelCauseFunc)(errCancelled)
		}
	case "":
		if answers, isAsked := s.asked.LoadAndDelete(string(m.ID)); isAsked {
			answers.(chan string) <- string(m.text)
		}
	}
}
