package state

import (
	"context"
	"errors"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Check judges the batch and looks for conflicts, as Apply would. It changes no root.
func (t *Transaction) Check(ctx context.Context, b confine.Batch) error {
	j := t.newJournal()
	defer j.close()
	return b.Check(ctx, j)
}

// Apply makes all of the batch's changes or none, and reports whether they became a history entry.
// They do if a root that they change has history. The entry then covers the batch's other roots too.
//
// A forbidden entry or a conflict is a *policy.Refusal. After any error but a
// [*confine.ReversalError], nothing has changed. A transaction is applied only once.
func (t *Transaction) Apply(ctx context.Context, b confine.Batch) (recorded bool, err error) {
	return t.apply(ctx, b, "")
}

// apply is Apply, and files the entry under the place if one is given.
func (t *Transaction) apply(ctx context.Context, b confine.Batch, place string) (recorded bool, err error) {
	if err := t.startApplying(); err != nil {
		return false, err
	}
	defer t.applying.Unlock()
	j := t.newJournal()
	j.place = place
	defer j.close()
	err = b.Apply(ctx, j)
	if j.committed {
		return j.recorded, nil
	}
	var left []confine.Action
	if partly, ok := errors.AsType[*confine.ReversalError](err); ok {
		if partly.Failure != nil {
			return false, err
		}
		left = partly.Left
	}
	if discardErr := j.discard(left); discardErr != nil {
		t.state.log.Warn("a journal is left for the next start", "id", t.id, "error", discardErr)
		return false, err
	}
	return len(left) > 0, err
}

// startApplying locks t.applying, unless it fails.
func (t *Transaction) startApplying() error {
	t.applying.Lock()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.closed || t.applied {
		t.applying.Unlock()
		return errClosed
	}
	t.applied = true
	return nil
}
