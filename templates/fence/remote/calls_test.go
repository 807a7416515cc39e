package remote_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modern + `","io.modelcontextprotocol/clientCapabilities":{}}`

func TestEveryRevision(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	for _, era := range []string{"2024-11-05", "2025-03-26", "2025-06-18", legacy, modern} {
		session := s.connect(t, era, "", nil)
		if got := call(session, "read"); got != "hello" || (session.ID() == "") != (era == modern) {
			t.Errorf("%s: %q in session %q", era, got, session.ID())
		}
		if got := call(session, "absent"); !strings.Contains(got, "unknown tool") {
			t.Errorf("%s: %q", era, got)
		}
	}
}

func answering(answer func(context.Context) bool) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": answer(ctx)}}, nil
	}}
}

func TestApproval(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := newService(t, i.config()).start(t)
	for _, era := range eras {
		for name, options := range map[string]*mcp.ClientOptions{
			"yes":        answering(func(context.Context) bool { return true }),
			"no":         answering(func(context.Context) bool { return false }),
			"cannot ask": nil,
		} {
			got := call(s.connect(t, era, i.token(t, nil), options), "ask", "content", era+name)
			if want := name == "yes"; (s.note(t) == era+name) != want || strings.HasPrefix(got, "Refused (approval)") == want {
				t.Errorf("%s, %s: %s", era, name, got)
			}
		}
	}
}

// begin sends a call on a connection of its own, and leaves the reply unread.
func (s *service) begin(t *testing.T, body string, sent headers) net.Conn {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, s.url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}}
	for name, value := range sent {
		request.Header.Set(name, value)
	}
	conn := s.dial(t)
	if err := request.Write(conn); err != nil {
		t.Fatal(err)
	}
	return conn
}

func (s *service) dial(t *testing.T) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func await(t *testing.T, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
}

func TestDisconnectCancels(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	for body, sent := range map[string]headers{
		callOf("hold", `{"path":"note"}`):             s.open(t, ""),
		callOf("hold", `{"path":"note"},`+modernMeta): {"Mcp-Protocol-Version": modern, "Mcp-Method": "tools/call", "Mcp-Name": "hold"},
	} {
		conn := s.begin(t, body, sent)
		await(t, s.entered, "the call")
		conn.Close()
		await(t, s.cancelled, "its cancellation")
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	held := make(chan string)
	for _, era := range eras {
		session := s.connect(t, era, "", nil)
		go func() { held <- call(session, "hold") }()
		await(t, s.entered, "the call")
	}
	asked := make(chan struct{})
	unanswered := make(chan string)
	silent := s.connect(t, legacy, "", answering(func(ctx context.Context) bool {
		close(asked)
		select {
		case <-ctx.Done():
		case <-s.release:
		}
		return false
	}))
	go func() { unanswered <- call(silent, "ask", "content", "x") }()
	await(t, asked, "the question")

	s.signal()
	if got := <-unanswered; s.note(t) != "hello" || !strings.HasPrefix(got, "Refused (approval)") {
		t.Errorf("a call with an open question got %q", got)
	}
	for conn, err := net.Dial("tcp", s.address()); err == nil; conn, err = net.Dial("tcp", s.address()) {
		conn.Close()
		time.Sleep(time.Millisecond)
	}
	close(s.release)
	for range eras {
		if got := <-held; got != "released" {
			t.Errorf("a call in flight got %q", got)
		}
	}
	if err := s.wait(); err != nil || strings.Contains(s.log.String(), "unanswered") {
		t.Errorf("%v, with the log %s", err, &s.log)
	}
}

func TestNoStreamStands(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	if got := s.send(t, http.MethodGet, "/mcp", nil, s.open(t, "")); got.status != 405 {
		t.Errorf("GET: %+v", got)
	}
	listen := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},%s}}`, modernMeta)
	conn := s.begin(t, listen, headers{"Mcp-Protocol-Version": modern, "Mcp-Method": "subscriptions/listen", "Connection": "close"})
	if got := untilClosed(t, conn); !strings.Contains(got, `"result"`) {
		t.Errorf("listen: %s", got)
	}
}

// untilClosed returns what the server sent before it ended the connection.
func untilClosed(t *testing.T, conn net.Conn) string {
	t.Helper()
	if err := conn.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
