package history

import (
	"context"
	"errors"
	"log/slog"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/state"
)

func recoverJournals(context.Context, *state.State, *confine.Reach, *slog.Logger) {}

func undoEntry(context.Context, *state.Transaction, *confine.Reach, string, bool) error {
	return errors.ErrUnsupported
}
