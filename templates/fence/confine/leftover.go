package confine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// A leftover is a temporary file or tree whose server was killed before it could remove it.
// Later writes in the same folder search for these and remove them, which is called a sweep.

const (
	// sweepInterval is the least time between two sweeps of one folder.
	sweepInterval = time.Minute
	// maxSwept bounds how many folders are remembered as swept.
	maxSwept = 4096
	// abandonedAfter is the age at which a temporary file is a leftover even if its server cannot be shown to have ended.
	abandonedAfter = 24 * time.Hour
)

// sweeps remembers when each folder was last swept, so that not every write lists its folder.
type sweeps struct {
	mu   sync.Mutex
	last map[string]time.Time
}

// start reports whether a sweep of the folder is due, and if so records one as made.
func (s *sweeps) start(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last[dir]) < sweepInterval {
		return false
	}
	if s.last == nil || len(s.last) >= maxSwept {
		s.last = map[string]time.Time{}
	}
	s.last[dir] = time.Now()
	return true
}

// sweep removes the leftovers in ref's folder, if a sweep is due. The caller holds
// the folder's lock. No write depends on a sweep, so it ignores errors.
func (c *change) sweep(ctx context.Context, ref entryRef) {
	if !c.shared.sweeps.start(ref.dir()) {
		return
	}
	_ = eachName(ctx, ref.folder, func(name string) error {
		entry := ref.withName(name)
		if isLeftover(entry) {
			_ = clearTemporary(ctx, entry)
		}
		return ctx.Err()
	})
}

// isLeftover reports whether the entry is a temporary file or tree that no server
// is still filling. The caller holds the folder's lock.
func isLeftover(ref entryRef) bool {
	by, ok := parseServerName(ref.name)
	switch {
	case !ok, strings.HasPrefix(ref.name, turnPrefix):
		return false
	case ref.name == policy.TempPrefix:
		// Version 0.1.0 uses this name only while it holds the folder's lock.
		return true
	case by.machine == "":
		// The other name of version 0.1.0 says nothing about its maker, so only its age can tell.
		info, err := ref.lstat()
		return err == nil && time.Since(info.ModTime()) > abandonedAfter
	case by.machine == thisMachine() && hasEnded(by.process):
		return true
	}
	return time.Since(by.at) > abandonedAfter
}

// clearTemporary removes a temporary file or tree that another change made. It renames it first.
// If that change is running after all, it then fails, and cannot put a half-removed tree in place.
func clearTemporary(ctx context.Context, ref entryRef) error {
	name := temporaryName()
	if err := ref.folder.Rename(ref.name, name); err != nil {
		return err
	}
	// The removal may go on after the call has closed ref, so it opens the folder for itself.
	folder, err := ref.folder.OpenRoot(".")
	if err != nil {
		return err
	}
	cleanUp(ctx, func() {
		defer folder.Close()
		_ = discard(folder, name) // a later sweep tries again
	})
	return nil
}
