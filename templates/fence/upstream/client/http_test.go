package client

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

// intercept lets the mock open a connection, and gives calls and GETs to the handler. The first call has the id 2.
func intercept(handler http.HandlerFunc) http.HandlerFunc {
	mock := upstreamtest.New(upstreamtest.Options{})
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if r.Method == http.MethodGet || strings.Contains(string(body), "tools/call") {
			handler(w, r)
			return
		}
		mock.ServeHTTP(w, r)
	}
}

func respond(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestBodies(t *testing.T) {
	const whole = `{"jsonrpc":"2.0","id":2,"result":{"a":"b c"}}`
	const pretty = "{\r\n  \"jsonrpc\": \"2.0\",\r\n  \"id\": 2,\r\n  \"result\": {\r\n    \"a\": \"b c\"\r\n  }\r\n}"
	events := func(body string) http.HandlerFunc { return respond(200, "text/event-stream; charset=utf-8", body) }
	for name, handler := range map[string]http.HandlerFunc{
		"pretty JSON":     respond(200, "Application/JSON; charset=utf-8", "\uFEFF"+pretty+"\r\n"),
		"lines with CRLF": events("data: " + strings.ReplaceAll(pretty, "\n", "\ndata: ") + "\r\n\r\n"),
		"lines with CR":   events("data:" + strings.ReplaceAll(pretty, "\n", "data:") + "\r\r"),
		"many lines":      events("data:" + whole + strings.Repeat("\ndata:", 300_000) + "\n\n"),
		"comments":        events(": hello\n\nid: 1\ndata\n\n:" + strings.Repeat("x", 100_000) + "\ndata: " + whole + "\n: again\n\n"),
		"BOM":             events("\uFEFFdata: " + whole + "\n\n"),
		"other event":     events("data: " + answer(2, "{}") + "event: other\n\ndata: " + whole + "\n\n"),
		"no blank line":   events("data: " + whole),
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t, connectHTTP(t, intercept(handler), Options{}))
			wantResult(t, <-start(testContext(t), c, Call{Name: "tool"}), `{"a":"b c"}`)
		})
	}
}

func endless(contentType, start, piece string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Encoding", "gzip")
		zipped := must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		_, err := io.WriteString(zipped, start)
		for pieces := []byte(strings.Repeat(piece, 10_000)); err == nil; {
			_, err = zipped.Write(pieces)
		}
	}
}

func hijack(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		socket, _, _ := http.NewResponseController(w).Hijack()
		defer socket.Close()
		_, _ = io.WriteString(socket, response)
	}
}

func TestFailedResponses(t *testing.T) {
	const good = `{"jsonrpc":"2.0","id":2,"result":{}}`
	elsewhere := serveHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	for _, test := range []struct {
		name    string
		handler http.HandlerFunc
		want    string
	}{
		{name: "401", handler: respond(401, "text/plain", "PRIVATE"), want: "did not accept the token"},
		{name: "403", handler: respond(403, "text/plain", "PRIVATE"), want: "did not accept the token"},
		{name: "404 with no session", handler: respond(404, "text/plain", "PRIVATE"), want: "HTTP 404"},
		{name: "500 with a result", handler: respond(500, "application/json", good), want: "HTTP 500"},
		{name: "400 with an error", handler: respond(400, "application/json", `{"jsonrpc":"2.0","id":2,"error":{"code":-32020,"message":"PRIVATE"}}`), want: "error -32020"},
		{name: "redirect", handler: http.RedirectHandler(elsewhere+"?PRIVATE", http.StatusTemporaryRedirect).ServeHTTP, want: "redirect"},
		{name: "web page", handler: respond(200, "text/PRIVATE", "PRIVATE"), want: "neither JSON"},
		{name: "202", handler: respond(202, "text/plain", ""), want: "without an answer"},
		{name: "other id", handler: respond(200, "application/json", answer(7, "{}")), want: "without an answer"},
		{name: "empty stream", handler: respond(200, eventStream, "id: 1\n\n"), want: "without an answer"},
		{name: "endless JSON", handler: endless("application/json", "", "    "), want: "more than 16MiB"},
		{name: "endless data", handler: endless(eventStream, "", "data: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n"), want: "more than 16MiB"},
		{name: "endless comment", handler: endless(eventStream, ":", "xxxx"), want: "more than 16MiB"},
		{name: "endless comments", handler: endless(eventStream, "", ":\n"), want: "flooded"},
		{name: "not HTTP", handler: hijack("PRIVATE\r\n\r\n"), want: "not valid HTTP"},
		{name: "cut off", handler: hijack("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{"), want: "cut off"},
		{name: "long header", handler: respond(200, "application/json; a="+strings.Repeat("x", 100_000), good), want: "not valid HTTP"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := OverHTTP(serveHTTP(t, intercept(test.handler))+"?key=PRIVATE", "PRIVATE", Options{})
			defer c.Close()
			_, err := call(t, open(t, c), "tool", "")
			wantTaken(t, err)
			if !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "PRIVATE") || c.Err() != nil {
				t.Errorf("got %q, and the connection's error is %v", err, c.Err())
			}
		})
	}
}

