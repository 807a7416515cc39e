//go:build linux

// Package e2e compiles servers from policies, and talks MCP to them.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

// scratch holds the builds that tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "fencegen-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lacking skips a test that needs an outside tool, except in CI.
func lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

// nodeFolder returns the folder of the scripts that use packages from npm.
func nodeFolder(t testing.TB) string {
	t.Helper()
	dir, err := filepath.Abs("testdata/node")
	must(t, err)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		lacking(t, "Node, and: npm install --no-package-lock --prefix generator/e2e/testdata/node")
	}
	return dir
}

// example returns the text of an example's policy.
func example(t testing.TB, name string) string {
	t.Helper()
	return contentOf(t, "../../examples", name, "policy.hcl")
}

func generate(policy, dir string) (*generator.Plan, error) {
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(policy)}})
	if err != nil {
		return nil, err
	}
	plan, err := generator.NewPlan(config, dir)
	if err != nil {
		return nil, err
	}
	return plan, plan.Apply()
}

var binaries sync.Map

// binary compiles the first build of a policy, once for all tests. Files are pairs of a name in the output and its content.
func binary(t testing.TB, policy string, files ...string) string {
	t.Helper()
	once, _ := binaries.LoadOrStore(policy, sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return "", err
		}
		plant(t, dir, files...)
		plan, err := generate(policy, dir)
		if err != nil {
			return "", err
		}
		return plan.Compile(context.Background(), plan.Config.Builds[0])
	}))
	path, err := once.(func() (string, error))()
	must(t, err)
	return path
}

// plant writes files, which are given as pairs of a name and its content.
func plant(t testing.TB, dir string, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(files[i+1]), 0o644))
	}
}

// folder returns a new folder with the files planted in it.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	plant(t, dir, files...)
	return dir
}

func contentOf(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// These are the two revisions of the protocol that clients speak.
const legacy, modern = "2025-11-25", "2026-07-28"

// launch is how to start a server, and the client that talks to it.
type launch struct {
	argv []string
	// dir is the server's working folder, and also its home folder.
	dir string
	env []string
	// protocol is modern unless set.
	protocol string
	client   mcp.ClientOptions
}

func (l launch) command() *exec.Cmd {
	command := exec.Command(l.argv[0], l.argv[1:]...)
	command.Dir = l.dir
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir}, l.env...)
	return command
}

// server is a running process, and a session with it.
type server struct {
	*mcp.ClientSession
	t       testing.TB
	process *os.Process
	stderr  *output
}

func (l launch) start(t testing.TB) *server {
	t.Helper()
	command := l.command()
	s := &server{t: t, stderr: &output{}}
	command.Stderr = s.stderr
	var err error
	s.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &l.client).
		Connect(t.Context(), &mcp.CommandTransport{Command: command}, &mcp.ClientSessionOptions{ProtocolVersion: l.protocol})
	if err != nil {
		t.Fatalf("%v\n%s", err, s.stderr)
	}
	s.process = command.Process
	t.Cleanup(func() { s.Close() })
	return s
}

// call returns the text of the reply. The arguments are JSON, filled in as by Sprintf.
func (s *server) call(tool, arguments string, values ...any) string {
	s.t.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		s.t.Fatalf("%s %.200s: %v\n%s", tool, arguments, err, s.stderr)
	}
	text := textOf(result)
	if failed := strings.HasPrefix(text, "Refused (") || strings.HasPrefix(text, "Error: "); failed != result.IsError {
		s.t.Errorf("%s: isError is %t for %.200q", tool, result.IsError, text)
	}
	return text
}

func textOf(result *mcp.CallToolResult) string {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// expect requires that the text has all the parts, and starts with the first.
func expect(t testing.TB, text, start string, parts ...string) {
	t.Helper()
	ok := strings.HasPrefix(text, start)
	for _, part := range parts {
		ok = ok && strings.Contains(text, part)
	}
	if !ok {
		t.Errorf("got %.1000q, want it to start with %q and hold %q", text, start, parts)
	}
}

// status returns a number from /proc/PID/status, such as VmHWM, the peak resident KiB.
func (s *server) status(field string) int {
	s.t.Helper()
	_, rest, _ := strings.Cut(contentOf(s.t, "/proc", strconv.Itoa(s.process.Pid), "status"), "\n"+field+":")
	number, err := strconv.Atoi(strings.Fields(rest)[0])
	must(s.t, err)
	return number
}

// output can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// run returns what a program prints, and requires that it succeeds.
func run(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Dir = dir
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, printed)
	}
	return string(printed)
}
