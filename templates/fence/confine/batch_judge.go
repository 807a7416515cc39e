package confine

import (
	"context"
	"errors"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// judged is a step that has passed its checks.
type judged struct {
	// action is zero if the step has nothing to do.
	action Action
	// found is what was at the step's path. It is zero if nothing was.
	found version
	// newEntries counts the entries that a StepPut brings.
	newEntries int
}

// judgeAll checks every step before any is made. Of a dependent step it checks what does not depend on the root.
func (r *batchRun) judgeAll(ctx context.Context) error {
	for i, step := range r.steps {
		if err := r.judgeStep(ctx, i, !step.dependent); err != nil {
			return err
		}
	}
	return r.refuseChanged()
}

// judgeStep checks one step, and stores the outcome.
func (r *batchRun) judgeStep(ctx context.Context, i int, whole bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.nextStep()
	step := r.steps[i]
	err := r.checkNames(step)
	var outcome judged
	switch {
	case err != nil:
	case whole:
		outcome, err = r.judge(ctx, step)
	case step.Kind == StepPut:
		_, _, err = r.judgeSource(ctx, step)
	}
	r.judged[i] = outcome
	if errors.Is(err, errShut) {
		return nil
	}
	return step.file.fail(err)
}

// checkNames refuses a path that is forbidden whatever its type, before the disk is asked about it.
func (r *batchRun) checkNames(step plannedStep) error {
	access := policy.Relink
	if step.Kind == StepChmod {
		access = policy.Write
	}
	for _, file := range step.paths() {
		if refusal := file.path.AsFolder().Check(access); refusal != nil {
			return refusal
		}
	}
	return nil
}

// judge checks a step against the policy and the disk.
func (r *batchRun) judge(ctx context.Context, step plannedStep) (judged, error) {
	target, err := r.findAndHold(ctx, step.file)
	if err != nil {
		return judged{}, err
	}
	if step.undoing != nil {
		needed, err := r.isNeeded(step, target)
		if err != nil || !needed {
			return judged{}, err
		}
	}
	if target.noFolder {
		return judged{}, refuseNoFolder(step.file)
	}
	outcome := judged{action: Action{Kind: step.Kind, At: target.at}}
	if target.exists() {
		outcome.found = versionOf(target.info)
	}
	if r.batch.Unchanged != nil && !r.batch.Unchanged(step.Folder, step.Path, target.info) {
		return judged{}, refuseConflict(step.file.path)
	}
	switch step.Kind {
	case StepChmod:
		err = r.judgeChmod(step, target, &outcome)
	case StepMove:
		err = r.judgeMove(ctx, step, target, &outcome)
	default:
		err = r.judgePutOrRemove(ctx, step, target, &outcome)
	}
	return outcome, err
}

// findAndHold looks a path up, and locks its folder until the batch ends, if it may take one more lock.
func (r *batchRun) findAndHold(ctx context.Context, file File) (spot, error) {
	if r.change == nil || !r.change.mayLockMore() {
		return r.find(file.Location())
	}
	found, _, err := r.findLocked(ctx, file.Location())
	return found, err
}

func (r *batchRun) judgeChmod(step plannedStep, target spot, outcome *judged) error {
	if !target.exists() || !target.info.IsDir() {
		return refuseConflict(step.file.path)
	}
	outcome.action.OldMode = target.info.Mode() & modeBits
	outcome.action.Mode = step.Mode & modeBits
	if step.undoing != nil && step.undoing.leftMode != outcome.action.OldMode {
		r.noteChanged(step.file)
	}
	if outcome.action.OldMode == outcome.action.Mode {
		*outcome = judged{}
	}
	return nil
}

func (r *batchRun) judgeMove(ctx context.Context, step plannedStep, from spot, outcome *judged) error {
	to, err := r.findAndHold(ctx, step.to)
	switch {
	case err != nil:
		return err
	case !from.exists():
		return refuseConflict(step.file.path)
	case (to.noFolder || to.exists()) && step.undoing != nil && !r.batch.force:
		r.noteChanged(step.to)
	case to.noFolder:
		return refuseNoFolder(step.to)
	case to.exists():
		return refuseConflict(step.to.path)
	}
	check := func(entry surveyedEntry, _ string) error {
		if err := checkOldEntry(step.file.path, entry.from, entry); err != nil {
			return err
		}
		if err := checkOldEntry(step.to.path, entry.to, entry); err != nil {
			return err
		}
		if step.undoing != nil || entry.from.Place().Root == entry.to.Place().Root {
			return nil
		}
		return checkSize(entry)
	}
	moved, err := r.inspect(ctx, from, inspection{file: step.file, movesTo: &step.to, check: check, lockFor: r.change})
	if err != nil {
		return err
	}
	r.compareWithLeft(step, moved)
	outcome.action.To = to.at
	outcome.action.Left = moved.fingerprint
	return nil
}

func (r *batchRun) judgePutOrRemove(ctx context.Context, step plannedStep, target spot, outcome *judged) error {
	if step.Kind == StepPut {
		source, brought, err := r.judgeSource(ctx, step)
		if err != nil {
			return err
		}
		outcome.action.Source = source
		outcome.action.Left = brought.fingerprint
		outcome.newEntries = brought.entries
	}
	old := inspection{file: step.file, lockFor: r.change}
	old.check = func(entry surveyedEntry, below string) error {
		if err := checkOldEntry(step.file.path, entry.from, entry); err != nil {
			return err
		}
		unchanged := r.batch.Unchanged
		if !entry.isTop && unchanged != nil && !unchanged(step.Folder, policy.Join(step.Path, below), entry.info) {
			return refuseConflict(entry.from)
		}
		// A mount point would move into the stash with its folder, and be emptied there.
		return explainUnremovable(entry, checkNotFixed(entry.ref))
	}
	var kept Location
	if target.exists() && r.change != nil {
		stash, err := r.journal.Stash(step.Folder)
		if err != nil {
			return err
		}
		old.withDigest = stash.InRoot
		kept = Location{Place: stash.Dir, Path: stash.NewName()}
	}
	found, err := r.inspect(ctx, target, old)
	if err != nil {
		return err
	}
	r.compareWithLeft(step, found)
	outcome.action.Kept = Kept{At: kept, Bytes: found.bytes, Digest: found.digest}
	if step.Kind == StepRemove && !target.exists() {
		*outcome = judged{}
	}
	return nil
}

// judgeSource checks what a StepPut brings, under the name that it will have.
func (r *batchRun) judgeSource(ctx context.Context, step plannedStep) (Location, summary, error) {
	if step.undoing != nil {
		return r.judgeRestored(ctx, step)
	}
	stash, err := r.journal.Stash(step.Folder)
	if err != nil {
		return Location{}, summary{}, err
	}
	at := Location{Place: stash.Dir, Path: step.Source}
	if err := r.openUpAbove(stash, at); err != nil {
		return at, summary{}, err
	}
	source, err := r.find(at)
	if err != nil {
		return at, summary{}, err
	}
	if !source.exists() {
		return at, summary{}, errors.New("its new content is missing")
	}
	brought, err := r.inspect(ctx, source, inspection{
		file:    step.file,
		check:   func(entry surveyedEntry, _ string) error { return checkNewEntry(step.Folder, entry) },
		entered: func(entry surveyedEntry) error { return checkNoServerNames(ctx, entry) },
	})
	return at, brought, err
}

// openUpAbove makes the folders above a source accessible, unless its folder is open already.
func (r *batchRun) openUpAbove(stash *Stash, source Location) error {
	parent, _ := source.split()
	if _, isOpen := r.folders[parent]; isOpen {
		return nil
	}
	folder, err := (&disk{root: stash.Root}).descend(parent.Path, openUpForGood)
	if err != nil {
		return err
	}
	return folder.Close()
}

// stillHolds reports whether the spot has what a step was judged on.
func (j judged) stillHolds(s spot) bool {
	if !s.exists() {
		return j.found == version{} && !s.noFolder
	}
	return versionOf(s.info) == j.found
}
