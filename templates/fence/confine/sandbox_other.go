//go:build !linux

package confine

import (
	"context"
	"errors"
	"os"
)

// OpenForSandbox fails, since only Linux has a sandbox.
func (Folder) OpenForSandbox() (*os.File, error) { return nil, errors.ErrUnsupported }

// GrantReadable fails, since only Linux has a sandbox.
func (Folder) GrantReadable(context.Context, *os.File, func(*os.File) error) error {
	return errors.ErrUnsupported
}
