package namespace

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"testing"
)

// greet answers each connection with the text, until the test ends.
func greet(t *testing.T, listener net.Listener, text string) {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprint(connection, text)
			connection.Close()
		}
	}()
}

func fetch(host string, port int) string {
	return python(fmt.Sprintf(`import socket; print(socket.create_connection(("%s", %d)).recv(99).decode())`, host, port))
}

func TestTheLoopbackIsPrivate(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	greet(t, listener, "host")
	port := listener.Addr().(*net.TCPAddr).Port
	w.refuses(fetch("127.0.0.1", port), "Connection refused")
	w.expect(python(fmt.Sprintf(`
import socket
server = socket.create_server(("127.0.0.1", %[1]d))
for name in "localhost", socket.gethostname():
    socket.create_connection((name, %[1]d))
print([name for _, name in socket.if_nameindex()])`, port)), "['lo']")
	w.hostNetwork = true
	w.expect(fetch("127.0.0.1", port), "host")
}

func TestListenersAreHandedOut(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t)
	w.spec.Listen = []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:80"), netip.MustParseAddrPort("127.0.0.2:3128")}
	script := fetch("127.0.0.1", 80) + ";" + fetch("127.0.0.2", 3128)
	want := "0\n1"
	if _, err := os.Stat("/proc/net/if_inet6"); err == nil {
		w.spec.Listen = append(w.spec.Listen, netip.MustParseAddrPort("[::1]:80"))
		script += ";" + fetch("::1", 80)
		want += "\n2"
	}
	w.spec.Accept = func(listeners []net.Listener) {
		for i, listener := range listeners {
			greet(t, listener, fmt.Sprint(i))
		}
	}
	w.expect(script, want)

	w.spec.Accept = func([]net.Listener) { t.Error("Accept was called, though a listener failed") }
	w.spec.Listen = append(w.spec.Listen, w.spec.Listen[0])
	w.expectSetupError(-1, "address already in use")
	w.hostNetwork = true
	w.expectSetupError(-1, "private network")
}

func TestUnixSocketsReachOnlyTheCommand(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t)
	connect := func(name string) string {
		return python(`import socket; socket.socket(socket.AF_UNIX).connect("` + name + `")`)
	}
	if !UnixSockets() {
		w.refuses(connect("/tmp/none"), "Operation not permitted")
		return
	}
	w.expect(python(`
import socket
for name in "/tmp/own", "own", "\0own":
    server = socket.socket(socket.AF_UNIX)
    server.bind(name)
    server.listen()
    socket.socket(socket.AF_UNIX).connect(name)`), "")

	shared := tempFolder(t)
	abstract := fmt.Sprint("fence-test-", os.Getpid())
	for _, name := range []string{shared + "/s", "@" + abstract} {
		listener, err := net.Listen("unix", name)
		must(t, err)
		greet(t, listener, "host")
	}
	w.spec.Write = []string{shared}
	w.refuses(connect(shared+"/s"), "Permission denied")
	w.refuses(connect(`\0`+abstract), "Connection refused")
	w.hostNetwork = true
	w.refuses(connect(`\0`+abstract), "Operation not permitted")
}
