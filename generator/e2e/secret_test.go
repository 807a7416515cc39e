//go:build linux

package e2e

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const secretPolicy = `
server "keeper" { default_mode = mode.write }
secret "api" { env = "API_TOKEN" }
root "work" { path = "work" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
audit { path = "audit.jsonl" }
tool "read_text_file" {}
tool "write_file" { approval = true }
tool "show" {
  description = "Print the token and its length."
  exec {
    argv = ["awk", "BEGIN { print ENVIRON[\"TOKEN\"], length(ENVIRON[\"TOKEN\"]) }"]
    env  = { TOKEN = secret.api }
  }
  annotations { read_only = true }
}
tool "whoami" {
  description = "Return the token and its length."
  param "panics" {
    type    = bool
    default = false
  }
  handler {
    output "token" { type = string }
    output "length" { type = integer }
  }
  annotations { read_only = true }
}
`

const secretHandlers = `package handlers

import "context"

type Handlers struct{ atStart string }

func New(ctx context.Context) (*Handlers, error) {
	token, _ := PolicySecret(ctx, "api")
	return &Handlers{atStart: token}, nil
}

func (h *Handlers) Whoami(ctx context.Context, in WhoamiArgs) (WhoamiOutput, error) {
	token, _ := PolicySecret(ctx, "api")
	if in.Panics {
		panic(token)
	}
	return WhoamiOutput{Token: token, Length: int64(len(h.atStart))}, nil
}
`

func TestASecretAppearsNowhere(t *testing.T) {
	const value = `zq7Kx"9fWm<&>Tr4vB`
	const inJSON = `zq7Kx\"9fWm<&>Tr4vB`
	t.Setenv("API_TOKEN", value) // The generator must not take it into the server.
	keeper := binary(t, secretPolicy, "handlers/handlers.go", secretHandlers)
	dir := folder(t, "token", value+"\n", "work/config", "token = "+value+"\n")
	questions := make(chan string, 1)
	approving := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		questions <- request.Params.Message
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
	}
	l := launch{argv: []string{keeper}, dir: dir, env: []string{"API_TOKEN_FILE=token"}, client: mcp.ClientOptions{ElicitationHandler: approving}}
	s := l.start(t)
	expectBlanked := func(text string, parts ...string) {
		t.Helper()
		expect(t, text, "", parts...)
		if strings.Contains(text, "zq7Kx") || strings.Contains(text, "Tr4vB") {
			t.Errorf("the value is in %q", text)
		}
	}

	expectBlanked(s.call("show", `{}`), "[secret api] 18")
	expectBlanked(s.call("whoami", `{}`), `"token":"[secret api]"`, `"length":18`)
	expectBlanked(s.call("whoami", `{"panics": true}`), "Error: ")
	expectBlanked(s.call("read_text_file", `{"path": "config"}`), "token = [secret api]\n")
	expectBlanked(s.call("read_text_file", `{"path": "config", "byteOffset": 12}`), "[secret api]\n")
	expectBlanked(s.call("read_text_file", `{"path": "../%s"}`, inJSON), "Refused (path)", "[secret api]")
	expectBlanked(s.call("write_file", `{"path": "copy", "content": "%s"}`, inJSON), "Successfully")
	expectBlanked(<-questions, `content: "[secret api]"`)
	expect(t, contentOf(t, dir, "work/copy"), value)
	must(t, s.Close())
	expectBlanked(s.stderr.String(), "a call panicked", "[secret api]")
	expectBlanked(contentOf(t, dir, "audit.jsonl"), `"../[secret api]"`)
	expectBlanked(l.print(t, "--call", "show"), "[secret api] 18")
	expectBlanked(l.print(t, "--describe"), "api  set, by API_TOKEN_FILE")
	must(t, filepath.WalkDir(filepath.Dir(filepath.Dir(keeper)), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(contentOf(t, path), "zq7Kx") {
			t.Errorf("the value is in %s", path)
		}
		return err
	}))

	l.env = nil
	expect(t, l.start(t).call("show", `{}`), "Refused (secret)", "API_TOKEN")

	must(t, os.Rename(filepath.Join(dir, "token"), filepath.Join(dir, "work/token")))
	l.env = []string{"API_TOKEN_FILE=work/token"}
	printed, _ := l.command().CombinedOutput()
	expectBlanked(string(printed), `is inside root "work"`)
}
