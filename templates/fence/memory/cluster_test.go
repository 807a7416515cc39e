//go:build unix

package memory_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// service is a PostgreSQL or PgBouncer of one test's own. It listens only on a socket in its folder.
type service struct {
	*world
	home string
	// account is whom its programs run as. It is nil unless the test runs as root, which they refuse.
	account *syscall.Credential
}

// startCluster starts an empty PostgreSQL, which is the store of its world.
func startCluster(t *testing.T) *service {
	s := newService(&world{T: t, kind: "postgres", dir: t.TempDir()})
	s.run("initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	s.servePostgres()
	s.dsn = s.address()
	s.db = s.connect("pgx", s.dsn)
	return s
}

// startStandby starts a hot standby that holds all that the cluster has committed.
func (s *service) startStandby() *service {
	standby := newService(s.world)
	standby.run("pg_basebackup", "--pgdata=data", "--dbname="+s.address(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	standby.servePostgres()
	return standby
}

// startPooler starts PgBouncer in transaction mode, with two sessions for all of its clients.
func (s *service) startPooler() *service {
	pooler := newService(s.world)
	config := fmt.Sprintf(`[databases]
postgres = host=%s port=5432 user=postgres
[pgbouncer]
unix_socket_dir = %s
listen_port = 5432
auth_type = any
pool_mode = transaction
default_pool_size = 2
`, s.home, pooler.home)
	s.must(os.WriteFile(filepath.Join(pooler.home, "pgbouncer.ini"), []byte(config), 0o644))
	pooler.serve("pgbouncer", "pgbouncer.ini")
	return pooler
}

func newService(w *world) *service {
	// The name of a socket must be short, and t.TempDir is closed to other accounts.
	home, err := os.MkdirTemp("/tmp", "memory-test-")
	w.must(err)
	w.Cleanup(func() { w.must(os.RemoveAll(home)) })
	s := &service{world: w, home: home}
	if os.Getuid() != 0 {
		return s
	}
	nobody, err := user.Lookup("nobody")
	w.must(err)
	uid, err := strconv.Atoi(nobody.Uid)
	w.must(err)
	gid, err := strconv.Atoi(nobody.Gid)
	w.must(err)
	w.must(os.Chown(home, uid, gid))
	s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return s
}

func (s *service) address() string {
	return "host=" + s.home + " port=5432 user=postgres dbname=postgres"
}

func (s *service) command(program string, args ...string) *exec.Cmd {
	// Debian keeps these programs out of an ordinary user's PATH.
	candidates, err := filepath.Glob("/usr/lib/postgresql/*/bin/" + program)
	s.must(err)
	for _, candidate := range append(candidates, "/usr/sbin/"+program, program) {
		if path, err := exec.LookPath(candidate); err == nil {
			command := exec.Command(path, args...)
			command.Dir = s.home
			command.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
			return command
		}
	}
	skipWithout(s.T, program)
	return nil
}

func (s *service) run(program string, args ...string) {
	s.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (s *service) servePostgres() {
	s.serve("postgres", "-D", "data", "-k", s.home, "-p", "5432", "-c", "listen_addresses=", "-c", "fsync=off")
}

// serve runs a program until the test ends, and returns once it answers queries.
func (s *service) serve(program string, args ...string) {
	var output lockedBuffer
	command := s.command(program, args...)
	command.Stderr = &output
	s.must(command.Start())
	s.Cleanup(func() {
		s.must(command.Process.Signal(os.Interrupt))
		_ = command.Wait() // how it takes the signal is not under test
		if s.Failed() {
			s.Logf("%s said:\n%s", program, output.String())
		}
	})
	db, err := sql.Open("pgx", s.address())
	s.must(err)
	defer db.Close()
	s.waitUntil(program+" answers", func(ctx context.Context) bool { return db.PingContext(ctx) == nil })
}
