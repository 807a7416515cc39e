package command

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// outside runs a real program in the root with no sandbox.
func (w *world) outside(program string, args ...string) string {
	w.t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		w.t.Skip(err)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = w.work
	output, err := cmd.Output()
	must(w.t, err)
	return strings.TrimSpace(string(output))
}

func TestGit(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	w := newWorld(t)
	w.outside("git", "init")
	w.outside("git", "add", "notes.txt")
	w.outside("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Add notes")
	w.write("work/notes.txt", "changed\n")
	expect(t, w.shell("git status --short"), "Exit status 0.", " M notes.txt")
	w.declare("git", "log", "--oneline")
	expect(t, w.call(), "Exit status 0.", "Add notes")
	w.declare("git", "diff")
	expect(t, w.call(), "Exit status 0.", "-notes\n+changed")
	// A file that was only touched makes git want to write its index.
	must(t, os.Chtimes(w.write("work/notes.txt", "notes\n"), time.Time{}, time.Unix(1e9, 0)))
	if got := w.call(); got.Text != "Exit status 0." {
		t.Errorf("got %q", got.Text)
	}
}

func TestRipgrep(t *testing.T) {
	w := newWorld(t)
	w.outside("rg", "--version")
	w.declare("rg", "--no-messages", "--hidden", "notes|secret", ".").OKExit = []int{0, 1, 2}
	if got := w.call(); got.Text != "Exit status 2.\nstdout:\n./notes.txt:notes\n" {
		t.Errorf("got %q", got.Text)
	}
}

func TestGoTest(t *testing.T) {
	w := newWorld(t)
	w.write("work/go.mod", "module example.com/m\n\ngo 1.21\n")
	w.write("work/m_test.go", "package m\n\nimport \"testing\"\n\nfunc TestM(t *testing.T) { t.TempDir() }\n")
	goRoot := w.outside("go", "env", "GOROOT")
	w.env["GOCACHE"] = w.outside("go", "env", "GOCACHE")
	exec := w.declare(filepath.Join(goRoot, "bin", "go"), "test", "-count=1", ".")
	exec.PassEnv, exec.ReadPaths, exec.WritePaths = []string{"GOCACHE"}, []string{goRoot}, []string{"$GOCACHE"}
	w.rules.Timeout = 5 * time.Minute
	exec.Env = []string{"GO_TELEMETRY_CHILD=2"}
	got := w.call()
	expect(t, got, "Exit status 0.\nstdout:\nok  \texample.com/m")
	if strings.Contains(got.Text, "stderr:") {
		t.Errorf("got %q", got.Text)
	}
}

func benchmarkCalls(b *testing.B, w *world) {
	tool := w.tool()
	for b.Loop() {
		expect(b, tool.Call(b.Context(), noArguments), "Exit status 0.")
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, name := range []string{"unsandboxed", "sandboxed"} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			w.policy.Roots[0].Deny = nil
			w.declare("true").Unsandboxed = name == "unsandboxed"
			benchmarkCalls(b, w)
		})
	}
}

// BenchmarkDenyWalk is a sandboxed command in 10,000 files, where one folder in 50 holds a denied one.
func BenchmarkDenyWalk(b *testing.B) {
	w := newWorld(b)
	for i := range 10_000 {
		name := fmt.Sprint(i)
		if i%1000 == 0 {
			name = ".env"
		}
		w.write(fmt.Sprintf("work/%d/%d/%s", i/400, i/20, name), "")
	}
	w.declare("true")
	benchmarkCalls(b, w)
}
