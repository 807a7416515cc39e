//go:build unix

package history

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// backdate makes an entry that old.
func (w *world) backdate(id string, age time.Duration) {
	w.Helper()
	data, err := os.ReadFile(w.entryFile(id))
	must(w, err)
	stamp := `"time":"` + time.Now().Add(-age).Format(time.RFC3339Nano) + `"`
	must(w, os.WriteFile(w.entryFile(id), regexp.MustCompile(`"time":"[^"]*"`).ReplaceAllLiteral(data, []byte(stamp)), 0))
}

// deleteAt makes an entry of that age, which keeps 100 KiB.
func (c client) deleteAt(age time.Duration) string {
	c.plant("doomed=" + strings.Repeat("x", 100<<10))
	id := c.do(`delete_file "path":"doomed"`)
	c.backdate(id, age)
	return id
}

func (w *world) expectIDs(want ...string) {
	w.Helper()
	if got := w.ids(); !slices.Equal(got, want) {
		w.Fatalf("the history has %q, want %q", got, want)
	}
}

// prune prunes to the end, however long it takes.
func (w *world) prune() {
	w.Helper()
	must(w, w.openState().Prune(w.Context(), &w.rules.Roots[0], time.Now()))
}

func TestOldEntriesGoFirst(t *testing.T) {
	inEachLayout(t, func(w *world) {
		c := w.start()
		var ids []string
		for _, age := range []time.Duration{8 * policy.Day, 6 * policy.Day, 2 * time.Hour, 61 * time.Minute, 59 * time.Minute, 0} {
			ids = slices.Insert(ids, 0, c.deleteAt(age))
		}
		limits := w.rules.Roots[0].History
		w.prune()
		w.expectIDs(ids[:5]...)

		limits.MaxSize = 350 * policy.KiB
		w.prune()
		w.expectIDs(ids[:3]...)

		limits.MaxSize = policy.KiB
		w.prune()
		w.expectIDs(ids[:2]...)

		w.backdate(ids[1], 3*time.Hour)
		w.backdate(ids[0], 2*time.Hour)
		w.prune()
		w.expectNothingKept()
	})
}

func TestEntriesThatKeepNothingCountToo(t *testing.T) {
	w := newWorld(t)
	w.backdate(w.start().do(writing("a", "")), 2*time.Hour)
	w.rules.Roots[0].History.MaxSize = policy.KiB
	w.prune()
	w.expectIDs()
}

func TestAnEntryOfANewerFormatIsNotPruned(t *testing.T) {
	w := newWorld(t)
	c := w.start()
	newer := c.deleteAt(0)
	c.deleteAt(8 * policy.Day)
	must(t, os.WriteFile(w.entryFile(newer), []byte(`{"format":2}`+"\n"), 0))
	must(t, os.Chtimes(w.entryFile(newer), time.Time{}, time.Now().Add(-9*policy.Day)))
	w.prune()
	w.expectIDs(newer)
}

func TestAServerPrunesAtItsStartWhatItsModeWrites(t *testing.T) {
	w := newWorld(t)
	id := w.start().deleteAt(8 * policy.Day)
	w.startIn("readonly")
	w.expectIDs(id)
	w.startIn("write")
	w.expectIDs()
}

func TestChangesBringAboutFewPrunings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var prunings atomic.Int32
		p := newPruner(func(context.Context) {}, func(context.Context) { prunings.Add(1) })
		defer p.stop()
		expectPrunings := func(when string, want int32) {
			synctest.Wait()
			if got := prunings.Load(); got != want {
				t.Errorf("%s there were %d prunings, want %d", when, got, want)
			}
		}
		time.Sleep(time.Hour)
		expectPrunings("after an idle hour", 1)
		for range 150 {
			p.request()
			time.Sleep(time.Second)
		}
		expectPrunings("after 150 seconds of changes", 4)
		time.Sleep(time.Hour)
		expectPrunings("after another idle hour", 5)
	})
}

func TestAChangeAsksForAPruning(t *testing.T) {
	w := newWorld(t)
	var server *running
	w.wrap = func(history guard.History) guard.History {
		server = history.(*running)
		return history
	}
	c := w.start()
	c.call("list_changes")
	if len(server.pruner.requested) != 0 {
		t.Error("a list asked for one")
	}
	c.do(writing("a", ""))
	if len(server.pruner.requested) != 1 {
		t.Error("a write did not ask for one")
	}
}

// Each removal of the last entry removes the shared stash, and its folder in the root, from under the other calls.
func TestStashesAreMadeWhileOthersAreRemoved(t *testing.T) {
	// In memory the calls are quick enough to meet.
	w := worldAt(t, onOtherDevice(t), newFolder(t, ""), newFolder(t, ""))
	config := w.started("write")
	folder := reachOfAll(w.rules, config.Roots, config.Grant).Folders()[0]
	opened := w.openState()
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			for range 2000 {
				recording := opened.Record(state.Origin{})
				stash, err := recording.Stash(folder)
				if err == nil {
					err = stash.Root.WriteFile(stash.NewName(), nil, 0o600)
				}
				recording.Finish()
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
}
