package confine

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// undoing is what a step of an undo knows of the action that it takes back.
type undoing struct {
	// left is what the action left at the step's path. leftMode is that for a StepChmod.
	left     Fingerprint
	leftMode fs.FileMode
	// kept is what a StepPut brings back.
	kept Kept

	// makesFolder marks a forced undo's StepPut of an empty folder, which is needed only if the folder is missing.
	makesFolder bool
	// makesWayFor marks a forced undo's StepRemove, which frees a name if this entry is there to move to it.
	makesWayFor *File
}

// ChangedError is the refusal of an undo, some of whose paths have changed since. Force would go on.
type ChangedError struct {
	// Names are those paths, as clients know them.
	Names   []string
	Refusal *policy.Refusal
}

func (e *ChangedError) Error() string { return e.Refusal.Error() }

func (e *ChangedError) Unwrap() error { return e.Refusal }

// Undo returns the batch that takes actions back. With force it goes on where a path has changed since: it
// displaces what is there, makes missing folders, and passes over what is gone. In a per_user root it
// acts in the folder that the actions name, so the caller must have checked whose they are.
func (r *Reach) Undo(actions []Action, force bool) (Batch, error) {
	plan := undoPlan{reach: r.As(r.user), force: force, folders: map[Location]Folder{}, ensured: map[Location]bool{}}
	for _, action := range slices.Backward(actions) {
		if err := plan.add(action); err != nil {
			return Batch{}, err
		}
	}
	return Batch{Steps: plan.steps, force: force}, nil
}

// undoPlan collects the steps of an undo.
type undoPlan struct {
	reach *Reach
	force bool
	steps []Step
	// folders are by the location of their top.
	folders map[Location]Folder
	// ensured are the folders that are there, or that a step makes.
	ensured map[Location]bool
}

func (p *undoPlan) folderOf(at Location) (Folder, error) {
	at.Path = ""
	if folder, found := p.folders[at]; found {
		return folder, nil
	}
	folder, err := p.reach.folderAt(at)
	if err == nil {
		p.folders[at] = folder
	}
	return folder, err
}

func (p *undoPlan) add(action Action) error {
	folder, err := p.folderOf(action.At)
	if err != nil {
		return err
	}
	step := Step{Folder: folder, Path: action.At.Path, undoing: &undoing{left: action.Left, kept: action.Kept}}
	keeps := action.Kept.At.Place != ""
	switch {
	case action.Kind == StepChmod:
		step.Kind = StepChmod
		step.Mode = action.OldMode
		step.undoing.leftMode = action.Mode
	case action.Kind == StepMove:
		return p.addMove(action, folder)
	case action.Kind == StepPut && !keeps:
		step.Kind = StepRemove
	case keeps && (action.Kind == StepPut || action.Kind == StepRemove):
		step.Kind = StepPut
		p.ensureFolders(folder, step.Path)
	default:
		return fmt.Errorf("the entry has a step %q that cannot be undone", action.Kind)
	}
	p.steps = append(p.steps, step)
	return nil
}

func (p *undoPlan) addMove(action Action, oldFolder Folder) error {
	newFolder, err := p.folderOf(action.To)
	if err != nil {
		return err
	}
	if p.force {
		p.ensureFolders(oldFolder, action.At.Path)
		moved := newFolder.at(action.To.Path)
		p.steps = append(p.steps, Step{Kind: StepRemove, Folder: oldFolder, Path: action.At.Path, undoing: &undoing{makesWayFor: &moved}})
	}
	p.steps = append(p.steps, Step{
		Kind:     StepMove,
		Folder:   newFolder,
		Path:     action.To.Path,
		ToFolder: oldFolder,
		ToPath:   action.At.Path,
		undoing:  &undoing{left: action.Left},
	})
	return nil
}

// ensureFolders has a forced undo make the folders above a path that are missing now.
func (p *undoPlan) ensureFolders(folder Folder, relative string) {
	if !p.force {
		return
	}
	names := strings.Split(relative, "/")
	above := ""
	for _, name := range names[:len(names)-1] {
		above = policy.Join(above, name)
		at := folder.Location().below(above)
		if p.ensured[at] {
			continue
		}
		p.ensured[at] = true
		info, err := folder.disk().lstat(policy.Join(folder.relative(), above))
		if err != nil || !info.IsDir() {
			p.steps = append(p.steps, Step{Kind: StepPut, Folder: folder, Path: above, undoing: &undoing{makesFolder: true}})
		}
	}
}

