// Package lsp is a language server for policies and ceilings. It gives diagnostics, completion, hover,
// go to definition and formatting. It only reads files: it writes none, runs no program and uses no network.
//
// One loop (serve.go) owns all state. It takes the editor's messages in order (rpc.go, methods.go), so a request
// sees every edit before it. After an edit, a second goroutine checks the open policies (check.go), and the loop
// publishes what has changed (publish.go). Both see the files through a workspace (workspace.go), which is the disk
// with the editor's buffers laid over it (overlay.go). What is checked as a whole is a unit (unit.go).
// Package assist has the answers to requests (requests.go).
package lsp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ErrNoShutdown is the error for an editor that sends "exit" with no "shutdown" before it.
// The protocol asks for exit status 1 in that case.
var ErrNoShutdown = errors.New("the editor sent exit before shutdown")

// Serve speaks the Language Server Protocol with one editor, until that sends "exit", in ends, or ctx is done.
// A read from in may still be pending when it returns.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return newServer(out).serve(ctx, in)
}

// phase is how far the session has come.
type phase int

const (
	phaseNew phase = iota
	phaseRunning
	phaseShutDown
)

// server is the state of one session.
type server struct {
	out    sender
	phase  phase
	client clientCapabilities
	// documents are the open files. The one that changed last is at the end.
	documents []*document
	// lastValid has the last version of each open policy that had no error.
	lastValid map[unit]validVersion
	// published has what the editor was last told of each file, by URI.
	published map[string]publishParams

	// check is called by one goroutine at a time.
	check func(documents []*document) outcome
	// revision counts the changes to files, and checked is what it was when the last check began.
	revision, checked int
	// running gives the outcome of the check that is under way. It is nil if there is none.
	running chan outcome
}

// validVersion is a policy as it was at one revision.
type validVersion struct {
	config   *dsl.Config
	revision int
}

func newServer(out io.Writer) *server {
	home, _ := os.UserHomeDir()
	checker := &checker{home: cmp.Or(home, policy.Nowhere.Home)}
	return &server{out: sender{w: out}, lastValid: map[unit]validVersion{}, check: checker.check}
}

func (s *server) serve(ctx context.Context, in io.Reader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	frames := readFrames(ctx, bufio.NewReader(in))
	for s.out.err == nil {
		s.startCheck()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case result := <-s.running:
			s.finishCheck(result)
		case next := <-frames:
			if done, err := s.receive(next); done {
				return err
			}
		}
	}
	return s.out.err
}

// receive acts on one frame, and returns whether the session is over.
func (s *server) receive(next frame) (done bool, err error) {
	switch {
	case errors.Is(next.err, io.EOF):
		s.finishAllChecks()
		return true, s.out.err
	case errors.Is(next.err, errTooLarge):
		s.out.fail(nil, &rpcError{Code: codeInvalidRequest, Message: next.err.Error()})
		return false, nil
	case next.err != nil:
		return true, next.err
	}
	received, failure := decodeMessage(next.body)
	switch {
	case failure != nil:
		s.out.fail(received.ID, failure)
	case received.Method == "exit" && s.phase != phaseShutDown:
		return true, ErrNoShutdown
	case received.Method == "exit":
		return true, nil
	case received.Method == "":
		// This answers the request to watch files. The server goes on in the same way if that was refused.
	case received.ID == nil:
		s.handleNotification(received)
	default:
		s.handleRequest(received)
	}
	return false, nil
}

// startCheck starts a check if one is due and none is under way. So all the edits that arrive during a check share the next one.
func (s *server) startCheck() {
	if s.checked == s.revision || s.running != nil {
		return
	}
	documents := slices.Clone(s.documents)
	running := make(chan outcome, 1)
	go func() {
		result, err := catchPanic(func() (outcome, error) { return s.check(documents), nil })
		result.err = err
		running <- result
	}()
	s.checked = s.revision
	s.running = running
}

func (s *server) finishCheck(result outcome) {
	s.running = nil
	if result.err != nil {
		s.logError(result.err)
		return
	}
	s.remember(result.configs)
	s.publish(result.files)
}

// finishAllChecks waits until the diagnostics of the last edit are published.
func (s *server) finishAllChecks() {
	s.startCheck()
	for s.running != nil {
		s.finishCheck(<-s.running)
		s.startCheck()
	}
}

// remember keeps the valid policies of the check that has ended, and forgets those that were closed.
// A request that came during the check may have seen a newer version, which stays.
func (s *server) remember(configs map[unit]*dsl.Config) {
	maps.DeleteFunc(s.lastValid, func(u unit, last validVersion) bool {
		_, isOpen := configs[u]
		return !isOpen && last.revision <= s.checked
	})
	for u, config := range configs {
		if config != nil && s.lastValid[u].revision <= s.checked {
			s.lastValid[u] = validVersion{config: config, revision: s.checked}
		}
	}
}

func (s *server) logError(err error) {
	s.out.notify("window/logMessage", logParams{Type: messageTypeError, Message: err.Error()})
}

// catchPanic turns a panic into an error for the editor to show, so that one half-typed line cannot end the session.
func catchPanic[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("this is a bug in fencegen: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
