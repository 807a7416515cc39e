package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Request is one call as a client sent it.
type Request struct {
	Arguments []byte
	Caller    Caller
	// Progress is nil unless the client asked for it.
	Progress func(done int, message string)
	// CanAsk is whether the client can put a Question to its user.
	CanAsk bool
	Answer *Answer
	// AfterDelivery is given a function that the transport must call once the reply
	// has been written or abandoned. Until then the reply counts against the
	// server's memory for replies. If it is nil, the reply counts until Call returns.
	AfterDelivery func(release func())
}

// checks are the steps between a request and its handler, in order. The first
// error ends the call.
var checks = []func(*Tool, *Call) error{
	(*Tool).checkGrant,
	(*Tool).checkScopes,
	(*Tool).checkArguments,
	(*Tool).checkApproval,
	(*Tool).checkRate,
	(*Tool).checkLogged,
}

// Call runs the whole chain. Every outcome, a panic too, is a result.
func (t *Tool) Call(ctx context.Context, request Request) Result {
	call := &Call{
		MaxResult: int(t.rules.MaxResult), Caller: request.Caller,
		tool: t, request: request, reach: t.reach.As(request.Caller.User()), started: time.Now(),
	}
	defer call.reserved.release()
	result, err := t.run(ctx, call)
	if question, asks := errors.AsType[*Question](err); asks {
		result, err = Result{Question: question}, nil
	} else if err == nil {
		result, err = result.capped(call.MaxResult)
	}
	t.guard.recordOutcome(t.Name, call, result, err)
	if err != nil {
		return failure(err, call.MaxResult)
	}
	return result
}

func (t *Tool) run(ctx context.Context, call *Call) (result Result, err error) {
	defer t.recoverInto(&err)
	select {
	case t.guard.slots <- struct{}{}:
		defer func() { <-t.guard.slots }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, t.rules.Timeout)
	defer cancel()
	call.ended = ctx.Err
	for _, check := range checks {
		if err := check(t, call); err != nil {
			return Result{}, err
		}
	}
	if t.rules.Handler != nil {
		result, err = t.runDetached(ctx, call)
	} else {
		result, err = t.handler(ctx, call)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = fmt.Errorf("the call reached its time limit of %s; ask for less at a time", t.rules.Timeout)
	}
	return result, err
}

// runDetached answers on time even if an operator's handler ignores its context.
// Such a handler keeps its place among the detached ones until it does return.
func (t *Tool) runDetached(ctx context.Context, call *Call) (Result, error) {
	select {
	case t.guard.detached <- struct{}{}:
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	var result Result
	err, done := errPanic, make(chan struct{})
	go func() {
		defer func() { <-t.guard.detached }()
		defer close(done)
		defer t.recoverInto(&err)
		result, err = t.handler(ctx, call)
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

var errPanic = errors.New("the tool failed unexpectedly; the server's log has the cause")

func (t *Tool) recoverInto(err *error) {
	if cause := recover(); cause != nil {
		t.guard.config.Log.Error("a call panicked", "tool", t.Name, "panic", cause, "stack", string(debug.Stack()))
		*err = errPanic
	}
}

// checkGrant asks the policy again on every call, and does not rely on which
// handlers start-up registered.
func (t *Tool) checkGrant(*Call) error {
	if refusal := t.rules.Refused(t.guard.config.Grant); refusal != nil {
		return refusal
	}
	return asError(t.Refusal)
}

// checkArguments parses the arguments once, and resolves every path in them.
func (t *Tool) checkArguments(call *Call) error {
	var refusal *policy.Refusal
	if call.admitted, refusal = call.reach.Admit(call.request.Arguments, call.ended); refusal != nil || t.rules.Exec == nil {
		return asError(refusal)
	}
	// A handle fails on a broken path. A program would get its text, whose end no one has checked for links.
	for _, value := range call.admitted.Paths {
		if path := call.admitted.Resolved[value]; path.Broken() != nil {
			return path.Refuse("cannot be followed to its end")
		}
	}
	return nil
}

func asError(refusal *policy.Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
