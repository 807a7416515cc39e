package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

// plantWide makes a folder with more than manyEntries files.
func (w *world) plantWide() {
	w.plant("work/wide/0=")
	for i := range manyEntries {
		w.must(os.Link(w.dir+"/work/wide/0", fmt.Sprintf("%s/work/wide/%d", w.dir, i+1)))
	}
}

// call returns the world as one call of a built-in has it.
func (w *world) call() *world {
	return &world{T: w.T, dir: w.dir, reach: w.reach.WithPermits()}
}

func TestOnlyAFewCallsHoldAWideFolder(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plantWide()
		list := func(ctx context.Context, call *world, folder string) error {
			_, err := call.at(folder).List(ctx)
			return err
		}
		first := w.call()
		w.must(list(w.within(amply), first, "wide"))
		w.must(list(w.within(amply), w.call(), "wide"))
		w.must(list(w.within(amply), first, "wide"))

		third := w.call()
		w.must(list(w.within(amply), third, "."))
		if err := list(w.within(amply/10), third, "wide"); !errors.Is(err, context.DeadlineExceeded) {
			w.Errorf("a third call got %v, want it to wait", err)
		}
		first.reach.ReleasePermits()
		w.must(list(w.within(amply), third, "wide"))
	})
}

func TestALargeTreeWaitsForItsPermitWithoutItsLocks(t *testing.T) {
	w, _ := twoDevices(t)
	w.plantWide()
	first := w.call()
	second := w.call()
	for _, call := range []*world{first, second} {
		if err := call.at("wide").Rehearsal().Remove(w.within(amply), true); !errors.Is(err, ErrRehearsed) {
			t.Fatal(err)
		}
	}
	w.must(w.call().at("kept").Remove(w.within(amply), false))
	if err := w.call().at("wide").Remove(w.within(amply/10), true); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a third call got %v, want it to wait", err)
	}

	started := make(chan struct{}, 1)
	ctx := watched{Context: w.within(amply), onCheck: func() {
		select {
		case started <- struct{}{}:
		default:
		}
	}}
	removed := make(chan error)
	wide := w.call().at("wide")
	go func() { removed <- wide.Remove(ctx, true) }()
	<-started
	w.must(first.at("wide/new").Write(w.within(amply), nil))
	first.reach.ReleasePermits()
	w.must(<-removed)
}

func TestChangesShareOneAllowanceOfLocks(t *testing.T) {
	const allowance, changes, folders = 40, 4, 100
	usual := maxLocks
	maxLocks = func() int { return allowance }
	defer func() { maxLocks = usual }()
	w, _ := twoDevices(t)
	locked := 0
	for tree := range changes {
		for folder := range folders {
			w.must(os.MkdirAll(fmt.Sprintf("%s/work/%d/%d", w.dir, tree, folder), 0o755))
		}
		top := w.at(fmt.Sprint(tree))
		c := &change{shared: w.reach.roots.locks, started: time.Now(), locked: map[fileID]*os.File{}}
		s := survey{source: top.File, destination: top.path, check: func(surveyedEntry) error { return nil }}
		_, _, err := s.openAndLock(w.Context(), c)
		w.must(err)
		defer c.unlockAll()
		locked += len(c.locked)
	}
	if locked < allowance || locked >= 2*allowance {
		t.Errorf("%d folders are locked, with an allowance of %d", locked, allowance)
	}
}
