//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneBinaryThreeWaysToStartIt(t *testing.T) {
	program := binary(t, example(t, "file-tools"))
	for _, protocol := range []string{legacy, modern} {
		home := folder(t, "work/config.yaml", "kept", "work/.env", "secret")
		start := func(env ...string) *server {
			return launch{argv: []string{program}, dir: home, env: env, protocol: protocol}.start(t)
		}
		const write, touch = `{"path":"a.txt","content":"new"}`, `{"command":"echo ran > b.txt"}`

		s := start("MCP_ALLOW_EXEC=1")
		expect(t, s.call("read_file", `{"path":"config.yaml"}`), "kept")
		expect(t, s.call("read_file", `{"path":".env"}`), "Refused (path)")
		expect(t, s.call("write_file", write), "Refused (mode)", "変更案をテキストで示してください")
		expect(t, s.call("run_command", touch), "Refused (mode)")

		s = start("MCP_MODE=write")
		expect(t, s.call("write_file", write), "Successfully")
		expect(t, s.call("delete_file", `{"path":"config.yaml"}`), "Refused (path)", "protected")
		expect(t, s.call("run_command", touch), "Refused (exec)", "MCP_ALLOW_EXEC=1")

		withShell := launch{argv: []string{program}, dir: home, env: []string{"MCP_MODE=write", "MCP_ALLOW_EXEC=1"}, protocol: protocol}
		withShell.needNamedSandbox(t)
		s = withShell.start(t)
		expect(t, s.call("run_command", touch), "Exit status 0")
		// If the root lies in /tmp this succeeds, in the command's own /tmp.
		expect(t, s.call("run_command", `{"command":"echo out > ../c.txt"}`), "", "\nChanged: nothing")
		expect(t, s.call("run_command", `{"command":"rm config.yaml"}`), "Error: exit status", "\nChanged: nothing")

		got := contentOf(t, home, "work/a.txt") + contentOf(t, home, "work/b.txt") + contentOf(t, home, "work/config.yaml")
		if _, err := os.Stat(filepath.Join(home, "c.txt")); got != "newran\nkept" || err == nil {
			t.Errorf("the files hold %q, and outside the root: %v", got, err)
		}
	}
}

func TestAServerInsideItsRootCannotReplaceItself(t *testing.T) {
	home := folder(t, "work/bin/other", "")
	program := filepath.Join(home, "work/bin/server")
	run(t, home, "cp", binary(t, example(t, "file-tools")), program)
	must(t, os.Symlink("bin", filepath.Join(home, "work/link")))
	s := launch{argv: []string{program}, dir: home, env: []string{"MCP_MODE=write"}}.start(t)
	expect(t, s.call("write_file", `{"path":"bin/server","content":""}`), "Refused (path)", "protected")
	expect(t, s.call("write_file", `{"path":"link/server","content":""}`), "Refused (path)", "protected")
	expect(t, s.call("delete_file", `{"path":"bin/server"}`), "Refused (path)", "protected")
	expect(t, s.call("delete_file", `{"path":"bin","recursive":true}`), "Refused (path)", "protects")
	expect(t, s.call("write_file", `{"path":"bin/other","content":""}`), "Successfully")
}

func TestStdoutHoldsOnlyAnswersAndTheEndOfInputIsSuccess(t *testing.T) {
	command := launch{argv: []string{binary(t, example(t, "file-tools"))}, dir: folder(t, "work/a", ""), env: []string{"MCP_MODE=write", "MCP_ALLOW_EXEC=1"}}.command()
	command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}
not JSON
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"sleep 0.2; echo late"}}}`)
	printed, err := command.Output()
	must(t, err)
	lines := strings.Split(strings.TrimSpace(string(printed)), "\n")
	if len(lines) != 3 || !json.Valid([]byte("["+strings.Join(lines, ",")+"]")) || !strings.Contains(lines[2], "late") {
		t.Errorf("got %s", printed)
	}
}

func TestTextArrivesUnchanged(t *testing.T) {
	const text = "\"quoted\" `ticks` */ // \\n {{.}} %s <b>&\n\tsecond line\r\u2028\uFEFF 日本語 か\u3099"
	literal := strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(text)
	s := launch{dir: folder(t), argv: []string{binary(t, strings.ReplaceAll(`
server "text" { instructions = "TEXT" }
root "work" { path = "." }
mode "readonly" { refusal = "TEXT" }
mode "write" { write = [root.work] }
tool "read_file" {
  title       = "TEXT"
  description = "TEXT"
}
tool "write_file" {}
test "TEXT" {
  tool   = tool.write_file
  args   = { path = "TEXT", content = "TEXT" }
  expect = "refused"
}`, "TEXT", literal))}}.start(t)
	listed, err := s.ListTools(t.Context(), nil)
	must(t, err)
	_, refusal, _ := strings.Cut(s.call("write_file", "{}"), "does not allow. ")
	for _, got := range []string{s.InitializeResult().Instructions, listed.Tools[0].Title, listed.Tools[0].Description, refusal} {
		if got != text {
			t.Errorf("got %+q", got)
		}
	}
}
