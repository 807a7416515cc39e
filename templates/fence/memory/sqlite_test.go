package memory_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const locked = "Error: the memory database is locked by another program…"

// holdOpen runs statements on a connection of the test's own, whose transaction lasts until end is called.
func (w *world) holdOpen(statements ...string) (end func()) {
	w.Helper()
	conn, err := w.db.Conn(w.Context())
	w.must(err)
	end = sync.OnceFunc(func() {
		_, err := conn.ExecContext(context.Background(), `ROLLBACK`)
		w.must(err)
		w.must(conn.Close())
	})
	w.Cleanup(end)
	for _, statement := range statements {
		_, err := conn.ExecContext(w.Context(), statement)
		w.must(err)
	}
	return end
}

func TestViewsWorkBesideAnOutsideReader(t *testing.T) {
	onStores(t, func(w *world) {
		root := policy.Root{ExpireAfter: policy.Day}
		patient := w.start("write", root)
		patient.do(create(note, "kept"))
		w.timeout = 2 * time.Second
		impatient := w.start("write", root)
		endRead := w.holdOpen(`BEGIN`, `SELECT COUNT(*) FROM memory_entries`)

		// This change waits for the reader, and must keep out no view of its own server or of another.
		var change sync.WaitGroup
		change.Go(func() { patient.do(insert(note, 0, "late")) })
		impatient.expect(remove(note), locked)
		patient.expect(view(note), content+"\n     1\tkept")
		w.timeout = 10 * time.Second
		w.start("write", root).expect(view(note), content+"\n     1\tkept")

		endRead()
		change.Wait()
		patient.expect(view(note), content+"\n     1\tlate\n     2\tkept")
	}, "sqlite")
}

func TestAnOutsideWriterIsNamedAsTheCause(t *testing.T) {
	onStores(t, func(w *world) {
		w.timeout = 2 * time.Second
		c := w.start("write", policy.Root{})
		w.holdOpen(`BEGIN EXCLUSIVE`)
		var calls sync.WaitGroup
		for _, arguments := range []call{view("/memories"), create(note, ""), remove(note)} {
			calls.Go(func() { c.expect(arguments, locked) })
		}
		calls.Wait()
	}, "sqlite")
}

func TestARestoredDatabaseFileIsUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced on Windows")
	}
	onStores(t, func(w *world) {
		path := filepath.Join(w.dir, sqliteFile)
		c := w.start("write", policy.Root{})
		c.do(create(note, "backed up"))
		backup, err := os.ReadFile(path)
		w.must(err)
		restore := func(data []byte) {
			w.must(os.WriteFile(path+".new", data, 0o600))
			w.must(os.Rename(path+".new", path))
		}

		c.do(remove(note))
		restore(backup)
		c.do(create("/memories/later", ""))
		w.start("write", policy.Root{}).expectNames("later", "note.md")

		restore(backup)
		w.waitUntil("a view shows the backup", func(context.Context) bool {
			return !strings.Contains(c.send(view("/memories")).Text, "later")
		})

		restore([]byte(strings.Repeat("not a database", 100)))
		c.expect(create("/memories/lost", ""), "Error: the memory database is damaged…")

		restore(backup)
		w.waitUntil("the backup is used", func(context.Context) bool { return !c.send(view(note)).IsError })
		w.must(os.Remove(path))
		c.expect(create("/memories/lost", ""), "Error: the file of the memory database is gone…")
	}, "sqlite")
}
