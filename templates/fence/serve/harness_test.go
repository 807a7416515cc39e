package serve

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const legacyProtocol = "2025-11-25"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a server with one tool, "write", which has write_file's parameters and acts on its content.
type rig struct {
	testing.TB
	Server
	root string
	env  map[string]string
	// ran counts the calls that reached the handler.
	ran atomic.Int32
	// release ends the calls whose content is "wait".
	release chan struct{}

	stdin  io.WriteCloser
	stdout *bufio.Reader
	stop   context.CancelFunc
	// ended waits for the server, and returns its error.
	ended func() error
}

func newRig(t testing.TB) *rig {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{TB: t, root: root, env: map[string]string{}, release: make(chan struct{})}
	r.Policy = &policy.Policy{
		Build: "test", Version: "1", DefaultMode: "write",
		Roots: []policy.Root{{Name: "work", Path: root, Deny: []string{".env"}}},
		Modes: []policy.Mode{{Name: "readonly"}, {Name: "write", Write: []string{"work"}}},
		Tools: []policy.Tool{{
			Name: "write", Builtin: "write_file", Roots: []string{"work"}, Modes: []string{"readonly", "write"},
			Timeout: time.Hour, MaxResult: policy.KiB,
		}},
		Limits: policy.Limits{Concurrency: 8, MaxRequest: 128 * policy.KiB},
	}
	r.Tools = map[string]guard.Factory{"write": guard.Plain(r.handle)}
	return r
}

func (r *rig) handle(ctx context.Context, call *guard.Call) (guard.Result, error) {
	r.ran.Add(1)
	switch call.Arg("content").Text() {
	case "panic":
		panic("as asked")
	case "wait":
		select {
		case <-r.release:
		case <-ctx.Done():
			return guard.Result{}, ctx.Err()
		}
	}
	return guard.Text("done"), nil
}

func (r *rig) host(stdin io.Reader, stdout io.Writer, args ...string) Host {
	return Host{Args: args, Getenv: func(name string) string { return r.env[name] }, Stdin: stdin, Stdout: stdout, Stderr: io.Discard}
}

func (r *rig) start() *rig {
	serverIn, stdin := io.Pipe()
	stdout, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		defer serverOut.Close()
		ended <- r.Run(ctx, r.host(serverIn, serverOut))
	}()
	r.stdin = stdin
	r.stdout = bufio.NewReader(stdout)
	r.stop = stop
	r.ended = sync.OnceValue(func() error { return <-ended })
	r.Cleanup(func() {
		stdin.Close()
		stdout.Close()
		stop()
		_ = r.ended()
	})
	return r
}

// connect starts the server for the SDK's client.
func (r *rig) connect(protocol string, options *mcp.ClientOptions) *mcp.ClientSession {
	r.start()
	transport := &mcp.IOTransport{Writer: r.stdin, Reader: io.NopCloser(r.stdout)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(r.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	must(r, err)
	return session
}

func (r *rig) call(session *mcp.ClientSession, arguments string) string {
	r.Helper()
	result, err := session.CallTool(r.Context(), &mcp.CallToolParams{Name: "write", Arguments: json.RawMessage(arguments)})
	must(r, err)
	return result.Content[0].(*mcp.TextContent).Text
}

// modernMeta is the member that every request needs in the revision that has no handshake.
const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

// request returns a line that calls the tool. Each of more is a further member of its params.
func request(id, arguments string, more ...string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"write",` + strings.Join(append(more, modernMeta), ",") + `,"arguments":` + arguments + `}}`
}

func writing(content string) string { return `{"path":"a","content":"` + content + `"}` }

func (r *rig) send(line string) {
	r.Helper()
	_, err := io.WriteString(r.stdin, line+"\n")
	must(r, err)
}

// expect reads one line, and requires that it has all the parts.
func (r *rig) expect(parts ...string) string {
	r.Helper()
	line, err := r.stdout.ReadString('\n')
	must(r, err)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			r.Errorf("got %.400s, want %s in it", line, part)
		}
	}
	return line
}

// expectEnd requires that the server writes nothing more, and stops without an error.
func (r *rig) expectEnd() {
	r.Helper()
	if rest, _ := io.ReadAll(r.stdout); len(rest) > 0 {
		r.Errorf("it went on to say %s", rest)
	}
	must(r, r.ended())
}
