package serve

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// State is the user's state folder, as a running server uses it. Package history implements it.
type State interface {
	// Dir returns its host path.
	Dir() string
	// Warnings returns what --describe must tell the operator, such as that a crash left a root half changed.
	Warnings() []string
	// History returns nil if no root has history.
	History() guard.History
	// Close ends the work that it does in the background.
	Close()
}

// HistoryCommand is what the operator asks of the history on the command line.
type HistoryCommand struct {
	// List is set by --history, and Show is the id in --history=ID.
	List bool
	Show string
	// Undo is the id that follows --undo, or "last".
	Undo  string
	Force bool
	// Out takes what the command prints.
	Out io.Writer
}

// Failure is an error of a command that was understood and could start. The process exits 1 for it, and 2 for any other.
type Failure struct{ Err error }

func (f Failure) Error() string { return f.Err.Error() }

func (f Failure) Unwrap() error { return f.Err }

// openState returns nil if the server keeps no state, or can do without a state folder that it cannot use.
func (s Server) openState(ctx context.Context, c guard.Config) (State, error) {
	if s.State == nil && HasHistory(s.Policy) {
		return nil, errors.New("a root has history, but this build has no code to keep it: generate the server again")
	}
	if s.State == nil {
		return nil, nil
	}
	return s.State(ctx, c)
}

// HasHistory reports whether a root of the policy has history.
func HasHistory(p *policy.Policy) bool {
	return slices.ContainsFunc(p.Roots, func(root policy.Root) bool { return root.History != nil })
}
