package command

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// need skips the test if the program is not installed.
func need(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		unavailable(t, "%v", err)
	}
}

// outside runs a real program in the root with no sandbox.
func (w *world) outside(program string, args ...string) string {
	w.t.Helper()
	need(w.t, program)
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

func TestGitDiffWithATrackedDeniedFile(t *testing.T) {
	w := newRepository(t)
	w.outside("git", "add", "notes.txt", ".env")
	w.commit()
	w.write("work/notes.txt", "changed\n")
	must(t, os.Chtimes(filepath.Join(w.work, ".env"), time.Time{}, time.Unix(1e9, 0)))
	w.declare("git", "diff")
	expect(t, w.call(), "Error: exit status 128.", "cannot hash", "\nSandbox: the command was refused a file that the policy denies")
	// This is the manual's way round.
	w.declare("git", "diff", "--", ".", ":(exclude,glob,icase)**/.env")
	expect(t, w.call(), "Exit status 0.", "-notes\n+changed")
}

func TestJava(t *testing.T) {
	w := newWorld(t)
	need(t, "javac")
	w.write("work/M.java", `class M {
		public static void main(String[] args) throws Exception {
			System.out.println(javax.net.ssl.SSLContext.getDefault().getProtocol());
		}
	}`)
	w.declareInstalled("java", "M.java")
	expect(t, w.call(), "Exit status 0.\nstdout:\nDefault\n")
}

// declareInstalled also grants the program's installation, if that is outside the system's folders.
func (w *world) declareInstalled(program string, args ...string) *policy.Exec {
	need(w.t, program)
	found, err := exec.LookPath(program)
	must(w.t, err)
	declared := w.declare(program, args...)
	if !strings.HasPrefix(found, "/usr/") && !strings.HasPrefix(found, "/bin/") {
		declared.ReadPaths = []string{filepath.Dir(filepath.Dir(found))}
	}
	return declared
}

func TestNpmReadsTheSystemsCertificates(t *testing.T) {
	const bundle = "/etc/ssl/certs/ca-certificates.crt"
	if _, err := os.Stat(bundle); err != nil {
		unavailable(t, "%v", err)
	}
	w := newWorld(t)
	npm := w.declareInstalled("npm", "--version")
	npm.Env = []string{"npm_config_cafile=" + bundle, "npm_config_update_notifier=false"}
	expect(t, w.call(), "Exit status 0.")
	npm.Env[0] = "npm_config_cafile=" + filepath.Join(w.top, "outside/file")
	expect(t, w.call(), "Error: exit status", "\nSandbox: the command was ")
}

func TestTimeoutEndsOnlyItsOwnProgram(t *testing.T) {
	w := newWorld(t)
	need(t, "timeout")
	if got := w.shell("timeout 0.1 sleep 60; echo after $?"); got.Text != "Exit status 0.\nstdout:\nafter 124\n" {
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
	exec.PassEnv = []string{"GOCACHE"}
	exec.ReadPaths = []string{goRoot}
	exec.WritePaths = []string{"$GOCACHE"}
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
