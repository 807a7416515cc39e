package confine

import "io/fs"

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
}

// Batch is a change of several paths, in one place or several, that is made whole or not at all.
// Package state applies it under a journal.
type Batch struct {
	// Steps are made in order, except that a StepChmod which shuts a folder's owner out comes last.
	Steps []Step
	// Unchanged, if set, is called under the locks for each step's path (info is nil if nothing is
	// there) and for each entry of a tree that a step replaces or removes. False is a conflict.
	Unchanged func(folder Folder, path string, info fs.FileInfo) bool
}
