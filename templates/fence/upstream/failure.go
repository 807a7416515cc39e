package upstream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

// explain returns the error for the model when a call has no answer. ending is zero unless
// the child has ended. wasSent is whether the call may have reached the upstream.
func (t *tool) explain(ctx context.Context, err error, ending child.Ending, wasSent bool) error {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return refusal
	}
	var problem string
	switch {
	case ending.Err != nil:
		return ending.Err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		problem = fmt.Sprintf("it did not answer within the time limit of %s", t.rules.Timeout)
	case ctx.Err() != nil:
		return errors.New("the call was cancelled")
	default:
		problem = describeFailure(err, ending)
	}
	t.log.Warn("a call got no answer", "tool", t.rules.Name, "cause", err, "status", ending.Status)
	consequence := "The call was not sent."
	if wasSent {
		consequence = "The call is not repeated."
	}
	if wasSent && t.mayLeaveEffects() {
		consequence = "The call may have taken effect, so check before you repeat it."
	}
	return fmt.Errorf("upstream %q failed: %s. %s", t.name, problem, consequence)
}

// mayLeaveEffects reports whether a call that got no answer can have changed anything.
func (t *tool) mayLeaveEffects() bool {
	can := t.rules.Abilities()
	isTakenBack := t.upstream.PerCall && can.AlwaysStaged && !can.Network && len(can.Exec.WritePaths) == 0
	return !can.Effects.ReadOnly && !isTakenBack
}

// describeFailure says why there is no answer, in none of the upstream's own words.
func describeFailure(err error, ending child.Ending) string {
	cause := strings.NewReplacer("the upstream's ", "its ", "the upstream ", "it ").Replace(err.Error())
	if rejected, ok := errors.AsType[*client.RPCError](err); ok {
		cause = fmt.Sprintf("it answered the handshake or the request for its tools with the error %d", rejected.Code)
	}
	if ending.Status != "" {
		cause += " (" + ending.Status + ")"
	}
	return cause
}

// replyToFailure returns the error as a reply, to which the sandbox can add its lines.
func (t *tool) replyToFailure(err error) guard.Result {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return guard.Result{Text: refusal.Error(), IsError: true, Refused: refusal.Reason, Uncut: true}
	}
	return guard.Result{Text: "Error: " + err.Error(), IsError: true, Uncut: true}
}

// replyToRejection returns the reply for a call that the upstream answered with an error of the protocol.
// It is a result, so that the model can read it and no client takes it for an error of this server.
func (t *tool) replyToRejection(rejected *client.RPCError, limit int) guard.Result {
	message := guard.Cut(t.secrets.Blank(rejected.Message), limit)
	text := fmt.Sprintf("Error: upstream %q rejected the call (%d): %s", t.name, rejected.Code, message)
	return guard.Result{Text: text, IsError: true}
}

// replyWithoutRoom returns the reply for a large result that the server cannot keep. To wait for room, it would have to keep it.
func replyWithoutRoom(result guard.Result) guard.Result {
	outcome := "succeeded"
	if result.IsError {
		outcome = "failed"
	}
	text := "Error: the call " + outcome + ", but its result was dropped: the server holds too many large results of this upstream. Make fewer calls at a time."
	return guard.Result{Text: text, IsError: true}
}
