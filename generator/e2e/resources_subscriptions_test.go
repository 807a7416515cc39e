//go:build linux

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// updates has the URIs of the notifications that a client gets.
type updates chan string

func notified(l *launch) updates {
	received := make(updates, 100)
	l.client.ResourceUpdatedHandler = func(_ context.Context, request *mcp.ResourceUpdatedNotificationRequest) {
		received <- request.Params.URI
	}
	return received
}

func (u updates) expectNext(t *testing.T, uri string) {
	t.Helper()
	select {
	case got := <-u:
		expectSame(t, "the updated URI", got, uri)
	case <-time.After(time.Minute):
		t.Fatalf("%s was not reported", uri)
	}
}

// expectNone waits for two polls.
func (u updates) expectNone(t *testing.T) {
	t.Helper()
	select {
	case got := <-u:
		t.Errorf("%s was reported", got)
	case <-time.After(2500 * time.Millisecond):
	}
}

// replaceFile changes a file in one step, so that one change is seen.
func replaceFile(t *testing.T, l launch, name, content string) {
	t.Helper()
	plant(t, l.dir, "next", content)
	must(t, os.Rename(filepath.Join(l.dir, "next"), filepath.Join(l.dir, name)))
}

// subscribe returns once the server has the subscription, which the SDK's modern client does not wait for.
func subscribe(t *testing.T, l launch, s *server, uri string) {
	t.Helper()
	must(t, s.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
	for start := time.Now(); !strings.Contains(contentOf(t, l.dir, "audit.jsonl"), uri); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("the subscription to %s was not logged", uri)
		}
	}
}

func TestASubscriberHearsOfChanges(t *testing.T) {
	onEachTransport(t, func(t *testing.T, transport, protocol string) {
		l := offersLaunch(t, "", "docs/a.md", "first", "docs/b.md", "other", "docs/secret.md", "denied")
		l.protocol = protocol
		received := notified(&l)
		s := startObserved(t, l, transport, serviceToken(t, "ann"))
		expectSame(t, "the capability", s.InitializeResult().Capabilities.Resources, &mcp.ResourceCapabilities{Subscribe: true})
		subscribe(t, l, s.server, "notes:///a.md")
		subscribe(t, l, s.server, "notes:///new.md")

		replaceFile(t, l, "docs/a.md", "later")
		received.expectNext(t, "notes:///a.md")
		replaceFile(t, l, "docs/new.md", "appears")
		received.expectNext(t, "notes:///new.md")
		must(t, os.Remove(filepath.Join(l.dir, "docs/new.md")))
		received.expectNext(t, "notes:///new.md")

		// Nothing is told of a file that the name now leads to, of another file, or after unsubscribing.
		must(t, s.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: "notes:///a.md"}))
		must(t, os.Symlink("secret.md", filepath.Join(l.dir, "docs/new.md")))
		received.expectNone(t)
		for _, name := range []string{"docs/a.md", "docs/b.md", "docs/secret.md"} {
			replaceFile(t, l, name, "changed again")
		}
		received.expectNone(t)

		// An open subscription does not keep the server from stopping.
		if s.listening != nil {
			s.listening.terminate()
		}
	})
}

func TestSubscriptionsAreAdmittedAndBounded(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "", "docs/folder.md/a", "")
	s := l.listen(t)
	lastLine := func() string {
		lines := offerLines(t, l)
		return lines[len(lines)-1]
	}
	ann := s.connect(legacy, serviceToken(t, "ann"))
	subscribeTo := func(client *server, uri string) error {
		return client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri})
	}
	for _, uri := range []string{"notes:///secret.md", "notes:///a.txt", "notes:///folder.md", "other:///a.md"} {
		expect(t, problemOf(t, subscribeTo(ann, uri)).Message, "Refused (path): ")
	}
	for i := range 256 {
		must(t, subscribeTo(ann, fmt.Sprintf("notes:///%d.md", i)))
	}
	must(t, subscribeTo(ann, "notes:///0.md"))
	again := s.connect(legacy, serviceToken(t, "ann"))
	expect(t, problemOf(t, subscribeTo(again, "notes:///more.md")).Message, "Refused (limit): ")
	expectSame(t, "the log", lastLine(), "ann resource subscribes [notes:///more.md] refused limit")
	must(t, subscribeTo(s.connect(legacy, serviceToken(t, "bob")), "notes:///more.md"))

	must(t, ann.Close())
	s.until("the session's subscriptions to end", func() bool { return subscribeTo(again, "notes:///more.md") == nil })

	many := strings.Repeat(`"notes:///a.md",`, 1000) + `"notes:///a.md"`
	expect(t, s.ask(serviceToken(t, "bob"), "subscriptions/listen", "", `"notifications":{"resourceSubscriptions":[`+many+`]}`).body, "{", "Refused (limit): ")
	expectSame(t, "the log of a listen", lastLine(), "bob resource subscribes [] refused limit")
}

