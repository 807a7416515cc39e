package s3

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// collectEvery is how many revisions pass between two searches for orphans, unless a delete comes first.
	collectEvery = 32
	// tidyTimeout is how long a call spends on deleting contents. A later search finds those that it leaves.
	tidyTimeout = 5 * time.Second
)

// tidy deletes the contents that a committed tree has dropped, and from time to time those that other calls have left.
func (s *store) tidy(ctx context.Context, t *tree) {
	tidying, cancel := optionalStepContext(ctx, tidyTimeout)
	defer cancel()
	err := s.deleteContents(tidying, t.owner, t.dropped)
	if err == nil && (t.removed || t.manifest.Revision%collectEvery == 0) {
		err = s.collect(tidying, t.owner, t.manifest)
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn("some old contents stay in the memory bucket until a later change", "error", err)
	}
}

// discard deletes the contents of a try that failed.
func (s *store) discard(ctx context.Context, owner string, contents []string) {
	ctx, cancel := optionalStepContext(ctx, tidyTimeout)
	defer cancel()
	_ = s.deleteContents(ctx, owner, contents) // a later search finds what is left
}

// collect deletes the orphans: the contents that m does not name, and that were uploaded for it or an earlier revision.
//
// That is safe without a clock, and also if m is no longer the latest. A content
// enters the tree only with the revision that it was uploaded for, and never returns once it has left.
func (s *store) collect(ctx context.Context, owner string, m *manifest) error {
	stored, err := s.bucket.list(ctx, contentsFolder(owner))
	if err != nil {
		return err
	}
	named := m.contents()
	orphans := slices.DeleteFunc(stored, func(content string) bool {
		revision, isContent := revisionOf(content)
		return !isContent || revision > m.Revision || named[content]
	})
	return s.deleteContents(ctx, owner, orphans)
}

// deleteContents sends a request for each. Deleting many in one needs a checksum on which stores disagree.
func (s *store) deleteContents(ctx context.Context, owner string, contents []string) error {
	deletions, ctx := errgroup.WithContext(ctx)
	deletions.SetLimit(parallelRequests)
	for _, content := range contents {
		deletions.Go(func() error { return s.bucket.delete(ctx, contentsFolder(owner)+content) })
	}
	return deletions.Wait()
}

// Purge implements memory.Purger.
func (s *store) Purge(ctx context.Context, owner string) error {
	stored, err := s.bucket.list(ctx, contentsFolder(owner))
	if err != nil || len(stored) == 0 {
		return s.forModel(ctx, err)
	}
	// A new revision makes orphans of the contents that a killed server had uploaded for it.
	var committed *manifest
	err = s.change(ctx, owner, func(t *tree) error {
		t.changed = true
		committed = t.manifest
		return nil
	})
	if err == nil {
		err = s.collect(ctx, owner, committed)
	}
	return s.forModel(ctx, err)
}
