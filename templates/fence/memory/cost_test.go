package memory_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// putNote stores a note that is too large to send.
func (w *world) putNote(text string) {
	if w.db == nil {
		w.must(os.WriteFile(filepath.Join(w.dir, "note.md"), []byte(text), 0o600))
		return
	}
	w.exec(`INSERT INTO memory_entries VALUES ('shared', 'note.md', FALSE, $1, 0, $2)`, len(text), []byte(text))
}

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
		w.putNote("first\n" + strings.Repeat("x", int(6*policy.MiB)))
		var views sync.WaitGroup
		for range 3 {
			views.Go(func() { c.expect(view(note, 1, 1), content+"\n     1\tfirst") })
		}
		views.Wait()
		c.do(replace(note, "first", "edited"))
		c.expect(view(note, 1, 1), content+"\n     1\tedited")
	})
}

func TestAFileCannotGrowTooLargeToOpen(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		w.putNote("first\n" + strings.Repeat("x", int(confine.MaxLoad)-len("first\n")))
		c.expect(insert(note, 0, "x"), "Refused (limit): \""+note+"\" would be 67108866 bytes…")
		c.expect(view(note, 1, 1), content+"\n     1\tfirst")
	}, "folder")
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
			for _, c := range []client{same, other} {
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
