package s3

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

const (
	// maxTries bounds how often one call is overtaken by other servers before it gives up.
	maxTries = 100
	// The pause before another try is random, and its bound grows by pauseStep up to maxPause.
	pauseStep = 10 * time.Millisecond
	maxPause  = 200 * time.Millisecond
	// renewalTimeout is how long a view waits to record its use.
	renewalTimeout = 5 * time.Second
)

// store is a memory.Store in a bucket.
type store struct {
	bucket bucket
	log    *slog.Logger
	// renewAfter is how old a file's time of use must be before a view replaces it. It is zero without expire_after.
	renewAfter time.Duration
	// turns keep this server's own changes from overtaking each other.
	turns memory.Turns
	// prepared is set once the store is tested and its format recorded.
	prepared atomic.Bool
	// tested is set once the store has been seen to honour conditions.
	tested atomic.Bool
	// renewalsFail is set while the last attempt to record a view has failed.
	renewalsFail atomic.Bool
}

// Look implements memory.Store. Work sees one revision, and runs again if a content of that one is deleted meanwhile.
func (s *store) Look(ctx context.Context, owner string, work func(memory.Tree) error) error {
	var viewed []string
	err := s.retry(ctx, owner, func(t *tree) error {
		err := work(t)
		viewed = t.viewed
		return err
	})
	if err == nil && len(viewed) > 0 {
		s.renew(ctx, owner, viewed)
	}
	return s.forModel(ctx, err)
}

// Change implements memory.Store.
func (s *store) Change(ctx context.Context, owner string, work func(memory.Tree) error) error {
	err := s.change(ctx, owner, func(t *tree) error { return work(t) })
	return s.forModel(ctx, err)
}

func (s *store) change(ctx context.Context, owner string, work func(*tree) error) error {
	release, err := s.turns.Take(ctx, owner)
	if err != nil {
		return fromSDK(err)
	}
	defer release()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	return s.retry(ctx, owner, func(t *tree) error {
		if err := work(t); err != nil || !t.changed {
			return err
		}
		return s.commit(ctx, t)
	})
}

// retry runs try on the latest revision, and again whenever another change has come first.
func (s *store) retry(ctx context.Context, owner string, try func(*tree) error) error {
	loaded := map[string]string{}
	for tries := 1; ; tries++ {
		m, err := s.load(ctx, owner)
		if err != nil {
			return err
		}
		if len(loaded) > 0 {
			// The contents that are no longer current are freed, so that a call holds one version of a file.
			current := m.contents()
			maps.DeleteFunc(loaded, func(name, _ string) bool { return !current[name] })
		}
		err = try(&tree{ctx: ctx, store: s, owner: owner, manifest: m, loaded: loaded, added: map[string]string{}})
		if !errors.Is(err, errOvertaken) {
			return err
		}
		if !pauseAfter(ctx, tries) {
			return errBusy
		}
	}
}

// pauseAfter waits for a random time after that many tries. It returns false if there must be no further try.
func pauseAfter(ctx context.Context, tries int) bool {
	if tries == maxTries {
		return false
	}
	select {
	case <-time.After(rand.N(min(time.Duration(tries)*pauseStep, maxPause))):
		return true
	case <-ctx.Done():
		return false
	}
}

// renew records views in a change of its own. With a role that only reads it always fails, so only the first failure in a row is logged.
func (s *store) renew(ctx context.Context, owner string, keys []string) {
	renewing, cancel := optionalStepContext(ctx, renewalTimeout)
	defer cancel()
	err := s.change(renewing, owner, func(t *tree) error {
		for _, key := range keys {
			if t.isDue(key) {
				t.find(key).UsedMS = time.Now().UnixMilli()
				t.changed = true
			}
		}
		return nil
	})
	if err != nil && ctx.Err() != nil {
		return
	}
	failedBefore := s.renewalsFail.Swap(err != nil)
	if err != nil && !failedBefore {
		s.log.Warn("views are not being recorded, so they do not put off expiry", "error", err)
	}
}

// optionalStepContext returns the context of a step that a call can do without. It leaves the call half of its remaining time to reply in.
func optionalStepContext(ctx context.Context, most time.Duration) (context.Context, context.CancelFunc) {
	if deadline, has := ctx.Deadline(); has {
		most = min(most, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, most)
}

// Users implements memory.Store.
func (s *store) Users(ctx context.Context) ([]string, error) {
	owners, err := s.bucket.list(ctx, manifestsFolder)
	isOther := func(owner string) bool { return !memory.IsUser(owner) }
	return slices.DeleteFunc(owners, isOther), s.forModel(ctx, err)
}

// Check implements memory.Store.
func (s *store) Check(ctx context.Context) error { return s.checkFormat(ctx) }