// isNeeded reports whether a step of an undo has anything to do. It notes a path that the step cannot work on as changed.
func (r *batchRun) isNeeded(step plannedStep, target spot) (bool, error) {
	isFolder := target.exists() && target.info.IsDir()
	switch {
	case step.undoing.makesFolder:
		return !isFolder, nil
	case step.undoing.makesWayFor != nil:
		moved, err := r.find(step.undoing.makesWayFor.Location())
		return moved.exists() && target.exists(), err
	case step.Kind == StepPut && (r.batch.force || !target.noFolder):
		return true, nil
	case step.Kind == StepChmod && isFolder, step.Kind != StepChmod && target.exists():
		return true, nil
	}
	r.noteChanged(step.file)
	return false, nil
}

// compareWithLeft notes the path of an undo's step as changed, unless it holds what the action left there.
func (r *batchRun) compareWithLeft(step plannedStep, found summary) {
	if step.undoing != nil && step.undoing.left != found.fingerprint {
		r.noteChanged(step.file)
	}
}

func (r *batchRun) noteChanged(file File) {
	if !r.batch.force {
		r.changed = append(r.changed, file.Name())
	}
}

// refuseChanged returns a [*ChangedError] if any path has been noted as changed.
func (r *batchRun) refuseChanged() error {
	if len(r.changed) == 0 {
		return nil
	}
	slices.Sort(r.changed)
	names := slices.Compact(r.changed)
	verb := " has"
	if len(names) > 1 {
		verb = " have"
	}
	return &ChangedError{Names: names, Refusal: &policy.Refusal{
		Reason: policy.ReasonPath,
		Cause:  listNames(names) + verb + " changed since, so nothing was undone",
		Next:   "Undo the later changes first, or ask the user.",
	}}
}

// judgeRestored checks what a step of an undo brings back. Its size does not matter, since the root has held it before.
func (r *batchRun) judgeRestored(ctx context.Context, step plannedStep) (Location, summary, error) {
	kept := step.undoing.kept
	if step.undoing.makesFolder {
		return r.makeEmptyFolder(ctx, step)
	}
	source, err := r.find(kept.At)
	if err != nil {
		return Location{}, summary{}, err
	}
	if !source.exists() {
		return Location{}, summary{}, refuseKept(step.file, "is no longer kept")
	}
	inRoot := isInRoot(kept.At.Place)
	check := func(entry surveyedEntry, _ string) error { return checkOldEntry(step.file.path, entry.from, entry) }
	found, err := r.inspect(ctx, source, inspection{file: step.file, check: check, withDigest: inRoot})
	if err == nil && inRoot && found.digest != kept.Digest {
		err = refuseKept(step.file, "has been altered where it was kept")
	}
	return kept.At, found, err
}

func refuseKept(file File, problem string) error {
	refusal := file.path.Refuse("cannot be put back, since its old content " + problem)
	refusal.Next = "Nothing was undone. Tell the user."
	return refusal
}

// makeEmptyFolder makes, in the batch's own stash, a folder for a forced undo to put in place.
func (r *batchRun) makeEmptyFolder(ctx context.Context, step plannedStep) (Location, summary, error) {
	if r.change == nil {
		return Location{}, summary{}, nil
	}
	stash, err := r.journal.Stash(step.Folder)
	if err != nil {
		return Location{}, summary{}, err
	}
	at := Location{Place: stash.Dir, Path: stash.NewName()}
	if err := stash.Root.Mkdir(at.Path, 0o777); err != nil {
		return at, summary{}, err
	}
	source, err := r.find(at)
	if err == nil && !source.exists() {
		err = errStashGone
	}
	if err != nil {
		return at, summary{}, err
	}
	found, err := r.inspect(ctx, source, inspection{file: step.file})
	return at, found, err
}
