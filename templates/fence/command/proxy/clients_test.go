//go:build unix

package proxy

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/command/proxy/proxytest"
)

// run runs a script with the rules' variables and none of the machine's.
func (w *world) run(script string) (string, error) {
	command := exec.CommandContext(w.t.Context(), "/bin/sh", "-c", script)
	command.Dir = w.t.TempDir()
	command.Env = []string{"PATH=" + proxytest.Path, "HOME=" + command.Dir, "TMPDIR=" + command.Dir}
	for _, variable := range w.rules.Env() {
		command.Env = append(command.Env, strings.Replace(variable, w.rules.Listen()[0].String(), w.listeners[0].Addr().String(), 1))
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestRealClientsReachAListedHostAndNoOther(t *testing.T) {
	for _, client := range proxytest.Clients() {
		for scheme, port := range map[string]string{"http": "80", "https": "443"} {
			t.Run(client.Name+" "+scheme, func(t *testing.T) {
				client.Require(t)
				site := proxytest.NewSite(t)
				caFile := filepath.Join(t.TempDir(), "ca.pem")
				must(t, os.WriteFile(caFile, site.Certificate, 0o644))
				w := newWorld(t, &site.Network, listed)

				output, err := w.run(client.Script(scheme+"://"+listed, caFile))
				if err != nil || !strings.Contains(output, proxytest.Greeting) {
					t.Errorf("the listed host: %v\n%s", err, output)
				}
				output, err = w.run(client.Script(scheme+"://"+other, caFile))
				if err == nil || strings.Contains(output, proxytest.Greeting) {
					t.Errorf("the other host: %v\n%s", err, output)
				}
				w.wantRefusals(Refusal{Host: other + ":" + port, Cause: NotListed})
				if !slices.Equal(site.Hosts(), []string{listed}) || slices.Contains(site.Resolved(), other) {
					t.Errorf("the site served %q, and %q were resolved", site.Hosts(), site.Resolved())
				}
			})
		}
	}
}

func TestCurlCannotNameAnotherHostInsideATunnel(t *testing.T) {
	proxytest.Curl().Require(t)
	site := proxytest.NewSite(t)
	w := newWorld(t, &site.Network, listed)
	output, err := w.run("curl -q -sS --insecure --connect-to other.test:443:listed.test:443 https://other.test/hello")
	if err == nil || len(site.Hosts()) > 0 {
		t.Errorf("%v\n%s", err, output)
	}
	w.wantRefusals(Refusal{Host: listed + ":443", Cause: OtherTLSName})
}

func TestClientsReachLoopbackWithoutTheProxy(t *testing.T) {
	proxytest.Curl().Require(t)
	server := httptest.NewServer(http.HandlerFunc(sayHost))
	defer server.Close()
	w := newWorld(t, newNetwork(), listed)
	if output, err := w.run("curl -q -sS --fail " + server.URL); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	w.wantRefusals()
}
