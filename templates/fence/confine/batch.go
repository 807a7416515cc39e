package confine

import (
	"context"
	"io/fs"
)

// StepKind says what a step of a batch does.
type StepKind string

// The kinds of step. Journals and history entries hold these texts.
const (
	// StepPut adds or replaces a file, a link or a whole tree with Source.
	StepPut StepKind = "put"
	// StepRemove removes a file, a link or a whole tree.
	StepRemove StepKind = "remove"
	// StepChmod sets the mode of a folder that stays.
	StepChmod StepKind = "chmod"
	// StepMove renames an entry to a free name on the same mount, in the same place or another.
	StepMove StepKind = "move"
)

// Step is one change in a batch.
type Step struct {
	Kind   StepKind
	Folder Folder
	// Path is slash-separated from Folder, and no link in it is followed. Only StepChmod takes "", for the top.
	Path string
	// Source is what StepPut moves in: a slash-separated path in the transaction's stash for Folder.
	// The folders above it in the stash are made accessible to their owner, and stay so.
	Source string
	// Mode is what StepChmod sets.
	Mode fs.FileMode
	// ToFolder and ToPath are the new name of StepMove.
	ToFolder Folder
	ToPath   string

	// undoing is set for the steps of an undo.
	undoing *undoing
}

// Batch is a change of several paths, in one place or several, that is made whole or not at all.
// Package state applies it under a journal.
type Batch struct {
	// Steps are made in order, except that a StepChmod which shuts a folder's owner out comes last.
	Steps []Step
	// Unchanged, if set, is called under the locks for each step's path (info is nil if nothing is
	// there) and for each entry of a tree that a step replaces or removes. False is a conflict.
	Unchanged func(folder Folder, path string, info fs.FileInfo) bool

	// force has an undo go on where a path has changed since.
	force bool
}

// Journal is the durable record of a batch, and the owner of its stashes.
//
// A batch is made in rounds. The steps of one round touch no path in common, so the disk alone
// shows which of them have been made. Most batches have one round.
type Journal interface {
	// Stash returns the batch's own stash for a place, and StashAt any stash by its Dir.
	Stash(f Folder) (*Stash, error)
	StashAt(dir string) (*Stash, error)
	// AddRound records actions before the first of them is made.
	AddRound(actions []Action) error
	// DropRound forgets the last round, and all that was added after it. It must work on a full disk.
	DropRound() error
	// AddOpening records a folder's mode before the batch changes it for a moment.
	AddOpening(o Opening) error
	// Commit makes the batch final, in one atomic step.
	Commit() error
}

// Check judges the batch and looks for conflicts. It takes no locks, and changes neither a root nor the journal.
// Of a step that builds on an earlier one it judges only the name and what would be put there.
func (b Batch) Check(ctx context.Context, j Journal) error {
	steps, err := planSteps(b.Steps)
	if err != nil {
		return err
	}
	run := newBatchRun(b, steps, j, nil)
	defer run.closeFolders()
	return run.judgeAll(ctx)
}

// Apply makes and commits the batch. If it fails, it has reversed all that it did, unless the error is a [*ReversalError].
func (b Batch) Apply(ctx context.Context, j Journal) error {
	steps, err := planSteps(b.Steps)
	if err != nil || len(steps) == 0 {
		return err
	}
	return Writable{File: steps[0].file}.apply(ctx, operation{
		claims: claimsOf(steps),
		run: func(c *change) error {
			run := newBatchRun(b, steps, j, c)
			defer run.closeFolders()
			return run.attempt(ctx)
		},
	})
}
