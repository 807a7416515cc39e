//go:build linux

package e2e

import (
	"io"
	"os"
	"syscall"
	"testing"
)

const noisyPolicy = `
server "noisy" {}
root "work" { path = "." }
tool "fail" {
  description = "Panics, which the server logs."
  annotations { read_only = true }
  handler {}
}
`

const noisyHandlers = `package handlers

import (
	"context"
	"fmt"
	"strings"

	_ "mcp.local/noisy/handlers/banner"
)

func init() { fmt.Println("from the handlers") }

type Handlers struct{}

func New(context.Context) (*Handlers, error) { return &Handlers{}, nil }

func (*Handlers) Fail(context.Context, FailArgs) (Result, error) {
	panic(strings.Repeat("more than a pipe holds ", 10_000))
}
`

const noisyImport = `package banner

import "os"

func init() { os.Stdout.WriteString("from an import\n") }
`

func startNoisy(t *testing.T, stderr io.Writer) *rawServer {
	program := binary(t, noisyPolicy, "handlers/handlers.go", noisyHandlers, "handlers/banner/banner.go", noisyImport)
	return startRaw(t, launch{argv: []string{program}, dir: folder(t)}, stderr)
}

func TestWhatInitFunctionsPrintGoesToStderr(t *testing.T) {
	var stderr output
	s := startNoisy(t, &stderr)
	expect(t, s.call("fail", "{}"), `{"jsonrpc"`)
	must(t, s.stdin.Close())
	must(t, s.command.Wait())
	expect(t, stderr.String(), "from an import\nfrom the handlers\n")
}

func TestTheLogNeedsNoReader(t *testing.T) {
	for name, closed := range map[string]bool{"closed": true, "never read": false} {
		t.Run(name, func(t *testing.T) {
			reader, stderr, err := os.Pipe()
			must(t, err)
			defer reader.Close()
			defer stderr.Close()
			s := startNoisy(t, stderr)
			expect(t, s.call("absent", "{}"), "", "unknown tool")
			if closed {
				must(t, reader.Close())
			}
			for range 3 {
				expect(t, s.call("fail", "{}"), "", "the tool failed")
			}
			must(t, s.command.Process.Signal(syscall.SIGTERM))
			must(t, s.command.Wait())
		})
	}
}

func TestACommandStillDiesOfSIGPIPE(t *testing.T) {
	s := launch{argv: []string{binary(t, pressurePolicy)}, dir: folder(t), env: []string{"MCP_ALLOW_EXEC=1"}}.start(t)
	expect(t, s.call("run_command", `{"command":"(yes; echo status $? >&2) | true"}`), "", "status 141")
}
