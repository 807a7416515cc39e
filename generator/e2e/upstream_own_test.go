//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl/lock"
)

// notesPolicy is that of the upstream.
const notesPolicy = `
server "notes" { default_mode = mode.write }
root "notes" { path = "." }
mode "write" { write = [root.notes] }
tool "read_text_file" {}
tool "write_file" {}
http { token_env = "NOTES_TOKEN" }
`

const notesGatewayPolicy = `
server "front" { default_mode = mode.write }
secret "notes" { env = "NOTES_TOKEN" }
root "work" {
  path = "work"
  deny = [".env"]
}
sandbox "plain" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}
`

// notesUpstreams is filled in with an era, a URL and a program.
const notesUpstreams = `
upstream "%[1]s_remote" {
  http {
    url   = %[2]q
    token = secret.notes
  }
}
upstream "%[1]s_child" {
  per_call = true
  exec {
    argv    = [%[3]q]
    dir     = root.work
    writes  = [root.work]
    sandbox = sandbox.plain
  }
}
upstream "%[1]s_lasting" {
  exec {
    argv = [%[3]q]
    dir  = root.work
  }
}
`

func TestOurOwnServerIsAnUpstreamInBothEras(t *testing.T) {
	t.Parallel()
	const token = "NOTES_TOKEN=0123456789abcdef0123456789abcdef"
	notes := binary(t, notesPolicy)
	remote := spawnService(t, notes, token).ready()
	revisions := map[string]string{"old": legacy, "new": modern}
	policy := notesGatewayPolicy
	for _, era := range []string{"old", "new"} {
		policy += fmt.Sprintf(notesUpstreams, era, proxyForCallsIn(t, revisions[era], remote.url), notes)
		for _, kind := range []string{"_remote", "_child", "_lasting"} {
			policy += prefixedTools(era+kind, "annotations { read_only = true }", "read_text_file")
		}
		for _, kind := range []string{"_remote", "_child"} {
			policy += prefixedTools(era+kind, "modes = [mode.write]\nannotations { read_only = false }", "write_file")
		}
	}
	dir, _, err := lockPolicy(policy, token)
	must(t, err)
	setOlderProtocol(t, dir, "old_")
	front, err := compileLocked(dir)
	must(t, err)

	inBothEras(t, func(t *testing.T, protocol string) {
		l := gateway(t, front, "work/.env", "hunter2")
		l.protocol = protocol
		l.env = append(l.env, token)
		s := l.start(t)
		for era := range revisions {
			name := era + protocol
			expect(t, s.call(era+"_remote_write_file", `{"path":%q,"content":"far"}`, name), "Successfully wrote")
			expect(t, contentOf(t, remote.dir, name), "far")
			expect(t, s.call(era+"_remote_read_text_file", `{"path":%q}`, name), "far")
			expect(t, s.call(era+"_remote_read_text_file", `{"path":"../outside"}`), "Refused (path)")

			expect(t, s.call(era+"_child_write_file", `{"path":%q,"content":"near"}`, name), "Successfully wrote", "Changed: 1 added")
			for _, tool := range []string{era + "_child_read_text_file", era + "_lasting_read_text_file"} {
				expect(t, s.call(tool, `{"path":%q}`, name), "near")
				expect(t, s.call(tool, `{"path":".env"}`), "Error: ", "permission denied")
			}
		}

		l.env = append(l.env, "NOTES_TOKEN=not-the-token-of-the-upstream")
		wrong := l.start(t)
		for era := range revisions {
			expect(t, wrong.call(era+"_remote_read_text_file", `{"path":"a"}`), "Error: upstream", "401")
		}
	})
}

// proxyForCallsIn returns the URL of a proxy for the target. It fails the test at a call in another revision.
func proxyForCallsIn(t *testing.T, revision, target string) string {
	t.Helper()
	address, err := url.Parse(strings.TrimSuffix(target, "/mcp"))
	must(t, err)
	proxy := &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(address) }}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true) // The proxy reports a body that cannot be read.
		if used := r.Header.Get("Mcp-Protocol-Version"); strings.Contains(string(dump), `"tools/call"`) && used != revision {
			t.Errorf("a call is in revision %q, want %s", used, revision)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

// setOlderProtocol changes the lock in dir for the upstreams whose names have the prefix.
func setOlderProtocol(t *testing.T, dir, prefix string) {
	t.Helper()
	file, err := lock.Decode([]byte(contentOf(t, dir, lock.FileName)))
	must(t, err)
	for i, upstream := range file.Upstreams {
		if upstream.Protocol != modern {
			t.Errorf("%s was locked in revision %s", upstream.Name, upstream.Protocol)
		}
		if strings.HasPrefix(upstream.Name, prefix) {
			file.Upstreams[i].Protocol = legacy
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, lock.FileName), file.Encode(), 0o644))
}
