package s3

import (
	"context"
	"errors"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

var (
	errForbidden         = errors.New("the server's role lacks the permission for this in the memory database, and nothing was changed; tell the user")
	errBusy              = errors.New("the memory database is locked by other calls that keep changing it, and nothing was changed; try again later")
	errConditionsIgnored = errors.New("the memory database does not honour conditional writes (If-Match and If-None-Match), so changes could be lost, and none is made")
	// errOvertaken ends a try whose manifest another server has replaced.
	errOvertaken = errors.New("another change came first")
)

// requestError is an error of the SDK. Its text may name hosts and keys.
type requestError struct{ cause error }

func (e *requestError) Error() string { return e.cause.Error() }
func (e *requestError) Unwrap() error { return e.cause }

// fromSDK marks an error, if there is one, as that of a request.
func fromSDK(err error) error {
	if err == nil {
		return nil
	}
	return &requestError{cause: err}
}

// statusOf returns the HTTP status of a failed request, or 0 if there was no reply.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

// failedCondition reports whether a conditional write was refused for its condition. AWS answers
// 409 while another write of the key is under way, and 404 to If-Match on a key without an object.
func failedCondition(err error) bool {
	status := statusOf(err)
	return status == http.StatusPreconditionFailed || status == http.StatusConflict || status == http.StatusNotFound
}

// isTransient reports whether the error is that of a request that may work later.
func isTransient(err error) bool {
	if _, ofRequest := errors.AsType[*requestError](err); !ofRequest {
		return false
	}
	status := statusOf(err)
	isRefusal := status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
	return !isRefusal || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// forModel replaces an error that has details for the operator by one that the model may see, and logs the details.
func (s *store) forModel(ctx context.Context, err error) error {
	_, ofRequest := errors.AsType[*requestError](err)
	var public error
	switch {
	case errors.Is(err, memory.ErrUnconfirmed):
		public = memory.ErrUnconfirmed
	case errors.Is(err, memory.ErrDamaged):
		public = memory.ErrDamaged
	case statusOf(err) == http.StatusForbidden:
		public = errForbidden
	case statusOf(err) == http.StatusInsufficientStorage:
		public = memory.ErrFull
	case ofRequest:
		public = memory.ErrUnavailable
	default:
		return err
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.log.Error("the memory database failed", "error", err)
	}
	return public
}
