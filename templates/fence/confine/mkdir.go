package confine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Mkdir makes the folder and those above it. It may exist already.
func (w Writable) Mkdir(ctx context.Context) error {
	w.path = w.path.AsFolder()
	if err := w.checkAccess(policy.Write); err != nil {
		return err
	}
	err := w.apply(ctx, operation{
		claims:   []claim{claimFolder(w.HostPath())},
		rehearse: w.rehearseMkdir,
		run:      func(c *change) error { return w.attemptMkdir(ctx, c) },
	})
	return w.fail(err)
}

func (w Writable) rehearseMkdir() error {
	err := w.checkFolderExists()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (w Writable) attemptMkdir(ctx context.Context, c *change) error {
	err := w.checkFolderExists()
	if errors.Is(err, fs.ErrNotExist) {
		err = c.makeFolder(ctx, w.File, w.relative(), w.folderPerm())
	}
	if err != nil {
		return err
	}
	// A write that is still running may have made the folder, and would take it back if it failed.
	if !c.shared.newFolders.keep(w.HostPath()) {
		return errBackOff
	}
	// Such a write may also have taken it back already.
	err = w.checkFolderExists()
	if errors.Is(err, fs.ErrNotExist) {
		return errStale
	}
	return err
}

// checkFolderExists returns the error of opening the path as a folder.
func (f File) checkFolderExists() error {
	folder, err := f.disk().openFolder(f.relative())
	if err != nil {
		return err
	}
	return folder.Close()
}

// openMakingFolders is [change.open], but makes the folders above the path if they are missing.
func (c *change) openMakingFolders(ctx context.Context, f File, relative string, perm fs.FileMode) (entryRef, error) {
	ref, err := c.open(f, relative)
	parent := path.Dir(relative)
	if !errors.Is(err, fs.ErrNotExist) || parent == "." {
		return ref, err
	}
	if err := c.makeFolder(ctx, f, parent, perm); err != nil {
		return entryRef{}, err
	}
	ref, err = c.open(f, relative)
	if errors.Is(err, fs.ErrNotExist) {
		// Something has removed the folder again.
		return entryRef{}, errStale
	}
	return ref, err
}

// makeFolder makes a folder and those above it. It is no error if the name is taken.
func (c *change) makeFolder(ctx context.Context, f File, relative string, perm fs.FileMode) error {
	ref, err := c.openMakingFolders(ctx, f, relative, perm)
	if err != nil {
		return err
	}
	// A lock that the attempt had before is kept.
	if !c.holdsLock(ref) {
		defer c.unlock(ref)
	}
	if err := c.lockAndVerify(ctx, ref); err != nil {
		return err
	}
	made := madeFolder{ref: ref, dir: filepath.Join(ref.dir(), ref.name)}
	err = c.shared.newFolders.create(made, func() (err error) {
		if !f.hasHistory() {
			return ref.folder.Mkdir(ref.name, perm)
		}
		made.retract, err = f.mkdirRecorded(ctx, c, ref, perm)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.made = append(c.made, made)
	return cmp.Or(ref.syncFolder(), ctx.Err())
}
