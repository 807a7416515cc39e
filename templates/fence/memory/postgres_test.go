//go:build unix

package memory_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const readOnly = "Error: the memory database is read-only, and nothing was changed…"

func TestWritesFollowAFailover(t *testing.T) {
	old := startCluster(t)
	old.start("write", policy.Root{}).do(create(note, "before"))
	next := old.startStandby()
	old.dsn = "host=" + old.home + "," + next.home + " port=5432 user=postgres dbname=postgres target_session_attrs=read-write"
	old.dsn += " application_name=server"
	c := old.start("write", policy.Root{})

	// Views that wait for a lock fill the pool, so that all of it turns read-only.
	blocker, err := old.db.Begin()
	old.must(err)
	_, err = blocker.Exec(`LOCK TABLE memory_entries`)
	old.must(err)
	var views sync.WaitGroup
	for range 8 {
		views.Go(func() { c.do(view(note)) })
	}
	old.waitUntilTrue(`SELECT COUNT(*) = 8 FROM pg_stat_activity WHERE application_name = 'server'`)
	old.must(blocker.Rollback())
	views.Wait()

	old.exec(`ALTER SYSTEM SET default_transaction_read_only = on`)
	old.exec(`SELECT pg_reload_conf()`)
	old.waitUntilTrue(`SELECT current_setting('transaction_read_only') = 'on'`)
	old.db = old.connect("pgx", next.address())
	old.exec(`SELECT pg_promote()`)

	c.do(replace(note, "before", "after"))
	if got := old.storedNote(); got != "after" {
		t.Errorf("the new primary holds %q", got)
	}
}

func TestAHotStandbyCanBeViewed(t *testing.T) {
	primary := startCluster(t)
	primary.start("write", policy.Root{}).do(create(note, "kept"))
	primary.dsn = primary.startStandby().address()

	root := policy.Root{ExpireAfter: policy.Day}
	primary.start("readonly", root).expect(view(note), content+"\n     1\tkept")
	c := primary.start("write", root)
	c.expect(view(note), content+"\n     1\tkept")
	c.expect(remove(note), readOnly)
}

func TestARoleThatOnlySelectsCanView(t *testing.T) {
	w := startCluster(t)
	w.start("write", policy.Root{}).do(create(note, "kept"))
	w.exec(`CREATE ROLE reader LOGIN`)
	w.exec(`GRANT SELECT ON memory_schema, memory_entries TO reader`)
	w.dsn = withSetting(w.dsn, "user", "reader")

	root := policy.Root{ExpireAfter: policy.Day}
	frozen := w.start("readonly", root)
	for range 3 {
		frozen.expect(view(note), content+"\n     1\tkept")
	}
	if log := w.log.String(); strings.Count(log, "views are not being recorded") != 1 {
		t.Errorf("want one warning, got:\n%s", log)
	}
	w.start("write", root).expect(remove(note), "Error: the server's database role lacks the permission…")
}

func TestServersShareAPoolerInTransactionMode(t *testing.T) {
	w := startCluster(t)
	w.dsn = w.startPooler().address()
	root := policy.Root{Quota: policy.MiB, ExpireAfter: policy.Day}
	servers := []client{w.start("write", root), w.start("write", root)}
	servers[0].do(create(note, ""))

	const clients = 12
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() {
			own := "/memories/" + strconv.Itoa(i)
			servers[i%2].do(
				insert(note, 0, "\x00'\\é"),
				view(note),
				create(own+"/a/f", ""),
				rename(own+"/a", own+"/b"),
				remove(own),
			)
		})
	}
	all.Wait()
	servers[1].expectNames("note.md")
	if got := w.storedNote(); got != strings.Repeat("\x00'\\é\n", clients) {
		t.Errorf("got %q", got)
	}
	if log := w.log.String(); log != "" {
		t.Error(log)
	}
}

func TestChangesThatWaitForOneUserHoldUpNoOther(t *testing.T) {
	w := startCluster(t)
	c := w.start("write", policy.Root{PerUser: true})
	c.as("ann").do(create(note, "end"))
	blocker, err := w.db.Begin()
	w.must(err)
	_, err = blocker.Exec(`SELECT FROM memory_entries FOR UPDATE`)
	w.must(err)

	// There are more of these than the server has connections.
	var changes sync.WaitGroup
	for range 12 {
		changes.Go(func() { c.as("ann").do(insert(note, 0, "x")) })
	}
	w.waitUntilTrue(`SELECT COUNT(*) > 0 FROM pg_locks WHERE NOT granted`)
	// The later calls cannot pass before all of the above have had time to queue.
	for i := range 20 {
		c.as("bob").do(create("/memories/"+strconv.Itoa(i), ""))
	}
	w.must(blocker.Rollback())
	changes.Wait()
}

func (s *service) waitUntilTrue(query string) {
	s.Helper()
	s.waitUntil(query, func(ctx context.Context) bool {
		var answer bool
		s.must(s.db.QueryRowContext(ctx, query).Scan(&answer))
		return answer
	})
}
