package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ReversalError is the error of a batch that failed and could not be wholly reversed. It does not
// wrap its cause, so that no caller takes it for a refusal or a timeout, after which nothing has changed.
type ReversalError struct {
	Cause error
	// Left are the actions that stay, because another program has changed their paths since.
	Left []Action
	// Failure, if set, stopped the reversal. The journal must then be kept for a recovery.
	Failure error

	names string
}

func (e *ReversalError) Error() string {
	if e.Failure != nil {
		return fmt.Sprintf("the change is only partly made: it failed (%v), and so did taking it back (%v); the server tries that again at its next start", e.Cause, e.Failure)
	}
	return fmt.Sprintf("the change failed (%v) and was taken back, except for what another program changed meanwhile: %s", e.Cause, e.names)
}

// namesOf lists the paths of actions for a message.
func (d *batchDisk) namesOf(actions []Action) string {
	names := make([]string, len(actions))
	for i, action := range actions {
		file, _ := d.fileAt(action.At)
		names[i] = file.Name()
	}
	return listNames(names)
}

// listNames quotes the first few names, and counts the others.
func listNames(names []string) string {
	const maxShown = 10
	var shown []string
	for _, name := range names[:min(len(names), maxShown)] {
		shown = append(shown, strconv.Quote(name))
	}
	if len(names) > maxShown {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-maxShown)
	}
	return strings.Join(shown, ", ")
}

// Reverse takes back what a dead process made of the rounds in its journal. It first checks all of that against
// the reach's policy. It returns the actions that it left, in their order: those whose path has changed
// since, and those whose kept content is gone or altered. After an error it can be called again.
func (r *Reach) Reverse(ctx context.Context, rounds [][]Action, openings []Opening, j Journal) (left []Action, err error) {
	reaches := map[string]*Reach{}
	var claims []claim
	var first File
	for _, at := range rootLocations(rounds, openings) {
		if reaches[at.Place] != nil {
			continue
		}
		folder, err := r.folderAt(at)
		if err != nil {
			return nil, err
		}
		first = folder.File
		reaches[at.Place] = folder.reach
		claims = append(claims, claimTree(folder.File))
	}
	if len(claims) == 0 {
		return nil, shutOnly(newBatchDisk(j, nil), openings)
	}
	run := func(c *change) error {
		d := newBatchDisk(j, c)
		d.reaches = reaches
		d.reversing = true
		defer d.closeFolders()
		if err := d.shutAgain(openings); err != nil {
			return withoutPaths(err)
		}
		if err := (reversal{batchDisk: d, rehearsal: true}).rehearse(ctx, rounds); err != nil {
			return err
		}
		left, err = reversal{batchDisk: d}.run(ctx, rounds)
		return err
	}
	err = Writable{File: first}.apply(ctx, operation{claims: claims, run: run})
	return left, err
}

// shutOnly is the recovery of a batch that did no more than look into a stash.
func shutOnly(d *batchDisk, openings []Opening) error {
	defer d.closeFolders()
	return withoutPaths(d.shutAgain(openings))
}

// rootLocations returns the locations in roots that a journal names.
func rootLocations(rounds [][]Action, openings []Opening) []Location {
	var locations []Location
	for _, action := range slices.Concat(rounds...) {
		locations = append(locations, action.At)
		if action.Kind == StepMove {
			locations = append(locations, action.To)
		}
	}
	for _, opening := range openings {
		if !opening.InStash {
			locations = append(locations, opening.At)
		}
	}
	return locations
}

// folderAt returns the place of a location, for the location's user. It refuses one that the reach does not write.
func (r *Reach) folderAt(at Location) (Folder, error) {
	top, found := r.PathAt(Location{Place: at.Place})
	if !found || top.Place().Root.PerUser != (at.User != "") {
		return Folder{}, &policy.Refusal{
			Reason: policy.ReasonPath,
			Cause:  "the change was made in a folder that is not among the allowed ones",
			Next:   "Tell the user, who can take it back with a server that has all of its folders.",
		}
	}
	if refusal := top.Check(policy.Write); refusal != nil {
		return Folder{}, refusal
	}
	file := r.As(cmp.Or(at.User, r.user)).File(top)
	if refusal := file.disk().unavailable; refusal != nil {
		return Folder{}, refusal
	}
	return Folder{File: file, Root: top.Place().Root, Writable: true}, nil
}

// reversal takes actions back. It writes nothing but names and modes, and puts each entry back under a name that it
// had, so it needs no free space. It reads from the disk how far each action had come, and so can be repeated.
type reversal struct {
	*batchDisk
	// trusted is set if this process has just made and judged the actions.
	trusted bool
	// rehearsal is set to only judge what would be moved.
	rehearsal bool
}

// errLeft says that an action cannot be taken back without harm.
var errLeft = errors.New("it has changed since")

// rehearse returns the first refusal that the reversal would meet, as far as that can be known before it starts.
func (v reversal) rehearse(ctx context.Context, rounds [][]Action) error {
	for _, action := range slices.Concat(rounds...) {
		if refusal, ok := errors.AsType[*policy.Refusal](v.takeBack(ctx, action)); ok {
			return refusal
		}
	}
	return ctx.Err()
}

// run reverses the rounds, the last first, and returns the actions that it left.
func (v reversal) run(ctx context.Context, rounds [][]Action) (left []Action, err error) {
	v.reversing = true
	for _, round := range slices.Backward(rounds) {
		v.closeFolders()
		var failure error
		for _, action := range slices.Backward(round) {
			err := v.takeBack(ctx, action)
			switch {
			case errors.Is(err, errLeft):
				left = append(left, action)
			case err != nil && failure == nil:
				file, _ := v.fileAt(action.At)
				failure = file.fail(err)
			}
		}
		if err := cmp.Or(failure, v.syncFolders()); err != nil {
			return nil, err
		}
		if len(left) > 0 {
			continue // until they are in an entry, only the journal knows what these actions keep
		}
		// An earlier round may use the same paths, so this one must not be reversed again after that.
		if err := v.journal.DropRound(); err != nil {
			return nil, err
		}
		clear(v.recorded)
	}
	slices.Reverse(left)
	return left, nil
}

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
