package memory_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestLargeFilesAreLoadedOneAtATime(t *testing.T) {
	onStores(t, func(w *world) {
		var loaded atomic.Int32
		w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
			return hookedStore{Store: store, afterRead: func() {
				if loaded.Add(1) > 1 {
					w.Error("two views hold the file at once")
				}
				time.Sleep(100 * time.Millisecond)
				loaded.Add(-1)
			}}
		}
		c := w.start("write", policy.Root{})
		c.do(create(note, "first\n"+strings.Repeat("x", int(12*policy.MiB))))
		var views sync.WaitGroup
		for range 3 {
			views.Go(func() { c.expect(view(note, 1, 1), content+"\n     1\tfirst") })
		}
		views.Wait()
	})
}

func TestACancelledCallStopsWaitingForALock(t *testing.T) {
	onStores(t, func(w *world) {
		var holder memory.Store
		w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
			holder = store
			return store
		}
		root := policy.Root{PerUser: true}
		// The subject is this test's own, because all schemas of a PostgreSQL database share its locks.
		same := w.start("write", root).as(w.dir)
		w.opened = nil
		other := w.start("write", root).as(w.dir)

		arguments, err := json.Marshal(create(note, "late"))
		w.must(err)
		w.must(holder.Change(w.Context(), same.caller.User(), func(memory.Tree) error {
			waiting := []client{same, other}
			if !w.locksOutOtherServers() || w.kind == "s3" {
				// A bucket has no lock for another server to wait for.
				waiting = []client{same}
			}
			for _, c := range waiting {
				ctx, cancel := context.WithCancel(w.Context())
				time.AfterFunc(200*time.Millisecond, cancel)
				started := time.Now()
				result := c.tool.Call(ctx, guard.Request{Arguments: arguments, Caller: c.caller})
				// The tool's own limit is a minute.
				if waited := time.Since(started); !result.IsError || waited > 10*time.Second {
					w.Errorf("after %v: %s", waited, result.Text)
				}
			}
			return nil
		}))
		other.expectNames()
		same.do(create(note, "in time"))
	})
}
