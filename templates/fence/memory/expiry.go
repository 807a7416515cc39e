package memory

import (
	"cmp"
	"context"
	"path"
	"runtime/debug"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// startExpiry sweeps once before the first call, and then until ctx is done.
func (t *tool) startExpiry(ctx context.Context) {
	// A large or stalled store must not hold up the start; the next sweep does the rest.
	first, cancel := context.WithTimeout(ctx, 5*time.Second)
	t.sweep(first)
	cancel()
	go func() {
		ticker := time.NewTicker(min(max(t.root.ExpireAfter/10, 100*time.Millisecond), time.Hour))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				t.sweep(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (t *tool) sweep(ctx context.Context) {
	// No guard is above a sweep, so a panic would end the server.
	defer func() {
		if cause := recover(); cause != nil {
			t.log.Error("a sweep for expired files panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	owners := []string{SharedOwner}
	var failed error
	if t.root.PerUser {
		owners, failed = t.store.Users(ctx)
	}
	for _, owner := range owners {
		err := t.store.Change(ctx, owner, func(tree Tree) error {
			return expire(tree, t.reach.As(owner), time.Now().Add(-t.root.ExpireAfter))
		})
		if failed = cmp.Or(failed, err); ctx.Err() != nil {
			return
		}
	}
	if failed != nil {
		t.log.Warn("some expired files may be left until the next sweep", "error", failed)
	}
}

// expire removes the files last used before the cutoff, and the folders that this empties.
func expire(tree Tree, reach *confine.Reach, cutoff time.Time) error {
	top := reach.Folders()[0]
	entries, failed := tree.Below(top.File)
	sortAsTree(entries)
	lost, keeps := map[string]bool{}, map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		stale := entry.Type.IsRegular() && entry.Used.Before(cutoff)
		emptied := lost[entry.Path] && !keeps[entry.Path]
		outcome := keeps
		if stale || emptied {
			if at := descend(top.Rules(), entry.Path); at.Check(policy.Relink) == nil {
				err := tree.Remove(reach.Writable(at))
				if failed = cmp.Or(failed, err); err == nil {
					outcome = lost
				}
			}
		}
		outcome[path.Dir(entry.Path)] = true
	}
	return failed
}
