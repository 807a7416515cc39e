package handler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	// callsTimeout is how long Close waits for methods that were told to stop and have not.
	callsTimeout = 2 * time.Second
	// closeTimeout is how long the operator's Close may take.
	closeTimeout = 5 * time.Second
	// readyCheck is the name of the operator's Ready in the log. No root can have it.
	readyCheck = "handlers.Ready"
)

var errStopping = errors.New("the server is stopping")

// readier is the signature by which the operator's Ready is found. Close is found as [io.Closer].
type readier interface {
	Ready(ctx context.Context) error
}

// Set makes the operator's handlers once, when the first of their tools turns out to be live, and closes them with the guard.
// Making them needs no lock, since the guard calls factories one at a time.
type Set[H any] struct {
	// New is the operator's constructor.
	New      func(context.Context) (*H, error)
	handlers *H
	made     bool
	settings *settings
	log      *slog.Logger
	// endContext ends the context that New was given.
	endContext context.CancelFunc

	// inUse is held for reading while a method runs. Close takes it for writing, and keeps it.
	inUse   sync.RWMutex
	closing sync.Once
}

// Tool returns the factory of one tool.
func (s *Set[H]) Tool(serve func(context.Context, *H, *guard.Call) (guard.Result, error)) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		if err := s.makeOnce(ctx, setup); err != nil {
			return nil, err
		}
		return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
			if !s.inUse.TryRLock() {
				return guard.Result{}, errStopping
			}
			defer s.inUse.RUnlock()
			ctx = context.WithValue(ctx, callerKey{}, identityOf(call))
			return serve(s.settings.addTo(ctx), s.handlers, call)
		}, nil
	}
}

// makeOnce calls New, unless an earlier call of it has succeeded.
func (s *Set[H]) makeOnce(ctx context.Context, setup guard.Setup) error {
	if s.made {
		return nil
	}
	s.settings = &settings{variables: setup.Policy.Variables, secrets: setup.Secrets}
	s.log = setup.ServerLog
	ctx, s.endContext = context.WithCancel(context.WithoutCancel(ctx))
	handlers, err := s.New(s.settings.addTo(ctx))
	if err != nil {
		s.endContext()
		return fmt.Errorf("handlers.New: %w", err)
	}
	s.handlers = handlers
	s.made = true
	setup.CheckReady(readyCheck, s.Ready)
	setup.AtClose(func() {
		if err := s.Close(); err != nil {
			s.log.Error("handlers.Close failed", "error", err)
		}
	})
	return nil
}

// Ready calls the operator's Ready, if there is one.
func (s *Set[H]) Ready(ctx context.Context) error {
	own, hasReady := any(s.handlers).(readier)
	if !s.made || !hasReady {
		return nil
	}
	if !s.inUse.TryRLock() {
		return errStopping
	}
	defer s.inUse.RUnlock()
	return <-runAside(func() error { return own.Ready(s.settings.addTo(ctx)) })
}

// Close calls the operator's Close, if there is one. Only its first call does anything.
func (s *Set[H]) Close() error {
	var err error
	s.closing.Do(func() { err = s.close() })
	return err
}

func (s *Set[H]) close() error {
	if !s.made {
		return nil
	}
	own, hasClose := any(s.handlers).(io.Closer)
	if !hasClose {
		s.endContext()
		return nil
	}
	// Here the context of New does not end. Code that calls its own Close when it does would close twice.
	s.awaitMethods()
	select {
	case err := <-runAside(own.Close):
		return err
	case <-time.After(closeTimeout):
		return fmt.Errorf("it has not returned after %s", closeTimeout)
	}
}

// awaitMethods lets no more methods start, and waits for those that run.
func (s *Set[H]) awaitMethods() {
	idle := make(chan struct{})
	go func() {
		s.inUse.Lock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(callsTimeout):
		s.log.Warn("handlers.Close starts although a method has not returned")
	}
}

// runAside runs the operator's code on a goroutine of its own. The channel gets its error, or its panic as an error.
func runAside(code func() error) <-chan error {
	ended := make(chan error, 1)
	go func() {
		// This error is sent if the code calls runtime.Goexit.
		err := errors.New("it ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			ended <- err
		}()
		err = code()
	}()
	return ended
}
