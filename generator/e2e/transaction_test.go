//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const transactionPolicy = `
server "coder" {}

root "work" {
  path    = "work"
  deny    = preset.secrets
  protect = concat(preset.startup_files, ["config.yaml"])
  history {}
}

sandbox "dev" {}

mode "readonly" {
  exec = "on"
}

mode "write" {
  write = [root.work]
  exec  = "on"
}

audit {
  path = "audit.jsonl"
}

tool "run_command" {
  exec {
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}

tool "run_reviewed" {
  builtin  = "run_command"
  approval = "changes"

  exec {
    sandbox = sandbox.dev
  }
}
`

// coder is how to start the server of transactionPolicy in a mode, with the files planted in its folder.
func coder(t *testing.T, mode string, files ...string) launch {
	t.Helper()
	l := launch{argv: []string{binary(t, transactionPolicy)}, dir: folder(t, files...), env: []string{"MCP_ALLOW_EXEC=1", "MCP_MODE=" + mode}}
	l.needNamedSandbox(t)
	return l
}

func (l launch) needNamedSandbox(t *testing.T) {
	t.Helper()
	if described := l.print(t, "--describe"); !strings.Contains(described, `, in sandbox "`) {
		lacking(t, "a named sandbox:\n"+described)
	}
}

// print runs the server with flags, and returns what it prints.
func (l launch) print(t *testing.T, flags ...string) string {
	t.Helper()
	command := l.command()
	command.Args = append(command.Args, flags...)
	printed, err := command.Output()
	must(t, err)
	return string(printed)
}

func shellArguments(line string) string {
	arguments, _ := json.Marshal(map[string]string{"command": line}) // strings can always be encoded
	return string(arguments)
}

func TestATidyUpSparesWhatIsProtectedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	l := coder(t, "write", "work/config.yaml", "port: 1", "work/old.yaml", "old", "work/.env", "TOKEN=hunter2", "work/.mcp.json", "{}")
	s := l.start(t)
	reply := s.call("run_command", shellArguments("rm *.yaml; echo x >.mcp.json; cat .env"))
	expect(t, reply, "Error: exit status 1.", "\nSandbox: ", `Changed: 1 deleted: "old.yaml" (change `)
	if strings.Contains(reply, "hunter2") || contentOf(t, l.dir, "work/config.yaml")+contentOf(t, l.dir, "work/.mcp.json") != "port: 1{}" {
		t.Errorf("a pattern did not bind the command: %q", reply)
	}
	expect(t, s.call("run_command", shellArguments("mkdir new && echo x >new/.mcp.json")), "Refused (path): ", "new/.mcp.json", "nothing was applied")

	_, id, _ := strings.Cut(strings.TrimSuffix(reply, ")"), "(change ")
	expect(t, contentOf(t, l.dir, "audit.jsonl"), "{", `"verdict":"failed","change":"`+id+`"`, `"verdict":"refused","reason":"path"`)
	expect(t, l.print(t, "--undo", "last"), "Undid "+id)
	expect(t, contentOf(t, l.dir, "work/old.yaml"), "old")
}

func TestTheShellIsTrulyReadOnlyInAReadOnlyMode(t *testing.T) {
	t.Parallel()
	l := coder(t, "readonly", "work/a.txt", "old")
	s := l.start(t)
	expect(t, s.call("run_command", shellArguments("echo new >a.txt; cat a.txt")), "Exit status 0.\nstdout:\nnew\nDiscarded: 1 modified")
	expect(t, contentOf(t, l.dir, "work/a.txt"), "old")
	expect(t, s.call("run_reviewed", shellArguments("true")), "Refused (mode)")
}

func TestTheUserIsAskedAboutACommandsDiff(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{legacy, modern} {
		l := coder(t, "write", "work/a.txt", "old\n")
		l.protocol = protocol
		l.client.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			isGood := strings.HasSuffix(request.Params.Message, "  -old\n  +good\n")
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": isGood}}, nil
		}
		s := l.start(t)
		expect(t, s.call("run_reviewed", shellArguments("cat a.txt")), "Exit status 0.", "Changed: nothing")
		expect(t, s.call("run_reviewed", shellArguments("echo bad >a.txt")), "Refused (approval)", "Changed: nothing")
		expect(t, s.call("run_reviewed", shellArguments("echo good >a.txt")), "Exit status 0.", "Changed: 1 modified")
		expect(t, contentOf(t, l.dir, "work/a.txt"), "good")
	}
}

// Package state kills a process at each single step. This shows that a whole server recovers.
func TestAServerThatIsKilledWhileApplyingIsRecoveredAtItsNextStart(t *testing.T) {
	t.Parallel()
	const count = 3000
	var files []string
	for i := range count {
		files = append(files, fmt.Sprintf("work/%04d", i), "old")
	}
	l := coder(t, "write", files...)
	countNew := func() int {
		return strings.Count(run(t, filepath.Join(l.dir, "work"), "sh", "-c", "cat *"), "new")
	}
	s := l.start(t)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// The call fails when the server is killed.
		_, _ = s.CallTool(t.Context(), &mcp.CallToolParams{Name: "run_command", Arguments: json.RawMessage(shellArguments("sed -i s/old/new/ *"))})
	}()
	for contentOf(t, l.dir, "work/0000") == "old" {
		select {
		case <-ended:
			t.Fatal("the call ended, and changed nothing")
		case <-time.After(100 * time.Microsecond):
		}
	}
	must(t, s.process.Kill())
	<-ended
	half := countNew()
	if half == count {
		t.Skip("the server had finished before it was killed")
	}

	readOnly := l
	readOnly.env = []string{"MCP_MODE=readonly"}
	readOnly.start(t).Close()
	if got := countNew(); got != half {
		t.Errorf("a read-only server changed the root: %d files are new, and %d were", got, half)
	}
	l.start(t)
	if got := countNew(); got != 0 {
		t.Errorf("%d files are still new", got)
	}
}

func TestDescribeNamesTheRemedyWithNamespacesOff(t *testing.T) {
	t.Parallel()
	l := coder(t, "write", "work/a.txt", "")
	for mode, want := range map[string]string{"write": "stub: run_command cannot run", "readonly": "live: in the basic sandbox"} {
		// The limit is set in a user namespace of the test's own.
		l.env = []string{"MCP_ALLOW_EXEC=1", "MCP_MODE=" + mode}
		l.argv = []string{"sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" --describe`, binary(t, transactionPolicy)}
		command := l.command()
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		printed, err := command.Output()
		must(t, err)
		expect(t, string(printed), "coder", want, "making namespaces", "\nRemedy:\n", "user.max_user_namespaces")
	}
}
