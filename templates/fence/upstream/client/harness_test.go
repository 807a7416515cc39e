package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestMain(m *testing.M) {
	upstreamtest.MainIfChild()
	if len(os.Args) > 1 && os.Args[1] == sdkChildWord {
		serveSDK()
	}
	os.Exit(m.Run())
}

// patience only keeps a broken test from hanging.
const patience = time.Minute

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

// wantTaken checks that an error does not invite a second try.
func wantTaken(t *testing.T, err error) {
	t.Helper()
	if err == nil || errors.Is(err, ErrNotSent) || errors.Is(err, ErrSessionGone) {
		t.Fatalf("got %v, want an error that allows for the call having run", err)
	}
}

func wantEnded(t *testing.T, c *Conn, cause error) {
	t.Helper()
	eventually(t, "the connection ended", func() bool { return c.Err() != nil })
	<-c.Done()
	wantError(t, c.Err(), cause)
}

// testLog keeps what is logged.
type testLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *testLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *testLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *testLog) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func pipe(t testing.TB) (*os.File, *os.File) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return reader, writer
}

// withoutDeadlines hides a file's deadlines, as on Windows.
type withoutDeadlines struct{ io.WriteCloser }

// route is one way to reach the mock.
type route struct {
	name     string
	revision string
	http     bool
	json     bool
	plain    bool
}

var routes = []route{
	{name: "pipes modern", revision: Modern},
	{name: "pipes old", revision: LastWithSessions},
	{name: "pipes without deadlines", revision: LastWithSessions, plain: true},
	{name: "events modern", revision: Modern, http: true},
	{name: "events old", revision: LastWithSessions, http: true},
	{name: "json modern", revision: Modern, http: true, json: true},
	{name: "json old", revision: LastWithSessions, http: true, json: true},
}

// connect returns a connection to a new mock. It is not open yet.
func (r route) connect(t testing.TB, options upstreamtest.Options) (*Conn, *upstreamtest.Server) {
	options.JSON = r.json
	mock := upstreamtest.New(options)
	o := Options{Name: "test", Version: "1", Revision: r.revision}
	if r.http {
		return connectHTTP(t, mock, o), mock
	}
	childIn, stdin := pipe(t)
	stdout, childOut := pipe(t)
	ctx := testContext(t)
	go func() {
		_ = mock.Serve(ctx, childIn, childOut)
		childIn.Close()
		childOut.Close()
	}()
	var input io.WriteCloser = stdin
	if r.plain {
		input = withoutDeadlines{stdin}
	}
	c := OverPipes(input, stdout, o)
	t.Cleanup(c.Close)
	return c, mock
}

func serveHTTP(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func connectHTTP(t testing.TB, handler http.Handler, o Options) *Conn {
	c := OverHTTP(serveHTTP(t, handler), "", o)
	t.Cleanup(c.Close)
	return c
}

func open(t testing.TB, c *Conn) *Conn {
	t.Helper()
	if err := c.Open(testContext(t)); err != nil {
		t.Fatal(err)
	}
	return c
}

// onEachRoute runs a test with an open connection of every kind.
func onEachRoute(t *testing.T, test func(*testing.T, route, *Conn, *upstreamtest.Server)) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			c, mock := r.connect(t, upstreamtest.Options{})
			test(t, r, open(t, c), mock)
		})
	}
}

func call(t testing.TB, c *Conn, name, arguments string) ([]byte, error) {
	return c.Call(testContext(t), Call{Name: name, Arguments: []byte(arguments)})
}

// textOf calls a tool, and returns the text of its result.
func textOf(t testing.TB, c *Conn, name, arguments string) string {
	t.Helper()
	result, err := call(t, c, name, arguments)
	if err != nil {
		t.Fatal(err)
	}
	return firstText(result)
}

func firstText(result []byte) string {
	var decoded struct{ Content []struct{ Text string } }
	if json.Unmarshal(result, &decoded) != nil || len(decoded.Content) == 0 {
		return "no text in " + string(result)
	}
	return decoded.Content[0].Text
}

func object(name, value string) string {
	return string(must(json.Marshal(map[string]string{name: value})))
}

type outcome struct {
	result []byte
	err    error
}

func start(ctx context.Context, c *Conn, call Call) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		result, err := c.Call(ctx, call)
		done <- outcome{result: result, err: err}
	}()
	return done
}

// startUntilProgress starts a call, and returns once the upstream has reported progress on it.
func startUntilProgress(ctx context.Context, t *testing.T, c *Conn, name, arguments string) <-chan outcome {
	t.Helper()
	reported := make(chan struct{})
	signal := sync.OnceFunc(func() { close(reported) })
	done := start(ctx, c, Call{Name: name, Arguments: []byte(arguments), Progress: func(Progress) { signal() }})
	select {
	case <-reported:
	case early := <-done:
		t.Fatalf("the call ended early: %s, %v", early.result, early.err)
	}
	return done
}

// script lets a test play the child.
type script struct {
	t      *testing.T
	conn   *Conn
	log    *testLog
	input  *os.File
	lines  *bufio.Reader
	output *os.File
}

// newScript returns a child whose modern connection is open. The next request has the id 2.
func newScript(t *testing.T, room *Room) *script {
	childIn, stdin := pipe(t)
	stdout, childOut := pipe(t)
	s := &script{t: t, log: &testLog{}, input: childIn, lines: bufio.NewReader(childIn), output: childOut}
	s.conn = OverPipes(stdin, stdout, Options{Log: s.log.logger(), Room: room})
	t.Cleanup(s.conn.Close)
	go func() {
		s.read()
		s.write(`{"jsonrpc":"2.0","id":1,"result":{"supportedVersions":["2026-07-28"]}}` + "\n")
	}()
	open(t, s.conn)
	return s
}

func (s *script) read() string {
	line, _ := s.lines.ReadString('\n')
	return line
}

func (s *script) write(text string) { _, _ = io.WriteString(s.output, text) }

// start starts a call, and reads its request.
func (s *script) start() <-chan outcome {
	done := start(testContext(s.t), s.conn, Call{Name: "tool"})
	s.read()
	return done
}

func answer(id int, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`+"\n", id, result)
}

func wantResult(t *testing.T, got outcome, want string) {
	t.Helper()
	if got.err != nil || string(got.result) != want {
		t.Fatalf("got %.200q and %v, want %.200q", got.result, got.err, want)
	}
}