func TestFailureToConnect(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	plain := serveHTTP(t, http.NotFoundHandler())
	for _, test := range []struct {
		url   string
		token string
		want  error
	}{
		{url: secure.URL, want: errCertificate},
		{url: strings.Replace(plain, "http:", "https:", 1), want: errNotTLS},
		{url: plain + "/%zz", want: errURL},
		{url: plain, token: "PRIVATE\r\nX: y", want: errTokenText},
	} {
		logged := &testLog{}
		c := OverHTTP(test.url+"?key=PRIVATE", test.token, Options{Log: logged.logger()})
		err := c.Open(testContext(t))
		c.Close()
		if !errors.Is(err, test.want) || !errors.Is(err, ErrNotSent) || strings.Contains(err.Error()+logged.String(), "PRIVATE") {
			t.Errorf("got %v, want %v; the log is %s", err, test.want, logged)
		}
	}
}

func TestSession(t *testing.T) {
	mock := upstreamtest.New(upstreamtest.Options{Token: "token", Revision: "2025-06-18"})
	seen := &testLog{}
	url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(seen, r.Method, r.Header["Mcp-Protocol-Version"], len(r.Header["Mcp-Session-Id"]), r.Header["Mcp-Method"])
		mock.ServeHTTP(w, r)
	}))
	c := open(t, OverHTTP(url, "token", Options{Revision: LastWithSessions}))
	textOf(t, c, "count", "")
	c.Close()
	c.Close()
	const want = "POST [] 0 []\nPOST [2025-06-18] 1 []\nPOST [2025-06-18] 1 []\nDELETE [2025-06-18] 1 []\n"
	if seen.String() != want || mock.Sessions() != 0 {
		t.Errorf("%d sessions are left after:\n%s", mock.Sessions(), seen)
	}
}

func TestSessionGone(t *testing.T) {
	mock := upstreamtest.New(upstreamtest.Options{})
	c := open(t, connectHTTP(t, mock, Options{Revision: LastWithSessions}))
	running := startUntilProgress(testContext(t), t, c, "hang", "")
	mock.ForgetSessions()
	_, err := call(t, c, "count", "")
	wantError(t, err, ErrSessionGone)
	wantEnded(t, c, errSessionEnded)
	c.Close()
	wantTaken(t, (<-running).err)
}

func TestBadRequestEndsASession(t *testing.T) {
	c := open(t, connectHTTP(t, intercept(respond(400, "text/plain", "no session")), Options{Revision: LastWithSessions}))
	_, err := call(t, c, "tool", "")
	wantTaken(t, err)
	wantEnded(t, c, errSessionRefused)
}

func TestCloseDoesNotWaitForEver(t *testing.T) {
	mock := upstreamtest.New(upstreamtest.Options{})
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			<-r.Context().Done()
		}
		mock.ServeHTTP(w, r)
	}
	open(t, connectHTTP(t, http.HandlerFunc(handler), Options{Revision: LastWithSessions})).Close()
}

func TestCancellationSurvivesClose(t *testing.T) {
	c, mock := route{revision: LastWithSessions, http: true}.connect(t, upstreamtest.Options{})
	ctx, cancel := context.WithCancel(testContext(t))
	running := startUntilProgress(ctx, t, open(t, c), "hang", "")
	cancel()
	<-running
	c.Close()
	eventually(t, "the call was cancelled", func() bool { return len(mock.Cancelled()) == 1 })
}

