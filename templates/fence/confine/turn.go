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
// Each write locks its own folder, so the turn is a lock on a file, which no
// tool sees and which is gone afterwards.
func (f Folder) TakeTurn(ctx context.Context, steps func() error) error {
	if refusal := f.path.Check(policy.Write); refusal != nil {
		return refusal
	}
	top, err := f.disk().descend("", 0)
	if err != nil {
		return f.fail(err)
	}
	defer top.Close()
	name := turnPrefix + f.relative()
	lock, err := lockNamed(ctx, top, name)
	if err != nil {
		return f.fail(err)
	}
	defer lock.Close()
	defer top.Remove(name) //nolint:errcheck // the next turn uses a file that is left
	return steps()
}

func lockNamed(ctx context.Context, folder *os.Root, name string) (*os.File, error) {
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
		if opened, err := file.Stat(); err == nil && bears(folder, name, opened) {
			return file, nil
		}
		file.Close()
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}
