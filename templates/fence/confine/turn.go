package confine

import (
	"context"
	"os"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// turnPrefix starts the name of a turn's lock file. The user's name follows, if the root is per_user.
const turnPrefix = policy.TempPrefix + "-turn-"

// TakeTurn runs several steps while no other server has a turn at the same
// root, or under per_user at the same user's part of it. Where the system has
// no locks it runs them at once. An error from steps is returned as it is.
//
// A turn cannot lock the folder itself, since the writes in steps do that. It locks
// a file in the folder, which no tool sees and which is removed afterwards.
func (f Folder) TakeTurn(ctx context.Context, steps func() error) error {
	if refusal := f.path.Check(policy.Write); refusal != nil {
		return refusal
	}
	top, err := f.disk().openFolder("")
	if err != nil {
		return f.fail(err)
	}
	defer top.Close()
	// The top of a place has an empty path, except in a per_user root, where that is the user's name.
	name := turnPrefix + f.relative()
	lock, err := lockFile(ctx, top, name)
	if err != nil {
		return f.fail(err)
	}
	defer lock.Close()
	defer top.Remove(name) //nolint:errcheck // the next turn uses a file that is left
	return steps()
}

// lockFile creates or opens the file with that name, and waits for its lock.
func lockFile(ctx context.Context, folder *os.Root, name string) (*os.File, error) {
	for {
		file, err := folder.OpenFile(name, os.O_RDWR|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
		if err != nil {
			return nil, err
		}
		if err := waitForLock(ctx, file); err != nil {
			file.Close()
			return nil, err
		}
		// The last holder may have removed this file since it was opened.
		opened, err := file.Stat()
		if err == nil && isSameEntry(folder, name, opened) {
			return file, nil
		}
		file.Close()
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

// Exclusively runs steps while nothing else in this server changes the folder or what it holds.
// It is for changes that a program makes, since a handle's change in steps would wait for ever.
func (f Folder) Exclusively(ctx context.Context, steps func() error) error {
	if refusal := f.path.Check(policy.Write); refusal != nil {
		return refusal
	}
	leave, err := f.reach.roots.locks.paths.wait(ctx, claimTree(f.File))
	if err != nil {
		return err
	}
	defer leave()
	return steps()
}