// The server stops reading while its open requests hold too much memory, and a listen ends only through what it reads.
func TestLargeListensDoNotStopTheInput(t *testing.T) {
	t.Parallel()
	s := startRaw(t, offersLaunch(t, ""), nil)
	listen := func(id int, padding string) string {
		s.send(1, func(int) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"subscriptions/listen","params":{%s,"padding":%q,`+
				`"notifications":{"resourceSubscriptions":["notes:///a.md"]}}}`, id, rawMeta, padding)
		})
		return s.read()
	}
	padding := strings.Repeat("a", 500_000)
	expect(t, listen(0, padding), "{", "acknowledged")
	expect(t, listen(1, padding), "{", "Refused (limit): ")
	for id := 2; id <= 256; id++ {
		expect(t, listen(id, ""), "{", "acknowledged")
	}
}

func TestAListenEndsWithTheInput(t *testing.T) {
	t.Parallel()
	s := startRaw(t, offersLaunch(t, ""), nil)
	s.send(1, func(int) string {
		return `{"jsonrpc":"2.0","id":"one","method":"subscriptions/listen","params":{` + rawMeta +
			`,"notifications":{"toolsListChanged":true,"resourceSubscriptions":["notes:///a.md"]}}}`
	})
	expect(t, s.read(), "{", "notifications/subscriptions/acknowledged", `subscriptionId":"one"`, `"notifications":{"resourceSubscriptions":["notes:///a.md"]}`)
	must(t, s.stdin.Close())
	expect(t, s.read(), `{"jsonrpc":"2.0","id":"one","result":`, `subscriptionId":"one"`)
	must(t, s.command.Wait())
}

func TestOpenStreamsAreBounded(t *testing.T) {
	t.Parallel()
	s := offersLaunch(t, "").listen(t)
	// open returns the first line of a reply, and leaves its connection open.
	open := func(method, body string, header http.Header) string {
		request, err := http.NewRequestWithContext(t.Context(), method, s.url, strings.NewReader(body))
		must(t, err)
		request.Header = header
		header.Set("Content-Type", "application/json")
		header.Set("Accept", "application/json, text/event-stream")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		t.Cleanup(func() { response.Body.Close() })
		line, _ := bufio.NewReader(response.Body).ReadString('\n') // An error of JSON-RPC may have no line end.
		return line
	}
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{` + rawMeta + `,"notifications":{"resourceSubscriptions":["notes:///a.md"]}}}`
	for i := range 1025 {
		token := serviceToken(t, fmt.Sprint("user", i%16))
		bearer := []string{"Bearer " + token}
		stream := open(http.MethodGet, "", http.Header{"Authorization": bearer, "Mcp-Session-Id": {openSession(s, token)}})
		if i < 1024 {
			expect(t, stream, ": ok")
			open(http.MethodPost, listen, http.Header{"Authorization": bearer, "Mcp-Protocol-Version": {modern}, "Mcp-Method": {"subscriptions/listen"}})
			continue
		}
		expect(t, stream, "", "too many streams")
		expect(t, s.ask(token, "subscriptions/listen", "", `"notifications":{}`).body, "", "Refused (limit): too many clients are listening")
	}
}

// openSession returns the id of a new session of the older revision.
func openSession(s *service, token string) string {
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"` + legacy + `","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`
	return s.send(http.MethodPost, "/mcp", initialize, "Authorization", "Bearer "+token).header.Get("Mcp-Session-Id")
}

// rawSession opens a session of the older revision, and returns a function that makes a request in it.
func rawSession(s *service, token string) func(token, method, body string) serviceReply {
	session := openSession(s, token)
	return func(token, method, body string) serviceReply {
		return s.send(method, "/mcp", body, "Authorization", "Bearer "+token, "Mcp-Protocol-Version", legacy, "Mcp-Session-Id", session)
	}
}

// openStream opens the stream of a session. The headers are pairs of a name and a value.
func openStream(s *service, headers []string) updates {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url, nil)
	must(s.t, err)
	request.Header.Set("Accept", "text/event-stream")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	received := make(updates, 100)
	go func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if _, rest, hasURI := strings.Cut(lines.Text(), `"uri":"`); hasURI {
				received <- strings.TrimSuffix(rest, `"}}`)
			}
		}
	}()
	return received
}

