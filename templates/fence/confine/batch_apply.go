package confine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
)

// batchRun is one attempt to make a batch, or its rehearsal.
type batchRun struct {
	*batchDisk
	batch Batch
	steps []plannedStep
	// judged has the outcome of each step's checks.
	judged []judged
	// changed names the paths that an undo has found changed.
	changed []string
	// begun has, for each round in the journal, the actions that may have been made.
	begun [][]Action
}

func newBatchRun(b Batch, steps []plannedStep, j Journal, c *change) *batchRun {
	r := &batchRun{batchDisk: newBatchDisk(j, c), batch: b, steps: steps, judged: make([]judged, len(steps))}
	for _, step := range steps {
		for _, file := range step.paths() {
			r.reaches[file.path.Place().Dir] = file.reach
		}
	}
	return r
}

// attempt makes and commits the batch, or reverses what it has made of it.
func (r *batchRun) attempt(ctx context.Context) error {
	cause := r.makeAll(ctx)
	if cause == nil {
		return nil
	}
	if r.shutErr != nil {
		if err := r.shutAgain(r.openings); err != nil {
			return &ReversalError{Cause: cause, Failure: withoutPaths(err)}
		}
	}
	back := reversal{batchDisk: r.batchDisk, trusted: true}
	left, err := back.run(context.WithoutCancel(ctx), r.begun)
	if err != nil || len(left) > 0 {
		return &ReversalError{Cause: cause, Left: left, Failure: withoutPaths(err), names: r.namesOf(left)}
	}
	return cause
}

func (r *batchRun) makeAll(ctx context.Context) error {
	if err := r.judgeAll(ctx); err != nil {
		return err
	}
	for start := 0; start < len(r.steps); {
		end := start + 1
		for end < len(r.steps) && !r.steps[end].startsRound {
			end++
		}
		if err := r.makeRound(ctx, start, end); err != nil {
			return err
		}
		start = end
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.journal.Commit()
}

// makeRound makes the steps from start up to end.
func (r *batchRun) makeRound(ctx context.Context, start, end int) error {
	// The last round may have moved these folders, and Windows cannot move one that is open.
	r.closeFolders()
	var due []int
	var actions []Action
	for i := start; i < end; i++ {
		if r.steps[i].dependent {
			if err := r.judgeStep(ctx, i, true); err != nil {
				return err
			}
		}
		if r.judged[i].action.Kind != "" {
			due = append(due, i)
			actions = append(actions, r.judged[i].action)
		}
	}
	if err := r.refuseChanged(); err != nil || len(due) == 0 {
		return err
	}
	// After a power cut, content that had not reached the disk would look like a change by the user.
	if err := r.syncSources(ctx, due); err != nil {
		return err
	}
	if err := r.journal.AddRound(actions); err != nil {
		return err
	}
	r.begun = append(r.begun, nil)
	for n, i := range due {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.begun[len(r.begun)-1] = slices.Clip(actions[:n+1])
		if err := r.makeStep(ctx, r.steps[i], r.judged[i]); err != nil {
			return r.steps[i].file.fail(err)
		}
	}
	return r.syncFolders()
}

// makeStep changes the disk, unless the step's path no longer holds what was judged.
func (r *batchRun) makeStep(ctx context.Context, step plannedStep, checked judged) error {
	r.nextStep()
	action := checked.action
	target, unlock, err := r.findLocked(ctx, action.At)
	defer unlock()
	if err != nil {
		return err
	}
	if !checked.stillHolds(target) {
		// The step has not begun, and what is there is not the batch's to take back.
		last := len(r.begun) - 1
		r.begun[last] = r.begun[last][:len(r.begun[last])-1]
		return refuseConflict(step.file.path)
	}
	switch action.Kind {
	case StepChmod:
		err = r.chmod(target, action.Mode)
	case StepMove:
		err = r.makeMove(ctx, step, target)
	default:
		err = r.makePutOrRemove(action, target)
	}
	if errors.Is(err, fs.ErrExist) {
		return refuseConflict(step.file.path)
	}
	return err
}

func (d *batchDisk) chmod(folder spot, mode fs.FileMode) error {
	d.unsynced[folder.at] = true
	return setFolderMode(folder.ref, mode)
}

func (r *batchRun) makeMove(ctx context.Context, step plannedStep, from spot) error {
	to, unlock, err := r.findLocked(ctx, step.to.Location())
	defer unlock()
	switch {
	case err != nil:
		return err
	case to.noFolder:
		return refuseNoFolder(step.to)
	case to.exists():
		return refuseConflict(step.to.path)
	}
	return r.rename(from, to)
}

// errStashGone is the error of finding that another program has removed a stash, or a part of one.
var errStashGone = errors.New("the folder that held the change was removed meanwhile")

func (r *batchRun) makePutOrRemove(action Action, target spot) error {
	source, kept, err := r.findInStashes(action)
	switch {
	case err != nil:
		return err
	case kept.noFolder, action.Kind == StepPut && !source.exists():
		return errStashGone
	case action.Kind == StepRemove:
		return r.rename(target, kept)
	case !target.exists():
		return r.rename(source, target)
	}
	return r.replace(target, source, kept)
}

// findInStashes looks up an action's Source and Kept. The spot of one that it lacks is zero.
func (d *batchDisk) findInStashes(action Action) (source, kept spot, err error) {
	if action.Source.Place != "" {
		source, err = d.find(action.Source)
	}
	if err == nil && action.Kept.At.Place != "" {
		kept, err = d.find(action.Kept.At)
	}
	return source, kept, err
}
