package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// takeBack reverses as much of one action as has been made.
func (v reversal) takeBack(ctx context.Context, action Action) error {
	v.nextStep()
	file, _ := v.fileAt(action.At)
	target, unlock, err := v.findLocked(ctx, action.At)
	defer unlock()
	if err != nil {
		return err
	}
	switch action.Kind {
	case StepChmod:
		return v.takeBackChmod(action, file, target)
	case StepMove:
		return v.takeBackMove(ctx, action, file, target)
	case StepPut, StepRemove:
		return v.takeBackPutOrRemove(ctx, action, file, target)
	}
	return fmt.Errorf("the journal has a step of the unknown kind %q", action.Kind)
}

// do makes a change, unless this is a rehearsal.
func (v reversal) do(change func() error) error {
	if v.rehearsal {
		return nil
	}
	return change()
}

func (v reversal) takeBackChmod(action Action, file File, target spot) error {
	// Any other mode is the old one, or one that the user has set since.
	if !target.exists() || !target.info.IsDir() || target.info.Mode()&modeBits != action.Mode {
		return nil
	}
	if refusal := file.path.AsFolder().Check(policy.Write); refusal != nil {
		return refusal
	}
	return v.do(func() error { return v.chmod(target, action.OldMode) })
}

func (v reversal) takeBackMove(ctx context.Context, action Action, oldFile File, oldName spot) error {
	newFile, _ := v.fileAt(action.To)
	newName, unlock, err := v.findLocked(ctx, action.To)
	defer unlock()
	if err != nil || !newName.exists() {
		return err
	}
	moved, refusal, err := v.examine(ctx, newName, inspection{file: newFile, movesTo: &oldFile})
	switch {
	case err != nil:
		return err
	case oldName.exists() && moved.fingerprint != action.Left:
		return nil // as far as can be told, the move was never made
	case oldName.exists(), oldName.noFolder:
		return errLeft
	case refusal != nil:
		return refusal
	}
	return v.do(func() error { return v.rename(newName, oldName) })
}

// takeBackPutOrRemove tells how far the action had come from which of its names exist.
func (v reversal) takeBackPutOrRemove(ctx context.Context, action Action, file File, target spot) error {
	source, kept, err := v.findInStashes(action)
	switch {
	case err != nil:
		return err
	case kept.exists() && target.exists() && os.SameFile(kept.info, target.info):
		// The old file has got its second name, and has not been replaced yet.
		return v.do(func() error { return kept.ref.folder.Remove(kept.ref.name) })
	case kept.exists():
		return v.bringBack(ctx, action, file, target, source, kept)
	case source.exists():
		return nil
	case !target.exists() && kept.noFolder:
		return errLeft // the old entry went with its stash
	case !target.exists(), action.Kind == StepRemove:
		return nil
	}
	err = v.checkIsNew(ctx, action, file, target)
	replaced := action.Kept.At.Place != ""
	switch {
	case replaced && errors.Is(err, errLeft):
		return nil // nothing is kept, so this is the old entry, or one of the user's
	case err != nil:
		return err
	case replaced, source.noFolder:
		return errLeft
	}
	return v.do(func() error { return v.rename(target, source) })
}

// bringBack returns a kept entry to its name, and what the action put there to its source.
func (v reversal) bringBack(ctx context.Context, action Action, file File, target, source, kept spot) error {
	if target.noFolder || (target.exists() && action.Kind == StepRemove) {
		return errLeft
	}
	if target.exists() {
		if err := v.checkIsNew(ctx, action, file, target); err != nil {
			return err
		}
	}
	if err := v.checkKept(ctx, action, file, kept); err != nil {
		return err
	}
	switch {
	case !target.exists():
		return v.do(func() error { return v.rename(kept, target) })
	case source.exists() && os.SameFile(source.info, target.info):
		// An earlier reversal was stopped between its link and its rename.
		return v.do(func() error {
			return v.withRights(kept, target, func() error { return renameOver(kept.ref, target.ref) })
		})
	case source.exists(), source.noFolder:
		return errLeft
	}
	return v.do(func() error { return v.replace(target, kept, source) })
}

// checkIsNew fails unless the target is just what the action put there, and may be removed.
func (v reversal) checkIsNew(ctx context.Context, action Action, file File, target spot) error {
	found, refusal, err := v.examine(ctx, target, inspection{file: file})
	if err == nil && found.fingerprint != action.Left {
		return errLeft
	}
	return cmp.Or(err, refusal)
}

// checkKept fails unless what is kept is as it was, and may be put back.
func (v reversal) checkKept(ctx context.Context, action Action, file File, kept spot) error {
	if v.trusted {
		return nil
	}
	inRoot := isInRoot(kept.at.Place)
	found, refusal, err := v.examine(ctx, kept, inspection{file: file, withDigest: inRoot})
	if err == nil && inRoot && found.digest != action.Kept.Digest {
		return errLeft
	}
	return cmp.Or(err, refusal)
}

// examine inspects a whole tree, and returns the first refusal apart, since that matters only if the tree is to be moved.
func (v reversal) examine(ctx context.Context, s spot, in inspection) (found summary, refusal, err error) {
	in.check = func(entry surveyedEntry, _ string) error {
		if refusal == nil && !v.trusted {
			refusal = checkOldEntry(in.file.path, entry.from, entry)
		}
		if refusal == nil && !v.trusted && in.movesTo != nil {
			refusal = checkOldEntry(in.movesTo.path, entry.to, entry)
		}
		return nil
	}
	found, err = v.inspect(ctx, s, in)
	return found, refusal, err
}
