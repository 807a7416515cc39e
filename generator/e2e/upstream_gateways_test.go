//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// apiToken is the value of the gateways' secret. JSON escapes its middle, so tests search for its two ends.
const (
	apiTokenStart = "hJ3pQ8"
	apiTokenEnd   = "Lw5nZ2"
	apiToken      = apiTokenStart + `"<&>` + apiTokenEnd
)

// gatewayPolicy is the gateway example, with the tests' own packages from npm.
func gatewayPolicy(t testing.TB) string {
	t.Helper()
	const installed = `"/opt/mcp/node_modules"`
	policy := example(t, "gateway")
	if !strings.Contains(policy, installed) {
		t.Fatal("the example does not name " + installed)
	}
	return strings.Replace(policy, installed, fmt.Sprintf("%q", nodeModules(t)), 1)
}

// widerGatewayBlocks are added to the example. They declare no path parameter.
const widerGatewayBlocks = `
http {}
audit { path = "audit.jsonl" }
tool "list_changes" {}
tool "undo_change" {}

tool "get-tiny-image" {
  upstream = upstream.demo
  annotations { read_only = true }
}
tool "get-structured-content" {
  upstream = upstream.demo
  annotations { read_only = true }
}
tool "trigger-long-running-operation" {
  upstream = upstream.demo
  annotations { read_only = true }
}

upstream "memory" {
  exec {
    argv        = ["node", "${local.modules}/@modelcontextprotocol/server-memory/dist/index.js"]
    pass_env    = ["MEMORY_FILE_PATH"]
    write_paths = ["~/graph"]
    sandbox     = sandbox.node
  }
}
tool "create_entities" {
  upstream = upstream.memory
  modes    = [mode.write]
  annotations { read_only = false }
}
tool "search_nodes" {
  upstream = upstream.memory
  annotations { read_only = true }
}

upstream "named" {
  exec {
    argv    = ["node", "${local.modules}/@modelcontextprotocol/server-filesystem/dist/index.js", "."]
    dir     = root.work
    sandbox = sandbox.node
  }
}
upstream "basic" {
  exec {
    argv       = ["node", "${local.modules}/@modelcontextprotocol/server-filesystem/dist/index.js", "."]
    dir        = root.work
    read_paths = [local.modules]
  }
}

tool "reviewed_write" {
  upstream      = upstream.fs
  upstream_tool = "write_file"
  modes         = [mode.write]
  approval      = "changes"
  annotations { read_only = false }
}
`

// widerGatewayPolicy also has tools of server-filesystem, each with the name of its upstream before its own.
func widerGatewayPolicy(t testing.TB) string {
	t.Helper()
	policy := gatewayPolicy(t) + widerGatewayBlocks
	for _, upstream := range []string{"fs", "named", "basic"} {
		policy += prefixedTools(upstream, "annotations { read_only = true }", "read_text_file", "read_multiple_files")
	}
	policy += prefixedTools("fs", "annotations { read_only = true }", "read_media_file")
	return policy + prefixedTools("fs", "modes = [mode.write]\nannotations { read_only = false }", "write_file", "edit_file", "move_file")
}

// prefixedTools returns blocks that allow tools of an upstream as UPSTREAM_TOOL. Each also has the body.
func prefixedTools(upstream, body string, tools ...string) string {
	var blocks strings.Builder
	for _, tool := range tools {
		fmt.Fprintf(&blocks, "tool \"%[1]s_%[2]s\" {\nupstream = upstream.%[1]s\nupstream_tool = %[2]q\n%[3]s\n}\n", upstream, tool, body)
	}
	return blocks.String()
}

// gateway is how to start a locked server in its mode "write", with the files planted in its folder.
func gateway(t *testing.T, program string, files ...string) launch {
	t.Helper()
	dir := folder(t, files...)
	env := []string{"MCP_MODE=write", "API_TOKEN=" + apiToken, "MEMORY_FILE_PATH=" + dir + "/graph/memory.jsonl"}
	l := launch{argv: []string{program}, dir: dir, env: env}
	l.needNamedSandbox(t)
	return l
}

func widerGateway(t *testing.T, files ...string) launch {
	t.Helper()
	return gateway(t, lockedBinary(t, widerGatewayPolicy(t)), files...)
}

// startOverHTTP is like start, for a server that listens.
func (l launch) startOverHTTP(t *testing.T) *server {
	t.Helper()
	// The service has a folder of its own, and the last value of a variable counts.
	env := append([]string{"HOME=" + l.dir}, l.env...)
	listening := spawnService(t, l.argv[0], env...).ready()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &l.client).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: listening.url, MaxRetries: -1}, &mcp.ClientSessionOptions{ProtocolVersion: l.protocol})
	if err != nil {
		t.Fatalf("%v\n%s", err, listening.stderr)
	}
	t.Cleanup(func() { session.Close() })
	return &server{ClientSession: session, t: t, process: listening.command.Process, stderr: listening.stderr}
}

// inBothEras runs a test in parallel with a client of each revision.
func inBothEras(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{legacy, modern} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

// result returns a whole reply. Unlike call, it does not expect an error to be in this project's words.
func (s *server) result(tool, arguments string) *mcp.CallToolResult {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		s.t.Fatalf("%s %.200s: %v\n%s", tool, arguments, err, s.stderr)
	}
	return result
}

// asJSON returns a value that the SDK has decoded as JSON again, with sorted keys.
func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}
