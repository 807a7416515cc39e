package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// recorder is a network that only notes what it is asked. It holds nothing that could open a connection or look up a name.
type recorder struct {
	mu       sync.Mutex
	resolved []string
	dialled  []string
}

func (r *recorder) resolve(_ context.Context, name string) ([]netip.Addr, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolved = append(r.resolved, name)
	address := public
	if name == "private.test" {
		address = "192.0.2.9"
	}
	return []netip.Addr{netip.MustParseAddr(address)}, nil
}

func (r *recorder) dial(_ context.Context, address netip.AddrPort) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialled = append(r.dialled, address.String())
	return nil, errors.New("this network only records")
}

// scriptedClient is a connection in memory that sends a text, and drops the reply.
type scriptedClient struct {
	io.Reader
	close func()
}

func (scriptedClient) Write(p []byte) (int, error)      { return len(p), nil }
func (scriptedClient) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (scriptedClient) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (scriptedClient) SetDeadline(time.Time) error      { return nil }
func (scriptedClient) SetReadDeadline(time.Time) error  { return nil }
func (scriptedClient) SetWriteDeadline(time.Time) error { return nil }

func (c scriptedClient) Close() error {
	c.close()
	return nil
}

// queueListener accepts the connections in a closed channel.
type queueListener chan net.Conn

func (queueListener) Addr() net.Addr { return &net.TCPAddr{} }
func (queueListener) Close() error   { return nil }

func (l queueListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// serveText has the proxy serve one client that sends the text, and returns the refusals.
func serveText(t *testing.T, rules *Rules, text string) []Refusal {
	closed := make(chan struct{})
	listener := make(queueListener, 1)
	listener <- scriptedClient{Reader: strings.NewReader(text), close: sync.OnceFunc(func() { close(closed) })}
	close(listener)
	session := rules.Serve([]net.Listener{listener})
	receive(t, closed)
	return session.Close()
}

// hostOf returns the host and the port that net/url finds, with the host in the spelling of a list.
func hostOf(uri *url.URL) (name string, port int) {
	name = strings.ToLower(strings.TrimSuffix(uri.Hostname(), "."))
	if address, err := netip.ParseAddr(name); err == nil {
		name = address.String()
	}
	port, err := strconv.Atoi(uri.Port())
	switch {
	case err == nil:
		return name, port
	case uri.Scheme == "https":
		return name, 443
	}
	return name, 80
}

// FuzzRequest sends any bytes to the proxy. It may look up and dial only the host that the request names, and only if that is listed.
func FuzzRequest(f *testing.F) {
	hosts := []string{listed, "private.test", "*.wild.test:8443", "192.0.2.1:22", "[2001:db8::1]:443"}
	onList := regexp.MustCompile(`^((listed|private)\.test:(80|443)|([a-z0-9_-]+\.)+wild\.test:8443|192\.0\.2\.1:22|\[2001:db8::1\]:443)$`)
	for _, hostPort := range []string{
		listed, "LISTED.test.:443", listed + ":22", other + ":80", "private.test:80", "a.b.wild.test:8443", "wild.test:8443", "awild.test:8443",
		"192.0.2.1:22", "192.0.2.1:80", "[2001:DB8:0::1]:443", listed + "@" + other, "l%69sted.test:80", "listed\u3002test:80",
	} {
		f.Add(connectTo(hostPort))
		f.Add(get("http://" + hostPort + "/a?b"))
	}
	f.Add(get("/"))
	f.Add("POST https://" + listed + " HTTP/1.1\r\nHost: " + other + "\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n" + connectTo(other+":443"))
	f.Fuzz(func(t *testing.T, text string) {
		network := &recorder{}
		rules, err := New(hosts, Network{Resolve: network.resolve, Dial: network.dial})
		must(t, err)
		for _, refusal := range serveText(t, rules, text) {
			if strings.ContainsFunc(refusal.Host, func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Errorf("a refusal names %q", refusal.Host)
			}
		}
		if len(network.resolved) == 0 && len(network.dialled) == 0 {
			return
		}
		// No dial succeeds, so the proxy ends the connection after its first request.
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		must(t, err)
		name, port := hostOf(request.URL)
		asked := net.JoinHostPort(name, strconv.Itoa(port))
		if !onList.MatchString(asked) {
			t.Fatalf("%s is not listed, and the proxy resolved %q and dialled %q", asked, network.resolved, network.dialled)
		}
		wantResolved := []string{name}
		wantDialled := []string{public + ":" + strconv.Itoa(port)}
		if net.ParseIP(name) != nil {
			wantResolved = nil
			wantDialled = []string{asked}
		}
		if name == "private.test" {
			wantDialled = nil
		}
		if !slices.Equal(network.resolved, wantResolved) || !slices.Equal(network.dialled, wantDialled) {
			t.Errorf("for %s the proxy resolved %q and dialled %q", asked, network.resolved, network.dialled)
		}
	})
}

// FuzzTarget requires that a target which is accepted is the one that net/url finds, and is read back from its own spelling.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{listed, "A_b.Test.:0443", "192.0.2.1:22", "[2001:DB8::0:1]:443", "*.wild.test:80", "0xc0.0.2.1:80", "a@b:1", "\u212a.test:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseTarget(text)
		if err != nil {
			return
		}
		uri, err := url.Parse("http://" + text)
		must(t, err)
		name, port := hostOf(uri)
		if uri.Host != text || got.name != name || int(got.port) != port || strings.Contains(name, "*") {
			t.Errorf("got %s, and net/url finds %q at port %d", got, name, port)
		}
		again, err := parseTarget(got.String())
		if err != nil || again != got {
			t.Errorf("%s is read back as %s: %v", got, again, err)
		}
	})
}

