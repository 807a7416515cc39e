package memory_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/memory/postgres"
	"github.com/fencegen/fencegen/templates/fence/memory/s3"
	"github.com/fencegen/fencegen/templates/fence/memory/sqlite"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// world is an empty store, on which any number of servers can start.
type world struct {
	*testing.T
	kind, dir, dsn string
	// db is the test's own way into a SQL store.
	db *sql.DB
	// s3 is its own way into a bucket.
	s3  *objects
	log lockedBuffer
	// rehearsing makes every call to a server that starts afterwards a rehearsal.
	rehearsing bool
	// describing starts servers as --describe does.
	describing bool
	// storeKind, if not empty, is the kind that the policy gives the store of the servers that start afterwards.
	storeKind policy.StoreKind
	// timeout, if not zero, is the time limit of the servers that start afterwards.
	timeout time.Duration
	// secrets are those of the servers that start afterwards.
	secrets *secret.Set
	// opened, if set, is given each store that a server opens, and returns the one to use.
	opened func(memory.Store, guard.Setup) memory.Store
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

const sqliteFile = "state/my notes #1%.db"

const testIssuer = "https://issuer.test"

var allKinds = []string{"folder", "sqlite", "postgres", "s3"}

func onStores(t *testing.T, test func(*world), kinds ...string) {
	if len(kinds) == 0 {
		kinds = allKinds
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(newWorld(t, kind)) })
	}
}

func newWorld(t *testing.T, kind string) *world {
	w := &world{T: t, kind: kind, dir: t.TempDir()}
	switch kind {
	case "sqlite":
		w.db = w.connect("sqlite", filepath.Join(w.dir, sqliteFile)+"?_pragma=busy_timeout(60000)")
	case "postgres":
		w.dsn = w.newSchema()
		w.db = w.connect("pgx", w.dsn)
	case "s3":
		w.s3 = w.newPrefix()
	}
	return w
}

// locksOutOtherServers is false for a folder on Windows, which cannot be locked.
func (w *world) locksOutOtherServers() bool { return w.kind != "folder" || runtime.GOOS != "windows" }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) connect(driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	w.must(err)
	w.Cleanup(func() { db.Close() })
	return db
}

func (w *world) exec(statement string, args ...any) {
	w.Helper()
	_, err := w.db.Exec(statement, args...)
	w.must(err)
}

func (w *world) newSchema() string {
	dsn := os.Getenv("FENCEGEN_TEST_POSTGRES")
	if dsn == "" {
		skipWithout(w.T, "a connection string in FENCEGEN_TEST_POSTGRES")
	}
	admin := w.connect("pgx", dsn)
	schema := "memory_test_" + strings.ToLower(rand.Text())
	_, err := admin.Exec("CREATE SCHEMA " + schema)
	w.must(err)
	w.Cleanup(func() {
		_, err := admin.Exec("DROP SCHEMA " + schema + " CASCADE")
		w.must(err)
	})
	return withSetting(dsn, "search_path", schema)
}

func skipWithout(t *testing.T, missing string) {
	t.Helper()
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatal("this test needs " + missing)
	}
	t.Skip("this test needs " + missing)
}

// withSetting takes a connection string in either form.
func withSetting(dsn, name, value string) string {
	address, err := url.Parse(dsn)
	if err != nil || address.Scheme == "" {
		return dsn + " " + name + "=" + value
	}
	query := address.Query()
	query.Set(name, value)
	address.RawQuery = query.Encode()
	return address.String()
}

// policyOf returns a policy with the root on the world's store, and what opens that store.
func (w *world) policyOf(root policy.Root) (*policy.Policy, memory.Opener) {
	root.Name = "memories"
	root.Mount = "/memories"
	open := memory.OpenFolder
	switch w.kind {
	case "folder":
		root.Path = filepath.Join(w.dir, root.Path)
	case "sqlite":
		open = sqlite.Open
		root.Store = &policy.Store{SQLitePath: "~/" + sqliteFile}
	case "postgres":
		open = postgres.Open
		root.Store = &policy.Store{PostgresDSNEnv: "DSN"}
	case "s3":
		open = s3.Open
		root.Store = &policy.Store{S3Bucket: w.s3.bucket, S3Prefix: w.s3.prefix}
	}
	if w.storeKind != "" {
		root.Store = cmp.Or(root.Store, &policy.Store{})
		root.Store.Kind = w.storeKind
	}
	p := &policy.Policy{
		Roots: []policy.Root{root},
		Modes: []policy.Mode{{Name: "readonly"}, {Name: "write", Write: []string{"memories"}}},
		Tools: []policy.Tool{{
			Name: "memory", Builtin: "memory", Roots: []string{"memories"}, Modes: []string{"readonly", "write"},
			Timeout: cmp.Or(w.timeout, time.Minute), MaxResult: 2 * policy.KiB,
		}},
		Limits: policy.Limits{Concurrency: 16},
	}
	return p, open
}

func (w *world) environment() func(string) string {
	env := map[string]string{"DSN": w.dsn}
	return func(name string) string { return env[name] }
}

