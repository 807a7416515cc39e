//go:build linux

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// offersPolicy has a concurrency of one, so that a prompt which waited for its own slot would hang.
const offersPolicy = `
server "library" {}
limits { concurrency = 1 }
secret "api" { env = "API_TOKEN" }
audit {
  path      = "~/audit.jsonl"
  arguments = true
}

root "docs" {
  path   = "~/docs"
  env    = "DOCS"
  deny   = ["*.key", "private/", "secret.md", "café.md"]
  ignore = ["vendor/"]
}
root "inner" { path = "~/docs/inner" }
root "payroll" {
  path  = "~/payroll"
  mount = "/payroll"
  roles = [role.hr]
}
root "board" {
  path  = "~/docs/board"
  roles = [role.hr]
}

mode "readonly" {}
role "staff" { mode = mode.readonly }
role "hr" {
  claim  = "groups"
  any_of = ["hr"]
}
role "sre" {
  claim  = "groups"
  any_of = ["sre"]
}

tool "read_text_file" { roots = [root.docs] }

resource "notes" {
  root        = root.docs
  glob        = "**/*.md"
  description = "Notes."
}
resource "all" {
  root = root.docs
  glob = "**"
}
resource "pay" {
  root = root.payroll
  glob = "**"
}
resource "ops" {
  root  = root.docs
  glob  = "ops/*"
  roles = [role.sre]
}
resource "scoped" {
  root   = root.docs
  glob   = "*.txt"
  scopes = ["docs:read"]
}

prompt "greet" {
  description = "Greet someone."
  text        = "Greet ${param.name} ${param.times} times."
  param "name" {
    type        = string
    description = "Whom to greet."
  }
  param "times" {
    type    = integer
    default = 2
  }
}
prompt "compare" {
  description = "Compare two files."
  text        = "Compare them."
  attach      = [param.uri, "all:///${param.name}"]
  scopes      = ["compare"]
  param "uri" { type = string }
  param "name" { type = string }
}
prompt "page" {
  description = "Page someone."
  text        = "Page the owner."
  roles       = [role.sre]
}
`

// offersLaunch returns how to start the server of offersPolicy, with these files in its home folder and any more blocks.
func offersLaunch(t *testing.T, blocks string, files ...string) launch {
	t.Helper()
	if !strings.Contains(blocks, "http {") {
		blocks += "\n" + offersHTTP("")
	}
	dir := folder(t, files...)
	for _, root := range []string{"docs/inner", "docs/board", "payroll"} {
		must(t, os.MkdirAll(filepath.Join(dir, root), 0o755))
	}
	return launch{argv: []string{binary(t, offersPolicy+blocks)}, dir: dir, env: []string{"API_TOKEN=" + apiToken}}
}

func offersHTTP(inside string) string {
	return fmt.Sprintf("http {\noidc {\nissuer = %q\naudience = %q\n}\n%s\n}\n", serviceIssuer(), serviceAudience, inside)
}

// pixel is the start of a PNG image.
const pixel = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

// problemOf returns the JSON-RPC error with which a request was answered.
func problemOf(t testing.TB, err error) *jsonrpc.Error {
	t.Helper()
	problem, isProblem := errors.AsType[*jsonrpc.Error](err)
	if !isProblem {
		t.Fatalf("got %v, want a JSON-RPC error", err)
	}
	return problem
}

// readURI returns the text or the bytes of a resource, or the message of the error.
func (s *server) readURI(uri string) string {
	s.t.Helper()
	result, err := s.ReadResource(s.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return problemOf(s.t, err).Message
	}
	return result.Contents[0].Text + string(result.Contents[0].Blob)
}

// listURIs returns the URIs on all pages that start with the prefix.
func (s *server) listURIs(prefix string) (uris []string) {
	s.t.Helper()
	for resource, err := range s.Resources(s.t.Context(), nil) {
		must(s.t, err)
		if strings.HasPrefix(resource.URI, prefix) {
			uris = append(uris, resource.URI)
		}
	}
	return uris
}

// ask sends a modern request with no client in between. members is the JSON of its params, and name its Mcp-Name header.
func (s *service) ask(token, method, name, members string) serviceReply {
	s.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,%s}}`, method, rawMeta, cmp.Or(members, `"unused":0`))
	return s.send(http.MethodPost, "/mcp", body,
		"Authorization", "Bearer "+token, "Mcp-Protocol-Version", modern, "Mcp-Method", method, "Mcp-Name", name)
}

// offerLines returns the tool, paths, verdict and reason of each line of the audit log.
func offerLines(t *testing.T, l launch) (lines []string) {
	t.Helper()
	for text := range strings.Lines(contentOf(t, l.dir, "audit.jsonl")) {
		var line struct {
			Caller, Tool, Verdict, Reason string
			Paths                         []string
			Subscribes                    bool
		}
		must(t, json.Unmarshal([]byte(text), &line))
		if line.Subscribes {
			line.Tool += " subscribes"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprint(line.Caller, " ", line.Tool, " ", line.Paths, " ", line.Verdict, " ", line.Reason)))
	}
	return lines
}
