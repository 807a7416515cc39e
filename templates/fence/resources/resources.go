// Package resources has the handlers of resources and prompts. Package serve speaks
// their part of MCP, and each request reaches them as a call that has passed the guard.
package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// NewResource is the factory of a resource's tool.
func NewResource(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	resource := setup.Tool.Resource
	return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		switch {
		case !call.Arg(policy.URIParam).Given():
			return list(ctx, call, resource)
		case call.Subscribes():
			return subscribe(call)
		}
		return read(ctx, call)
	}, nil
}

// errFolder is the same on every system, unlike the error of opening a folder.
var errFolder = errors.New("is a folder")

// failure rewords the error of a handle, which names a host path, so that it names the URI.
func failure(uri string, err error) (guard.Result, error) {
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	switch {
	case isRefusal || errors.Is(err, errFolder):
		return guard.Result{}, &policy.Refusal{
			Reason: policy.ReasonPath,
			Cause:  fmt.Sprintf("%q is not a file that can be read", uri),
			Next:   "Use a URI from the list of resources.",
		}
	case isMissing(err):
		text := fmt.Sprintf("Error: %q: no such file", uri)
		return guard.Result{Text: text, IsError: true, Offered: &guard.Offered{IsMissing: true}}, nil
	}
	return guard.Result{}, fmt.Errorf("%q: %w", uri, cmp.Or(errors.Unwrap(err), err))
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
