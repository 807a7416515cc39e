package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Recorder keeps the history of one call. It is safe for concurrent use. Package state implements it.
//
// Each change that it records ends in one rename. What that rename takes out of the root
// is in a stash first, or is taken there by the rename itself.
type Recorder interface {
	// Stash returns the folder in which the call keeps what leaves the place.
	Stash(Folder) (*Stash, error)
	// Record stores the intent, and only then calls change. If that fails, it drops the intent and
	// returns the error as it is. The caller calls retract if it later takes the change back.
	Record(intent Intent, change func() error) (retract func(), err error)
}

// Intent is a change that is about to be made.
type Intent struct {
	Action Action
	// Before is the fingerprint at Action.At. After a crash it tells whether the change was made.
	Before Fingerprint
	// Place is the Dir of the place with history that the change belongs to.
	Place string
}

// RecordWith has the handles of one call record each change to a root with history.
// The reach must come from [Reach.As], and none of its handles may be in use yet.
func (r *Reach) RecordWith(recorder Recorder) { r.recorder = recorder }

// historyPlace returns the place in whose history a change to the entry is recorded, or nil. The innermost root decides.
func (f File) historyPlace() *policy.Place {
	if f.reach.recorder != nil && f.path.Place().Root.History != nil {
		return f.path.Place()
	}
	return f.sharedHistory
}

func (f File) hasHistory() bool { return f.historyPlace() != nil }

// shareHistory has both ends of a move recorded if either is. Otherwise an undo would lose the entry, or leave two.
func shareHistory(source, target *File) {
	source.sharedHistory = target.historyPlace()
	target.sharedHistory = source.historyPlace()
}

// stash returns the call's stash for the entry's place, and an unused name in it. The caller closes ref.
func (f File) stash() (stash *Stash, ref entryRef, err error) {
	for _, folder := range f.reach.Folders() {
		if folder.path.Place() != f.path.Place() {
			continue
		}
		stash, err = f.reach.recorder.Stash(folder)
		if err != nil {
			return nil, entryRef{}, err
		}
		root, err := stash.Root.OpenRoot(".")
		if err != nil {
			return nil, entryRef{}, err
		}
		ref, err = refIn(root)
		return stash, ref.withName(stash.NewName()), err
	}
	return nil, entryRef{}, errors.New("its root is out of reach")
}

var errInnerMount = errors.New("it is on a mount inside its root; ask the user to make that mount a root of its own")

// checkUndoable fails for a recorded change in a folder that is not on its place's own mount.
// An undo renames between that folder and the place's stash, and so could not take the change back.
func (f File) checkUndoable(ref entryRef) error {
	if !f.hasHistory() || ref.folderPath == "" {
		return nil
	}
	shared, err := onOneMount(f.disk().root, ref.folder)
	if err == nil && !shared {
		err = errInnerMount
	}
	if err != nil {
		return notKept(err)
	}
	return nil
}

// notKept explains that a change was not made for want of its history. It leaves alone the errors that callers act on.
func notKept(err error) error {
	_, refused := errors.AsType[*policy.Refusal](err)
	isSignal := errors.Is(err, errStale) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if refused || isSignal {
		return err
	}
	// The cause is not wrapped, since a missing stash must not pass for a missing file.
	return fmt.Errorf("it was not changed, because the history could not keep the change: %s", withoutPaths(err).Error())
}

// record is [Recorder.Record], but tells the recorder's errors from those of the change.
func (f File) record(action Action, before Fingerprint, change func() error) (retract func(), err error) {
	var changeErr error
	intent := Intent{Action: action, Before: before, Place: f.historyPlace().Dir}
	retract, err = f.reach.recorder.Record(intent, func() error {
		changeErr = change()
		return changeErr
	})
	if err != nil && changeErr == nil {
		return nil, notKept(err)
	}
	return retract, err
}

// addRecorded gives a temporary file or tree the free name ref, whose location is at.
func (f File) addRecorded(ctx context.Context, temporary, ref entryRef, at Location) (retract func(), err error) {
	if err := f.checkUndoable(ref); err != nil {
		return nil, err
	}
	added, err := inspection{file: f}.run(ctx, temporary)
	if err != nil {
		return nil, notKept(err)
	}
	action := Action{Kind: StepPut, At: at, Left: added.fingerprint}
	return f.record(action, "", func() error { return renameNew(temporary, ref) })
}

// renameIntoPlace gives a temporary file or tree the entry's name, which must be free.
func (f File) renameIntoPlace(ctx context.Context, temporary, ref entryRef) error {
	if !f.hasHistory() {
		return renameNew(temporary, ref)
	}
	_, err := f.addRecorded(ctx, temporary, ref, f.Location())
	return err
}

// mkdirRecorded makes the folder at ref, which is f or lies above it. The folder is made under a
// temporary name, since its fingerprint has to be stored before it appears, and depends on the umask.
func (f File) mkdirRecorded(ctx context.Context, c *change, ref entryRef, perm fs.FileMode) (retract func(), err error) {
	at := f.Location()
	at.Path = policy.Join(ref.folderPath, ref.name)
	if at.User != "" {
		if at.Path == at.User {
			// A user's own folder stands for the root, and is no change to it.
			return nil, ref.folder.Mkdir(ref.name, perm)
		}
		at.Path = at.Path[len(at.User+"/"):]
	}
	temporary := c.newTemporary(ref)
	if err := ref.folder.Mkdir(temporary.name, perm); err != nil {
		return nil, err
	}
	retract, err = f.addRecorded(ctx, temporary, ref, at)
	if err != nil {
		_ = ref.folder.Remove(temporary.name) // a sweep removes it if it stays
	}
	return retract, err
}

// rename makes a move within one mount.
func (m move) rename(ctx context.Context, from, to entryRef) error {
	if !m.source.hasHistory() {
		return renameNew(from, to)
	}
	moved, err := inspection{file: m.source}.run(ctx, from)
	if err != nil {
		return notKept(err)
	}
	action := Action{Kind: StepMove, At: m.source.Location(), To: m.target.Location(), Left: moved.fingerprint}
	_, err = m.source.record(action, moved.fingerprint, func() error { return renameNew(from, to) })
	return err
}
