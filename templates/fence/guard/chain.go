package guard

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Request is one call as a client sent it.
type Request struct {
	// Arguments is a JSON object that nothing has checked yet.
	Arguments []byte
	Caller    Caller
	// TraceParent is the client's W3C trace context, unchecked. It may be empty.
	TraceParent string
	// Progress is nil unless the client asked for it.
	Progress func(done int, message string)
	// RelayProgress takes its place for an upstream's tool. It must not block.
	RelayProgress func(UpstreamProgress)
	// Subscribes asks a resource's tool to check the URI, and not to read the file.
	Subscribes bool
	// CanAsk is whether the client can put a Question to its user.
	CanAsk bool
	// Answer is set if the request repeats one that was answered with a Question.
	Answer *Answer
	// AfterDelivery is given a function that the transport must call once the reply
	// has been written or abandoned. Until then the reply counts against the
	// server's memory for replies. If it is nil, the reply counts until Call returns.
	AfterDelivery func(release func())
}

// checks are the steps between a request and its handler, in order. The first error ends the call.
// The approval needs the resolved paths. The rate comes after it, so that a question and its
// answer count as one call. The log comes last, so that only a call that will run is logged as started.
var checks = []func(*Tool, context.Context, *Call) error{
	(*Tool).checkGrant,
	(*Tool).checkScopes,
	(*Tool).checkArguments,
	(*Tool).checkApproval,
	(*Tool).checkRate,
	(*Tool).checkLogged,
}

// Call runs the checks and then the handler. It returns every outcome as a result, a panic too.
func (t *Tool) Call(ctx context.Context, request Request) Result {
	request.Progress = blankingProgress(t.guard.config.Secrets, request.Progress)
	call := &Call{
		MaxResult: int(t.rules.MaxResult),
		Caller:    request.Caller,
		tool:      t,
		request:   request,
		reach:     t.reach.As(request.Caller.User()),
	}
	call.grant, call.ungranted = t.guard.grantFor(request.Caller)
	call.audited = t.guard.newAuditedCall(ctx, t.Name, request, call.grant)
	if t.abilities.BuiltIn || t.Resource() != nil {
		// The operator's code is left out of this limit, since it could keep a permit for ever.
		call.reach = call.reach.WithPermits()
	}
	if request.Answer != nil {
		// The question is closed here, since a cancelled or refused call never reaches checkApproval.
		call.answered, call.unanswerable = t.guard.closeQuestion(ctx, request.Answer.Nonce)
		// Any other tool ignores the answer and runs, so its lines must not pass for those of the call that asked.
		if t.rules.Approval || t.rules.ApprovesChanges {
			call.audited.continueFrom(call.answered)
		}
	}
	select {
	case t.lane.slots <- struct{}{}:
		defer func() { <-t.lane.slots }()
	case <-ctx.Done():
		call.answered.discard()
		return t.conclude(ctx, call, Result{}, ctx.Err())
	}
	return t.runInTime(ctx, call)
}

// run makes the checks and then calls the handler.
func (t *Tool) run(ctx context.Context, call *Call) (result Result, err error) {
	defer t.recoverInto(&err)
	defer call.answered.discard()
	for _, check := range checks {
		if err := check(t, ctx, call); err != nil {
			return Result{}, err
		}
	}
	// The client may have been told that the call failed while a check was stuck.
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if call.waiting != nil {
		return t.settleChanges(ctx, call)
	}
	finishRecording := t.startRecording(call)
	defer finishRecording()
	return t.handler(ctx, call)
}

// conclude logs how a call ended, and makes its reply. Every call passes here exactly once.
func (t *Tool) conclude(ctx context.Context, call *Call, result Result, err error) Result {
	question, asks := errors.AsType[*Question](err)
	switch {
	case asks:
		// Only the user's copy is blanked. The answer stays bound to the real arguments.
		result = Result{Question: &Question{Text: call.Secrets().Blank(question.Text), Nonce: question.Nonce}}
		err = nil
	case err == nil:
		result, err = result.blanked(call.Secrets())
		if err == nil {
			result, err = result.capped(call.MaxResult)
		}
	}
	t.recordOutcome(ctx, call, result, err)
	if err != nil {
		return call.failure(err)
	}
	return result
}

// errPanic is all that a client is told of a panic, whose text may hold anything.
var errPanic = errors.New("the tool failed unexpectedly; the server's log has the cause")

// recoverInto logs a panic and sets *err to errPanic. It must be deferred directly.
func (t *Tool) recoverInto(err *error) {
	if cause := recover(); cause != nil {
		t.guard.config.Log.Error("a call panicked", "tool", t.Name, "panic", cause, "stack", string(debug.Stack()))
		*err = errPanic
	}
}

// checkGrant refuses a call to a stub. It asks the policy again on every call,
// so that no mistake at start-up or in a transport can make a forbidden tool live.
func (t *Tool) checkGrant(_ context.Context, call *Call) error {
	if call.ungranted != nil {
		return call.ungranted
	}
	if t.guard.keyOf(call.grant) != t.view.key {
		return &policy.Refusal{Reason: policy.ReasonScope, Cause: t.Name + " was set up for other roles than the user's", Next: "Tell the user."}
	}
	if refusal := t.rules.Refused(call.grant); refusal != nil {
		return refusal
	}
	return asError(t.Refusal)
}

// checkArguments parses the arguments once, and resolves every path in them.
func (t *Tool) checkArguments(ctx context.Context, call *Call) error {
	// This reserves the memory for large arguments, and nothing more.
	if err := call.Reserve(ctx, 0); err != nil {
		return err
	}
	admitted, refusal := call.reach.Admit(call.request.Arguments, ctx.Err)
	call.admitted = admitted
	if admitted != nil {
		// The log also shows the paths of a call that is refused.
		call.audited.setArguments(admitted.Arguments)
	}
	if refusal != nil {
		return refusal
	}
	if t.abilities.Exec != nil || t.abilities.Upstream != nil {
		return refuseBrokenPaths(admitted)
	}
	return nil
}

// refuseBrokenPaths refuses a path that the system could not follow, such as "missing/../a".
// A handle fails on such a path by itself. A program would get it as text, and the
// part after the break has not been checked for links.
func refuseBrokenPaths(admitted *policy.Call) error {
	for _, value := range admitted.Paths {
		if path := admitted.Resolved[value]; path.Broken() != nil {
			return path.Refuse("cannot be followed to its end")
		}
	}
	return nil
}

// asError converts a refusal so that a nil pointer gives a nil error.
func asError(refusal *policy.Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