// tlsBytes reads the fields of TLS. A field that goes past the end is cut short.
type tlsBytes []byte

func (b *tlsBytes) take(count int) tlsBytes {
	taken := (*b)[:min(count, len(*b))]
	*b = (*b)[len(taken):]
	return taken
}

// vector takes a field that starts with its length, which has width bytes.
func (b *tlsBytes) vector(width int) tlsBytes {
	length := 0
	for _, digit := range b.take(width) {
		length = length<<8 | int(digit)
	}
	return b.take(length)
}

// namesInHello returns every name that a lenient server could find in the first handshake message.
// It is written by hand because the proxy itself uses crypto/tls.
func namesInHello(stream tlsBytes) []string {
	var handshake tlsBytes
	for len(stream) > 0 {
		kind := stream.take(3)[0]
		content := stream.vector(2)
		if kind == handshakeRecord {
			handshake = append(handshake, content...)
		}
	}
	handshake.take(1) // the type of the message
	hello := handshake.vector(3)
	hello.take(2 + 32) // the version and the random bytes
	hello.vector(1)    // the session
	hello.vector(2)    // the cipher suites
	hello.vector(1)    // the methods of compression
	var names []string
	for extensions := hello.vector(2); len(extensions) > 0; {
		isServerName := string(extensions.take(2)) == "\x00\x00"
		content := extensions.vector(2)
		for list := content.vector(2); isServerName && len(list) > 0; {
			isHostName := list.take(1)[0] == 0
			name := list.vector(2)
			if isHostName {
				names = append(names, string(name))
			}
		}
	}
	return names
}

// FuzzHello requires that a tunnel which is let through loses no byte, and starts with no hello for another name.
func FuzzHello(f *testing.F) {
	for _, name := range []string{listed, "LISTED.test", other, ""} {
		f.Add([]byte(helloFor(name) + "more"))
	}
	f.Add([]byte(fragmented(helloFor(other))))
	f.Add([]byte("\x15\x03\x01\x00\x02\x01\x5a" + helloFor(other)))
	f.Add([]byte("SSH-2.0-client\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		startsTLS := len(sent) > 0 && (sent[0] == handshakeRecord || sent[0] == alertRecord)
		passed, ok := checkTLSName(bufio.NewReader(bytes.NewReader(sent)), target{name: listed, port: 443})
		if !ok {
			if !startsTLS {
				t.Error("a tunnel without TLS is refused")
			}
			return
		}
		if got := readAll(t, passed); got != string(sent) {
			t.Errorf("the host gets %q", got)
		}
		for _, name := range namesInHello(sent) {
			if startsTLS && strings.ToLower(name) != listed {
				t.Errorf("a hello for %q is let through", name)
			}
		}
	})
}
