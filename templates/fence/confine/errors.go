package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	// errLink is the error of finding a link in a resolved path, which had none when it was checked.
	errLink    = errors.New("became a link while the call was running")
	errSpecial = errors.New("is neither a regular file nor a folder")
)

// fail prepares an error for the client. The result names the path as the client sent it,
// and not its host path. It is a refusal for errLink and errSpecial, and nil for nil.
func (f File) fail(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, errLink):
		return f.path.Refuse(errLink.Error())
	case errors.Is(err, errSpecial):
		return f.path.Refuse(errSpecial.Error())
	}
	return fmt.Errorf("%q: %w", f.Name(), withoutPaths(err))
}

// withoutPaths unwraps the errors of package os, whose text can hold host paths.
func withoutPaths(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPaths(pathErr.Err)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return withoutPaths(linkErr.Err)
	}
	return err
}

// asError converts a refusal so that a nil pointer gives a nil error.
func asError(refusal *policy.Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
