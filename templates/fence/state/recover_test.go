//go:build unix

package state

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// interrupt leaves what a process does that is killed just before it commits the change.
func (w *world) interrupt(c change) {
	w.Helper()
	id := w.apply(c)
	entry := filepath.Join(w.state.dir, entriesOf(w.path("one")), id)
	w.must(os.Rename(entry, filepath.Join(w.state.dir, journalsFolder, id)))
}

// hookedContext calls a function each time that it is asked whether it has ended.
type hookedContext struct {
	context.Context
	hook func()
}

func (h hookedContext) Err() error {
	h.hook()
	return h.Context.Err()
}

func TestAServerThatMayNotRecoverHidesNoJournalFromOneThatMay(t *testing.T) {
	w := newWorld(t, "one/file=old")
	w.interrupt(change{steps: []string{"remove one/file"}})
	strict := &world{TB: t, dir: w.dir}
	strict.start(func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"file"} })

	// The second server starts while the first has the journal open.
	var second sync.WaitGroup
	startSecond := sync.OnceFunc(func() {
		second.Go(func() {
			if _, err := w.state.Recover(t.Context(), w.reach); err != nil {
				t.Error(err)
			}
		})
		time.Sleep(200 * time.Millisecond)
	})
	_, err := strict.state.Recover(hookedContext{Context: t.Context(), hook: startSecond}, strict.reach)
	w.must(err)
	second.Wait()
	w.wantFile("one/file", "old")
}

func TestAScratchStashIsMadeWhileOtherServersSweep(t *testing.T) {
	w := newWorld(t)
	folder, _ := w.folder("two/")
	ctx, stop := context.WithCancel(t.Context())
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	defer stop()
	sweeper.Go(func() {
		for ctx.Err() == nil {
			_ = w.state.sweepHolder(filepath.Join(w.state.dir, stashesFolder)) // it can lose the race too
		}
	})
	for range 500 {
		transaction := w.state.Begin(Origin{})
		_, err := transaction.Scratch(folder)
		transaction.Close()
		w.must(err)
	}
}
