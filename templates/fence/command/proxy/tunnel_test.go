package proxy

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// wantGreetingAndEcho is the client of greetThenEcho.
func wantGreetingAndEcho(t *testing.T, c *client, text string) {
	t.Helper()
	wantNext(t, c.reader, "ready\n")
	c.send(text)
	must(t, c.CloseWrite())
	if echo := readAll(t, c.reader); echo != text {
		t.Errorf("sent %d bytes, and got %d that differ", len(text), len(echo))
	}
}

func TestTheHostMaySpeakFirstAndTheClientMayStopSending(t *testing.T) {
	network := newNetwork()
	serveTCP(t, network, public+":22", greetThenEcho)
	w := newWorld(t, network, listed+":22")
	for _, text := range []string{"", "x", strings.Repeat("large", 1<<20)} {
		wantGreetingAndEcho(t, w.tunnel(listed+":22"), text)
	}
	w.wantRefusals()
}

func TestTheHostMayStopSending(t *testing.T) {
	network := newNetwork()
	received := make(chan []byte, 1)
	serveTCP(t, network, public+":22", func(conn net.Conn) {
		_ = closeWrite(conn)
		all, _ := io.ReadAll(conn)
		received <- all
	})
	c := newWorld(t, network, listed+":22").tunnel(listed + ":22")
	readAll(t, c.reader)
	c.send("late")
	must(t, c.Close())
	if got := receive(t, received); string(got) != "late" {
		t.Errorf("the host got %q", got)
	}
}

func TestBytesSentWithTheConnectArrive(t *testing.T) {
	network := newNetwork()
	serveTCP(t, network, public+":22", greetThenEcho)
	c := newWorld(t, network, listed+":22").dial(0)
	c.send(connectTo(listed+":22") + "early")
	must(t, c.CloseWrite())
	wantNext(t, c.response().Body, "ready\nearly")
}

// helloRecorder keeps what a TLS client writes, and gives it no answer.
type helloRecorder struct {
	net.Conn
	written bytes.Buffer
}

func (r *helloRecorder) Write(p []byte) (int, error) { return r.written.Write(p) }

func (*helloRecorder) Read([]byte) (int, error) { return 0, io.EOF }

// helloFor returns the first record that a TLS client sends.
func helloFor(name string) string {
	var recorder helloRecorder
	_ = tls.Client(&recorder, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	return recorder.written.String()
}

// fragmented puts each byte of a record's content in a record of its own.
func fragmented(record string) string {
	var records strings.Builder
	for _, b := range []byte(record[5:]) {
		records.WriteString(record[:3] + "\x00\x01")
		records.WriteByte(b)
	}
	return records.String()
}

func TestTheTLSNameMustBeTheTunnels(t *testing.T) {
	const warning = "\x15\x03\x01\x00\x02\x01\x5a"
	tests := []struct {
		name, host, sent string
		passes           bool
	}{
		{name: "the same name", host: listed, sent: helloFor("LISTED.test") + "more", passes: true},
		{name: "the same name in fragments", host: listed, sent: fragmented(helloFor(listed)), passes: true},
		{name: "no name", host: listed, sent: helloFor(""), passes: true},
		{name: "no name at an address", host: public, sent: helloFor(public), passes: true},
		{name: "another name", host: listed, sent: helloFor(other)},
		{name: "another name in fragments", host: listed, sent: fragmented(helloFor(other))},
		{name: "another name after a warning", host: listed, sent: warning + helloFor(other)},
		{name: "a name at an address", host: public, sent: helloFor(other)},
		{name: "a broken hello", host: listed, sent: "\x16\x03\x01\x00\x05\x01\x00\x00\x01x"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			network := newNetwork()
			received := make(chan []byte, 1)
			serveTCP(t, network, public+":443", func(conn net.Conn) {
				all, _ := io.ReadAll(conn)
				received <- all
			})
			w := newWorld(t, network, test.host)
			c := w.tunnel(test.host + ":443")
			c.send(test.sent)
			_ = c.CloseWrite()
			got := string(receive(t, received))
			if test.passes {
				if got != test.sent {
					t.Errorf("the host got %d of %d bytes", len(got), len(test.sent))
				}
				w.wantRefusals()
				return
			}
			if got != "" {
				t.Errorf("the host got %d bytes", len(got))
			}
			wantNext(t, c.reader, accessDeniedAlert)
			w.wantRefusals(Refusal{Host: test.host + ":443", Cause: OtherTLSName})
		})
	}
}

func TestAListedLoopbackPortIsForwarded(t *testing.T) {
	network := newNetwork()
	serveTCP(t, network, "127.0.0.2:5432", greetThenEcho)
	serveTCP(t, network, "[::1]:3000", greetThenEcho)
	w := newWorld(t, network, "127.0.0.2:5432", "localhost:3000", "127.0.0.1:6379")
	dial := func(inside string) *client {
		return w.dial(slices.Index(w.rules.Listen(), netip.MustParseAddrPort(inside)))
	}
	// A forward is plain TCP, so no TLS name is checked.
	wantGreetingAndEcho(t, dial("127.0.0.2:5432"), helloFor(other))
	// "localhost" reaches a service that listens on only one of its addresses.
	wantGreetingAndEcho(t, dial("127.0.0.1:3000"), "ping")
	wantGreetingAndEcho(t, w.tunnel("localhost:3000"), "ping")
	readAll(t, dial("127.0.0.1:6379").reader)

	w.wantRefusals(Refusal{Host: "127.0.0.1:6379", Cause: Unreachable})
	if len(network.Resolved()) > 0 {
		t.Errorf("resolved %q", network.Resolved())
	}
}