func TestResumption(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		var posts atomic.Int32
		handler := func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-Id") == "first" {
				respond(status, eventStream, "data: "+answer(2, "{}")+"\n")(w, r)
				return
			}
			posts.Add(1)
			respond(200, eventStream, "id: first\nretry: 1\ndata:\n\nid: unfinished\ndata: {")(w, r)
		}
		c := open(t, connectHTTP(t, intercept(handler), Options{Revision: LastWithSessions}))
		got := <-start(testContext(t), c, Call{Name: "tool"})
		if status == http.StatusOK {
			wantResult(t, got, "{}")
		} else {
			wantTaken(t, got.err)
		}
		if posts.Load() != 1 {
			t.Errorf("the call was sent %d times", posts.Load())
		}
	}
}

func TestConnectionsAreReused(t *testing.T) {
	const calls = 200
	for _, asJSON := range []bool{false, true} {
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(upstreamtest.New(upstreamtest.Options{JSON: asJSON}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		c := open(t, OverHTTP(server.URL, "", Options{}))
		for range calls {
			ctx, cancel := context.WithCancel(context.Background())
			must(c.Call(ctx, Call{Name: "count"}))
			cancel()
		}
		c.Close()
		server.Close()
		if connections.Load() > calls/4 {
			t.Errorf("%d calls took %d connections", calls, connections.Load())
		}
	}
}

func TestHTTP2(t *testing.T) {
	mock := upstreamtest.New(upstreamtest.Options{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			t.Errorf("the protocol is %s", r.Proto)
		}
		mock.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	for _, revision := range []string{Modern, LastWithSessions} {
		c := OverHTTP(server.URL, "", Options{Revision: revision})
		c.transport.(*web).network.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		_, err := call(t, open(t, c), "crash", "")
		wantTaken(t, err)
		if got := textOf(t, c, "echo", `{"text":"a"}`); got != "a" {
			t.Errorf("got %q", got)
		}
		c.Close()
	}
	if count := strings.Count(strings.Join(mock.Received(), ""), `"crash"`); count != 2 {
		t.Errorf("two calls were sent %d times", count)
	}
}

// The encodings are the examples of the specification.
func TestRoutingHeaders(t *testing.T) {
	const schema = `{"properties":{"any":true,"a":{"x-mcp-header":"A"},"again":{"x-mcp-header":"a"},"bad":{"x-mcp-header":"B: c"}}}`
	headers := func(name, arguments string) (http.Header, error) {
		header := http.Header{}
		call := Call{Name: name, Arguments: []byte(arguments), InputSchema: []byte(schema)}
		return header, setRoutingHeaders(header, &request{method: methodCall, call: call})
	}
	for value, want := range map[string]string{
		`"us-west1"`:           "us-west1",
		`"Hello, 世界"`:          "=?base64?SGVsbG8sIOS4lueVjA==?=",
		`" padded "`:           "=?base64?IHBhZGRlZCA=?=",
		`"line1\nline2"`:       "=?base64?bGluZTEKbGluZTI=?=",
		`"=?base64?literal?="`: "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
		`42.0`:                 "42",
		`-7`:                   "-7",
		`true`:                 "true",
	} {
		wanted := http.Header{"Mcp-Method": {"tools/call"}, "Mcp-Name": {"=?base64?IHBhZGRlZCA=?="}, "Mcp-Param-A": {want}}
		if diff := cmp.Diff(wanted, must(headers(" padded ", `{"any":1,"again":null,"a":`+value+`}`))); diff != "" {
			t.Error(diff)
		}
	}
	for arguments, want := range map[string]error{
		`{"a":1.5}`:              errHeaderValue,
		`{"a":9007199254740992}`: errHeaderValue,
		`{"a":[]}`:               errHeaderValue,
		`{"a":1,"again":2}`:      errHeaderName,
		`{"bad":1}`:              errHeaderName,
	} {
		_, err := headers("tool", arguments)
		wantError(t, err, want)
	}
}