func TestSubscriptionsEndWithTheToken(t *testing.T) {
	t.Parallel()
	const subscribeToA = `{"jsonrpc":"2.0","id":2,"method":"resources/subscribe","params":{"uri":"scoped:///a.txt"}}`
	const listTemplates = `{"jsonrpc":"2.0","id":3,"method":"resources/templates/list"}`
	const briefTime = 8 * time.Second
	// A request with one of these tokens returns only because the token ends.
	brief := func(t *testing.T, scope string) string {
		return serviceClaims{"scope": scope, "exp": time.Now().Add(briefTime).Unix()}.token(t)
	}
	t.Run("listen", func(t *testing.T) {
		t.Parallel()
		s := offersLaunch(t, "").listen(t)
		reply := s.ask(brief(t, "docs:read"), "subscriptions/listen", "", `"notifications":{"resourceSubscriptions":["scoped:///a.txt"]}`)
		expect(t, reply.body, "event: message", "acknowledged", `"resultType":"complete"`)
	})
	t.Run("expired", func(t *testing.T) {
		t.Parallel()
		l := offersLaunch(t, "", "docs/a.txt", "first")
		s := l.listen(t)
		lasting := serviceClaims{"scope": "docs:read"}.token(t)
		session := openSession(s, lasting)
		headers := func(token string) []string {
			return []string{"Authorization", "Bearer " + token, "Mcp-Protocol-Version", legacy, "Mcp-Session-Id", session}
		}
		received := openStream(s, headers(lasting))
		expect(t, s.send(http.MethodPost, "/mcp", subscribeToA, headers(brief(t, "docs:read"))...).body, "", `"result":{}`)
		time.Sleep(briefTime)
		replaceFile(t, l, "docs/a.txt", "later")
		received.expectNone(t)
		// A request for anything renews the token.
		s.send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":3,"method":"prompts/list"}`, headers(lasting)...)
		received.expectNext(t, "scoped:///a.txt")
	})
	for name, tt := range map[string]struct {
		// renewal has the scope of a lasting token, with which the client makes one more request.
		renewal string
		// stream has the scope of the token that opens the last stream, after the first token has ended.
		stream     string
		isReported bool
	}{
		"renewed":                {renewal: "docs:read", stream: "docs:read", isReported: true},
		"narrowed":               {renewal: "other", stream: "docs:read"},
		"renewed by the stream":  {stream: "docs:read", isReported: true},
		"narrowed by the stream": {renewal: "docs:read", stream: "other"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := offersLaunch(t, "", "docs/a.txt", "first")
			s := l.listen(t)
			first := brief(t, "docs:read")
			request := rawSession(s, first)
			expect(t, request(first, http.MethodPost, subscribeToA).body, "", `"result":{}`)
			expectSame(t, "the status of the stream", request(first, http.MethodGet, "").status, http.StatusOK)
			// A poll finds that the token has ended.
			time.Sleep(1500 * time.Millisecond)
			if tt.renewal != "" {
				request(serviceClaims{"scope": tt.renewal}.token(t), http.MethodPost, listTemplates)
			}
			// This token lacks the scope, so the subscription would end if it took the place of ann's.
			expectSame(t, "another user's stream", request(serviceToken(t, "bob"), http.MethodGet, "").status, http.StatusForbidden)

			// No stream is open at the time of this change.
			replaceFile(t, l, "docs/a.txt", "later")
			time.Sleep(1500 * time.Millisecond)
			stream := request(brief(t, tt.stream), http.MethodGet, "").body
			expectSame(t, "whether the change is reported in "+stream, strings.Contains(stream, "scoped:///a.txt"), tt.isReported)
		})
	}
}

func TestReplicasHaveSubscriptionsOnlyInTheModernRevision(t *testing.T) {
	t.Parallel()
	dsn := serviceDatabase(t).String()
	l := offersLaunch(t, offersHTTP(`state "postgres" { dsn_env = "STATE_DSN" }`), "docs/a.md", "first")
	l.env = slices.Concat(l.env, []string{"STATE_DSN=" + dsn})
	received := notified(&l)
	s := startObserved(t, l, "tcp", serviceToken(t, "ann"))
	subscribe(t, l, s.server, "notes:///a.md")
	replaceFile(t, l, "docs/a.md", "later")
	received.expectNext(t, "notes:///a.md")

	older := s.listening.connect(legacy, serviceToken(t, "ann"))
	expectSame(t, "the capability", older.InitializeResult().Capabilities.Resources, &mcp.ResourceCapabilities{})
	expectSame(t, "a read", older.readURI("notes:///a.md"), "later")
	err := older.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "notes:///a.md"})
	expectSame(t, "the code", problemOf(t, err).Code, jsonrpc.CodeMethodNotFound)
}
