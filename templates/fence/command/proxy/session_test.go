package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestListenAndEnv(t *testing.T) {
	network := newNetwork()
	hosts := []string{listed, "10.0.0.1:22", "localhost:61080", "127.0.0.1:61080", "127.0.0.2"}
	rules, err := New(hosts, Network{Resolve: network.Resolve, Dial: network.Dial})
	must(t, err)
	want := "[127.0.0.1:61081 127.0.0.1:61080 [::1]:61080 127.0.0.2:80 127.0.0.2:443]"
	if !hasIPv6Loopback() {
		want = strings.Replace(want, " [::1]:61080", "", 1)
	}
	if got := fmt.Sprint(rules.Listen()); got != want {
		t.Errorf("Listen() = %s, want %s", got, want)
	}
	for _, variable := range []string{"https_proxy=http://127.0.0.1:61081", "NO_PROXY=localhost,127.0.0.1,::1,127.0.0.0/8,127.0.0.2"} {
		if !slices.Contains(rules.Env(), variable) {
			t.Errorf("%q lacks %s", rules.Env(), variable)
		}
	}
}

func TestNewNamesABadHost(t *testing.T) {
	if _, err := New([]string{listed, "*"}, Network{}); err == nil || !strings.HasPrefix(err.Error(), `host "*": `) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsAreDistinctAndBounded(t *testing.T) {
	w := newWorld(t, newNetwork())
	var want []Refusal
	for i := range 2 * maxRefusals {
		host := fmt.Sprintf("host%d.test:443", i)
		w.dial(0).ask(connectTo(host))
		w.dial(0).ask(connectTo(strings.ToUpper(host)))
		want = append(want, Refusal{Host: host, Cause: NotListed})
	}
	w.wantRefusals(want[:maxRefusals]...)
}

func TestConnectionsPastTheBoundWait(t *testing.T) {
	w := newWorld(t, webServer(t, sayHost), listed)
	first := w.dial(0)
	for range maxClients - 1 {
		w.dial(0)
	}
	last := w.dial(0)
	last.send(get("http://listed.test/"))
	must(t, last.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	if _, err := last.reader.Peek(1); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a connection past the bound was served: %v", err)
	}
	must(t, first.Close())
	must(t, last.SetReadDeadline(time.Now().Add(patience)))
	wantNext(t, last.response().Body, listed)
}

func TestSlotsAreGivenBack(t *testing.T) {
	network := newNetwork()
	serveTCP(t, network, public+":22", greetThenEcho)
	w := newWorld(t, network, listed+":22")
	for range maxUpstreams + 1 {
		c := w.tunnel(listed + ":22")
		wantGreetingAndEcho(t, c, "ping")
		c.Close()
		c = w.dial(0)
		c.ask(connectTo(other + ":22"))
		c.Close()
	}
}

func TestCloseDeliversWhatWasSentLast(t *testing.T) {
	network := newNetwork()
	received := make(chan []byte, 1)
	serveTCP(t, network, "127.0.0.1:2003", func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		received <- all
	})
	dialling := make(chan struct{})
	dial := func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		close(dialling)
		time.Sleep(5 * time.Millisecond)
		return network.Dial(ctx, address)
	}
	w := newWorldOn(t, Network{Resolve: network.Resolve, Dial: dial}, "127.0.0.1:2003")
	c := w.dial(1)
	c.send("last words")
	must(t, c.Close())
	receive(t, dialling)
	w.wantRefusals()
	if got := receive(t, received); string(got) != "last words" {
		t.Errorf("the host got %q", got)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	stuck := make(chan struct{}, 8)
	ended := make(chan struct{}, 8)
	network := webServer(t, func(_ http.ResponseWriter, request *http.Request) {
		stuck <- struct{}{}
		<-request.Context().Done()
		ended <- struct{}{}
	})
	// This host keeps its side open, whatever the client does.
	serveTCP(t, network, public+":443", func(net.Conn) { <-t.Context().Done() })
	serveTCP(t, network, "127.0.0.1:22", greetThenEcho)
	resolve := func(ctx context.Context, name string) ([]netip.Addr, error) {
		if name == other {
			stuck <- struct{}{}
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return network.Resolve(ctx, name)
	}
	w := newWorldOn(t, Network{Resolve: resolve, Dial: network.Dial}, listed, other, "127.0.0.1:22")

	clients := []*client{w.dial(0), w.dial(1), w.tunnel(listed + ":443"), w.tunnel(listed + ":443")}
	wantNext(t, clients[1].reader, "ready\n")
	clients[2].send(helloFor(listed)[:20])
	must(t, clients[3].CloseWrite())
	for _, request := range append(bothForms(other+":80"), get("http://listed.test/")) {
		c := w.dial(0)
		c.send(request)
		receive(t, stuck)
		clients = append(clients, c)
	}

	closed := make(chan []Refusal)
	go func() { closed <- w.session.Close() }()
	if refusals := receive(t, closed); len(refusals) > 0 {
		t.Errorf("closing made refusals: %q", refusals)
	}
	receive(t, ended)
	for i, c := range clients {
		if _, err := io.ReadAll(c.reader); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("client %d is still connected", i)
		}
	}
	for _, listener := range w.listeners {
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("%s was still open", listener.Addr())
		}
	}
	wantNoGoroutineIn(t, "proxy.(*Session)", "proxy.(*Rules)", "http.(*persistConn)")
}

// wantNoGoroutineIn allows goroutines the time to return from their last function.
func wantNoGoroutineIn(t *testing.T, functions ...string) {
	t.Helper()
	buffer := make([]byte, 1<<20)
	deadline := time.Now().Add(patience)
	for {
		stacks := string(buffer[:runtime.Stack(buffer, true)])
		if !slices.ContainsFunc(functions, func(function string) bool { return strings.Contains(stacks, function) }) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("goroutines are left:\n%s", stacks)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