func (w *world) tryStart(mode string, root policy.Root) (client, error) {
	p, open := w.policyOf(root)
	site := policy.Site{Home: w.dir}
	getenv := w.environment()
	roots, err := confine.Open(p, confine.Host{Site: site, Getenv: getenv, Describing: w.describing})
	if err != nil {
		return client{}, err
	}
	ctx, stop := context.WithCancel(w.Context())
	w.Cleanup(func() { stop(); roots.Close() })
	g, err := guard.New(ctx, guard.Config{
		Policy: p, Grant: policy.Grant{Mode: p.Mode(mode)}, Roots: roots, Site: site, Getenv: getenv,
		Factories: map[string]guard.Factory{"memory": w.factory(w.watch(open))}, Log: slog.New(slog.NewTextHandler(&w.log, nil)),
		Describing: w.describing, Secrets: w.secrets,
	})
	if err != nil {
		return client{}, err
	}
	return client{world: w, guard: g, tool: g.Tools()[0]}, nil
}

func (w *world) watch(open memory.Opener) memory.Opener {
	return func(ctx context.Context, setup guard.Setup) (memory.Store, error) {
		store, err := open(ctx, setup)
		if err == nil && w.opened != nil {
			store = w.opened(store, setup)
		}
		return store, err
	}
}

func (w *world) start(mode string, root policy.Root) client {
	w.Helper()
	c, err := w.tryStart(mode, root)
	w.must(err)
	return c
}

// age makes everything in the store two days old.
func (w *world) age() {
	then := time.Now().Add(-2 * policy.Day)
	if w.s3 != nil {
		w.s3.setUsed(then)
		return
	}
	if w.db != nil {
		w.exec(`UPDATE memory_entries SET used_ms = $1`, then.UnixMilli())
		return
	}
	w.must(filepath.WalkDir(w.dir, func(path string, _ os.DirEntry, _ error) error { return os.Chtimes(path, then, then) }))
}

// storedNote returns the very bytes of the file at note.
func (w *world) storedNote() string {
	const key = "note.md"
	w.Helper()
	if w.s3 != nil {
		return w.s3.file(key)
	}
	var data []byte
	var err error
	if w.db != nil {
		err = w.db.QueryRow(`SELECT content FROM memory_entries WHERE path = $1`, key).Scan(&data)
	} else {
		data, err = os.ReadFile(filepath.Join(w.dir, key))
	}
	w.must(err)
	return string(data)
}

type client struct {
	*world
	guard  *guard.Guard
	tool   *guard.Tool
	caller guard.Caller
}

func (c client) as(subject string) client {
	c.caller = guard.Caller{Remote: true, Issuer: testIssuer, Subject: subject}
	return c
}

type call map[string]any

func view(path string, lines ...int) call {
	if lines != nil {
		return call{"command": "view", "path": path, "view_range": lines}
	}
	return call{"command": "view", "path": path}
}

func create(path, text string) call {
	return call{"command": "create", "path": path, "file_text": text}
}

func replace(path, old, text string) call {
	return call{"command": "str_replace", "path": path, "old_str": old, "new_str": text}
}

func insert(path string, line int, text string) call {
	return call{"command": "insert", "path": path, "insert_line": line, "insert_text": text}
}

func remove(path string) call { return call{"command": "delete", "path": path} }

func rename(from, to string) call { return call{"command": "rename", "old_path": from, "new_path": to} }

// send checks what holds of every reply.
func (c client) send(arguments call) guard.Result {
	c.Helper()
	data, _ := json.Marshal(arguments)
	result := c.tool.Call(c.Context(), guard.Request{Arguments: data, Caller: c.caller})
	failed := strings.HasPrefix(result.Text, "Error: ") || strings.HasPrefix(result.Text, "Refused (")
	if failed != result.IsError || strings.Contains(result.Text, c.dir) {
		c.Errorf("%v: %+v", arguments, result)
	}
	return result
}

func (c client) do(calls ...call) {
	c.Helper()
	for _, arguments := range calls {
		if result := c.send(arguments); result.IsError {
			c.Errorf("%v: %s", arguments, result.Text)
		}
	}
}

// expect compares the whole reply, or its start if want ends in "…".
func (c client) expect(arguments call, want string) {
	c.Helper()
	got := c.send(arguments).Text
	if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
		c.Errorf("%.200v:\n got %q\nwant %q", arguments, got, want)
	}
}

// expectNames compares the paths that a view of the root lists below it.
func (c client) expectNames(want ...string) {
	c.Helper()
	reply := c.send(view("/memories"))
	var got []string
	for line := range strings.SplitSeq(reply.Text, "\n") {
		if _, name, ok := strings.Cut(line, "\t/memories/"); ok {
			got = append(got, name)
		}
	}
	if reply.IsError || strings.Join(got, "\n") != strings.Join(want, "\n") {
		c.Errorf("got %q, want the names %q", reply.Text, want)
	}
}

// waitUntil fails the test if the condition does not come true within a minute.
func (w *world) waitUntil(what string, condition func(context.Context) bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	for !condition(ctx) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			w.Fatal("gave up waiting until " + what)
		}
	}
}
