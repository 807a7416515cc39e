// Package stage reads what a command has left in the upper folder of an overlay, and
// turns it into the steps that would bring the real root to the same state.
//
// It decides nothing about what is allowed: package confine judges each step as it does a
// file tool's. It must be used only once no process of the command is left.
//
// Some things are not carried over. Sockets and FIFOs are left out. A new or changed file
// loses its setuid and setgid bits. A folder stays readable by its owner, so that it can
// be checked. Of a folder that existed, only a change of mode counts, not one of its times,
// owner or extended attributes.
package stage

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// The folders of an overlay, inside the folder of its layers.
const (
	upperFolder = "upper"
	workFolder  = "work"
)

// Layer is the staged state of one root.
type Layer struct {
	// Dir is the host path of the folder that holds the overlay's upper and work folders.
	Dir string
	// Scan is the real root as the command found it.
	Scan *confine.Scan
}

// Prepare makes the folders that an overlay needs in dir.
func Prepare(dir string) error {
	if err := os.Mkdir(filepath.Join(dir, workFolder), 0o700); err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(dir, upperFolder), 0o700)
}

// Kind says what a command did to a path.
type Kind uint8

// The kinds of changes.
const (
	// Added is a file, a link or a whole tree where there was nothing.
	Added Kind = iota
	// Modified is a file or link with another content, mode, owner or attributes.
	Modified
	// Replaced is an entry in place of one of another type.
	Replaced
	// Touched is a file or link of which only the time has changed.
	Touched
	// Deleted is a file, a link or a whole tree that is gone.
	Deleted
	// ModeChanged is a folder that stays, with another mode.
	ModeChanged
)

// Change is one difference between the staged root and the real one.
type Change struct {
	Kind Kind
	// Path is slash-separated and starts at the root.
	Path string
	// Mode is that of the new entry, or the type of a deleted one.
	Mode fs.FileMode
	// Added and Deleted count the entries that come and go, with all that they hold.
	Added, Deleted int
}

// Changes are all that a command did to one root.
type Changes struct {
	Layer
	// List has a folder's own change of mode after the changes in it.
	List []Change
	// LeftOut are the paths of the sockets and FIFOs that the command left behind.
	LeftOut []string
	// remade are the real folders that the command deleted and made again. They stay in place, and lose what they held.
	remade map[string]bool
}

// Read compares the layer with the real root, and makes its entries fit to be moved there.
func (l Layer) Read(ctx context.Context) (*Changes, error) {
	changes := &Changes{Layer: l, remade: map[string]bool{}}
	if err := changes.readFolder(ctx, "", false); err != nil {
		return nil, err
	}
	return changes, nil
}

// Steps returns the changes as steps in a place whose stash is the layer's folder.
func (c *Changes) Steps(place confine.Folder) []confine.Step {
	steps := make([]confine.Step, len(c.List))
	unchecked := maps.Clone(c.remade)
	for i, change := range c.List {
		step := confine.Step{Folder: place, Path: change.Path}
		switch change.Kind {
		case Deleted:
			step.Kind = confine.StepRemove
		case ModeChanged:
			step.Kind = confine.StepChmod
			step.Mode = change.Mode &^ fs.ModeDir
			delete(unchecked, change.Path)
		default:
			step.Kind = confine.StepPut
			step.Source = upperFolder + "/" + change.Path
		}
		steps[i] = step
	}
	// A step that sets the mode which a folder has changes nothing, and has the folder checked for a conflict.
	for _, folder := range slices.Sorted(maps.Keys(unchecked)) {
		mode, _ := c.Scan.FolderMode(folder)
		steps = append(steps, confine.Step{Kind: confine.StepChmod, Folder: place, Path: folder, Mode: mode})
	}
	return steps
}

// Unchanged is [confine.Batch.Unchanged] for those steps. A new entry in a
// folder that the command made again is a conflict, since it would outlast the deletion.
func (c *Changes) Unchanged(place confine.Folder, relative string, info fs.FileInfo) bool {
	if c.remade[relative] && c.Scan.HasGained(place, relative) {
		return false
	}
	return c.Scan.Unchanged(place, relative, info)
}

// hostPath returns where the staged entry is. Such a path is safe to use, since the layer
// is the server's own, no process can change it any more, and no walk enters a link.
func (l Layer) hostPath(relative string) string {
	return filepath.Join(l.Dir, upperFolder, relative)
}
