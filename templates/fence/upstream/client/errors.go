package client

import (
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// After these two errors the upstream has certainly not taken the call, so it may be made again on a new connection.
var (
	// ErrSessionGone is an HTTP 404 on a session. The connection has ended.
	ErrSessionGone = errors.New("the upstream no longer knows the session")
	// ErrNotSent wraps the reason why no byte of the request was written.
	ErrNotSent = errors.New("the request was not sent")
)

var (
	errNotOpen   = errors.New("the connection is not open")
	errArguments = errors.New("the arguments are not JSON")

	errClosed       = errors.New("the connection was closed")
	errInputClosed  = errors.New("the upstream's input is closed")
	errOutputClosed = errors.New("the upstream closed its output")
	errHalfWritten  = errors.New("the upstream stopped reading in the middle of a message")
	errTooLarge     = fmt.Errorf("the upstream sent a message of more than %dMiB", MaxMessage>>20)
	errTooSlow      = errors.New("the upstream took too long to finish a large message")
	errFlood        = fmt.Errorf("the upstream flooded the connection with more than %d messages or %dMiB that answer no request",
		maxNoise/leastNoise, maxNoise>>20)

	errNotJSON       = errors.New("the upstream's answer is not valid JSON")
	errTooDeep       = fmt.Errorf("the upstream's answer nests more than %d levels deep", policy.MaxNesting)
	errNotJSONRPC    = errors.New("the upstream's answer is not JSON-RPC 2.0")
	errResultOrError = errors.New("the upstream's answer must have either a result or an error")
	errNotObject     = errors.New("the upstream's result is not an object")
	errBadError      = errors.New("the upstream answered with an error that is malformed")
	errInputRequired = errors.New("the upstream asked for more input (elicitation, sampling or roots), which is not passed on")
	errIncomplete    = errors.New("the upstream's result is not complete: its resultType is not supported")
)

// RPCError is an error with which the upstream answered. It is returned as a pointer.
type RPCError struct {
	Code int64
	// Message is the upstream's own text, uncut. Error leaves it out.
	Message string
}

func (e *RPCError) Error() string {
	return fmt.Sprintf("the upstream answered with error %d", e.Code)
}
