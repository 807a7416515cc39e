package named

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/command/proxy"
	"github.com/fencegen/fencegen/templates/fence/command/proxy/proxytest"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// networkShell is a shell in a named sandbox, whose proxy uses a stand-in network.
type networkShell struct {
	t    *testing.T
	tool *guard.Tool
	// caFile holds the site's certificate, in the root.
	caFile string
}

func newNetworkShell(t *testing.T, site *proxytest.Site, hosts ...string) *networkShell {
	t.Helper()
	w := newEmptyWorld(t)
	w.exec.Hosts = hosts
	w.network = proxy.Network{Resolve: site.Resolve, Dial: site.Dial}
	w.env["PATH"] = proxytest.Path
	w.rules.MaxResult = 16 * policy.KiB
	caFile := w.write("work/ca.pem", string(site.Certificate))
	return &networkShell{t: t, tool: w.tool(), caFile: caFile}
}

func (s *networkShell) run(script string) guard.Result {
	return s.tool.Call(s.t.Context(), shellRequest(script))
}

// wantGreeting runs a script that must print the site's greeting, and meet no limit of the sandbox.
func (s *networkShell) wantGreeting(script string) {
	s.t.Helper()
	got := s.run(script)
	if got.IsError || !strings.Contains(got.Text, proxytest.Greeting) || strings.Contains(got.Text, "\nSandbox: ") {
		s.t.Errorf("want the greeting, got:\n%s", got.Text)
	}
}

// wantBlocked runs a script that must fail, with cause on a line of the sandbox's own.
func (s *networkShell) wantBlocked(script, cause string) {
	s.t.Helper()
	got := s.run(script)
	namesCause := func(line string) bool { return strings.HasPrefix(line, "Sandbox: ") && strings.Contains(line, cause) }
	if !got.IsError || strings.Contains(got.Text, proxytest.Greeting) || !slices.ContainsFunc(strings.Split(got.Text, "\n"), namesCause) {
		s.t.Errorf("want a failure with %q, got:\n%s", cause, got.Text)
	}
}

func TestNetworkRealClientsReachAListedHostAndNoOther(t *testing.T) {
	for _, client := range proxytest.Clients() {
		for scheme, port := range map[string]string{"http": "80", "https": "443"} {
			t.Run(client.Name+" "+scheme, func(t *testing.T) {
				client.Require(t)
				site := proxytest.NewSite(t)
				shell := newNetworkShell(t, site, proxytest.Listed)
				shell.wantGreeting(client.Script(scheme+"://"+proxytest.Listed, shell.caFile))
				shell.wantBlocked(client.Script(scheme+"://"+proxytest.Other, shell.caFile), "refused other.test:"+port)
				if !slices.Equal(site.Hosts(), []string{proxytest.Listed}) || slices.Contains(site.Resolved(), proxytest.Other) {
					t.Errorf("the site served %q, and %q were resolved", site.Hosts(), site.Resolved())
				}
			})
		}
	}
}

func TestNetworkATunnelCannotNameAnotherHost(t *testing.T) {
	proxytest.Curl().Require(t)
	shell := newNetworkShell(t, proxytest.NewSite(t), proxytest.Listed)
	shell.wantBlocked("curl -q -sS --insecure --connect-to other.test:443:listed.test:443 https://other.test/hello", "TLS handshake")
}

// greetingServer is a service of the machine. It counts its requests.
func greetingServer(t *testing.T) (net.Listener, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprintln(w, proxytest.Greeting)
	}))
	t.Cleanup(server.Close)
	return server.Listener, &requests
}

func TestNetworkAPrivateAddressMustItselfBeListed(t *testing.T) {
	proxytest.Curl().Require(t)
	site := proxytest.NewSite(t)
	listener, _ := greetingServer(t)
	site.SetName("inner.test", "10.0.0.1")
	site.Route("10.0.0.1:80", listener)
	const script = "curl -q -sS --fail http://inner.test/"

	newNetworkShell(t, site, "inner.test").wantBlocked(script, "inner.test:80: it has a private address")
	if len(site.Dialled()) > 0 {
		t.Errorf("dialled %q", site.Dialled())
	}
	newNetworkShell(t, site, "inner.test", "10.0.0.1").wantGreeting(script)
}

func TestNetworkLoopbackIsTheCommandsOwn(t *testing.T) {
	proxytest.Curl().Require(t)
	proxytest.Pip().Require(t)
	// The script serves the port that the machine's service has, and fetches from it.
	const listenAndFetch = `cd "$TMPDIR" && echo inside >file && python3 -c '
import http.server, subprocess, sys, threading
server = http.server.HTTPServer(("127.0.0.1", %[1]d), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(["curl", "-q", "-sS", "--fail", "http://localhost:%[1]d/file"]))'`

	for _, hosts := range [][]string{nil, {proxytest.Listed}} {
		site := proxytest.NewSite(t)
		listener, requests := greetingServer(t)
		port := listener.Addr().(*net.TCPAddr).Port
		site.Route(listener.Addr().String(), listener)
		shell := newNetworkShell(t, site, hosts...)

		if got := shell.run(fmt.Sprintf(listenAndFetch, port)); got.IsError || !strings.Contains(got.Text, "inside\n") {
			t.Errorf("with %q, the command did not reach its own listener:\n%s", hosts, got.Text)
		}
		fetch := fmt.Sprintf("curl -q -sS --fail http://127.0.0.1:%d/", port)
		shell.wantBlocked(fetch, "loopback of its own")
		if hosts != nil {
			shell.wantBlocked(fetch+" --noproxy ''", "refused "+listener.Addr().String())
		}
		if requests.Load() > 0 {
			t.Errorf("with %q, the machine's service was reached", hosts)
		}
	}
}

func TestNetworkAListedLoopbackPortIsReachedDirectly(t *testing.T) {
	proxytest.Curl().Require(t)
	site := proxytest.NewSite(t)
	listener, _ := greetingServer(t)
	site.Route(listener.Addr().String(), listener)
	host := fmt.Sprintf("localhost:%d", listener.Addr().(*net.TCPAddr).Port)
	// Plain "localhost" adds ports 80 and 443, on which an ordinary user could not listen outside.
	shell := newNetworkShell(t, site, host, "localhost")
	shell.wantGreeting("curl -q -sS --fail --noproxy '*' http://" + host)
	if !slices.Contains(site.Dialled(), listener.Addr().String()) {
		t.Error("the connection was not forwarded by the server")
	}
}
