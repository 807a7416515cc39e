package named

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/proxy"
	"github.com/fencegen/fencegen/templates/fence/command/proxy/proxytest"
	"github.com/fencegen/fencegen/templates/fence/confine"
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
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	work := filepath.Join(top, "work")
	caFile := filepath.Join(work, "ca.pem")
	check(os.Mkdir(work, 0o755))
	check(os.WriteFile(caFile, site.Certificate, 0o644))

	rules := &policy.Policy{
		Roots: []policy.Root{{Name: "work", Path: work}},
		Modes: []policy.Mode{{Name: "write", Write: []string{"work"}, Exec: policy.ExecOn}},
		Tools: []policy.Tool{{
			Name:      "tool",
			Roots:     []string{"work"},
			Modes:     []string{"write"},
			Timeout:   time.Minute,
			MaxResult: 16 * policy.KiB,
			Params:    []policy.Param{{Name: "command", Type: policy.TypeString}},
			Exec: &policy.Exec{
				Program: "/bin/sh",
				Args:    []policy.Arg{{Words: []policy.Word{{{Text: "-c"}}, {{Param: "command"}}}}},
				Dir:     "work",
				Writes:  []string{"work"},
				Hosts:   hosts,
				Sandbox: &policy.Sandbox{Name: "dev", Memory: 1024 * policy.MiB, Processes: 1024, Disk: 1024 * policy.MiB},
			},
		}},
		Limits: policy.Limits{Concurrency: 8},
	}
	env := map[string]string{"PATH": proxytest.Path, policy.StateEnv: filepath.Join(top, "state")}
	getenv := func(name string) string { return env[name] }
	place := policy.Site{Home: filepath.Join(top, "home"), Dir: top}
	roots, err := confine.Open(rules, confine.Host{Site: place, Getenv: getenv, Warn: func(string) {}})
	check(err)
	t.Cleanup(func() { roots.Close() })

	var lack error
	factory := func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		handler, err := newOn(ctx, setup, proxy.Network{Resolve: site.Resolve, Dial: site.Dial})
		lack = err
		return handler, err
	}
	g, err := guard.New(t.Context(), guard.Config{
		Policy:    rules,
		Grant:     policy.Grant{Mode: &rules.Modes[0], AllowExec: true},
		Roots:     roots,
		Factories: map[string]guard.Factory{"tool": factory},
		Site:      place,
		Getenv:    getenv,
		Log:       slog.New(slog.DiscardHandler),
	})
	check(err)
	if lack != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skipf("no named sandbox: %v", lack)
	}
	check(lack)
	return &networkShell{t: t, tool: g.Tools()[0], caFile: caFile}
}

func (s *networkShell) run(script string) guard.Result {
	s.t.Helper()
	arguments, err := json.Marshal(map[string]string{"command": script})
	if err != nil {
		s.t.Fatal(err)
	}
	return s.tool.Call(s.t.Context(), guard.Request{Arguments: arguments})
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
