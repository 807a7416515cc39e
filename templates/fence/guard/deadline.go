package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// grace is how long a handler has to return after its context has ended.
const grace = 750 * time.Millisecond

// outcome is what the checks and the handler returned.
type outcome struct {
	result Result
	err    error
}

// runInTime answers within the tool's time limit and the grace, whatever its
// checks and its handler do. They run on a goroutine of their own, because Go cannot
// stop code that ignores its context or is stuck in a system call.
func (t *Tool) runInTime(ctx context.Context, call *Call) Result {
	limited, cancel := context.WithTimeout(ctx, t.rules.Timeout)
	defer cancel()
	if err := t.acquireRunning(limited); err != nil {
		call.answered.discard()
		return t.conclude(ctx, call, Result{}, err)
	}
	var ended outcome
	if t.cannotGetStuck() {
		ended.result, ended.err = t.run(limited, call)
	} else {
		finished := t.runAside(limited, call)
		var inTime bool
		ended, inTime = await(limited, finished)
		if !inTime {
			return t.abandon(limited, call, finished)
		}
	}
	// The call keeps its working memory until the reply is counted in its place.
	defer t.release(call)
	// A handler may also return the error of a shorter deadline of its own.
	if errors.Is(ended.err, context.DeadlineExceeded) && limited.Err() != nil {
		ended.err = fmt.Errorf("the call reached its time limit of %s; ask for less at a time", t.rules.Timeout)
	}
	reply := t.conclude(ctx, call, ended.result, ended.err)
	deadline, _ := limited.Deadline()
	return t.guard.countReply(ctx, deadline.Add(grace), call.request, reply)
}

// cannotGetStuck reports whether a call touches no root and runs none of the operator's code,
// so that it waits only with its context. It is then spared the time that a goroutine costs.
func (t *Tool) cannotGetStuck() bool {
	return t.Relays && len(t.rules.Roots) == 0 && !t.abilities.Upstream.PerCall
}

// runAside starts the goroutine of a call. The channel gets its outcome.
func (t *Tool) runAside(ctx context.Context, call *Call) <-chan outcome {
	finished := make(chan outcome, 1)
	go func() {
		GrowStack()
		// This outcome is sent if the handler calls runtime.Goexit, and so never returns.
		ended := outcome{err: errPanic}
		defer func() { finished <- ended }()
		ended.result, ended.err = t.run(ctx, call)
	}()
	return finished
}

// GrowStack gives a new goroutine the stack that a usual call needs, in one step and while there is little on it to move.
// The runtime would otherwise double it several times on the way, which takes a tenth of the time of a small read.
//
//go:noinline
func GrowStack() {
	var frame [8 << 10]byte
	runtime.KeepAlive(&frame)
}

// await returns the outcome, or false if none has come by the end of the grace after ctx.
func await(ctx context.Context, finished <-chan outcome) (outcome, bool) {
	select {
	case ended := <-finished:
		return ended, true
	case <-ctx.Done():
	}
	select {
	case ended := <-finished:
		return ended, true
	case <-time.After(grace):
		return outcome{}, false
	}
}

// abandon answers a call whose goroutine has not returned. That goroutine keeps
// its memory, its permits and its slot in t.running until it does.
func (t *Tool) abandon(ctx context.Context, call *Call, finished <-chan outcome) Result {
	t.guard.config.Log.Warn("a call did not stop when it was told to", "tool", t.Name)
	go func() {
		<-finished
		t.release(call)
	}()
	problem := "the call was cancelled"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		problem = fmt.Sprintf("the call reached its time limit of %s", t.rules.Timeout)
	}
	advice := "ask for less at a time"
	if !t.readOnly {
		advice = "it has not stopped, so check what it changed before you repeat it"
	}
	return t.conclude(ctx, call, Result{}, errors.New(problem+"; "+advice))
}

// release gives back what a call held while it ran.
func (t *Tool) release(call *Call) {
	call.reserved.release()
	call.reach.ReleasePermits()
	<-t.running
}

// acquireRunning takes a slot in t.running. That has as many slots as the guard, of which
// this call holds one, so it can be full only if some of its calls have been abandoned.
func (t *Tool) acquireRunning(ctx context.Context) error {
	// A free slot is taken even if ctx has ended, since the refusal below would be untrue.
	select {
	case t.running <- struct{}{}:
		return nil
	default:
	}
	select {
	case t.running <- struct{}{}:
		return nil
	case <-ctx.Done():
	}
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  "earlier calls of " + t.Name + " are past their time limit and have not stopped",
		Next:   "Tell the user.",
	}
}
