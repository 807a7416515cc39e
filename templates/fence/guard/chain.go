package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Request is one call as a client sent it.
type Request struct {
	Arguments []byte
	// Progress is nil unless the client asked for it.
	Progress func(done int, message string)
}

// checks are the steps between a request and its handler, in order. The first
// error ends the call.
var checks = []func(*Tool, *Call) error{
	(*Tool).checkGrant,
	(*Tool).checkArguments,
}

// Call runs the whole chain. Every outcome, a panic too, is a result.
func (t *Tool) Call(ctx context.Context, request Request) Result {
	call := &Call{MaxResult: int(t.rules.MaxResult), request: request, reach: t.reach}
	result, err := t.run(ctx, call)
	if err == nil {
		result, err = result.capped(call.MaxResult)
	}
	if err != nil {
		return failure(err, call.MaxResult)
	}
	return result
}

func (t *Tool) run(ctx context.Context, call *Call) (result Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.guard.config.Log.Error("a call panicked", "tool", t.Name, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the tool failed unexpectedly; the server's log has the cause")
		}
	}()
	select {
	case t.guard.slots <- struct{}{}:
		defer func() { <-t.guard.slots }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	for _, check := range checks {
		if err := check(t, call); err != nil {
			return Result{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, t.rules.Timeout)
	defer cancel()
	result, err = t.handler(ctx, call)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = fmt.Errorf("the call reached its time limit of %s; ask for less at a time", t.rules.Timeout)
	}
	return result, err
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
	call.admitted, refusal = t.reach.Admit(call.request.Arguments)
	return asError(refusal)
}

func asError(refusal *policy.Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
