// Package git serves the git built-ins.
package git

import (
	"context"
	"errors"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// New makes the handler of a git built-in.
func New(context.Context, guard.Setup) (guard.Handler, error) {
	return nil, errors.New("the git built-ins are not served yet")
}
