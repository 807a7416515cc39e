package confine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Mkdir makes the folder and those above it. It may exist already.
func (w Writable) Mkdir(ctx context.Context) error {
	w.path = w.path.AsFolder()
	if err := w.usable(policy.Write); err != nil {
		return err
	}
	find := func() error {
		folder, err := w.disk().descend(w.relative(), 0)
		if err != nil {
			return err
		}
		return folder.Close()
	}
	rehearse := func() error {
		if err := find(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return w.fail(w.apply(ctx, []claim{claimFolder(w.HostPath())}, rehearse, func(c *change) error {
		err := find()
		if errors.Is(err, fs.ErrNotExist) {
			err = c.makeFolder(ctx, w.File, w.relative(), w.permit(0o777))
		}
		if err != nil {
			return err
		}
		// A write that is still running may have made the folder, and would take it back if it failed.
		if !c.shared.newFolders.keep(w.HostPath()) {
			return errBackOff
		}
		if err := find(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return errStale
	}))
}

// makeFolder makes a folder and those above it. It is no error if the name is taken.
func (c *change) makeFolder(ctx context.Context, f File, relative string, perm fs.FileMode) error {
	s, err := c.open(ctx, f, relative, perm)
	if err != nil {
		return err
	}
	if c.locked[s.id] == nil {
		defer c.unlock(s)
	}
	if err := c.lockSite(ctx, s); err != nil {
		return err
	}
	made := madeFolder{site: s, hostPath: filepath.Join(s.hostFolder(), s.name)}
	err = c.shared.newFolders.create(made, perm)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.made = append(c.made, made)
	return cmp.Or(s.sync(), ctx.Err())
}

// madeFolder is a folder that a change has made.
type madeFolder struct {
	site
	hostPath string
}

// newFolders are the folders that running changes have made, and will take back if they fail.
type newFolders struct {
	// states maps a host path to its folderState.
	states sync.Map
}

type folderState int

const (
	provisional folderState = iota
	beingTakenBack
)

// create notes the folder before it makes it, so that whoever sees the folder also finds the note.
func (n *newFolders) create(folder madeFolder, perm fs.FileMode) error {
	_, noted := n.states.LoadOrStore(folder.hostPath, provisional)
	err := folder.Mkdir(folder.name, perm)
	if err != nil && !noted {
		n.forget(folder)
	}
	return err
}

func (n *newFolders) forget(folder madeFolder) { n.states.Delete(folder.hostPath) }

// keep makes sure that no change takes the folder back. It returns false if one is doing so.
func (n *newFolders) keep(hostPath string) bool {
	n.states.CompareAndDelete(hostPath, provisional)
	state, _ := n.states.Load(hostPath)
	return state != beingTakenBack
}

// takeBack removes the folder, unless it is to be kept or holds something.
func (n *newFolders) takeBack(folder madeFolder) {
	if !n.states.CompareAndSwap(folder.hostPath, provisional, beingTakenBack) {
		return
	}
	if info, err := folder.Lstat(folder.name); err == nil && info.IsDir() {
		_ = folder.Remove(folder.name) // fails if another call has put something in it
	}
}
