package proxy

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/proxy/proxytest"
)

const (
	listed = proxytest.Listed
	other  = proxytest.Other
	public = proxytest.Public
	// patience is how long a test waits for what must happen.
	patience = 20 * time.Second
)

// world is one session. Its listeners are on free ports, in place of those inside a sandbox.
type world struct {
	t         *testing.T
	rules     *Rules
	listeners []net.Listener
	session   *Session
}

func newWorld(t *testing.T, network *proxytest.Network, hosts ...string) *world {
	t.Helper()
	return newWorldOn(t, Network{Resolve: network.Resolve, Dial: network.Dial}, hosts...)
}

func newWorldOn(t *testing.T, network Network, hosts ...string) *world {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the proxy serves only sandboxes, which need Linux")
	}
	rules, err := New(hosts, network)
	must(t, err)
	w := &world{t: t, rules: rules}
	for range rules.Listen() {
		w.listeners = append(w.listeners, proxytest.Listen(t))
	}
	w.session = rules.Serve(w.listeners)
	t.Cleanup(func() { w.session.Close() })
	return w
}

// wantRefusals closes the session.
func (w *world) wantRefusals(want ...Refusal) {
	w.t.Helper()
	if got := w.session.Close(); !slices.Equal(got, want) {
		w.t.Errorf("the refusals are %q, want %q", got, want)
	}
}

// client is a connection from the command.
type client struct {
	*net.TCPConn
	t      *testing.T
	reader *bufio.Reader
}

// dial connects to one of the session's listeners. The proxy's own is 0.
func (w *world) dial(listener int) *client {
	w.t.Helper()
	conn, err := net.Dial("tcp", w.listeners[listener].Addr().String())
	must(w.t, err)
	w.t.Cleanup(func() { conn.Close() })
	must(w.t, conn.SetDeadline(time.Now().Add(patience)))
	return &client{TCPConn: conn.(*net.TCPConn), t: w.t, reader: bufio.NewReader(conn)}
}

// tunnel returns a connection on which a CONNECT has succeeded.
func (w *world) tunnel(hostPort string) *client {
	w.t.Helper()
	c := w.dial(0)
	c.send(connectTo(hostPort))
	if status := c.response().Status; status != "200 Connection established" {
		w.t.Fatalf("CONNECT %s: %s", hostPort, status)
	}
	return c
}

func connectTo(hostPort string) string {
	return "CONNECT " + hostPort + " HTTP/1.1\r\nHost: " + listed + "\r\n\r\n"
}

func get(url string) string {
	return "GET " + url + " HTTP/1.1\r\nHost: " + listed + "\r\n\r\n"
}

func (c *client) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *client) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c.TCPConn, text)
	must(c.t, err)
}

// reply is a response whose body has not been read.
type reply struct {
	Status     string
	StatusCode int
	Header     http.Header
	Body       io.Reader
	Close      bool
}

func (c *client) response() reply {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // The body ends with the connection, which the test closes.
	must(c.t, err)
	return reply{Status: response.Status, StatusCode: response.StatusCode, Header: response.Header, Body: response.Body, Close: response.Close}
}

// finalResponse skips "100 Continue".
func (c *client) finalResponse() reply {
	c.t.Helper()
	for {
		if response := c.response(); response.StatusCode != http.StatusContinue {
			return response
		}
	}
}

// ask sends a request, and returns the status and the whole body.
func (c *client) ask(request string) (int, string) {
	c.t.Helper()
	c.send(request)
	response := c.response()
	return response.StatusCode, readAll(c.t, response.Body)
}

// serveTCP has handle serve each connection to addressPort.
func serveTCP(t *testing.T, network *proxytest.Network, addressPort string, handle func(net.Conn)) {
	listener := proxytest.Listen(t)
	network.Route(addressPort, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

// webServer returns a network on which handler serves port 80 of both test names.
func webServer(t *testing.T, handler http.HandlerFunc) *proxytest.Network {
	network := newNetwork()
	listener := proxytest.Listen(t)
	network.Route(public+":80", listener)
	server := &http.Server{Handler: handler}
	t.Cleanup(func() { server.Close() })
	go func() { _ = server.Serve(listener) }()
	return network
}

// newNetwork returns a network on which both test names have the same public address.
func newNetwork() *proxytest.Network {
	network := &proxytest.Network{}
	network.SetName(listed, public)
	network.SetName(other, public)
	return network
}

func sayHost(w http.ResponseWriter, request *http.Request) {
	_, _ = io.WriteString(w, request.Host)
}

// greetThenEcho speaks first, and answers only when the client has stopped sending.
func greetThenEcho(conn net.Conn) {
	_, _ = io.WriteString(conn, "ready\n")
	received, _ := io.ReadAll(conn)
	_, _ = conn.Write(received)
}

func readAll(t *testing.T, reader io.Reader) string {
	t.Helper()
	content, err := io.ReadAll(reader)
	must(t, err)
	return string(content)
}

// wantNext reads as many bytes as want has.
func wantNext(t *testing.T, reader io.Reader, want string) {
	t.Helper()
	if got := readAll(t, io.LimitReader(reader, int64(len(want)))); got != want {
		t.Fatalf("read %q, want %q", got, want)
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
