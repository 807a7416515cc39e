//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// startReplicas starts two servers at once, so that both find the schema missing.
func startReplicas(t *testing.T, dsn string) (a, b *service) {
	t.Helper()
	program := serviceBinary(t, "postgres")
	a = spawnService(t, program, "DATABASE_URL="+dsn)
	b = spawnService(t, program, "DATABASE_URL="+dsn)
	return a.ready(), b.ready()
}

// replicaLedger is what clients were told about the lines that they added to shared files.
type replicaLedger struct {
	mu           sync.Mutex
	acknowledged map[string]bool
}

const replicaFiles = 3

// add puts a line that is unlike any other at the top or the end of a file. It returns the reply, or how the call failed.
func (l *replicaLedger) add(client *server, writer, n int) (reply string, ok bool) {
	file := (writer + n) % replicaFiles
	line := fmt.Sprintf("line-%d-%d-%d", file, writer, n)
	arguments := fmt.Sprintf(`{"command":"insert","path":"/memories/%d","insert_line":0,"insert_text":"%s\n"}`, file, line)
	if n%2 == 0 {
		arguments = fmt.Sprintf(`{"command":"str_replace","path":"/memories/%d","old_str":"END","new_str":"%s\nEND"}`, file, line)
	}
	result, err := client.CallTool(client.t.Context(), &mcp.CallToolParams{Name: "memory", Arguments: json.RawMessage(arguments)})
	if err != nil {
		reply = err.Error()
	} else {
		reply = textOf(result)
		ok = !result.IsError
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// A line is left out, and so must be absent, if its client was told that nothing was changed.
	if !strings.Contains(reply, "nothing was changed") {
		l.acknowledged[line] = ok
	}
	return reply, ok
}

func newReplicaLedger(client *server) *replicaLedger {
	for file := range replicaFiles {
		expect(client.t, client.call("memory", `{"command":"create","path":"/memories/%d","file_text":"END\n"}`, file), "File created")
	}
	return &replicaLedger{acknowledged: map[string]bool{}}
}

// check requires each acknowledged line once, and each line in doubt at most once.
func (l *replicaLedger) check(t *testing.T, client *server) {
	t.Helper()
	found := map[string]int{}
	for file := range replicaFiles {
		text := client.call("memory", `{"command":"view","path":"/memories/%d"}`, file)
		for _, line := range regexp.MustCompile(`line-\S+`).FindAllString(text, -1) {
			found[line]++
		}
	}
	for line, count := range found {
		if _, sent := l.acknowledged[line]; !sent || count > 1 {
			t.Errorf("%s is there %d times; it may have been written: %t", line, count, sent)
		}
	}
	inDoubt := 0
	for line, acknowledged := range l.acknowledged {
		if !acknowledged {
			inDoubt++
		} else if found[line] == 0 {
			t.Errorf("%s was acknowledged, and is lost", line)
		}
	}
	t.Logf("%d writes acknowledged, %d in doubt, %d stored", len(l.acknowledged)-inDoubt, inDoubt, len(found))
}

func TestReplicasLoseNoWrite(t *testing.T) {
	// All clients are one user, and together stay within the example's rate.
	const clients, writes, killAfter = 50, 10, 80
	doomed, survivor := startReplicas(t, serviceDatabase(t).String())
	token := serviceToken(t, "ann")
	reader := survivor.connect(modern, token)
	ledger := newReplicaLedger(reader)

	var byDoomed, moved atomic.Int64
	var running sync.WaitGroup
	start := make(chan struct{})
	for writer := range clients {
		era := []string{legacy, modern}[writer/2%2]
		spare := survivor.connect(era, token)
		client := spare
		if writer%2 == 0 {
			client = doomed.connect(era, token)
		}
		running.Go(func() {
			<-start
			for n := range writes {
				switch reply, ok := ledger.add(client, writer, n); {
				case !ok && (client == spare || byDoomed.Load() < killAfter):
					t.Errorf("a running replica failed: %s", reply)
				case !ok:
					client = spare
					moved.Add(1)
				case client != spare && byDoomed.Add(1) == killAfter:
					if err := doomed.command.Process.Kill(); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	close(start)
	running.Wait()

	if moved.Load() == 0 {
		t.Error("no client was at work when the replica was killed")
	}
	ledger.check(t, reader)
}

func TestReplicasOutlastAnOutage(t *testing.T) {
	const unavailable = "Error: the memory database is unavailable, and nothing was changed; try again later"
	const unconfirmed = "Error: the memory database did not confirm the change; view the path before you try again"
	database := serviceDatabase(t)
	relay := startDatabaseRelay(t, database.Host)
	database.Host = relay.address
	a, b := startReplicas(t, database.String())
	token := serviceToken(t, "ann")
	clients := []*server{a.connect(legacy, token), a.connect(modern, token), b.connect(legacy, token), b.connect(modern, token)}
	expectOutage := func() {
		t.Helper()
		for _, client := range clients {
			expect(t, client.call("memory", `{"command":"view","path":"/memories"}`), unavailable)
			expect(t, client.call("memory", `{"command":"delete","path":"/memories/0"}`), unavailable)
		}
	}
	expectOutage() // they started without a database

	relay.set(true)
	ledger := newReplicaLedger(clients[0])
	const writers, cutAfter = 20, 60
	var written atomic.Int64
	var running sync.WaitGroup
	for writer := range writers {
		running.Go(func() {
			for n := 0; ; n++ {
				reply, ok := ledger.add(clients[writer%len(clients)], writer, n)
				if !ok {
					if written.Load() < cutAfter || reply != unavailable && reply != unconfirmed {
						t.Errorf("after %d writes: %s", written.Load(), reply)
					}
					return
				}
				if written.Add(1) == cutAfter {
					relay.set(false)
				}
			}
		})
	}
	running.Wait()
	expectOutage()
	for _, replica := range []*service{a, b} {
		expect(t, replica.send(http.MethodGet, "/healthz", "").body, "ok")
		expect(t, replica.stderr.String(), "", "the memory database failed")
	}

	relay.set(true)
	for n, client := range clients {
		if reply, ok := ledger.add(client, writers, n); !ok {
			t.Errorf("after the outage: %s", reply)
		}
	}
	ledger.check(t, clients[0])
}

// databaseRelay stands between servers and the test's database. It starts down.
type databaseRelay struct {
	address, target string
	accepted        atomic.Int64

	mu   sync.Mutex
	up   bool
	open []net.Conn
}

func startDatabaseRelay(t *testing.T, target string) *databaseRelay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := &databaseRelay{address: listener.Addr().String(), target: target}
	t.Cleanup(func() { listener.Close(); r.set(false) })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.accepted.Add(1)
			if !r.join(near) {
				near.Close()
			}
		}
	}()
	return r
}

func (r *databaseRelay) join(near net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.up {
		return false
	}
	far, err := net.Dial("tcp", r.target)
	if err != nil {
		return false
	}
	r.open = append(r.open, near, far)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // both ends see how it ended
		to.Close()
	}
	go pass(near, far)
	go pass(far, near)
	return true
}

// set brings the relay up or down, and breaks every open connection.
func (r *databaseRelay) set(up bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		conn.Close()
	}
	r.up = up
	r.open = nil
}
