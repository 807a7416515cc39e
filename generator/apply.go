package generator

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
)

// Apply makes the changes. All new content is on the disk before the first old
// file is replaced, so a full disk or a read-only folder leaves the old output whole.
func (p *Plan) Apply() error {
	if err := p.checkNoneForeign(); err != nil || len(p.Changes) == 0 {
		return err
	}
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return err
	}
	// Through a root, no link in the folder leads a write or a removal out of it.
	root, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, change := range p.Changes {
		if err := change.stage(root); err != nil {
			for _, staged := range slices.Backward(p.Changes[:i+1]) {
				_ = remove(root, staged.stagedPath()) // the first error is the one to tell
			}
			return err
		}
	}
	for _, change := range p.Changes {
		if change.Drift == Stale {
			err = errors.Join(root.Remove(change.stagedPath()), remove(root, change.Path))
		} else {
			err = root.Rename(change.stagedPath(), change.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stagedPath starts with a dot, so Go ignores one that a killed run leaves.
func (c Change) stagedPath() string {
	return path.Join(path.Dir(c.Path), "."+path.Base(c.Path)+".fencegen-new")
}

// stage writes an empty file beside a stale one, which shows that its folder can be changed.
func (c Change) stage(root *os.Root) error {
	if err := root.MkdirAll(path.Dir(c.Path), 0o777); err != nil {
		return err
	}
	// What a killed run left goes first: were it a link, the write would follow it.
	if err := root.Remove(c.stagedPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.WriteFile(c.stagedPath(), c.content, 0o666)
}

// remove also removes the folders that this leaves empty.
func remove(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			break
		}
	}
	return nil
}
