package remote_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/remote"
	"github.com/fencegen/fencegen/templates/fence/remote/oidc"
)

func tightService(t *testing.T, config policy.HTTP, bounds remote.Tight) *service {
	t.Helper()
	s := newService(t, config)
	s.HTTP = bounds.Serve(oidc.New)
	return s
}

func TestSessionOfAnotherUser(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := newService(t, i.config()).start(t)
	ann := s.open(t, i.token(t, nil))
	for token, want := range map[string]int{"": 401, i.token(t, claims{"sub": "bob"}): 403, i.token(t, claims{"sub": "Ann"}): 403} {
		sent := bearer(token)
		sent["Mcp-Session-Id"] = ann["Mcp-Session-Id"]
		for _, method := range []string{http.MethodPost, http.MethodDelete} {
			if got := s.send(t, method, "/mcp", strings.NewReader(ping), sent); got.status != want {
				t.Errorf("%s: got %+v, want %d", method, got, want)
			}
		}
	}
	if got := s.post(t, ping, ann); got.status != 200 {
		t.Errorf("its own user: %+v", got)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestSessionsAreCounted(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := tightService(t, i.config(), remote.Tight{Sessions: 3, SessionsPerUser: 2}).start(t)
	ann := i.token(t, nil)
	eve := i.token(t, claims{"sub": "eve"})
	busy := s.open(t, ann)
	s.begin(t, callOf("hold", `{"path":"note"}`), busy)
	await(t, s.entered, "the call")
	idle := s.open(t, ann)
	newest := s.open(t, ann)
	eventually(t, "the idle session to end", func() bool { return s.post(t, ping, idle).status == 404 })

	bob := s.open(t, i.token(t, claims{"sub": "bob"}))
	if got := s.post(t, initialize, bearer(eve)); !strings.Contains(got.body, "too many sessions") {
		t.Errorf("a fourth session: %+v", got)
	}
	for name, session := range map[string]headers{"busy": busy, "newest": newest, "bob's": bob} {
		if got := s.post(t, ping, session); got.status != 200 {
			t.Errorf("%s: %+v", name, got)
		}
	}
	s.send(t, http.MethodDelete, "/mcp", nil, bob)
	eventually(t, "room", func() bool { return strings.Contains(s.post(t, initialize, bearer(eve)).body, `"result"`) })
}

func TestSessionsExpire(t *testing.T) {
	t.Parallel()
	s := tightService(t, policy.HTTP{}, remote.Tight{SessionTime: time.Millisecond}).start(t)
	session := s.open(t, "")
	eventually(t, "the session to expire", func() bool { return s.post(t, ping, session).status == 404 })
}

func TestRequestSize(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{})
	s.Policy.Limits.MaxRequest = 100 * policy.KiB
	session := s.start(t).open(t, "")
	padded := func(message string, size int) io.Reader {
		return strings.NewReader(message + strings.Repeat(" ", size-len(message)))
	}
	nested := func(levels int) io.Reader {
		return strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":"deep%d","method":"ping","x":%s%s}`, levels, strings.Repeat("[", levels-1), strings.Repeat("]", levels-1)))
	}
	chunked := io.MultiReader
	for name, tt := range map[string]struct {
		body io.Reader
		sent headers
		want int
	}{
		"at the limit":          {padded(ping, 100<<10), session, 200},
		"over":                  {padded(ping, 100<<10+1), session, 413},
		"chunked":               {chunked(padded(ping, 100<<10)), session, 200},
		"chunked, over":         {chunked(padded(ping, 100<<10+1)), session, 413},
		"modern, over":          {chunked(padded(ping, 100<<10+1)), headers{"Mcp-Protocol-Version": modern}, 413},
		"a large first message": {chunked(padded(initialize, 70<<10)), nil, 413},
		"headers":               {strings.NewReader(initialize), headers{"X-Padding": strings.Repeat("x", 40<<10)}, 431},
		"100 levels":            {nested(100), session, 200},
		"101 levels":            {nested(101), session, 400},
		"not JSON":              {strings.NewReader("{"), session, 400},
	} {
		if got := s.send(t, http.MethodPost, "/mcp", tt.body, tt.sent); got.status != tt.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// A proxy often asks to close the connection. If the server closes it at once
// with a body unread, the system resets it, and the reason can be lost.
func TestARefusalEndsWithoutAReset(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	for name, tt := range map[string]struct {
		path, host string
		length     int
		want       string
	}{
		"too large":    {"/mcp", "localhost", 1 << 30, "HTTP/1.1 413 "},
		"foreign host": {"/mcp", "other.example", 32 << 10, "HTTP/1.1 403 "},
		"unknown path": {"/other", "localhost", 32 << 10, "HTTP/1.1 404 "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const head = "POST %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n"
			request := fmt.Sprintf(head, tt.path, tt.host, tt.length) + strings.Repeat(" ", 32<<10)
			conn := s.dial(t)
			if _, err := io.WriteString(conn, request); err != nil {
				t.Fatal(err)
			}
			if got := untilClosed(t, conn); !strings.HasPrefix(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestLargeBodiesTakeTurns(t *testing.T) {
	t.Parallel()
	s := tightService(t, policy.HTTP{}, remote.Tight{MemoryTime: 100 * time.Millisecond})
	s.Policy.Limits.Concurrency = 1
	session := s.start(t).open(t, "")
	padding := strings.Repeat(" ", 65<<10)
	s.begin(t, callOf("hold", `{"path":"note"}`)+padding, session)
	await(t, s.entered, "the call")
	small := s.send(t, http.MethodPost, "/mcp", io.MultiReader(strings.NewReader(ping)), session)
	if large := s.post(t, ping+padding, session); large.status != 503 || small.status != 200 {
		t.Errorf("large: %+v, small: %+v", large, small)
	}
	close(s.release)
	eventually(t, "a turn", func() bool { return s.post(t, ping+padding, session).status == 200 })
}

// With room for one connection, the probe is answered only once the slow client is gone.
func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	const head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: */*\r\n"
	read := callOf("read", `{"path":"note"},`+modernMeta)
	for name, text := range map[string]string{
		"silent":      "",
		"slow header": head,
		"slow body":   head + "Content-Length: 100\r\n\r\n{",
		"not reading": fmt.Sprintf("%sMcp-Protocol-Version: %s\r\nMcp-Method: tools/call\r\nMcp-Name: read\r\nContent-Length: %d\r\n\r\n%s", head, modern, len(read), read),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := tightService(t, policy.HTTP{}, remote.Tight{Connections: 1, HeaderTime: 500 * time.Millisecond, TransferTime: 500 * time.Millisecond})
			s.Tools["read"] = guard.Plain(func(context.Context, *guard.Call) (guard.Result, error) {
				return guard.Text(strings.Repeat("x", 16<<20) + "the end"), nil
			})
			s.client.Timeout = time.Minute
			conn := s.start(t).dial(t)
			if _, err := io.WriteString(conn, text); err != nil {
				t.Fatal(err)
			}
			s.send(t, http.MethodGet, "/healthz", nil, nil)
			if got := untilClosed(t, conn); strings.Contains(got, "the end") || strings.Contains(got, "xxx") != (name == "not reading") {
				t.Errorf("got %d bytes: %.200s", len(got), got)
			}
		})
	}
}

func TestACallOutlastsTheTransferTime(t *testing.T) {
	t.Parallel()
	const transfer = 500 * time.Millisecond
	s := tightService(t, policy.HTTP{}, remote.Tight{TransferTime: transfer}).start(t)
	go func() {
		<-s.entered
		time.Sleep(2 * transfer)
		close(s.release)
	}()
	if got := call(s.connect(t, modern, "", nil), "hold"); got != "released" {
		t.Error(got)
	}
}
