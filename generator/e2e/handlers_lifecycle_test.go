//go:build linux

package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const lifecycleToken = "tok-4f9a1c77e2"

// lifecycleServer has handlers that print an event when they are made, called and closed.
func lifecycleServer(t *testing.T) string {
	t.Helper()
	return binary(t, contentOf(t, "testdata/lifecycle/policy.hcl"), "handlers/handlers.go", contentOf(t, "testdata/lifecycle/handlers.go"))
}

func expectEvents(t *testing.T, stderr, want string) {
	t.Helper()
	var events []string
	for _, match := range regexp.MustCompile(`(?m)^event: (.*)$`).FindAllStringSubmatch(stderr, -1) {
		events = append(events, match[1])
	}
	if got := strings.Join(events, ", "); got != want {
		t.Errorf("the events are %q, want %q\n%s", got, want, stderr)
	}
}

func TestCloseFollowsTheLastCallOnStdio(t *testing.T) {
	for name, end := range map[string]func(*rawServer) error{
		"end of input": func(s *rawServer) error { return s.stdin.Close() },
		"SIGINT":       func(s *rawServer) error { return s.command.Process.Signal(os.Interrupt) },
		"SIGTERM":      func(s *rawServer) error { return s.command.Process.Signal(syscall.SIGTERM) },
		"SIGHUP":       func(s *rawServer) error { return s.command.Process.Signal(syscall.SIGHUP) },
	} {
		t.Run(name, func(t *testing.T) {
			var stderr output
			// The tests themselves may run under nohup.
			s := startRaw(t, launch{argv: []string{"env", "--default-signal=HUP", lifecycleServer(t)}, dir: folder(t)}, &stderr)
			s.send(1, func(id int) string { return rawCall(id, "work", `{"milliseconds": 500}`) })
			waitUntilShown(t, stderr.String, "event: start")
			must(t, end(s))
			expect(t, s.read(), "{", `"done"`)
			must(t, s.command.Wait())
			expectEvents(t, stderr.String(), "new, start, end, close")
		})
	}
}

func TestAServerUnderNohupKeepsIgnoringSIGHUP(t *testing.T) {
	var stderr output
	s := startRaw(t, launch{argv: []string{"nohup", lifecycleServer(t)}, dir: folder(t)}, &stderr)
	for range 3 {
		s.send(1, func(id int) string { return rawCall(id, "work", `{"milliseconds": 100}`) })
		expect(t, s.read(), "{", `"done"`)
		must(t, s.command.Process.Signal(syscall.SIGHUP))
	}
}

// A closed stdout cancels the calls in flight, so the server does not wait for their replies.
func TestCloseFollowsAClosedStdout(t *testing.T) {
	for name, test := range map[string]struct{ arguments, events, says string }{
		"the method returns":  {arguments: `{"milliseconds": 1500}`, events: "new, start, end, close"},
		"the method is stuck": {arguments: `{"milliseconds": 600000}`, events: "new, start, close", says: "although a method has not returned"},
	} {
		t.Run(name, func(t *testing.T) {
			var stderr output
			command := launch{argv: []string{lifecycleServer(t)}, dir: folder(t)}.command()
			command.Stderr = &stderr
			stdin, err := command.StdinPipe()
			must(t, err)
			stdout, err := command.StdoutPipe()
			must(t, err)
			must(t, command.Start())
			defer func() { _ = command.Process.Kill() }() // It has ended unless the test fails.
			_, err = io.WriteString(stdin, rawCall(1, "work", test.arguments)+"\n")
			must(t, err)
			waitUntilShown(t, stderr.String, "event: start")
			must(t, stdout.Close())
			_, err = io.WriteString(stdin, rawCall(2, "become", `{"how": "well"}`)+"\n")
			must(t, err)
			must(t, command.Wait())
			expectEvents(t, stderr.String(), test.events)
			expect(t, stderr.String(), "", test.says)
		})
	}
}

func TestCloseFollowsEachSingleRun(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for _, test := range []struct {
		name         string
		args, env    []string
		status       int
		events, says string
	}{
		{name: "a call", args: []string{"--call", "work", `{"milliseconds": 0}`}, events: "new, start, end, close"},
		{name: "a refused call", args: []string{"--call", "work"}, status: 1, events: "new, close"},
		{name: "describe", args: []string{"--describe"}, events: "new, close"},
		{name: "the port is taken", args: []string{"--http", taken.Addr().String()}, status: 2, events: "new, close", says: "address already in use"},
		{name: "a later tool fails", env: []string{"MCP_ALLOW_EXEC=1"}, status: 2, events: "new, close", says: `tool "list": read_paths`},
		{name: "New fails", env: []string{"NEW=fail"}, status: 2, says: "handlers.New: no database"},
		{name: "Close fails", env: []string{"CLOSE=fail"}, events: "new, close", says: `"handlers.Close failed" error="cannot flush with [secret api]"`},
		{name: "Close panics", env: []string{"CLOSE=panic"}, events: "new, close", says: "panic: lost [secret api]"},
		{name: "Close hangs", env: []string{"CLOSE=hang"}, events: "new, close", says: "it has not returned after 5s"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var stderr output
			command := launch{
				argv: append([]string{lifecycleServer(t)}, test.args...),
				dir:  folder(t),
				env:  append(test.env, "API_TOKEN="+lifecycleToken),
			}.command()
			command.Stderr = &stderr
			err := command.Run()
			if command.ProcessState == nil {
				must(t, err)
			}
			if got := command.ProcessState.ExitCode(); got != test.status || strings.Contains(stderr.String(), lifecycleToken) {
				t.Errorf("the status is %d, want %d and no secret in:\n%s", got, test.status, &stderr)
			}
			expectEvents(t, stderr.String(), test.events)
			expect(t, stderr.String(), "", test.says)
		})
	}
}

func TestCloseFollowsTheHTTPDrain(t *testing.T) {
	s := spawnService(t, lifecycleServer(t)).ready()
	conn := s.postUnread("work", rawCall(1, "work", `{"milliseconds": 500}`))
	waitUntilShown(t, s.stderr.String, "event: start")
	must(t, s.command.Process.Signal(syscall.SIGTERM))
	expect(t, readReply(conn), "", `"done"`)
	if status := s.exitCode(); status != 0 {
		t.Errorf("the status is %d", status)
	}
	expectEvents(t, s.stderr.String(), "new, start, end, close")
}

func TestReadyDecidesReadyz(t *testing.T) {
	s := spawnService(t, lifecycleServer(t), "API_TOKEN="+lifecycleToken).ready()
	client := s.connect(modern, "")
	for _, step := range []struct {
		how    string
		status int
		logged string
	}{
		{how: "well", status: http.StatusOK},
		{how: "failing", status: http.StatusServiceUnavailable, logged: `check=handlers.Ready error="hello refuses [secret api]"`},
		{how: "well", status: http.StatusOK, logged: "ready again"},
		{how: "panicking", status: http.StatusServiceUnavailable, logged: "panic: lost [secret api]"},
	} {
		expect(t, client.call("become", `{"how": %q}`, step.how), "done")
		s.until("readyz to follow "+step.how, func() bool { return s.send(http.MethodGet, "/readyz", "").status == step.status })
		waitUntilShown(t, s.stderr.String, step.logged)
	}
}
