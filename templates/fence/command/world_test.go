package command

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// world is a server with one root, "work", and one tool, which starts as run_command.
type world struct {
	t         testing.TB
	top, work string
	policy    *policy.Policy
	rules     *policy.Tool
	env       map[string]string
	log       bytes.Buffer
	// describing starts the server as --describe does.
	describing bool
	// factory makes the tool's handler.
	factory guard.Factory
}

func newWorld(t testing.TB) *world {
	t.Helper()
	if err := sandbox.Available(); err != nil {
		unavailable(t, "no sandbox: %v", err)
	}
	return newWorldOnAnySystem(t)
}

// newWorldOnAnySystem is newWorld for a test that needs no sandbox.
func newWorldOnAnySystem(t testing.TB) *world {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{t: t, top: top, work: filepath.Join(top, "work"), env: map[string]string{"PATH": os.Getenv("PATH")}, factory: New}
	w.policy = &policy.Policy{
		Roots: []policy.Root{{Name: "work", Path: w.work, Deny: []string{".env", "private/"}}},
		Modes: []policy.Mode{{Name: "write", Write: []string{"work"}, Exec: policy.ExecOn}},
		Tools: []policy.Tool{{
			Name: "tool", Builtin: policy.ShellBuiltin, Roots: []string{"work"}, Modes: []string{"write"},
			Timeout: time.Minute, MaxResult: 4 * policy.KiB,
		}},
		Limits: policy.Limits{Concurrency: 8},
	}
	w.rules = &w.policy.Tools[0]
	w.write("work/notes.txt", "notes\n")
	for _, name := range []string{"work/.env", "work/sub/.env", "work/private/key", "outside/file"} {
		w.write(name, "secret\n")
	}
	return w
}

// unavailable skips a test that this machine cannot run. Under FENCEGEN_TEST_STRICT it fails the test.
func unavailable(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) write(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.top, name)
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w.t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// declare makes the tool a read-only command that starts in the root.
func (w *world) declare(program string, args ...string) *policy.Exec {
	exec := &policy.Exec{Program: program, Dir: "work"}
	for _, arg := range args {
		exec.Args = append(exec.Args, policy.Arg{Words: []policy.Word{{{Text: arg}}}})
	}
	w.rules.Builtin = ""
	w.rules.Exec = exec
	return exec
}

func (w *world) start() (*guard.Tool, error) {
	g, err := w.newGuard()
	if err != nil {
		return nil, err
	}
	return g.Tools()[0], nil
}

// newGuard serves by role if the policy has roles.
func (w *world) newGuard() (*guard.Guard, error) {
	site := policy.Site{Home: filepath.Join(w.top, "home"), Dir: w.top}
	getenv := func(name string) string { return w.env[name] }
	roots, err := confine.Open(w.policy, confine.Host{Site: site, Getenv: getenv, Warn: func(string) {}, Describing: w.describing})
	must(w.t, err)
	w.t.Cleanup(func() { roots.Close() })
	secrets, err := secret.Read(w.policy, site, getenv, roots.Places())
	must(w.t, err)
	return guard.New(w.t.Context(), guard.Config{
		Policy: w.policy, Grant: policy.Grant{Mode: &w.policy.Modes[0], AllowExec: true}, Roots: roots,
		Factories: map[string]guard.Factory{"tool": w.factory}, Site: site, Getenv: getenv, Log: slog.New(slog.NewTextHandler(&w.log, nil)),
		Describing: w.describing, Secrets: secrets, ByRole: len(w.policy.Roles) > 0,
	})
}

func (w *world) tool() *guard.Tool {
	w.t.Helper()
	tool, err := w.start()
	must(w.t, err)
	return tool
}

var noArguments = guard.Request{Arguments: []byte("{}")}

func (w *world) call() guard.Result {
	w.t.Helper()
	return w.tool().Call(w.t.Context(), noArguments)
}

func (w *world) shell(line string) guard.Result {
	w.t.Helper()
	arguments, err := json.Marshal(map[string]string{"command": line})
	must(w.t, err)
	return w.tool().Call(w.t.Context(), guard.Request{Arguments: arguments})
}

// expect checks how the reply starts, and that it holds each of the parts.
func expect(t testing.TB, got guard.Result, start string, parts ...string) {
	t.Helper()
	ok := strings.HasPrefix(got.Text, start) && got.IsError != strings.HasPrefix(start, "Exit status")
	for _, part := range parts {
		ok = ok && strings.Contains(got.Text, part)
	}
	if !ok {
		t.Errorf("got %q (error: %t), want %q with %q", got.Text, got.IsError, start, parts)
	}
}
